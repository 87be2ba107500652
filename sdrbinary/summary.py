"""The summary of a fit, as text, HTML and LaTeX."""

import html
import math
import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from sdrbinary.account import inference_note
from sdrbinary.labels import direction_names, leading_rows

if TYPE_CHECKING:
    from sdrbinary.results import Results

Rows = list[list[str]]
_WIDTH = 78
_MOST_DIRECTIONS = 4
_MOST_EIGENVALUES = 6
_ROWS_OF_MANY = 20
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
    },
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"λ": r"$\lambda$", "π": r"$\pi$", "σ": r"$\sigma$", "θ": r"$\theta$", "ψ": r"$\psi$", "χ": r"$\chi$"},
    **{"φ": r"$\phi$", "≥": r"$\geq$", "≤": r"$\leq$", "×": r"$\times$", "−": "$-$", "²": "$^2$"},
}


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _one_line(text: str) -> str:
    """Control characters in a name would break the layout, or reach the terminal as commands."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _text_table(rows: Rows, align: str, width: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    # Spare room goes between the two halves of the head, or evenly between columns of numbers.
    spare = width - sum(widths) - 2 * (len(widths) - 1)
    for k in range(min(spare, 8 * (len(widths) - 1))):
        widths[1 if align == "llll" else 1 + k % (len(widths) - 1)] += 1
    cells = [zip(row, widths, align, strict=True) for row in rows]
    return ["  ".join(c.ljust(w) if a == "l" else c.rjust(w) for c, w, a in row).rstrip() for row in cells]


class FitSummary(Summary):
    """A statsmodels summary whose HTML and LaTeX keep users' names and labels as text."""

    def __init__(self, title: str, head: Rows, bodies: Sequence[Rows], notes: Sequence[str]) -> None:
        super().__init__()
        self.title, self.notes = _one_line(title), [_one_line(note) for note in notes]
        head, *bodies = ([[_one_line(cell) for cell in row] for row in rows] for rows in (head, *bodies))
        self._parts = [(head, "llll"), *((rows, "l" + "r" * (len(rows[0]) - 1)) for rows in bodies)]
        self.tables = [
            SimpleTable(head, title=self.title),
            *(SimpleTable(rows[1:], rows[0]) for rows in bodies),
        ]
        self.extra_txt = "\n".join(self.notes)

    def as_text(self) -> str:
        width = max(
            _WIDTH, *(len(line) for rows, align in self._parts for line in _text_table(rows, align, 0))
        )
        lines = [self.title.center(width).rstrip()]
        for number, (rows, align) in enumerate(self._parts):
            table = _text_table(rows, align, width)
            lines += ["=" * width, table[0], *(["-" * width] if number else []), *table[1:]]
        lines.append("=" * width)
        for number, note in enumerate(self.notes, 1):
            lines += textwrap.wrap(
                f"[{number}] {note}", width, subsequent_indent="    ", break_on_hyphens=False
            )
        return "\n".join(lines)

    def as_html(self) -> str:
        def escaped(text: str) -> str:
            return html.escape(text).replace("$", "<span>$</span>")  # or a notebook would typeset it

        lines = []
        for number, (rows, align) in enumerate(self._parts):
            lines.append('<table class="simpletable">')
            if number == 0:
                lines.append(f"<caption>{escaped(self.title)}</caption>")
            for i, row in enumerate(rows):
                cells = []
                for j, cell in enumerate(row):
                    tag = "th" if j == 0 or (i == 0 if number else j == 2) else "td"
                    side = "left" if align[j] == "l" else "right"
                    cells.append(f'<{tag} style="text-align: {side}">{escaped(cell)}</{tag}>')
                lines.append(f"<tr>{''.join(cells)}</tr>")
            lines.append("</table>")
        return "\n".join([*lines, "<ol>", *(f"<li>{escaped(note)}</li>" for note in self.notes), "</ol>"])

    def as_latex(self) -> str:
        """Needs the booktabs package, as statsmodels' own summaries do."""
        lines = [r"\begin{center}", rf"\textbf{{{_latex(self.title)}}}"]
        for number, (rows, align) in enumerate(self._parts):
            body = [" & ".join(map(_latex, row)) + r" \\" for row in rows]
            lines += ["", r"\medskip", rf"\begin{{tabular}}{{{align}}}", r"\toprule", body[0]]
            lines += [*([r"\midrule"] if number else []), *body[1:], r"\bottomrule", r"\end{tabular}"]
        items = [rf"\item {_latex(note)}" for note in self.notes]
        return "\n".join([*lines, r"\end{center}", r"\begin{enumerate}", *items, r"\end{enumerate}"])

    def __repr__(self) -> str:
        return self.as_text()


def _head(fit: "Results") -> Rows:
    lines = [[f"{label}:", value] for label, value in fit.facts]
    half = math.ceil(len(lines) / 2)
    return [left + right for left, right in zip(lines[:half], [*lines[half:], ["", ""]], strict=False)]


def _dimensions(fit: "Results") -> Rows:
    values, evidence = fit.eigenvalues, fit.evidence
    values[values < 1e-12 * values[0]] = 0.0  # rounding error
    shares = values / (values.sum() or 1.0)
    ks = range(1, min(len(values), _MOST_EIGENVALUES) + 1)
    rows = [
        ["k", *map(str, ks)],
        ["Eigenvalue", *(f"{values[k - 1]:.3g}" for k in ks)],
        ["Share", *(f"{shares[k - 1]:.1%}" for k in ks)],
    ]
    if evidence is not None and (evidence.index > 0).any():
        rows.append(["Log evidence", *(f"{evidence[k]:.1f}" if k in evidence.index else "" for k in ks)])
    if fit.deciding_ladle is not None:
        ladle = fit.deciding_ladle.table["ladle"]
        rows.append(
            [f"Ladle (0: {ladle[0]:.3f})", *(f"{ladle[k]:.3f}" if k in ladle.index else "" for k in ks)]
        )
    return rows


def _pvalue(value: float) -> str:
    return "-" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _loadings(fit: "Results", tests: bool, max_rows: int | None) -> tuple[Rows, list[str]]:
    design, loadings, notes = fit.design, fit.loadings.to_numpy(), []
    n_columns, shown_d = len(loadings), min(fit.d, _MOST_DIRECTIONS)
    errors, table = (fit.loadings_se.to_numpy(), fit.coordinate_tests()) if tests else (None, None)
    fits = max_rows is None or n_columns <= max_rows
    shown = leading_rows(loadings, n_columns if fits else min(max_rows or n_columns, _ROWS_OF_MANY))
    if len(shown) < n_columns:
        which = "that are used" if len(shown) == loadings.any(axis=1).sum() else "with the largest loadings"
        notes.append(
            f"Shown are the {len(shown):,} of {n_columns:,} columns {which}; "
            "summary(max_rows=None) shows all."
        )
    if shown_d < fit.d:
        notes.append(f"Shown are the first {shown_d} of {fit.d} directions; the attribute loadings has all.")

    header = ["Loadings"]
    for name in direction_names(shown_d):
        header += [name, "(s.e.)"] if tests else [name]
    rows, tested = [header + (["statistic", "df", "p-value"] if tests else [])], set()
    results = {} if table is None else dict(zip(table.index, table.to_numpy(), strict=True))
    for j in shown:
        row, used = [str(design.names[j])], loadings[j].any()
        for k in range(shown_d):
            row.append(f"{round(loadings[j, k], 3) + 0.0:.3f}" if used else ".")
            if errors is not None:
                row.append(f"({errors[j, k]:.3f})" if used else "")
        if tests:
            statistic, df, pvalue = results[design.terms[j]]
            first = design.terms[j] not in tested and df > 0
            row += [f"{statistic:.2f}", f"{df:.3g}", _pvalue(pvalue)] if first else ["", "", ""]
            tested.add(design.terms[j])
        rows.append(row)
    return rows, notes


def summarize(fit: "Results", tests: bool, max_rows: int | None) -> FitSummary:
    bodies, notes = [_dimensions(fit)], list(fit.notes)
    if fit.d > 0:
        rows, omissions = _loadings(fit, tests, max_rows)
        scale = "standardised predictors" if fit.design.standardize else "the predictors' own units"
        dot = "; a dot marks a predictor that is not used" if any("." in row[1:] for row in rows) else ""
        bodies.append(rows)
        notes += [*omissions, f"Loadings are for {scale}{dot}. {inference_note(fit, tests)}"]
    if fit.refinement is not None:
        notes.append(
            "The refinement extends the published estimator (refine=False). The eigenvalues and the tuning "
            "above are those of the wOPG fit that it started from."
        )
    return FitSummary(fit.name, _head(fit), bodies, notes)
