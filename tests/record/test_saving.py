"""A loaded fit is the original, as far as that needs no rows."""

import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import sdrbinary as sdr
from sdrbinary.record.encoding import encode
from tests.r_tools import study
from tests.record.fits import CASES, UNREFINED, assert_alike, case, numbers_of, wide
from tests.tables import mixed, simulated

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")


@pytest.fixture
def reloaded(tmp_path):
    def reload(fit, **options):
        fit.save(tmp_path / "fit.json", **options)
        return sdr.load(tmp_path / "fit.json")

    return reload


def assert_equal(found, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-12, atol=0)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, rtol=1e-12, atol=0)
    else:
        np.testing.assert_equal(found, expected)


def test_the_cases_have_the_parts_that_they_are_named_for():
    assert case("smooth")[0].smooths and case("monotone")[0]._estimate.risk.curves
    for name in ("additive", "additive classes"):
        assert case(name)[0]._estimate.risk.additive.any()
    assert case("few terms")[0].classes == (1, 0)


def test_another_process_gives_the_same_numbers_without_statsmodels_or_matplotlib(tmp_path):
    for k, name in enumerate(CASES):
        case(name)[0].save(tmp_path / f"{k}.json")
    (tmp_path / "rows.pickle").write_bytes(pickle.dumps([case(name)[1] for name in CASES]))
    code = """if True:
        import pickle, sys, sdrbinary as sdr
        tables = pickle.load(open("rows.pickle", "rb"))
        fits = [sdr.load(f"{k}.json") for k in range(len(tables))]
        scored = [(fit.transform(rows), fit.predict(rows)) for fit, rows in zip(fits, tables)]
        assert not {"statsmodels", "matplotlib", "formulaic", "sklearn"} & set(sys.modules)
        from tests.record.fits import numbers_of
        found = [(numbers_of(fit, rows), fit.summary().as_text()) for fit, rows in zip(fits, tables)]
        pickle.dump(found, open("found.pickle", "wb"))
    """
    root = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, "PYTHONPATH": root}, check=True
    )
    for name, (numbers, text) in zip(
        CASES, pickle.loads((tmp_path / "found.pickle").read_bytes()), strict=True
    ):
        assert_alike(numbers, numbers_of(*case(name)))
        assert text == case(name)[0].summary().as_text()


ATTRIBUTES = (
    *("name", "d", "nobs", "classes", "converged", "optimality", "eigenvalues", "working_matrix", "evidence"),
    *("loadings", "params", "selected", "smooths", "additive", "correlations", "notes", "adjusted"),
    *("llf", "llnull", "prsquared", "deviance", "df_model", "df_resid", "aic", "bic"),
)


@pytest.mark.parametrize("name", CASES)
def test_the_attributes_and_the_reports_are_the_original_s(name, reloaded):
    fit, rows = case(name)
    loaded = reloaded(fit)
    for attribute in ATTRIBUTES:
        assert_equal(getattr(loaded, attribute), getattr(fit, attribute))
    for form in ("as_html", "as_latex", "as_csv"):
        assert getattr(loaded.summary(), form)() == getattr(fit.summary(), form)()
    kinds = ["scree", "cv"]
    if fit.evidence is not None:
        for part in (
            lambda f: f.shares,
            lambda f: f.bse,
            lambda f: f.loadings_se,
            lambda f: f.conf_int(0.2)[0],
        ):
            assert_equal(part(loaded), part(fit))
        assert_equal(loaded.coordinate_tests(), fit.coordinate_tests())
        assert_equal(loaded.sufficiency_test(), fit.sufficiency_test())
        kinds += ["loadings", "transforms", "dimension"]
    for kind in kinds:
        np.testing.assert_equal(encode(loaded.plot_data(kind)), encode(fit.plot_data(kind)))
    assert_alike(numbers_of(pickle.loads(pickle.dumps(loaded)), rows), numbers_of(fit, rows))


@pytest.mark.parametrize("name", ["study", "imputed", "monotone", "splines", "additive", "no direction"])
def test_the_equation_is_the_original_s(name, reloaded):
    fit, rows = case(name)
    equation = reloaded(fit).equation()
    assert repr(equation) == repr(fit.equation())
    assert_alike(equation.predict(rows), fit.equation().predict(rows))


PARTS = [
    *(
        "a",
        "g",
        "flag",
        "grade",
        "C(k)",
        "C(g, contr.sum)",
        "`b m`",
        "center(`b m`)",
        "scale(c)",
        "np.log(size)",
    ),
    *(
        "I(-a**2 / 3 + 1)",
        "I((b > 0) | flag)",
        "I(g == 'v')",
        "g.isin(['u', 'w'])",
        "C(k > 15)",
        "I(k // 30)",
    ),
    *("bs(b, df=5)", "bs(size, df=6, degree=2)", "cr(np.log(size), df=4)", "cc(c, df=4)", "poly(a, 3)"),
    *(
        "poly(b, 2, raw=True)",
        "np.clip(c, -1, 1)",
        "np.where(a > 0, b, 0)",
        "np.arcsinh(size)",
        "C(grade, contr.poly)",
    ),
]
FORMULAS = st.lists(
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=2, unique=True), min_size=2, max_size=4
)


def awkward_table(n, seed):
    rng = np.random.default_rng(seed)
    frame = mixed(n, seed).assign(
        grade=pd.Categorical(rng.choice([3.0, 1.5, 0.1], n), [3.0, 0.1, 7.0, 1.5]),
        flag=rng.random(n) < 0.4,
        size=np.exp(rng.standard_normal(n)),
        k=rng.choice(np.array([10, 20, 30, 100], dtype=np.int8), n),
        **{"b m": rng.normal(300, 20, n)},
    )
    frame.loc[[2, 9], "a"], frame.loc[5, "g"] = np.nan, None
    return frame


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(FORMULAS, st.sampled_from(["drop", "impute"]), st.integers(0, 99))
def test_any_formula_scores_new_rows_alike(reloaded, terms, missing, seed):
    formula = "y ~ c + " + " + ".join(map(":".join, terms))
    fit, rows = (
        sdr.sir(formula, awkward_table(300, seed), d=1, missing=missing),
        awkward_table(40, seed + 100),
    )
    rows.loc[7, "grade"], rows.loc[0, ["b", "c"]] = 7.0, (3.5, -3.5)  # a level without rows; beyond the knots
    assert_alike(numbers_of(reloaded(fit), rows), numbers_of(fit, rows))


def own_function(x):
    return np.tanh(x)


@pytest.mark.parametrize(
    "term",
    ["own_function(b)", "I(b - b.mean())", "bs(b, df=4, extrapolation='na')", "I(b" + " + b" * 120 + ")"],
)
def test_a_term_that_needs_code_is_refused_by_name(term, tmp_path):
    fit = sdr.sir(f"y ~ a + {term}", mixed(), d=1)
    with pytest.raises(ValueError, match="cannot express") as refusal:
        fit.save(tmp_path / "fit.json")
    assert term[:10] in str(refusal.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("labels", [(False, True), (3, 7), (0.5, 2.0), ("strings", 'déjà "vu"\n')])
def test_labels_keep_their_types(labels, reloaded):
    y, x = simulated()
    x.columns = [0, 1.5, "shape", "values"]
    fit = sdr.wopg(y.map(dict(enumerate(labels))), x, d=1, select=False)
    loaded = reloaded(fit)
    assert repr(loaded.classes) == repr(labels if labels[0] == fit.classes[0] else labels[::-1])
    assert_equal(loaded.params, fit.params)
    assert_equal(loaded.predict(x[:3]), fit.predict(x[:3]))


def test_new_rows_are_read_and_refused_as_by_the_original(reloaded):
    fit, rows = case("study")
    loaded, rows = reloaded(fit), rows.dropna()
    for table in (rows.iloc[0], rows.iloc[:0], rows.to_dict("list"), rows.iloc[:, ::-1]):
        assert_alike(loaded.predict(table), fit.predict(table))
    assert_alike(loaded.predict(rows, offset=0.5), fit.predict(rows, offset=0.5))
    for table in (rows.assign(g="x"), rows.drop(columns="a"), rows.assign(a=np.inf), rows.assign(a="text")):
        with pytest.raises(ValueError) as expected:
            fit.predict(table)
        with pytest.raises(type(expected.value)) as found:
            loaded.predict(table)
        assert str(found.value) == str(expected.value)
    with pytest.warns(sdr.DataWarning, match=r"'a' in 1 row \(up to 30;"):
        loaded.predict(rows[:1].assign(a=30.0))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        loaded.predict(study())


def test_arrays_and_dask_frames_are_scored(reloaded):
    dd = pytest.importorskip("dask.dataframe")
    y, x = simulated()
    fit = sdr.wopg(y.to_numpy(), x.to_numpy(), offset=np.linspace(-1, 1, len(y)))
    loaded = reloaded(fit)
    assert_alike(loaded.predict(x.to_numpy(), offset=1), fit.predict(x.to_numpy(), offset=1))
    with pytest.raises(ValueError, match="new rows need theirs"):
        loaded.predict(x.to_numpy())
    fit, rows = case("monotone")
    assert_alike(reloaded(fit).predict(dd.from_pandas(rows, 2)).compute(), fit.predict(rows))
    assert_alike(reloaded(fit).transform(dd.from_pandas(rows, 2)).compute(), fit.transform(rows))


def test_all_else_says_to_fit_again(reloaded):
    loaded = reloaded(case("default")[0])
    for name in (
        "resid_dev",
        "validate",
        "get_margeff",
        "bootstrap",
        "stability",
        "ladle",
        "term_path",
        "predict",
    ):
        with pytest.raises(ValueError, match="Fit it again"):
            getattr(loaded, name)()
    for call in (lambda: loaded.with_dimension(1), loaded.plot, lambda: loaded.plot("effect", term="a")):
        with pytest.raises(ValueError, match="Fit it again"):
            call()
    with pytest.raises(ValueError, match="Fit it again"):
        sdr.pool([loaded, loaded])


def test_an_unrefined_fit_keeps_the_bootstrap_and_the_ladle_that_it_has(reloaded):
    fit = sdr.dr("y ~ .", mixed())
    with pytest.raises(ValueError, match=r"read fit\.bse"):
        reloaded(fit).conf_int()
    errors, loaded = fit.bse, reloaded(fit)
    assert_equal(loaded.bse, errors)
    assert_equal(loaded.ladle().table, fit.ladle().table)
    for tests in (None, True):
        assert str(loaded.summary(tests=tests)) == str(fit.summary(tests=tests))


@pytest.mark.parametrize("name", ["imputed", "classes"])
def test_with_its_rows_a_fit_has_their_scores_and_plots(name, reloaded):
    fit = case(name)[0]
    loaded = reloaded(reloaded(fit, rows=True), rows=True)
    assert_alike(numbers_of(loaded, None), numbers_of(fit, None))
    assert_alike(loaded.transform(held_out=True), fit.transform(held_out=True))
    for kind in ("scores", "link", "terms"):
        np.testing.assert_equal(encode(loaded.plot_data(kind)), encode(fit.plot_data(kind)))
    assert loaded.plot("scores", Figure().subplots()).has_data()
    with pytest.raises(ValueError, match="saved without them"):
        reloaded(loaded).plot()


def test_the_file_is_strict_json_that_holds_no_row_and_does_not_grow(tmp_path):
    def saved(n, **options):
        frame = study(n).set_axis([f"MRN{k:05}" for k in range(n)])
        frame["patient"] = "P-" + frame["patient"].astype(str)
        fit = sdr.wopg(
            "y ~ a + g", frame, d=1, select=False, cluster="patient", weights="w", adjust="treated"
        )
        fit.save(tmp_path / "fit.json", **options)
        return frame, (tmp_path / "fit.json").read_bytes().decode("utf-8")

    (_, small), (frame, large) = saved(500), saved(8000)
    assert len(large) < 1.3 * len(small)
    assert "Infinity" in large and json.loads(large, parse_constant=pytest.fail)["rows"] is None
    cells = [repr(value) for name in ("a", "w", "time") for value in frame[name].dropna()]
    assert sum(cell in large for cell in cells) <= 4  # the ends of a range, in the recipe and the equation
    for text in (large, saved(500, rows=True)[1]):
        assert "MRN" not in text and "P-" not in text


def numbers_in(tree):
    """How many a parsed file holds in its arrays."""
    if isinstance(tree, dict):
        return len(tree["values"]) if "shape" in tree else numbers_in(list(tree.values()))
    return sum(map(numbers_in, tree)) if isinstance(tree, list) else 0


@pytest.mark.parametrize("estimator", ["wopg", "paper", *UNREFINED])
def test_the_file_of_a_table_with_few_rows_has_no_room_for_them(estimator, tmp_path):
    def saved(n, rows=False):
        options = {"wopg": {"select": False}, "paper": {"refine": False}}.get(estimator, {})
        fit = getattr(sdr, estimator, sdr.wopg)("y ~ .", wide(n, p), d=1, **options)
        if estimator == "sir":
            _ = fit.bse
        fit.save(path, rows=rows)
        return json.loads(path.read_text())

    p, path = 90, tmp_path / "fit.json"
    sizes = [numbers_in(saved(n)) for n in (30, 80, 100)]
    assert max(sizes) - min(sizes) < 5 * p and max(sizes) < 30 * p
    whole = saved(100, rows=True)
    assert (whole["inference"]["root"] if estimator == "wopg" else whole["eigenvectors"]) is not None
    sdr.load(path).save(path)
    assert numbers_in(json.loads(path.read_text())) == sizes[-1]


def test_a_rare_class_is_not_spanned_by_the_working_matrix(reloaded):
    frame = wide(400, 20).assign(y=np.arange(400) < 15)
    fit = sdr.save("y ~ .", frame, d=1)
    with pytest.raises(ValueError, match="working matrix"):
        _ = reloaded(fit).working_matrix
    assert_equal(reloaded(fit).eigenvalues, fit.eigenvalues)
    assert_equal(reloaded(fit, rows=True).working_matrix, fit.working_matrix)


@pytest.mark.parametrize("name", ["wide", "nearly wide classes"])
def test_the_summary_of_the_errors_is_near_the_whole_covariance(name):
    fit, rows = case(name)
    estimate, covariates = fit._estimate, fit._design.covariates(rows, fit._estimate.used)[0]
    assert estimate.row_errors.scatter is not None
    ratios = estimate.row_errors(estimate.risk, covariates) / estimate.risk_errors(estimate.risk, covariates)
    assert 0.85 < np.median(ratios) < 1.6 and ratios.min() > 0.5


def test_a_failure_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "fit.json"
    case("default")[0].save(path)
    path.chmod(0o600)
    before = path.read_bytes()

    def disk_full(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", disk_full)
        with pytest.raises(OSError, match="No space"):
            case("sir")[0].save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
    case("sir")[0].save(path)
    assert sdr.load(path).name == case("sir")[0].name and path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError, match="absent"):
        case("sir")[0].save(tmp_path / "absent" / "fit.json")
