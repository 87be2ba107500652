"""A fit as the plain records that the summary, the notes and R read."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.wording import count, listing
from sdrbinary.design import Design
from sdrbinary.effects.adjusted import adjusted_record
from sdrbinary.formats.numbers import quantiles
from sdrbinary.inference.estimates import Estimate, RefinedEstimate, scores_of
from sdrbinary.inference.margins import Test
from sdrbinary.inference.sufficiency import interacting_columns
from sdrbinary.refine.control import FENCE
from sdrbinary.reports import records
from sdrbinary.reports.levels import level_effects
from sdrbinary.reports.parts import ModelParts

_MOST_RIVALS = 30


def _text(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(map(str, values))


def eigenvalues(design: Design, estimate: Estimate) -> Floats:
    values = estimate.spectrum.values
    return np.pad(values, (0, len(design.names) - len(values)))


def _moment_sums(scores_at: Callable[[Floats], Floats], block: Sample) -> Sums:
    x, scores, weight = block.x, scores_at(block.x), block.weight
    squares = np.einsum("i,ij,ij->j", weight, x, x)
    return weight.sum(), weight @ x, squares, weight @ scores, weight @ scores**2, x.T @ (scores.T * weight).T


def correlations(design: Design, estimate: Estimate) -> Floats:
    """(p, d): weighted, over every row, in one pass. The columns are centred, so no digits are lost."""
    found = np.full((len(design.names), estimate.basis.shape[1]), np.nan)
    if found.size:
        total, *sums = design.source.sum(partial(_moment_sums, scores_of(estimate)))
        x, x_squared, score, score_squared, product = (each / total for each in sums)
        spreads = np.sqrt(np.outer(x_squared - x**2, np.maximum(score_squared - score**2, 0.0)))
        found[design.varies] = (product - np.outer(x, score)) / np.where(spreads > 0, spreads, np.nan)
    return np.clip(found, -1.0, 1.0)


def smoothed_columns(design: Design, estimate: Estimate) -> Ints:
    """The columns of the model matrix that have a curve of their own, in the order of their directions."""
    if not isinstance(estimate, RefinedEstimate):
        return np.empty(0, dtype=np.intp)
    columns = estimate.refinement.smoothed
    return np.flatnonzero(design.varies)[columns[np.argsort(np.nonzero(estimate.basis[columns])[1])]]


def _far_cell_notes(design: Design, refined: RefinedEstimate | None) -> tuple[str, ...]:
    if refined is None or not refined.refinement.far_cells[1]:
        return ()
    columns, n_rows = refined.refinement.far_cells
    names = listing(str(design.names[j]) for j in np.flatnonzero(design.varies)[columns])
    return (
        f"Cells of {names} that lie over {FENCE:g} median distances from the median (in "
        f"{count(n_rows, 'distinct row')}) have an effect of their own in the risk. "
        "Check that they are not codes or errors.",
    )


def term_tests(design: Design, estimate: Estimate) -> dict[Hashable, Test]:
    """By term. A constant one has no degrees of freedom and a p-value of one."""
    tests = (Test(*map(float, test)) for test in zip(*estimate.tests, strict=True))
    of_varying = dict(zip(design.terms_of(design.varies), tests, strict=True))
    return {term: of_varying.get(term, Test(0.0, 0.0, 1.0)) for term in design.terms}


def where_used(design: Design, basis: Floats, errors: Floats) -> Floats:
    """(p, d) from (q, d), with NaN where a column is dropped or constant."""
    return np.where(design.pad(basis).any(axis=1, keepdims=True), design.pad(errors), np.nan)


def loading_errors(design: Design, estimate: Estimate) -> Floats:
    return where_used(design, estimate.basis, estimate.loading_errors)


def _data_record(design: Design) -> records.DataRecord:
    sample = design.sample
    return records.DataRecord(
        response=design.response,
        classes=_text(design.classes),
        class_counts=tuple(design.class_counts),
        class_sizes=tuple(np.bincount(sample.label, sample.draws).tolist()),
        n_used=design.n_used,
        n_missing=design.n_missing,
        n_rows=design.n_rows,
        columns=_text(design.names),
        terms=_text(design.terms),
        standardize=design.standardize,
        wide=sample.x.shape[1] >= sample.x.shape[0],
        weighted=design.weighted,
        reading=design.reading,
        n_clusters=design.n_clusters,
        n_strata=design.n_strata,
        offset=design.offset_name,
        imputed={str(name): cells for name, cells in design.imputed.items() if cells},
        notes=design.notes,
        ordered=design.ordered,
    )


def _working_record(design: Design, estimate: Estimate) -> records.WorkingRecord:
    working, ladle, q = estimate.working, estimate.ladle, len(estimate.basis)
    return records.WorkingRecord(
        name=working.name,
        eigenvalues=eigenvalues(design, estimate),
        settings=working.settings,
        ladle=None if ladle is None else ladle.f + ladle.phi,
        most_directions=min(q, working.max_dimension or q),
    )


def _score_ranges(scores_at: Callable[[Floats], Floats], block: Sample) -> Sums:
    """Lists, which `+` joins, of the extremes of the first score in each of two classes."""
    scores = scores_at(block.x)[:, 0]
    return tuple([own.min(), own.max()] if len(own := scores[block.label == k]) else [] for k in range(2))


def _separated(design: Design, estimate: Estimate) -> bool:
    if design.sample.n_classes > 2 or estimate.basis.shape[1] == 0:
        return False

    def are_apart(rows: RowSource) -> bool:
        low, high = sorted(rows.sum(partial(_score_ranges, scores_of(estimate))), key=min)
        return bool(max(low) < min(high))

    # Only if the rows at hand are separated is a pass over the others needed.
    return are_apart(design.sample) and are_apart(design.source)


def _part_records(parts: ModelParts) -> tuple[records.PartRecord, ...]:
    found = [records.PartRecord(label, None, np.empty(0), np.empty(0)) for label in parts.direction_labels]
    levels, weight = list(records.PROFILE_LEVELS), parts.rows.weight
    for k, place in enumerate(parts.places):
        values = quantiles(parts.readings(k), weight, levels)
        log_odds = parts.link(parts.along_index(k, values))[:, -1]
        found[place] = replace(found[place], values=values, log_odds=log_odds)
    for place, curve in parts.curves.items():
        values = quantiles(curve.values, weight, levels)
        column = int(parts.columns[np.flatnonzero(parts.risk.basis[:, place])[0]])
        found[place] = records.PartRecord(found[place].label, column, values, curve.at(values)[:, -1])
    risk, q = parts.risk, len(parts.columns)
    for place in parts.additive_places:
        direction = np.linalg.pinv(risk.basis)[place]
        values = quantiles(risk.scores(parts.rows.x)[:, place], weight, levels)
        eta = np.outer(values, direction) @ risk.additive[:q] - risk.centre @ risk.additive
        added = eta @ parts.to_log_odds
        found[place] = replace(found[place], values=values, log_odds=added[:, -1], is_additive=True)
    return tuple(found)


def _rival_records(design: Design, estimate: RefinedEstimate) -> tuple[records.RivalRecord, ...]:
    """The best of each other d and set of terms and curves. A d that was given has no rival in another."""
    refinement, term, columns = estimate.refinement, design.sample.term, np.flatnonzero(design.varies)
    term_names = {int(number): str(design.terms[j]) for number, j in zip(term, columns, strict=True)}
    terms, smoothed = set(term[estimate.used].tolist()), set(refinement.smoothed.tolist())
    d = refinement.model.d
    found: dict[tuple[object, ...], records.RivalRecord] = {}
    for rival in refinement.rivals[:_MOST_RIVALS]:
        theirs, curved = {*rival.terms, *term[list(rival.smoothed)].tolist()}, set(rival.smoothed)
        if estimate.d_rule != "given" or rival.d == d:
            straightened = (j for j in sorted(smoothed - curved) if term[j] in theirs)
            record = records.RivalRecord(
                rival.d,
                tuple(term_names[number] for number in sorted(theirs - terms)),
                tuple(term_names[number] for number in sorted(terms - theirs)),
                _text(design.names[columns[j]] for j in sorted(curved - smoothed)),
                _text(design.names[columns[j]] for j in straightened),
                refinement.evidence[d] - rival.evidence,
            )
            found.setdefault(record[:-1], record)
    return tuple(record for key, record in found.items() if key != (d, (), (), (), ()))


def _likelihood_record(design: Design, estimate: RefinedEstimate) -> records.LikelihoodRecord:
    parts, llf = ModelParts(design, estimate), estimate.llf
    return records.LikelihoodRecord(
        shares=estimate.refinement.shares.copy(),
        evidence=estimate.refinement.evidence,
        llf=llf,
        freedom=estimate.freedom,
        aic=2 * (estimate.freedom - llf),
        adjusted=adjusted_record(design, estimate),
        monotone=estimate.risk.monotone,
        monotone_evidence=estimate.refinement.monotone_evidence,
        parts=_part_records(parts),
        indices=tuple(parts.index_names),
        is_straight=parts.is_straight,
        rivals=_rival_records(design, estimate),
        additive=tuple(parts.additive_terms),
        levels=level_effects(parts),
    )


def _interacting_terms(design: Design, estimate: RefinedEstimate) -> tuple[str, ...]:
    if design.sample.adjust is None or not estimate.sufficiency.pvalue < records.INSUFFICIENT:
        return ()
    return _text(dict.fromkeys(design.adjust_terms[k] for k in interacting_columns(estimate.refinement)))


def fit_record(
    design: Design, estimate: Estimate, tests: bool, correlations: Floats, max_terms: int | None
) -> records.FitRecord:
    refined = estimate if isinstance(estimate, RefinedEstimate) else None
    inference = None
    if tests:
        inference = records.InferenceRecord(
            loadings_se=loading_errors(design, estimate),
            tests={str(term): test for term, test in term_tests(design, estimate).items()},
            n_boot=estimate.n_boot,
            sufficiency=refined.sufficiency if refined else None,
            interacting=_interacting_terms(design, refined) if refined else (),
        )
    return records.FitRecord(
        name=estimate.name,
        d_rule=estimate.d_rule,
        loadings=design.pad(estimate.loadings),
        converged=estimate.converged,
        optimality=estimate.optimality,
        separated=_separated(design, estimate),
        notes=(*_far_cell_notes(design, refined), *estimate.notes),
        data=_data_record(design),
        working=_working_record(design, estimate),
        likelihood=_likelihood_record(design, refined) if refined else None,
        inference=inference,
        correlations=correlations,
        max_terms=max_terms,
    )
