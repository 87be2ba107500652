"""What the summary holds, as a page of text cells."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.formats.labels import ADDS, CURVE, DROPPED, direction_names, leading_rows, pvalue_text
from sdrbinary.formats.numbers import aligned, brief, rounded
from sdrbinary.formats.page import Cells, Page, TextBlock
from sdrbinary.reports.notes import cautions_of, facts_of, inference_note, remarks_of
from sdrbinary.reports.plots.terms import LevelEffects
from sdrbinary.reports.records import PROFILE_LEVELS, FitRecord, InferenceRecord, LikelihoodRecord

_MOST_DIRECTIONS = 4
_MOST_DIRECTIONS_BESIDE_STATISTICS = 1
_MOST_DIRECTIONS_BESIDE_CORRELATIONS = 2
_FEWEST_LEVELS = 5
_MOST_CANDIDATES = 7
_MOST_EIGENVALUES = 5
_ROWS_OF_MANY = 20
_WIDEST_NUMBER = 8


def _eigenvalues(fit: FitRecord) -> Floats:
    values = fit.working.eigenvalues
    return np.where(values < 1e-12 * values[0], 0.0, values)  # rounding error


def _dimensions(fit: FitRecord) -> TextBlock:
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
    return TextBlock("grid", [["Dimension" if fit.likelihood else "Direction", *map(str, shown)], *rows])


def _percentile_cells(values: Floats) -> list[str]:
    """To two digits of their spread, or to more if the values of a skewed column lie close together."""
    step = np.ptp(values) / 50 or np.abs(values).max() / 100 or 1.0
    gap = np.diff(values)[np.diff(values) > step / 100].min(initial=np.inf)
    values = rounded(values, min(step, gap / 2))
    cells = aligned(values)
    return cells if max(map(len, cells)) <= _WIDEST_NUMBER else list(map(brief, values))


def _parts(fit: FitRecord, likelihood: LikelihoodRecord) -> TextBlock:
    """Each direction, and for two classes the log odds along it."""
    has_profile = len(fit.data.classes) == 2
    rows = [["Direction", "share", *(f"{level:.0%}" for level in PROFILE_LEVELS)]]
    for name, share, part in zip(direction_names(fit.d), likelihood.shares, likelihood.parts, strict=True):
        head = [f"{name}: {part.label}", f"{share:.1%}"]
        if not len(part.values):
            rows.append([*head, *[""] * len(PROFILE_LEVELS)])
            continue
        rows.append([*head, *_percentile_cells(part.values)])
        if has_profile:
            meaning = "  log odds" if part.column is None and not part.is_additive else "  added log odds"
            rows.append([meaning, "", *(f"{value + 0.0:.2f}" for value in part.log_odds.round(2))])
    return TextBlock(
        "grid", rows, "Each direction at five of its percentiles" + ", and the log odds there" * has_profile
    )


def _listed_columns(fit: FitRecord) -> list[int]:
    """A term that only adds beside the link takes one line, since its levels have a table of their own."""
    first = {fit.data.terms[column]: column for column in reversed(fit.added)}
    return [j for j, term in enumerate(fit.data.terms) if first.get(term, j) == j]


def _shown_columns(fit: FitRecord, max_rows: int | None) -> tuple[list[int], list[str]]:
    listed = _listed_columns(fit)
    if max_rows is None or len(listed) <= max_rows:
        return listed, []
    most, loadings = min(max_rows, _ROWS_OF_MANY), fit.loadings[listed]
    if fit.d == 0 and fit.inference:
        pvalues = [fit.inference.tests[term].pvalue for term in fit.data.terms]
        shown, which = np.sort(np.argsort(pvalues, kind="stable")[:most]), "with the smallest p-values"
    else:
        shown = leading_rows(np.where(np.isin(listed, fit.added)[:, None], 1.0, loadings), most)
        every_used = len(shown) == loadings.any(axis=1).sum()
        which = "that are used" if every_used else "with the largest loadings"
    note = f"Shown are the {len(shown):,} of {len(fit.loadings):,} columns {which}; see max_rows."
    return [listed[k] for k in shown], [note]


def _fixed(value: float, digits: int, pattern: str = "{}") -> str:
    return "" if np.isnan(value) else pattern.format(f"{round(value, digits) + 0.0:.{digits}f}")


def _correlation_cell(fit: FitRecord, column: int, direction: int) -> str:
    """The line of a term that only adds stands for all its columns, which have no one correlation."""
    is_merged = column in fit.added and fit.data.terms.count(fit.data.terms[column]) > 1
    return "" if is_merged else _fixed(fit.correlations[column, direction], 2)


def _loading_cells(
    fit: FitRecord, column: int, word: str, directions: list[int], is_roomy: bool
) -> list[str]:
    """A `word` says how the column enters, if it has no loadings to print."""
    cells = [] if directions else [word] * bool(fit.d)
    for k in directions:
        cells.append((word * (k == directions[0])) if word else _fixed(fit.loadings[column, k], 3))
        if fit.inference:
            cells.append("" if word else _fixed(fit.inference.loadings_se[column, k], 3, "({})"))
        cells += [_correlation_cell(fit, column, k)] * is_roomy
    return cells


def _test_rows(fit: FitRecord, inference: InferenceRecord, shown: list[int]) -> Cells:
    """A term's test stands beside its first column."""
    rows, seen = [["statistic", "df", "p-value"]], set()
    for term in (fit.data.terms[column] for column in shown):
        statistic, df, pvalue = inference.tests[term]
        first = term not in seen and df > 0 and not np.isnan(pvalue)
        rows.append([f"{statistic:.2f}", f"{df:.3g}", pvalue_text(pvalue)] if first else ["", "", ""])
        seen.add(term)
    return rows if len(fit.combinations) <= _MOST_DIRECTIONS_BESIDE_STATISTICS else [row[-1:] for row in rows]


def _loadings(fit: FitRecord, max_rows: int | None) -> tuple[list[TextBlock], list[str]]:
    """A column with a curve is a direction by itself, and has no loadings to print. Nor has one that adds."""
    (shown, notes), directions = _shown_columns(fit, max_rows), fit.combinations[:_MOST_DIRECTIONS]
    is_roomy = not fit.inference or len(directions) <= _MOST_DIRECTIONS_BESIDE_CORRELATIONS
    names, words = direction_names(fit.d), dict.fromkeys(fit.smoothed, CURVE) | dict.fromkeys(fit.added, ADDS)
    rows = [["Loadings"] if directions else ["Predictors", *["enters as"] * bool(fit.d)]]
    for k in directions:
        rows[0] += [names[k], *["(s.e.)"] * bool(fit.inference), *["corr"] * is_roomy]
    apart = [["Correlations", *(names[k] for k in directions)]]
    for j in shown:
        word = words.get(j, "" if fit.loadings[j].any() else DROPPED)
        name = (fit.data.terms if word == ADDS else fit.data.columns)[j]
        rows.append([name, *_loading_cells(fit, j, word, directions, is_roomy)])
        apart.append([name, *(_correlation_cell(fit, j, k) for k in directions)])
    if fit.inference:
        rows = [row + tests for row, tests in zip(rows, _test_rows(fit, fit.inference, shown), strict=True)]
    if len(directions) < len(fit.combinations):
        notes.append(f"Shown are {len(directions)} of {fit.d} directions; the fit's loadings have all.")
    scale = "standardised predictors" if fit.data.standardize else "the predictors' own units"
    transformed = ", after their transforms" if fit.likelihood and fit.likelihood.monotone else ""
    signs = "; the risk tends to rise along each direction" if len(fit.data.classes) == 2 else ""
    legend = f"Loadings are for {scale}{transformed}{signs}. "
    legend += "corr is the correlation with the score. " * is_roomy
    notes.append(legend * bool(directions) + inference_note(fit))
    blocks = [TextBlock("grid", rows, name="loadings"), TextBlock("grid", apart, name="correlations")]
    return blocks[:1] if is_roomy else blocks, notes


def _level_rows(table: LevelEffects) -> Cells:
    """Of more than two classes, there is room for the log odds alone."""
    rows = []
    for level, log_odds, errors in zip(table.levels, table.log_odds, table.errors, strict=True):
        cells = [_fixed(value, 2) for value in log_odds]
        if len(cells) == 1:
            cells += [_fixed(errors[0], 2, "({})"), f"{np.exp(log_odds[0]):.3g}"]
        rows.append([level, *(cells if log_odds.any() or errors.any() else ["reference"])])
    return rows + [[f"and {table.n_omitted:,} more; see max_rows"]] * bool(table.n_omitted)


def _levels(fit: FitRecord, tables: tuple[LevelEffects, ...], max_rows: int | None) -> tuple[TextBlock, str]:
    if max_rows is not None and sum(len(table.levels) for table in tables) > max_rows:
        most = max(min(max_rows // len(tables), _ROWS_OF_MANY), _FEWEST_LEVELS)
        tables = tuple(table.shortened(most) for table in tables)
    first, *others = fit.data.classes
    header = ["Additive terms", *(["log odds", "(s.e.)", "odds ratio"] if len(others) == 1 else others)]
    rows = [
        row + [""] * (len(header) - len(row)) for table in tables for row in _level_rows(table.labelled())
    ]
    against = f", of each class against {first}," * (len(others) > 1)
    note = f"The additive terms' log odds{against} are shrunk for prediction. Report effects by a contrast."
    return TextBlock("grid", [header, *rows]), note


def _working(fit: FitRecord) -> TextBlock:
    values = _eigenvalues(fit)
    shown = ", ".join(f"{value:.3g}" for value in values[:_MOST_EIGENVALUES])
    more = ", ..." if len(values) > _MOST_EIGENVALUES else ""
    facts = [("Eigenvalues", shown + more), *fit.working.settings]
    return TextBlock.of_facts(facts, f"Working matrix of {fit.working.name}")


def summary_of(fit: FitRecord, max_rows: int | None = 60) -> Page:
    blocks, notes = [TextBlock.of_facts(facts_of(fit))], list(remarks_of(fit))
    if cautions := cautions_of(fit):
        blocks.append(TextBlock("cautions", [[caution] for caution in cautions]))
    if not fit.likelihood:
        blocks.append(_dimensions(fit))
    elif fit.d:
        blocks.append(_parts(fit, fit.likelihood))
    if fit.d > 0 or (fit.likelihood and fit.inference):
        loadings, legend = _loadings(fit, max_rows)
        blocks += loadings
        notes += legend
    if fit.likelihood and fit.likelihood.levels:
        levels, note = _levels(fit, fit.likelihood.levels, max_rows)
        blocks.append(levels)
        notes.append(note)
    if fit.likelihood and fit.likelihood.adjusted.columns:
        blocks.append(fit.likelihood.adjusted.block(fit.data.classes))
        notes += fit.likelihood.adjusted.notes
    return Page(fit.name, [*blocks, _dimensions(fit) if fit.likelihood else _working(fit)], notes)
