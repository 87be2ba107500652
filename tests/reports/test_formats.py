"""A summary as text, HTML, CSV and LaTeX: it fits, and users' names stay text."""

import csv
import html.parser
import io
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from sdrbinary.formats.latex import escaped
from tests.tables import simulated

NAMES = [
    "<b>&_%",
    r"$\nope{$",
    "two\nlines",
    "[âge]",
    "TNF-α",
    "Δ β₂ (µg/m³) ≥ 5 °C",
    'weight, "kg"',
    "=1+1",
    "-2+3",
    "@SUM(A1)",
    "血圧 Привет 🙂",
    "WAIST_MEASUREMENT_MAXIMUM_" * 4,
]


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((1200, len(NAMES))), columns=NAMES)
    event = frame.iloc[:, :4].sum(axis=1) + rng.logistic(size=len(frame)) > 0
    labels = event.map({False: "+x^$", True: "<script>Ω"}).rename("=a#b")
    return sdr.wopg(labels, frame, d=4, select=False, adjust=["TNF-α"])


def test_text_keeps_to_80_columns_and_cuts_no_name(fit):
    text = str(fit.summary())
    assert max(map(len, text.splitlines())) <= 80
    assert NAMES[-1] in "".join(text.split())
    assert r"two\nlines" in text


def test_names_stay_text_in_html(fit):
    tags, text, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    summary = fit.summary()
    parser.feed(summary._repr_html_() + "".join(table._repr_html_() for table in summary.tables))
    parser.feed(fit.get_margeff().summary().as_html())
    assert tags <= {"table", "caption", "tr", "th", "td", "ol", "li", "span"}
    assert all(name in "".join(text) for name in ["<b>&_%", r"$\nope{$", "<script>"])


def test_csv_keeps_its_fields_and_runs_no_formula(fit):
    rows = list(csv.reader(io.StringIO(fit.summary().as_csv())))
    by_name = {row[0]: row for row in reversed(rows)}
    assert len(set(map(len, rows))) == 1
    assert by_name["Rows used:"][1] == "1,200"
    assert by_name["Response:"][1] == "'=a#b"
    for name, shown in [('weight, "kg"', 'weight, "kg"'), ("=1+1", "'=1+1"), ("-2+3", "'-2+3")]:
        expected = np.column_stack([fit.loadings.loc[name], fit.loadings_se.loc[name]]).ravel()
        np.testing.assert_allclose(np.array(by_name[shown][1:9], dtype=float), expected, atol=5.1e-4)
    tables = [table.as_csv() for table in [*fit.summary().tables, fit.get_margeff().summary()]]
    for cell in (cell for row in [*rows, *csv.reader(io.StringIO("".join(tables)))] for cell in row):
        assert not re.match(r"[=+@]|-(?![\d.e-]+$)", cell)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("<b>&_%", r"\textless{}b\textgreater{}\&\_\%"),
        ("TNF-α ΩΑ", r"TNF-$\alpha$ $\Omega$A"),
        ("µ e\u0301", r"$\mu$ \'{e}"),
        ("血", r"{[}U+8840{]}\allowbreak{}"),
    ],
)
def test_latex_spells_a_name_without_packages(text, latex):
    assert escaped(text) == latex


def test_latex_compiles_and_fits_the_page(fit, tmp_path):
    if not (shutil.which("pdflatex") or os.environ.get("SDRBINARY_REQUIRE_TEX")):
        pytest.skip("pdflatex is not installed")
    rng = np.random.default_rng(0)
    long = sdr.sir(rng.choice(["α" * 30, "b", "c"], 300), rng.standard_normal((300, 90)), d=2)
    summaries = [fit.summary(), fit.with_dimension(2).summary(), fit.get_margeff().summary()]
    parts = [summary.as_latex() for summary in [*summaries, long.summary(max_rows=None)]]
    every_letter = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x250), *range(0x300, 0x400)]))
    parts.append(rf"\begin{{flushleft}}{escaped(every_letter)}\end{{flushleft}}")
    source = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", *parts, r"\end{document}"]
    (tmp_path / "summary.tex").write_text("\n".join(source), encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "summary.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout[-2000:]
    assert "Overfull" not in run.stdout
    assert "Missing character" not in (tmp_path / "summary.log").read_text(errors="replace")


@pytest.mark.parametrize("estimator", [sdr.wopg, sdr.pre, sdr.pwsvm])
def test_a_summary_prints_on_a_stream_of_any_encoding(estimator, monkeypatch):
    y, x = simulated()
    assert estimator(y, x, d=1).summary().as_text().isascii()
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    print(estimator(y, x.rename(columns={"a": "α", "b": "é"}), d=1).summary())
    assert all(name in stream.buffer.getvalue().decode("cp1252") for name in (r"\u03b1", "é"))
