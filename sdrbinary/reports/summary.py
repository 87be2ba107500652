"""The summary of a fit, as text, HTML and LaTeX."""

import html
import math
import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from sdrbinary.reports.account import inference_note
from sdrbinary.reports.labels import direction_names, leading_rows

if TYPE_CHECKING:
    from sdrbinary.api.results import Results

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


def _html(text: str) -> str:
    return html.escape(text).replace("$", "<span>$</span>")  # or a notebook would typeset it


class _Table(SimpleTable):
    """statsmodels' own table passes names into HTML and LaTeX as markup."""

    def __init__(self, rows: Rows, caption: str | None = None) -> None:
        """The head of the summary has the caption, and pairs of labels and values in place of a header."""
        self.rows, self.caption = [[_one_line(cell) for cell in row] for row in rows], caption
        self.align = "llll" if caption else "l" + "r" * (len(rows[0]) - 1)
        super().__init__(
            self.rows if caption else self.rows[1:], None if caption else self.rows[0], title=caption or ""
        )

    def lines(self, width: int = 0) -> list[str]:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        # Spare room goes between the two halves of the head, or evenly between columns of numbers.
        spare = width - sum(widths) - 2 * (len(widths) - 1)
        for k in range(min(spare, 8 * (len(widths) - 1))):
            widths[1 if self.caption else 1 + k % (len(widths) - 1)] += 1
        cells = [zip(row, widths, self.align, strict=True) for row in self.rows]
        first, *rest = (
            "  ".join(c.ljust(w) if a == "l" else c.rjust(w) for c, w, a in row).rstrip() for row in cells
        )
        return [first, *([] if self.caption else ["-" * width]), *rest]

    def as_html(self, **_: Any) -> str:
        lines = [f"<caption>{_html(self.caption)}</caption>"] if self.caption else []
        for i, row in enumerate(self.rows):
            cells = []
            for j, cell in enumerate(row):
                tag = "th" if j == 0 or (j == 2 if self.caption else i == 0) else "td"
                side = "left" if self.align[j] == "l" else "right"
                cells.append(f'<{tag} style="text-align: {side}">{_html(cell)}</{tag}>')
            lines.append(f"<tr>{''.join(cells)}</tr>")
        return "\n".join(['<table class="simpletable">', *lines, "</table>"])

    def as_latex_tabular(self, *_: Any, **__: Any) -> str:
        first, *rest = (" & ".join(map(_latex, row)) + r" \\" for row in self.rows)
        body = [first, *([] if self.caption else [r"\midrule"]), *rest]
        return "\n".join(
            [rf"\begin{{tabular}}{{{self.align}}}", r"\toprule", *body, r"\bottomrule", r"\end{tabular}"]
        )


class FitSummary(Summary):
    """A statsmodels summary whose HTML and LaTeX keep users' names and labels as text."""

    def __init__(self, title: str, head: Rows, bodies: Sequence[Rows], notes: Sequence[str]) -> None:
        super().__init__()
        self.title = _one_line(title)
        self.tables = [_Table(head, self.title), *map(_Table, bodies)]
        self.add_extra_txt(list(map(_one_line, notes)))

    def as_text(self) -> str:
        width = max(_WIDTH, *(len(line) for table in self.tables for line in table.lines()))
        lines = [self.title.center(width).rstrip(), "=" * width]
        for table in self.tables:
            lines += [*table.lines(width), "=" * width]
        for number, note in enumerate(self.extra_txt.splitlines(), 1):
            lines += textwrap.wrap(
                f"[{number}] {note}", width, subsequent_indent="    ", break_on_hyphens=False
            )
        return "\n".join(lines)

    def as_html(self) -> str:
        items = [f"<li>{_html(note)}</li>" for note in self.extra_txt.splitlines()]
        return "\n".join([*(table.as_html() for table in self.tables), "<ol>", *items, "</ol>"])

    def as_latex(self) -> str:
        """Needs the booktabs package, as statsmodels' own summaries do."""
        parts = [rf"\textbf{{{_latex(self.title)}}}", *(table.as_latex_tabular() for table in self.tables)]
        items = [rf"\item {_latex(note)}" for note in self.extra_txt.splitlines()]
        tables = "\n\n\\medskip\n".join(parts)
        return "\n".join(
            [r"\begin{center}", tables, r"\end{center}", r"\begin{enumerate}", *items, r"\end{enumerate}"]
        )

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
