"""The search of marginals="monotone", and the columns for which it is worth trying."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Ints, Sample, stride
from sdrbinary.refine import control
from sdrbinary.refine.curves import Marginals
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.prepared import Found, Prepared


def skewed_columns(sample: Sample, candidates: Ints) -> tuple[int, ...]:
    x = sample.x[:: stride(len(sample.x), 10 * control.SEARCH_ROWS), candidates]
    x = x - x.mean(axis=0)
    return tuple(candidates[np.abs(np.mean(x**3, axis=0)) > 1.5 * np.mean(x**2, axis=0) ** 1.5].tolist())


def search_with_curves(
    sample: Sample, prepared: Prepared, search: Callable[[Prepared], Found], report: Report
) -> tuple[Prepared, Found]:
    """Search along straight and along nearly normal columns, learn the curves from the better, and repeat.

    A search along straight columns spends directions on straightening them, and leaves the curves nothing.
    So would smooths, which therefore wait for the last search.
    """

    def learned(prepared: Prepared, model: Model) -> tuple[Prepared, Model]:
        for _ in range(control.BEND_STEPS if model.d else 0):
            assert prepared.marginals is not None
            prepared = prepared.along(prepared.marginals.improved(model.refreshed(), prepared.columns))
            moves = prepared.moves(report).on(prepared.sample)
            model = moves.on_terms(model, moves.rows(model.space.terms).principal(model.space.power))
        return prepared, model

    unsmoothed = replace(prepared.criterion, smoothable=np.zeros_like(prepared.columns.numeric))
    starts = (prepared.along(Marginals.initial(sample, prepared.columns, bent)) for bent in (0, control.BEND))
    trials = ((start, search(replace(start, criterion=unsmoothed)).model) for start in starts)
    prepared, model = learned(*max(trials, key=lambda trial: trial[1].criterion))
    again = search(prepared)
    if again.model.d != model.d or again.model.criterion > model.criterion:
        prepared, model = learned(prepared, again.model)
    return prepared, replace(again, model=model, best=model)
