"""R's tables as input, and the R package as a whole."""

import os
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest

import sdrbinary as sdr
from sdrbinary.core.conditions import Kind
from sdrbinary.design.r_frames import from_r
from sdrbinary.r_compat import R_PACKAGE
from tests.r_tools import embedded, in_r, library
from vignettes.check_r import check_r_page, run_r

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")


@pytest.fixture
def r():
    return embedded()


def test_classed_numbers_are_read_as_their_class_means_them(r):
    frame = from_r(
        r(
            """registerS3method("is.na", "coded", function(x) unclass(x) == 99)
            big <- bit64::as.integer64(c("-5000000000", NA, "7"))
            list2DF(list(big = big, k = structure(c(1, 99, 2), class = "coded")))"""
        )
    )
    np.testing.assert_array_equal(frame, [[-5e9, 1], [np.nan, np.nan], [7, 2]])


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
    np.testing.assert_allclose(paired.params, -fit.params)  # the other class is the event
    with (default_converter + pandas2ri.converter).context():
        record, again = fit.to_r(), sdr.sir("am ~ wt + hp", cars, d=1)
    assert r["nobs"](record)[0] == again.nobs == 31
    with pytest.raises(ValueError, match="'day' holds dates"):
        sdr.sir("am ~ .", r("data.frame(am = mtcars$am, day = Sys.Date() + 1:32)"))
    with pytest.raises(ValueError, match="'x' must hold one number or label"):
        from_r(r("data.frame(x = I(list(1, 2)))"))


def test_r_has_its_own_remedy_for_the_faults_of_a_table():
    without = {
        "complex",
        "nested",
        "unseen level",
        "one class",
        "dropped",
        "constant",
        "row counter",
        "new level",
        "outside range",
    }
    assert set(in_r("names(remedies)")) == set(get_args(Kind)) - without


def test_r_cmd_check_is_clean(tmp_path):
    """This runs the examples and testthat too."""
    # An empty local repository keeps the check from asking CRAN.
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    (tmp_path / "profile").write_text(f'options(repos = c(CRAN = "{tmp_path.as_uri()}"))\n')
    where = {"folder": tmp_path, "library": library(), "R_PROFILE_USER": str(tmp_path / "profile")}
    run_r("R", "CMD", "build", R_PACKAGE, **where)
    archive = next(tmp_path.glob("sdrbinary_*.tar.gz"))
    offline = {"_R_CHECK_CRAN_INCOMING_REMOTE_": "false", "_R_CHECK_SYSTEM_CLOCK_": "false"}
    command = ("R", "CMD", "check", "--as-cran", "--no-manual", archive)
    output = run_r(*command, **where, **offline, _R_CHECK_TESTS_NLINES_="0")
    assert "Status:" in output and "WARNING" not in output and "ERROR" not in output, output
    assert "FAIL 0 | WARN 0 | SKIP 0" in (tmp_path / "sdrbinary.Rcheck/tests/testthat.Rout").read_text(
        "utf-8"
    )


def test_the_vignette_prints_what_it_shows(tmp_path):
    problems = check_r_page(tmp_path, library())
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
    code = "import os, sdrbinary.core.embedded_r as e; e.rpy2(); print(os.environ.get('LD_LIBRARY_PATH'))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.split()[-1] == os.environ.get("LD_LIBRARY_PATH", "None")
