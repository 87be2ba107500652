"""Fits that Python saves, as R's own methods read them."""

import gzip
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import sdrbinary as sdr
from sdrbinary.design.r_frames import from_r
from tests.r_tools import PREDICTORS, as_csv, assert_same, embedded, in_r, rscript, study
from tests.tables import mixed, varying_slope_and_wave

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")

OPTIONS = {
    "default": {},
    "no direction": {"d": 0, "adjust": "treated"},
    "three directions": {"d": 3, "select": False, "standardize": False},
    "study": {"cluster": "patient", "weights": "w", "adjust": "~ treated * c", "offset": "time", "keep": "g"},
    "impute": {"missing": "impute", "adjust": ["g"], "d": 1},
    "monotone": {"marginals": "monotone", "d": 1},
    "classes": {"response": "grade", "adjust": ["treated", "g"], "d": 2, "missing": "impute"},
}


@cache
def fitted(name):
    options = dict(OPTIONS[name])
    return sdr.wopg(f"{options.pop('response', 'y')} ~ {PREDICTORS}", study(), **options)


def new_rows():
    frame = study(40, seed=1)
    frame.loc[0, "b"], frame.loc[1, "size"], frame.loc[2, "a"] = 40.0, 1e4, -999.0
    frame.loc[14, "b"] = frame.loc[15, "time"] = frame.loc[16, "c"] = np.nan
    return frame


def assert_predicts(fit, frame, prepare="NULL"):
    found = in_r(
        f"{prepare}; risks <- predict(fit, new, 'response');"
        "c(predict(fit, new), risks, predict(fit), fitted(fit), coef(fit))",
        fit=fit.to_r(),
        new=frame,
    )
    assert_same(found, fit.transform(frame), fit.predict(frame), fit.transform(), fit.predict(), fit.params)


@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_predicts_with_intervals_as_in_python(name):
    embedded()
    fit, frame = fitted(name), new_rows()
    assert_predicts(fit, frame)
    for new, prediction in (("new", fit.get_prediction(frame)), ("NULL", fit.get_prediction())):
        code = f"p <- predict(fit, {new}, 'response', TRUE, 'confidence', 0.9); c(p$fit, p$se.fit)"
        limits = prediction.conf_int(0.1)
        expected = prediction.predicted, limits[:, 0], limits[:, 1], prediction.se
        assert_same(in_r(code, fit=fit.to_r(), new=frame), *expected, atol=1e-9)


@pytest.mark.parametrize("name", ["study", "classes"])
def test_the_generics_give_python_s_numbers(name):
    embedded()
    fit = fitted(name)
    record, adjusted = fit.to_r(), fit.adjusted
    found = in_r("c(logLik(fit), AIC(fit), BIC(fit), deviance(fit), sum(residuals(fit)^2))", fit=record)
    assert_same(found, fit.llf, fit.aic, fit.bic, fit.deviance, fit.deviance, atol=1e-8)
    assert_same(in_r("residuals(fit, 'response')", fit=record), fit.resid_response)
    assert_same(
        in_r("c(confint(fit), sqrt(diag(vcov(fit))))", fit=record), *fit.conf_int(), fit.bse, atol=1e-9
    )
    code = "unlist(adjusted_effects(fit, TRUE)[c('estimate', 'std.error', 'conf.low', 'p.value')])"
    assert_same(in_r(code, fit=record), adjusted[["odds_ratio", "se", "or_lower", "pvalue"]], atol=1e-9)
    assert_same(in_r("unlist(sufficiency_test(fit)[1:3])", fit=record), fit.sufficiency_test())
    assert_same(
        in_r("unlist(generics::tidy(fit, component = 'tests')[-1])", fit=record), fit.coordinate_tests()
    )


def test_the_link_scale_is_the_log_odds():
    embedded()
    frame, code = new_rows(), "unlist(predict(fit, new, 'link', se.fit = TRUE)[1:2])"
    prediction = fitted("study").get_prediction(frame)
    risk = prediction.predicted
    found = in_r(code, fit=fitted("study").to_r(), new=frame)
    assert_same(found, logit(risk), prediction.se / (risk * (1 - risk)), atol=1e-7, rtol=1e-5)
    risks = fitted("classes").predict(frame).to_numpy()
    found = in_r("predict(fit, new, 'link')", fit=fitted("classes").to_r(), new=frame)
    assert_same(found, np.log(risks[:, 1:] / risks[:, :1]), atol=1e-8)


def test_vcov_has_the_correlations_of_a_bootstrap():
    embedded()
    rng = np.random.default_rng(0)
    x = rng.standard_normal((3000, 4)) @ (np.eye(4) + 0.4)
    y = 1.5 * x[:, 0] + 0.5 * (x[:, 1] - x[:, 2]) ** 2 - 1 + rng.logistic(size=len(x)) > 0
    for fit, atol in ((sdr.wopg(y, x, d=2, select=False), 0.3), (sdr.dr(y, x, d=2), 1e-10)):
        draws = fit.bootstrap(100 if atol > 0.1 else None).loadings
        expected = np.corrcoef(draws.reshape(len(draws), -1, order="F").T)
        assert fit.bse.notna().all(axis=None) and np.abs(expected - np.eye(8)).max() > 0.7
        found = np.reshape(list(in_r("c(cov2cor(vcov(fit)))", fit=fit.to_r())), (8, 8))
        # A predictor that lies in the subspace has loadings that vary only to second order.
        inner = np.tile(np.linalg.norm(fit.loadings, axis=1) < 0.9, 2)
        np.testing.assert_allclose(found[inner][:, inner], expected[inner][:, inner], atol=atol)


def test_bumps_and_far_tails_travel():
    embedded()
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((1500, 2)), columns=["a", "b"])
    frame["y"] = 3 * np.sin(6 * frame["a"]) + rng.logistic(size=len(frame)) > 0
    frame.loc[:59, "a"] = 999.0
    fit = sdr.wopg("y ~ .", frame, d=1)
    assert len(fit._estimate.risk.link.basis.centres) and len(fit._estimate.risk.recoding.tails)
    assert_predicts(fit, frame[50:100])
    found = in_r("predict(fit, new, 'response', TRUE)$se.fit", fit=fit.to_r(), new=frame[50:100])
    assert_same(found, fit.get_prediction(frame[50:100]).se, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"marginals": "monotone"}, {"adjust": "e", "missing": "impute"}])
@pytest.mark.parametrize("classes", [2, 3])
def test_smooths_travel(options, classes):
    embedded()
    frame = varying_slope_and_wave(classes)
    fit = sdr.wopg("y ~ a + b + c + d + wavy", frame, **options)
    assert fit.smooths
    new = frame[:50].assign(wavy=2 * frame["wavy"])
    assert_predicts(fit, new)
    found = in_r("c(predict(fit, new, 'response', TRUE)$se.fit)", fit=fit.to_r(), new=new)
    assert_same(found, np.ravel(fit.get_prediction(new).se, order="F"), atol=1e-9)


def test_an_offset_is_read_or_passed_as_in_python():
    embedded()
    frame, new = study(), new_rows()
    both = sdr.wopg("y ~ a + b + offset(np.log(size))", frame, d=1, offset=frame["time"].to_numpy() / 2)
    for fit in (both, fitted("study")):
        found = in_r("predict(fit, new, 'response', offset = new$w)", fit=fit.to_r(), new=new)
        assert_same(found, fit.predict(new, offset=new["w"]))
    with pytest.raises(Exception, match="new rows need theirs: the argument offset"):
        in_r("predict(fit, new, 'response')", fit=both.to_r(), new=new)


PARTS = [
    *("a", "b", "g", "flag", "grade", "C(k)", "C(g, contr.sum)", "`b m`", "center(`b m`)", "scale(`CD4+`)"),
    *("scale(`CD4-`)", "np.log(size)", "log(b + 1)", "I(k**2)", "I(-a**2 / 3 + 1)", "I(a > 0)", "I(~flag)"),
    *(
        "I((log(b) > 0) | flag)",
        "I(a**power)",
        "scale(a, center=False)",
        "exp(center(b))",
        "C(grade, contr.poly)",
    ),
]
ONLY_IN_PYTHON = ["np.cbrt(b)", "np.cosh(a)", "np.hypot(a, b)"]


def awkward_table(n=120):
    frame = mixed(n).assign(
        grade=lambda f: pd.Categorical(np.resize([3.0, 1.5, 0.1], n), [3.0, 0.1, 7.0, 1.5]),
        flag=lambda f: f["c"] > 0.5,
        size=lambda f: np.exp(f["b"] / 2) + np.resize([0, 1, 2, 5], n),
        k=np.resize(np.array([10, 20, 20, 30, 100], dtype=np.int8), n),
    )
    frame[["b m", "CD4+", "CD4-"]] = np.random.default_rng(5).normal([3, 50, -7], [1, 20, 2], (n, 3))
    frame.loc[[2, 9], "a"], frame.loc[5, "g"] = np.nan, None
    return frame


@pytest.mark.parametrize("seed", range(24))
def test_a_random_formula_predicts_alike_or_is_refused_by_name(seed):
    embedded()
    rng, frame, power = np.random.default_rng(seed), awkward_table(), 3  # noqa: F841  (a formula reads it)
    parts = list(rng.permutation(PARTS))
    terms = [f"{rng.integers(2, 5)}:{parts.pop()}", parts.pop(), parts.pop()]
    terms += [f"{parts.pop()}{operator}{parts.pop()}" for operator in rng.choice([":", "*"], 2)]
    foreign = ONLY_IN_PYTHON[seed // 8] if seed % 8 == 0 else None
    formula = "y ~ " + " + ".join([*terms, *filter(None, [foreign])])
    fit = sdr.sir(formula, frame, d=1, missing="impute" if seed % 2 else "drop")
    frame.loc[7, "grade"] = 7.0  # declared, but without rows
    if foreign is None:
        assert_predicts(fit, frame)
    else:
        with pytest.raises(Exception, match=f"R cannot rebuild '{re.escape(foreign)}"):
            assert_predicts(fit, frame)


def test_r_takes_a_column_that_it_cannot_rebuild():
    def log(x):  # not the logarithm that R knows
        return np.tanh(x)

    embedded()
    frame = mixed()
    fit = sdr.sir("y ~ a + log(b) + g", frame, d=1)
    with pytest.raises(Exception, match=r"R cannot rebuild 'log\(b\)'"):
        assert_predicts(fit, frame)
    assert_predicts(fit, frame, prepare="new[['log(b)']] <- tanh(new$b)")
    assert_predicts(fit, frame, prepare="new <- cbind(new$a, tanh(new$b), new$g == 'v', new$g == 'w')")


def test_only_the_predictors_in_use_are_needed():
    embedded()
    frame = mixed(1000).join(
        pd.DataFrame(np.random.default_rng(3).standard_normal((1000, 8))).add_prefix("z")
    )
    fit = sdr.wopg("y ~ .", frame)
    assert fit.selected == ["a", "b"]
    assert_predicts(fit, frame.loc[:9, ["b", "a", "c"]].assign(c=np.nan))


def test_names_that_read_csv_changed_are_found():
    embedded()
    frame = mixed().rename(columns={"a": "mean radius", "b": 7})
    assert_predicts(sdr.sir("y ~ .", frame, d=1), frame, prepare="names(new) <- make.names(names(new))")


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_an_r_without_python_reads_a_file_in_which_names_stay_text(tmp_path, locale):
    embedded()
    names = {"a": "stop('ran')", "b": "déjà vu", "c": "<b>&_% `x`\\", "g": "quit(status=3)"}
    frame = mixed().replace({"g": {"u": "é", "v": "stop()"}}).rename(columns=names)
    frame["y"] = np.where(frame["y"], "stop(1)", "NA")
    fit = sdr.wopg("y ~ .", frame, d=2, select=False)
    fit.to_rds(tmp_path / "fit.rds")
    (tmp_path / "new.csv").write_text(as_csv(frame), encoding="utf-8")
    code = """
        fit <- readRDS("fit.rds")
        new <- read.csv("new.csv", check.names = FALSE)
        writeBin(c(predict(fit, new, "response", interval = "conf")), "r.bin")
        print(fit); print(summary(fit)); pdf(NULL); plot(fit); plot(fit, "link"); plot(fit, "loadings")
        plot(fit, "terms"); print(equation(fit))
        stopifnot(!isNamespaceLoaded("reticulate"))
    """
    assert "quit(status=3)[T.w]" in rscript(code, tmp_path, LC_ALL=locale)
    assert_same(
        np.fromfile(tmp_path / "r.bin"), fit.predict(frame), fit.get_prediction(frame).conf_int(), atol=1e-9
    )


@pytest.mark.parametrize("name", ["wopg", "sir", "save", "phd", "dr", "pre", "pwsvm"])
def test_every_estimator_goes_to_the_embedded_r(name):
    r, frame = embedded(), mixed()
    x = frame[["a", "b", "c"]].to_numpy()
    fit = getattr(sdr, name)(frame["y"], x, d=1, **({"refine": False, "lam": 0.01} if name == "wopg" else {}))
    record = fit.to_r()
    assert list(record.rclass) == ["sdrbinary"]
    assert fit.name in "".join(r["capture.output"](r["summary"](record)))
    matrix = r["matrix"](r["c"](*x[0].tolist()), nrow=1)
    assert r["predict"](record, matrix, type="response")[0] == pytest.approx(fit.predict(x)[0], abs=1e-10)


@pytest.mark.parametrize("name", OPTIONS)
def test_the_summary_has_every_word_and_number_of_python_s(name):
    embedded()
    fit = fitted(name)
    code = "old <- options(width = 200); lines <- utils::capture.output(summary(fit)); options(old); lines"
    printed = " ".join(in_r(code, fit=fit.to_r())).split()
    words, text = iter(printed), fit.summary().as_text()
    # R sets the correlations beside the loadings even where Python gives them a table of their own.
    if apart := re.search(r"^Correlations(.*\n-+\n(?:[^=\n].*\n)+)", text, re.MULTILINE):
        assert {word for word in apart[1].split() if word.strip("-")} <= set(printed)
        text = text.replace(apart[0], "")
    wanted = [word for word in text.split() if word.strip("=-")]
    assert [word for word in wanted if word not in ("Loadings", "Predictors") and word not in words] == []


@pytest.mark.parametrize("name", ["monotone", "study", "classes"])
def test_the_plots_show_python_s_numbers(name):
    embedded()
    fit = fitted(name)
    record, link, panels = fit.to_r(), fit.plot_data("link"), fit.plot_data("terms").panels
    assert_same(in_r("c(row_view(fit, 'link')$band$risk)", fit=record), link.band.risk)
    found = in_r("unlist(lapply(fit$model_views$terms$panels, `[[`, 'upper'))", fit=record)
    assert_same(found, *(panel.upper for panel in panels))
    drawn = """
        pdf(NULL); dev.control("enable"); plot(fit, kind)
        steps <- length(recordPlot()[[1]]); dev.off(); steps
    """
    for kind in ("scores", "link", "terms"):
        assert in_r(drawn, fit=record, kind=kind)[0] > 5


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "three directions"])
def test_the_equation_predicts_and_prints_as_in_python(name):
    embedded()
    fit, frame = fitted(name), new_rows()
    record, equation = fit.to_r(rows=False), fit.equation()
    found = in_r("c(predict.sdrbinary_equation(equation(fit), new))", fit=record, new=frame)
    assert_same(found, equation.predict(frame), atol=1e-9)
    lines = in_r("format.sdrbinary_equation(equation(fit), 'csv')", fit=record)
    assert list(lines) == equation.summary().as_csv().splitlines()


def test_r_refuses_a_view_for_python_s_reason():
    embedded()
    with pytest.raises(Exception, match="needs two classes and one index at most"):
        in_r("plot(fit, 'nomogram')", fit=fitted("classes").to_r())
    with pytest.raises(Exception, match=r"equation\(\) needs the likelihood"):
        in_r("equation(fit)", fit=sdr.sir("y ~ .", mixed(), d=1).to_r())


def test_an_export_holds_no_row_labels_unless_asked(tmp_path):
    embedded()
    frame = (
        study()
        .set_axis([f"MRN{k:05}" for k in range(300)])
        .assign(patient=lambda f: "P-" + f["patient"].astype(str))
    )
    fit, path = sdr.wopg("y ~ a + b", frame, d=1, cluster="patient"), tmp_path / "fit.rds"

    def saved(**options):
        fit.to_rds(path, **options)
        return gzip.decompress(path.read_bytes())

    assert not re.search(b"MRN|P-|treated", saved())
    assert b"MRN00299" in saved(row_names=True)
    bare = fit.to_r(rows=False)
    assert not in_r("any(rapply(unclass(fit), NROW) >= nobs(fit) / 4)", fit=bare)[0]
    assert_same(in_r("predict(fit, new, 'response')", fit=bare, new=frame), fit.predict(frame))
    in_r("pdf(NULL); plot(fit, 'terms'); plot(fit, 'nomogram'); dev.off(); equation(fit)", fit=bare)
    assert "Clusters" in "".join(in_r("utils::capture.output(summary(fit))", fit=bare))
    for call in ("fitted(fit)", "residuals(fit)", "weights(fit)", "plot(fit)"):
        with pytest.raises(Exception, match="saved without its rows"):
            in_r(call, fit=bare)
    with pytest.raises(ValueError, match="rows=False leaves out"):
        fit.to_r(rows=False, row_names=True)


def test_a_bootstrap_and_ladles_travel(tmp_path):
    r, fit = embedded(), sdr.dr("y ~ .", mixed())
    with pytest.raises(Exception, match=r"read fit\.bse"):
        r["confint"](fit.to_r())
    limits = fit.conf_int()
    assert_same(r["confint"](fit.to_r()), *limits)
    ladle = fit.ladle()
    ladle.to_rds(tmp_path / "ladle.rds")
    for record in (ladle.to_r(), r["readRDS"](str(tmp_path / "ladle.rds")), fit.to_r().rx2("ladle")):
        table = from_r(record.rx2("table")).set_index("k")
        pd.testing.assert_frame_equal(table, ladle.table, check_index_type=False)
    with pytest.raises(FileNotFoundError):
        fit.to_rds(tmp_path / "absent" / "fit.rds")
