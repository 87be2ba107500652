"""Fits that R starts, against the same fits in Python."""

import sys

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from sdrbinary.r_compat.session import fits, reading, recall
from tests.r_tools import PREDICTORS, as_csv, assert_same, flat, rscript, study

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")

OPTIONS = [
    ("weights = w", {"weights": "w"}),
    ("weights = k, weight_type = 'frequency'", {"weights": "k", "weight_type": "frequency"}),
    ("cluster = patient", {"cluster": "patient"}),
    ("missing = 'impute'", {"missing": "impute"}),
]
OF_REFINED = [
    ("adjust = c('treated', 'c')", {"adjust": ["treated", "c"]}),
    ("keep = ~ b + g", {"keep": "~ b + g"}),
    ("marginals = 'monotone'", {"marginals": "monotone"}),
]


def random_case(seed):
    """A table whose columns are stored in various ways, with R's call and Python's fit of some options."""
    rng = np.random.default_rng(seed)
    frame = study(200, seed).assign(k=rng.integers(0, 3, 200), flag=lambda f: f["c"] > 0.3)
    frame["size"] = (10 * frame["size"]).round().astype(int)
    order = list(rng.permutation(["u", "v", "w", "none"]))
    storage = {
        "g": (
            f"factor(table$g, c({', '.join(map(repr, map(str, order)))}))",
            pd.Categorical(frame["g"], order),
        ),
        "size": ("bit64::as.integer64(table$size)", frame["size"]),
    }
    changed = [name for name in storage if rng.random() < 0.6]
    prepare = "".join(f"table${name} <- {storage[name][0]}; " for name in changed)
    estimator, response = ("wopg", "dr", "wopg", "sir")[seed % 4], "grade" if seed % 3 == 0 else "y"
    pool = [OPTIONS[seed // 2 % 2], *OPTIONS[2:], *(OF_REFINED if estimator == "wopg" else [])]
    pool += [("offset = time", {"offset": "time"})] * (estimator == "wopg" and response == "y")
    chosen = [option for option in pool if rng.random() < 0.6]
    formula = f"{response} ~ {PREDICTORS} + flag"
    call = f"{estimator}({', '.join([formula, 'table, random_state = 0', *(text for text, _ in chosen)])})"
    options = {name: value for _, option in chosen for name, value in option.items()}
    stored = frame.assign(**{name: storage[name][1] for name in changed})
    return frame, f"{prepare}fit <- {call}", getattr(sdr, estimator)(formula, stored, **options)


def test_a_table_through_r_gives_python_s_fit(tmp_path):
    cases, code = [random_case(seed) for seed in range(10)], ""
    for k, (frame, fitting, _) in enumerate(cases):
        (tmp_path / f"{k}.csv").write_text(as_csv(frame))
        code += f"""
            table <- read.csv("{k}.csv"); {fitting}
            own <- weights(fit) > 0
            used <- c(predict(fit)[own, ], as.matrix(fitted(fit))[own, ])
            writeBin(unname(c(coef(fit), used, predict(fit, table, "response"), AIC(fit))), "{k}.bin")
            writeLines(fit$notes, "{k}.txt")
        """
    rscript(code, tmp_path, sys.executable)
    for k, (frame, fitting, fit) in enumerate(cases):
        expected = flat(fit.params, fit.transform(), fit.predict(), fit.predict(frame), fit.aic)
        np.testing.assert_allclose(np.fromfile(tmp_path / f"{k}.bin"), expected, atol=1e-6, err_msg=fitting)
        assert tuple((tmp_path / f"{k}.txt").read_text("utf-8").splitlines()) == fit.notes


def test_findings_from_r_are_python_s(tmp_path):
    frame = study().assign(k=np.resize([10, 2, 5], 300))
    (tmp_path / "table.csv").write_text(as_csv(frame))
    rscript(
        """
        table <- read.csv("table.csv")
        fit <- wopg(y ~ a + b + I(b^2) + log(size) + g + factor(k) + offset(time), table, d = 1,
          select = FALSE, adjust = "treated", cluster = patient, weights = w, random_state = 0)
        numbers <- function(table) unlist(Filter(is.numeric, table), use.names = FALSE)
        writeBin(c(
          numbers(marginal_effects(fit)), numbers(risk_contrast(fit, "k", 2, 10, 0.9)),
          numbers(risk_contrast(fit, "size", 1, 2)), numbers(average_risk(fit, "g")),
          unname(predict(fit, type = "response", se.fit = TRUE)$se.fit)
        ), "effects.bin")
        plain <- wopg(y ~ a + b + g, table, d = 1, missing = "impute", random_state = 0)
        writeBin(numbers(cross_validate(plain, 2, random_state = 0)$table), "validation.bin")
        # R exports a library path under which a child of Python could load the system's libpython.
        with(
          reticulate::import("sdrbinary.core.library_path")$own_libraries_first(),
          reticulate::import("subprocess")$check_call(c(Sys.getenv("RETICULATE_PYTHON"), "-c", "import ssl"))
        )
        """,
        tmp_path,
        sys.executable,
    )
    formula = "y ~ a + b + I(b**2) + log(size) + g + C(k) + offset(time)"
    fit = sdr.wopg(formula, frame, d=1, select=False, adjust="treated", cluster="patient", weights="w")
    expected = [fit.get_margeff().summary_frame(), fit.contrast("k", 2, 10, alpha=0.1)]
    expected += [fit.contrast("size", 1, 2), fit.average_risk("g"), fit.get_prediction().se]
    assert_same(np.fromfile(tmp_path / "effects.bin"), *expected, atol=1e-6, rtol=1e-5)
    validation = sdr.wopg("y ~ a + b + g", frame, d=1, missing="impute").validate(2)
    assert_same(np.fromfile(tmp_path / "validation.bin"), validation.table, atol=1e-6)


def test_ctrl_c_stops_a_fit_and_leaves_the_session_usable(tmp_path):
    code = """
        quick <- function() sir(am ~ wt, mtcars, d = 1)
        before <- quick()
        reticulate::py_run_string("
import os, signal, time
from sdrbinary.api import estimators
def endless(*arguments, **options):
    os.kill(os.getpid(), signal.SIGINT)
    for _ in range(3000):
        time.sleep(0.01)
    raise RuntimeError('not interrupted')
estimators.dr = endless")
        # R looks for an interrupt at every thousandth step, so each try starts at another count.
        outcomes <- vapply(1:100, function(steps) {
          for (step in seq_len(steps)) eval(quote(identity(1)))
          tryCatch(dr(am ~ wt, mtcars), interrupt = function(condition) "interrupted")
        }, "")
        cat(unique(outcomes), "\\n")
        cat("same:", identical(coef(quick()), coef(before)))
    """
    assert "interrupted \nsame: TRUE" in rscript(code, tmp_path, sys.executable)


def request_of(seed):
    def packed(values):
        return bytearray(np.asarray(values, dtype=float).tobytes("F"))

    frame = study(60, seed)
    columns = {"x": packed(frame[["b", "c"]]), "y": packed(frame["y"]), "index": packed(frame.index + 1)}
    names = {"columns": ["b", "c"], "terms": ["b", "c"], "levels": [], "response": "y", "offset_name": None}
    return {
        **columns,
        **names,
        "estimator": "sir",
        "design": [],
        "adjust": [],
        "keep": [],
        "options": {"d": 1},
    }


def test_the_session_remembers_earlier_fits_within_its_memory(monkeypatch):
    made, sir = [], sdr.sir
    monkeypatch.setattr(
        recall.estimators, "sir", lambda *data, **options: made.append(1) or sir(*data, **options)
    )
    monkeypatch.setattr(recall, "MOST_BYTES", 14 << 20)  # room for three
    saved = []
    for request in map(request_of, range(4)):
        loadings = fits.fit(request, request["index"], None)["summary"]["loadings"]
        saved.append({"request": request, "loadings": bytearray(loadings.tobytes("F"))})
    for fit in saved[1:]:
        reading.ladle(fit, {"n_boot": 5})
    assert len(made) == 4
    reading.ladle(saved[0], {"n_boot": 5})
    assert len(made) == 5
