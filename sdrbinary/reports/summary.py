"""What the summary holds, as a page of text cells."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.reports import account
from sdrbinary.reports.labels import DROPPED, direction_names, leading_rows, pvalue_text
from sdrbinary.reports.page import Block, Page, Rows
from sdrbinary.reports.records import FitRecord, InferenceRecord

_MOST_DIRECTIONS = 4
_MOST_DIRECTIONS_BESIDE_STATISTICS = 2
_MOST_CANDIDATES = 7
_MOST_EIGENVALUES = 5
_ROWS_OF_MANY = 20


def _eigenvalues(fit: FitRecord) -> Floats:
    values = fit.working.eigenvalues
    return np.where(values < 1e-12 * values[0], 0.0, values)  # rounding error


def _dimensions(fit: FitRecord) -> Block:
    """A column for each d: what its last direction explains, and the case for stopping there."""
    if fit.likelihood:
        lines = {
            "Share explained": {k: f"{share:.1%}" for k, share in enumerate(fit.likelihood.shares, 1)},
            "Log evidence": {k: f"{value:.1f}" for k, value in fit.likelihood.evidence.items()},
        }
    else:
        values, ladle = _eigenvalues(fit), fit.working.ladle
        shares = values[: max(_MOST_EIGENVALUES, fit.d + 1)] / (values.sum() or 1.0)
        lines = {
            "Eigenvalue share": {k: f"{share:.1%}" for k, share in enumerate(shares, 1)},
            "Ladle": {} if ladle is None else {k: f"{value:.3f}" for k, value in enumerate(ladle)},
        }
    every = sorted({k for cells in lines.values() for k in cells})
    # Of many, the first directions and the neighbours of the choice.
    shown = sorted(sorted(every, key=lambda k: (abs(k - fit.d) > 1, k))[:_MOST_CANDIDATES])
    rows = [[label, *(cells.get(k, "") for k in shown)] for label, cells in lines.items() if cells]
    return Block("grid", [["Direction", *map(str, shown)], *rows])


def _shown_columns(fit: FitRecord, max_rows: int | None) -> tuple[list[int], list[str]]:
    n_columns = len(fit.loadings)
    if max_rows is None or n_columns <= max_rows:
        return list(range(n_columns)), []
    most = min(max_rows, _ROWS_OF_MANY)
    if fit.d == 0 and fit.inference:
        pvalues = [fit.inference.tests[term].pvalue for term in fit.data.terms]
        shown, which = np.sort(np.argsort(pvalues, kind="stable")[:most]), "with the smallest p-values"
    else:
        shown = leading_rows(fit.loadings, most)
        every_used = len(shown) == fit.loadings.any(axis=1).sum()
        which = "that are used" if every_used else "with the largest loadings"
    return list(shown), [f"Shown are the {len(shown):,} of {n_columns:,} columns {which}; see max_rows."]


def _loading_cells(fit: FitRecord, column: int, shown_d: int) -> list[str]:
    used, cells = fit.loadings[column].any(), []
    for k in range(shown_d):
        cells.append(f"{round(fit.loadings[column, k], 3) + 0.0:.3f}" if used else "" if k else DROPPED)
        if fit.inference:
            error = fit.inference.loadings_se[column, k]
            cells.append("" if np.isnan(error) else f"({error:.3f})")
    return cells


def _test_rows(fit: FitRecord, inference: InferenceRecord, shown: list[int]) -> Rows:
    """A term's test stands beside its first column."""
    rows, seen = [["statistic", "df", "p-value"]], set()
    for term in (fit.data.terms[column] for column in shown):
        statistic, df, pvalue = inference.tests[term]
        first = term not in seen and df > 0 and not np.isnan(pvalue)
        rows.append([f"{statistic:.2f}", f"{df:.3g}", pvalue_text(pvalue)] if first else ["", "", ""])
        seen.add(term)
    return rows if fit.d <= _MOST_DIRECTIONS_BESIDE_STATISTICS else [row[-1:] for row in rows]


def _loadings(fit: FitRecord, max_rows: int | None) -> tuple[Block, list[str]]:
    (shown, notes), shown_d = _shown_columns(fit, max_rows), min(fit.d, _MOST_DIRECTIONS)
    header = ["Loadings" if fit.d else "Predictors"]
    for name in direction_names(shown_d):
        header += [name, "(s.e.)"] if fit.inference else [name]
    rows = [header, *([fit.data.columns[j], *_loading_cells(fit, j, shown_d)] for j in shown)]
    if fit.inference:
        rows = [row + tests for row, tests in zip(rows, _test_rows(fit, fit.inference, shown), strict=True)]
    if shown_d < fit.d:
        notes.append(f"Shown are {shown_d} of {fit.d} directions; the fit's loadings have all.")
    scale = "standardised predictors" if fit.data.standardize else "the predictors' own units"
    transformed = ", after their transforms" if fit.likelihood and fit.likelihood.monotone else ""
    signs = "; the risk rises, on average, along each direction" if len(fit.data.classes) == 2 else ""
    legend = f"Loadings are for {scale}{transformed}{signs}. " if fit.d else ""
    return Block("grid", rows, name="loadings"), [*notes, legend + account.inference_note(fit)]


def _working(fit: FitRecord) -> Block:
    values = _eigenvalues(fit)
    shown = ", ".join(f"{value:.3g}" for value in values[:_MOST_EIGENVALUES])
    more = ", ..." if len(values) > _MOST_EIGENVALUES else ""
    role = ", which the refinement starts from" if fit.likelihood else ""
    facts = [("Eigenvalues", shown + more), *fit.working.settings]
    return Block.of_facts(facts, f"Working matrix of {fit.working.name}{role}")


def summary_of(fit: FitRecord, max_rows: int | None = 60) -> Page:
    blocks, notes = [Block.of_facts(account.facts(fit))], list(account.remarks(fit))
    if doubts := account.doubts(fit):
        blocks.append(Block("doubts", [[doubt] for doubt in doubts]))
    blocks.append(_dimensions(fit))
    if fit.d > 0 or (fit.likelihood and fit.inference):
        loadings, legend = _loadings(fit, max_rows)
        blocks.append(loadings)
        notes += legend
    if fit.likelihood and fit.likelihood.adjusted.columns:
        blocks.append(fit.likelihood.adjusted.block(fit.data.classes))
        notes += fit.likelihood.adjusted.notes
    return Page(fit.name, [*blocks, _working(fit)], notes)
