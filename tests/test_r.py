"""Both bridges and the R package. They skip without R, unless SDRBINARY_REQUIRE_R is set."""

import importlib.util
import os
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from sdrbinary.design.r_frames import from_r
from sdrbinary.r_compat import R_PACKAGE
from tests.tables import mixed
from vignettes.check_r import check_r_page, install_r_package, run_r

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
NO_PYTHON = "/nowhere/bin/python"


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("SDRBINARY_REQUIRE_R") else pytest.skip)(f"{what} is not installed")


@cache
def has_r_packages():
    code = "invisible(find.package(c('reticulate', 'testthat', 'generics', 'MASS'))[[4]])"
    return shutil.which("Rscript") and subprocess.run(["Rscript", "-e", code]).returncode == 0


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    need(has_r_packages(), "R with reticulate, testthat, generics and MASS")
    folder = tmp_path_factory.mktemp("library")
    install_r_package(folder)
    return folder


@pytest.fixture
def rscript(library, tmp_path):
    def run(code, python=NO_PYTHON, **settings):
        (tmp_path / "script.R").write_text(f"library(sdrbinary)\n{code}", encoding="utf-8")
        return run_r("Rscript", "script.R", folder=tmp_path, library=library, python=python, **settings)

    return run


@pytest.fixture(scope="session")
def r():
    """The embedded R."""
    need(
        has_r_packages() and importlib.util.find_spec("rpy2"),
        "R with its test packages and rpy2 (make setup-r)",
    )
    from sdrbinary.core.embedded_r import rpy2

    return rpy2().robjects.r


def assert_r_predicts(fit, frame, rscript, folder, prepare="", **settings):
    """Save the fit, and compare a plain R's answers for a CSV file with Python's."""
    fit.to_rds(folder / "fit.rds")
    frame.to_csv(folder / "new.csv", index=False, float_format="%.17g", na_rep="NA")
    output = rscript(
        f"""
        fit <- readRDS("fit.rds")
        new <- read.csv("new.csv", check.names = FALSE)
        {prepare}
        writeBin(c(predict(fit, new), unname(predict(fit, new, type = "response"))), "new.bin")
        writeBin(c(predict(fit), unname(fitted(fit)), coef(fit)), "old.bin")
        print(fit); print(summary(fit)); pdf(NULL); plot(fit); plot(fit, "link"); plot(fit, "loadings")
        stopifnot(!isNamespaceLoaded("reticulate"))
        """,
        **settings,
    )
    new, old = [fit.transform(frame), fit.predict(frame)], [fit.transform(), fit.predict(), fit.params]
    for name, tables in {"new.bin": new, "old.bin": old}.items():
        expected = np.concatenate([table.to_numpy().ravel(order="F") for table in tables])
        np.testing.assert_allclose(np.fromfile(folder / name), expected, rtol=0, atol=1e-10)
    return output


def awkward_table():
    frame = mixed(200).assign(
        grade=lambda f: pd.Categorical(np.resize([3.0, 1.5, 0.1], len(f)), [3.0, 0.1, 1.5]),
        flag=lambda f: f["c"] > 0.5,
        size=lambda f: np.exp(f["b"] / 2) + np.resize([0, 1, 2, 5], len(f)),
        batch=lambda f: np.resize([10, 20, 20, 30, 100000], len(f)),
    )
    frame.loc[[2, 9], "a"], frame.loc[5, "g"] = np.nan, None
    return frame


@pytest.mark.parametrize("d", [0, 1, 2, 3])
def test_a_plain_r_predicts_a_default_fit(r, rscript, tmp_path, d):
    frame = awkward_table()
    frame.loc[11, "a"] = 40.0  # far outside the link's clipping radius
    fit = sdr.wopg("y ~ .", frame.drop(index=11), d=d, select=False)
    assert "Dropped 3 of 199 rows" in assert_r_predicts(fit, frame, rscript, tmp_path)


def test_r_rebuilds_interactions_and_transforms(r, rscript, tmp_path):
    frame = awkward_table()
    formula = "y ~ a * g + g:grade + C(batch) + np.log(size):flag + scale(b) + center(c) + I(-b**2 / 3 + 1)"
    assert_r_predicts(sdr.dr(formula, frame, d=2), frame, rscript, tmp_path)


def test_r_asks_for_a_column_that_it_cannot_rebuild(r, rscript, tmp_path):
    def log(x):  # not the logarithm that R knows
        return np.tanh(x)

    frame = mixed()
    fit = sdr.sir("y ~ a + log(b) + g", frame, d=1)
    prepare = """
        cat(tryCatch(predict(fit, new), sdrbinary_error = conditionMessage))
        new[["log(b)"]] <- tanh(new$b)
        matrix <- cbind(new$a, tanh(new$b), new$g == "v", new$g == "w")
        stopifnot(all.equal(c(predict(fit, matrix)), c(predict(fit, new))))
    """
    assert "R cannot rebuild 'log(b)'" in assert_r_predicts(fit, frame, rscript, tmp_path, prepare)


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_names_and_labels_stay_text(r, rscript, tmp_path, locale):
    names = {"a": "stop('ran')", "b": "déjà vu", "c": "<b>&_% `x`\\", "g": "quit(status=3)"}
    frame = mixed().replace({"g": {"u": "é", "v": "stop()"}}).rename(columns=names)
    frame["y"] = np.where(frame["y"], "stop(1)", "NA")
    output = assert_r_predicts(sdr.dr("y ~ .", frame, d=2), frame, rscript, tmp_path, LC_ALL=locale)
    assert "quit(status=3)[T.w]" in output


def test_names_that_read_csv_changed_are_found(r, rscript, tmp_path):
    frame = mixed().rename(columns={"a": "mean radius", "b": 7})
    assert_r_predicts(sdr.sir("y ~ .", frame, d=1), frame, rscript, tmp_path, 'new <- read.csv("new.csv")')


@pytest.mark.parametrize("name", ["wopg", "sir", "save", "phd", "dr", "pre", "pwsvm"])
def test_every_estimator_goes_to_the_embedded_r(r, name):
    frame = mixed()
    x = frame[["a", "b", "c"]].to_numpy()
    fit = getattr(sdr, name)(frame["y"], x, d=1, **({"refine": False, "lam": 0.01} if name == "wopg" else {}))
    record = fit.to_r()
    assert list(record.rclass) == ["sdrbinary"]
    assert fit.name in "".join(r["capture.output"](r["summary"](record)))
    matrix = r["matrix"](r["c"](*x[0].tolist()), nrow=1)
    assert r["predict"](record, matrix, type="response")[0] == pytest.approx(fit.predict(x)[0], abs=1e-10)


def test_inference_and_ladles_travel(r, tmp_path):
    refined, plain = sdr.wopg("y ~ .", mixed()), sdr.dr("y ~ .", mixed())
    with pytest.raises(Exception, match=r"read fit\.bse"):
        r["confint"](plain.to_r())
    for fit in (refined, plain):
        limits = np.concatenate([limit.to_numpy().ravel(order="F") for limit in fit.conf_int()])
        np.testing.assert_allclose(list(r["confint"](fit.to_r())), limits, atol=1e-10)
        pvalues = r("function(fit) generics::tidy(fit)$p.value[1:4]")(fit.to_r())
        np.testing.assert_allclose(list(pvalues), fit.coordinate_tests()["pvalue"])
    ladle = plain.ladle()
    ladle.to_rds(tmp_path / "ladle.rds")
    for record in (ladle.to_r(), r["readRDS"](str(tmp_path / "ladle.rds")), plain.to_r().rx2("ladle")):
        pd.testing.assert_frame_equal(
            from_r(record.rx2("table")).set_index("k"), ladle.table, check_index_type=False
        )
    with pytest.raises(FileNotFoundError):
        plain.to_rds(tmp_path / "absent" / "fit.rds")


def test_an_r_data_frame_keeps_its_missing_values(r):
    frame = from_r(
        r(
            """data.frame(i = c(1L, NA, 3L), l = c(TRUE, NA, FALSE), x = c(.5, NA, 1),
            t = c("NA", NA, "\\u00e9"), f = factor(c("b", NA, "a"), c("b", "z", "a")),
            n = 1:3, row.names = c("p", "q", "r"))"""
        )
    )
    assert frame.loc["q"].isna().tolist() == [True] * 5 + [False]
    assert frame.loc["p"].tolist() == [1, True, 0.5, "NA", "b", 1]
    assert frame.loc["r"].tolist() == [3, False, 1.0, "é", "a", 3]
    assert frame["f"].cat.categories.tolist() == ["b", "z", "a"]


def test_r_objects_go_in_as_data(r):
    from rpy2.robjects import default_converter, pandas2ri

    cars = r(
        "transform(mtcars, am = factor(am, 1:0, c('manual', 'auto')), hp = replace(as.integer(hp), 1, NA))"
    )
    fit = sdr.sir("am ~ wt + hp", cars, d=1)
    assert (fit.classes[1], fit.nobs, fit.transform().index[0]) == ("auto", 31, "Mazda RX4 Wag")
    assert fit.predict(cars).isna().tolist() == [True] + [False] * 31
    paired = sdr.sir(r("mtcars$am[-1]"), r("as.matrix(mtcars[-1, c('wt', 'hp')])"), d=1)
    np.testing.assert_allclose(paired.params, fit.params)
    with (default_converter + pandas2ri.converter).context():
        record, again = fit.to_r(), sdr.sir("am ~ wt + hp", cars, d=1)
    assert r["nobs"](record)[0] == again.nobs == 31
    with pytest.raises(ValueError, match="'day' holds dates"):
        sdr.sir("am ~ .", r("data.frame(am = mtcars$am, day = Sys.Date() + 1:32)"))
    with pytest.raises(ValueError, match="'x' must hold one number or label"):
        from_r(r("data.frame(x = I(list(1, 2)))"))


def test_the_same_table_gives_the_same_directions(rscript, tmp_path):
    frame = awkward_table().drop(columns="grade").replace({"g": {"v": "V"}})
    frame.to_csv(tmp_path / "table.csv", index=False, float_format="%.17g", na_rep="NA")
    rscript(
        """
        table <- read.csv("table.csv")
        fits <- list(
          wopg(y ~ ., table, random_state = 0),
          wopg(y ~ ., table, d = 2, select = FALSE, random_state = 0),
          wopg(y ~ ., table, d = 2, refine = FALSE, lam = 0.01, random_state = 0),
          dr(y ~ ., table, random_state = 0)
        )
        writeBin(unlist(lapply(fits, function(fit) c(coef(fit), predict(fit), unname(fitted(fit))))), "r.bin")
        # R exports a library path under which a child of Python could load the system's libpython.
        with(
          reticulate::import("sdrbinary.r_compat.libraries")$own_libraries_first(),
          reticulate::import("subprocess")$check_call(c(Sys.getenv("RETICULATE_PYTHON"), "-c", "import ssl"))
        )
        """,
        python=sys.executable,
    )
    fits = [
        sdr.wopg("y ~ .", frame),
        sdr.wopg("y ~ .", frame, d=2, select=False),
        sdr.wopg("y ~ .", frame, d=2, refine=False, lam=0.01),
        sdr.dr("y ~ .", frame),
    ]
    tables = [table for fit in fits for table in (fit.params, fit.transform(), fit.predict())]
    expected = np.concatenate([table.to_numpy().ravel(order="F") for table in tables])
    np.testing.assert_allclose(np.fromfile(tmp_path / "r.bin"), expected, rtol=0, atol=1e-6)


def test_r_cmd_check_is_clean(library, tmp_path):
    """This runs the examples and testthat too."""
    # An empty local repository keeps the check from asking CRAN.
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    (tmp_path / "profile").write_text(f'options(repos = c(CRAN = "{tmp_path.as_uri()}"))\n')
    where = {"folder": tmp_path, "library": library, "R_PROFILE_USER": str(tmp_path / "profile")}
    run_r("R", "CMD", "build", R_PACKAGE, **where)
    archive = next(tmp_path.glob("sdrbinary_*.tar.gz"))
    output = run_r("R", "CMD", "check", "--no-manual", archive, **where, _R_CHECK_TESTS_NLINES_="0")
    assert "Status:" in output and "WARNING" not in output and "ERROR" not in output, output
    assert "FAIL 0 | WARN 0 | SKIP 0" in (tmp_path / "sdrbinary.Rcheck/tests/testthat.Rout").read_text(
        "utf-8"
    )


def test_the_vignette_prints_what_it_shows(library, tmp_path):
    problems = check_r_page(tmp_path, library)
    assert not problems, "\n".join([*problems, "If that is right, run: python vignettes/check_r.py --update"])


def test_without_rpy2_the_error_says_what_to_install():
    code = (
        "import sys; sys.modules['rpy2'] = None; import sdrbinary as sdr;"
        "sdr.sir(*sdr.datasets.make_model('I', 50)[:2], d=1).to_r()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: The R bridge needs R" in done.stderr
    assert "rpy2-rinterface==3.6.5" in done.stderr


def test_the_bridge_leaves_the_library_path_alone(r):
    code = "import os, sdrbinary.r_compat.bridge as b; b._rpy2(); print(os.environ.get('LD_LIBRARY_PATH'))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.split()[-1] == os.environ.get("LD_LIBRARY_PATH", "None")
