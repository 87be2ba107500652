"""One file serves both languages."""

import sys

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from tests.r_tools import as_csv, embedded, in_r, rscript, study
from tests.record.fits import CASES, assert_alike, case, numbers_of, wide, with_added_factors
from tests.record.test_saving import PARTS, awkward_table

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")

NUMBERS_OF = """
numbers_of <- function(fit, new) suppressWarnings({
  found <- c(predict(fit, new), predict(fit, new, "response"))
  if (is.null(fit$evidence)) return(found)
  risks <- predict(fit, new, "response", se.fit = TRUE, interval = "confidence")
  c(found, risks$se.fit, risks$fit[-seq_along(risks$se.fit)])
})
"""


def r_numbers(path, rows):
    code = f"{NUMBERS_OF}found <- numbers_of(read_fit(path), new); replace(found, is.na(found), NaN)"
    return np.array(in_r(code, path=str(path), new=rows))


@pytest.mark.parametrize("name", CASES)
def test_r_reads_what_python_saved_and_writes_it_back(name, tmp_path):
    embedded()
    (fit, rows), path, again = case(name), tmp_path / "fit.json", tmp_path / "again.json"
    fit.save(path, rows=name == "imputed")
    assert_alike(r_numbers(path, rows), numbers_of(fit, rows))
    printed = "utils::capture.output(summary(fit))"
    assert list(in_r(f"fit <- read_fit(path); {printed}", path=str(path))) == list(
        in_r(printed, fit=fit.to_r(rows=False))
    )
    in_r("write_fit(read_fit(path), again, rows)", path=str(path), again=str(again), rows=name == "imputed")
    loaded = sdr.load(again)
    assert_alike(numbers_of(loaded, rows), numbers_of(fit, rows))
    assert loaded.summary().as_text() == fit.summary().as_text() and loaded.classes == fit.classes
    if name == "imputed":
        assert_alike(numbers_of(loaded, None), numbers_of(fit, None))
        assert repr(loaded.equation()) == repr(fit.equation())


def test_r_keeps_a_covariance_that_spans_the_rows_only_with_them(tmp_path):
    (tmp_path / "wide.csv").write_text(as_csv(wide(30, 40)))
    code = """
        table <- read.csv("wide.csv")
        fit <- wopg(y ~ ., table, d = 1, select = FALSE)
        write_fit(fit, "whole.json", rows = TRUE); write_fit(read_fit("whole.json"), "fit.json")
        stopifnot(all.equal(vcov(read_fit("whole.json")), vcov(fit)))
        for (bare in list(read_fit("fit.json"), wopg(y ~ ., table, d = 1, select = FALSE, rows = FALSE))) {
          stopifnot(is.null(bare$inference$root), all.equal(confint(bare), confint(fit)))
          stopifnot(grepl("would reveal them", tryCatch(vcov(bare), error = conditionMessage)))
        }
        write_fit(sir(y ~ ., table, d = 1), "sir.json")
        stopifnot(is.null(read_fit("sir.json")$eigenvectors))
    """
    rscript(code, tmp_path, python=sys.executable)


def test_r_follows_every_operation_of_a_python_formula(tmp_path):
    embedded()
    rows = awkward_table(40, 1)
    for parts in np.array_split(PARTS, 5):
        fit = sdr.sir(
            "y ~ " + " + ".join([*parts, ":".join(parts[:2])]), awkward_table(300, 0), d=1, missing="impute"
        )
        fit.save(tmp_path / "fit.json")
        assert_alike(r_numbers(tmp_path / "fit.json", rows), numbers_of(fit, rows))


MADE_IN_R = [
    "wopg(y ~ a + b + size + g + offset(time), old, cluster = patient, adjust = ~ treated * c, keep = 'g')",
    "wopg(grade ~ a + b + log(size) + g, old, missing = 'impute', d = 2, rows = FALSE)",
    "wopg(y ~ a + b + size, old, marginals = 'monotone', d = 1, offset = time / 2, event = 0, tests = FALSE)",
    "wopg(y ~ splines::ns(a, 4) + splines::bs(b, 5) + poly(c, 3), old, d = 1, select = FALSE)",
    "sir(y ~ g * a + g:scale(b) + factor(treated):C(factor(g), contr.sum) + I(c > 0 & a < 1), old, d = 1)",
    "dr(y ~ rms::rcs(size, 4) + ifelse(g == 'u', a, 0) + I(g %in% c('u', 'v'))"
    " + pmin(b, 1) + I(c - mean(c)), old, missing = 'impute')",
    "phd(y ~ relevel(factor(g), 'w'):poly(b, 2, raw = TRUE) + log(size, 2)"
    " + I(!treated) + I(patient %% 3), old, d = 1)",
    "sdrbinary::save(y ~ a + b, old, d = 1)",
    "pre(y ~ a + b, old, d = 1)",
    "pwsvm(y ~ a + b, old, d = 1)",
    "wopg(y ~ ., added)",
]


def test_python_reads_what_r_fitted(tmp_path):
    old = study().assign(a=lambda frame: frame["a"].where(frame.index > 5, 0.0))
    tables = {"old": old, "new": study(60, seed=1), "added": with_added_factors()}
    for name, table in tables.items():
        (tmp_path / f"{name}.csv").write_text(as_csv(table))
    code = f"""{NUMBERS_OF}
        old <- read.csv("old.csv"); added <- read.csv("added.csv")
        fits <- suppressWarnings(list({", ".join(MADE_IN_R)}))
        for (k in seq_along(fits)) {{
          new <- if (k == length(fits)) added[1:50, ] else read.csv("new.csv")
          write_fit(fits[[k]], path <- paste0(k, ".json"), rows = k == 1)
          writeBin(found <- numbers_of(fits[[k]], new), paste0(k, ".bin"))
          stopifnot(isTRUE(all.equal(numbers_of(read_fit(path), new), found, tolerance = 1e-12)))
          writeLines(unlist(summary(fits[[k]])$page), paste0(k, ".txt"))
        }}
    """
    rscript(code, tmp_path, python=sys.executable)
    for k in range(1, len(MADE_IN_R) + 1):
        fit = sdr.load(tmp_path / f"{k}.json")
        rows = tables["added"][:50] if k == len(MADE_IN_R) else tables["new"]
        with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN
            assert_alike(numbers_of(fit, rows), np.fromfile(tmp_path / f"{k}.bin") + 0.0)
        words = iter(fit.summary().as_text().split())
        assert all(word in words for word in (tmp_path / f"{k}.txt").read_text().split())
    first = sdr.load(tmp_path / "1.json")
    assert_alike(numbers_of(first, None), numbers_of(first, old.dropna()))
    with pytest.warns(sdr.DataWarning, match=r"'log\(size\)' in 1 row"):
        sdr.load(tmp_path / "2.json").predict(pd.DataFrame({"a": [0], "b": 0, "size": 1e9, "g": "u"}))
