"""What the summary holds, as a page of text cells."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.formats.labels import CURVE, DROPPED, direction_names, leading_rows, pvalue_text
from sdrbinary.formats.numbers import brief, rounded
from sdrbinary.formats.page import Block, Page, Rows
from sdrbinary.reports import account
from sdrbinary.reports.records import PROFILE_LEVELS, FitRecord, InferenceRecord, LikelihoodRecord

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
            "Eigenvalue": {k: f"{value:.3g}" for k, value in enumerate(_eigenvalues(fit)[: fit.d], 1)},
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
    return Block("grid", [["Dimension" if fit.likelihood else "Direction", *map(str, shown)], *rows])


def _parts(fit: FitRecord, likelihood: LikelihoodRecord) -> Block:
    """Each direction, and for two classes the log odds along it."""
    has_profile = len(fit.data.classes) == 2
    rows = [["Direction", "share", *(f"{level:.0%}" for level in PROFILE_LEVELS)]]
    for name, share, part in zip(direction_names(fit.d), likelihood.shares, likelihood.parts, strict=True):
        head = [f"{name}: {part.label}", f"{share:.1%}"]
        if not len(part.values):
            rows.append([*head, *[""] * len(PROFILE_LEVELS)])
            continue
        # Two digits of their spread, and of each value that is not all but zero.
        step = np.ptp(part.values) / 50 or np.abs(part.values).max() / 100 or 1.0
        rows.append(
            [*head, *map(brief, rounded(part.values, np.clip(np.abs(part.values) / 10, step / 10, step)))]
        )
        if has_profile:
            meaning = "  log odds" if part.column is None else "  added log odds"
            rows.append([meaning, "", *(f"{value + 0.0:.2f}" for value in part.log_odds.round(2))])
    return Block(
        "grid", rows, "Each direction at five of its percentiles" + ", and the log odds there" * has_profile
    )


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


def _loading_cells(fit: FitRecord, column: int, directions: list[int]) -> list[str]:
    word = CURVE if column in fit.smoothed else "" if fit.loadings[column].any() else DROPPED
    if word:
        width = max(len(directions) * (2 if fit.inference else 1), bool(fit.d))
        return [word, *[""] * width][:width]
    cells = []
    for k in directions:
        cells.append(f"{round(fit.loadings[column, k], 3) + 0.0:.3f}")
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
    return rows if len(fit.combinations) <= _MOST_DIRECTIONS_BESIDE_STATISTICS else [row[-1:] for row in rows]


def _loadings(fit: FitRecord, max_rows: int | None) -> tuple[Block, list[str]]:
    """A column with a curve is a direction by itself, and has no loadings to print."""
    (shown, notes), directions = _shown_columns(fit, max_rows), fit.combinations[:_MOST_DIRECTIONS]
    header = ["Loadings"] if directions else ["Predictors", *["enters as"] * bool(fit.d)]
    for k in directions:
        header += [direction_names(fit.d)[k], *["(s.e.)"] * bool(fit.inference)]
    rows = [header, *([fit.data.columns[j], *_loading_cells(fit, j, directions)] for j in shown)]
    if fit.inference:
        rows = [row + tests for row, tests in zip(rows, _test_rows(fit, fit.inference, shown), strict=True)]
    if len(directions) < len(fit.combinations):
        notes.append(f"Shown are {len(directions)} of {fit.d} directions; the fit's loadings have all.")
    scale = "standardised predictors" if fit.data.standardize else "the predictors' own units"
    transformed = ", after their transforms" if fit.likelihood and fit.likelihood.monotone else ""
    signs = "; the risk rises, on average, along each direction" if len(fit.data.classes) == 2 else ""
    legend = f"Loadings are for {scale}{transformed}{signs}. " if directions else ""
    return Block("grid", rows, name="loadings"), [*notes, legend + account.inference_note(fit)]


def _working(fit: FitRecord) -> Block:
    values = _eigenvalues(fit)
    shown = ", ".join(f"{value:.3g}" for value in values[:_MOST_EIGENVALUES])
    more = ", ..." if len(values) > _MOST_EIGENVALUES else ""
    facts = [("Eigenvalues", shown + more), *fit.working.settings]
    return Block.of_facts(facts, f"Working matrix of {fit.working.name}")


def summary_of(fit: FitRecord, max_rows: int | None = 60) -> Page:
    blocks, notes = [Block.of_facts(account.facts(fit))], list(account.remarks(fit))
    if doubts := account.doubts(fit):
        blocks.append(Block("doubts", [[doubt] for doubt in doubts]))
    if not fit.likelihood:
        blocks.append(_dimensions(fit))
    elif fit.d:
        blocks.append(_parts(fit, fit.likelihood))
    if fit.d > 0 or (fit.likelihood and fit.inference):
        loadings, legend = _loadings(fit, max_rows)
        blocks.append(loadings)
        notes += legend
    if fit.likelihood and fit.likelihood.adjusted.columns:
        blocks.append(fit.likelihood.adjusted.block(fit.data.classes))
        notes += fit.likelihood.adjusted.notes
    if not fit.likelihood:
        return Page(fit.name, [*blocks, _working(fit)], notes)
    start = f"One start of the search is {fit.working.name}; loss and its kin set only that."
    return Page(fit.name, [*blocks, _dimensions(fit)], [*notes, start])
