"""Effects in words: which question each answers, and why one is withheld."""

from collections.abc import Callable, Sequence

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import listing, quoted, show
from sdrbinary.inference.margins import Estimates

_REMARKS = {
    "separated": (
        "Separation: some class never occurs at one level of {}, or beyond one value. Only a weak prior "
        "keeps the estimate finite, so report the limit that is nearer to no effect."
    ),
    "few clusters": (
        "Withheld for {}: the effect rests on too few clusters, such as a single exposed one, for its error "
        "to be estimated."
    ),
    "undetermined": (
        "Withheld for {}: the data do not determine it, because the other predictors fix its value, or "
        "the rows that bear on it are all but certain of their class."
    ),
    "no overlap": (
        "Withheld for {}: the other predictors all but fix its value, so most rows cannot be set to another. "
        "Report its marginal effect, or give as data the rows that lie near these values."
    ),
    "derived": (
        "The other predictors' curves or products all but fix {}, so only their straight effects are "
        "adjusted for, as in logistic regression."
    ),
    "empty": "Withheld for {}: a group has no row at one of its levels.",
    "constant": "There is no estimate for {}: it is constant.",
    "no room": "For {}, use contrast: the table is too wide for all effects at once.",
    "steps": "For {}, use contrast: it enters only through steps, so it has no slope.",
    "infinite slope": "For {}, use contrast: in some rows its slope is infinite or undefined.",
    "other rows": (
        "There is no estimate for {}: a term reads it across rows, so it cannot be set. Compute that column "
        "before fitting."
    ),
}
_NOT_ALL = (
    "The table is too wide to adjust for every predictor. This adjusts for those that the fit kept, and "
    "for the combination of the others that goes most with each adjusting or kept term."
)
DROPPED = (
    "The fit dropped {}, so predict does not move with it. Report this estimate, which comes from a refit in "
    "which it is free."
)
EQUALITY = "pvalue_equal tests that a measure is the same in every group."
AGAINST_TESTS = (
    "Each p-value asks whether the average effect is zero. The summary's tests ask whether a predictor is "
    "needed in any form, and its adjusted odds ratios compare rows that are otherwise alike."
)


def remark_notes(names: Sequence[object], estimates: Estimates) -> list[str]:
    """Why estimates are withheld or fragile. Their first axis has the `names`."""
    remarks = np.broadcast_to(estimates.remark, estimates.centre.shape).reshape(len(names), -1)
    concerned = {remark: np.flatnonzero((remarks == remark).any(axis=1)) for remark in _REMARKS}
    return [
        _REMARKS[remark].format(quoted(dict.fromkeys(names[j] for j in rows.tolist())))
        for remark, rows in concerned.items()
        if len(rows)
    ]


def rows_note(what: str, n_averaged: int, n_rows: int, is_table: bool, is_survey: bool) -> str:
    rows = f"{n_rows:,} rows" if n_averaged >= n_rows else f"{n_averaged:,} rows spread over all {n_rows:,}"
    whose = "" if is_table else " of the data given"
    return f"{what}, averaged over {rows}{whose}{', as a sample of their population' * is_survey}."


def marginal_notes(discrete: Sequence[object], counts: Sequence[object]) -> list[str]:
    found = [f"From the first level, or the lower value, for {quoted(discrete)}."] if discrete else []
    return found + [f"For one more unit of {quoted(counts)}."] * bool(counts)


def width_notes(adjusts_for_all: bool) -> list[str]:
    return [] if adjusts_for_all else [_NOT_ALL]


def _span(values: Floats | float, text: Callable[[float], str]) -> str:
    known = np.asarray(values)[np.isfinite(values)]
    return " to ".join(dict.fromkeys(map(text, (known.min(), known.max())))) if known.size else ""


def df_notes(estimates: Estimates, n_tables: int, missing: Floats | float) -> list[str]:
    """Where the degrees of freedom come from. `missing` has the shares of information that are."""
    if n_tables > 1:
        note = f"Pooled over {n_tables} imputed tables by Rubin's rules, with Barnard and Rubin's df."
        span = _span(missing, "{:.0%}".format)
        return [note + f" The share of missing information (fmi) is {span}." * bool(span)]
    span = _span(estimates.df, lambda df: f"{df:,.1f}".removesuffix(".0"))
    return [f"Intervals and tests use Student's t on {span} degrees of freedom."] * bool(span)


def robustness_note(name: object, levels: Sequence[object], counts: Floats, efficiencies: Floats) -> str:
    sizes = zip(levels, counts, counts * efficiencies, strict=True)
    worth = listing(f"{size:,.0f} of {rows:,.0f} at {show(level)}" for level, rows, size in sizes)
    return f"Doubly robust, with a model of {show(name)} too. Once balanced, the rows are worth {worth}."


def overlap_note(name: object, level: object, share: float, is_grouped: bool, is_table: bool) -> str:
    remedy = " The effect among the rows at that level needs less: give them as data, and report that."
    return (
        f"Poor overlap: {share:.0%} of the rows{' of a group' * is_grouped} hardly ever have {show(name)} = "
        f"{show(level)}, so their risk there is extrapolated.{remedy * is_table}"
    )
