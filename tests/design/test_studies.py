"""Adjusting terms, offsets, clusters, weights, imputation and several classes, as the core receives them."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import sdrbinary as sdr
from sdrbinary.api.fitting import estimate_of, prepare
from sdrbinary.design import ModelMatrix, build_design
from tests.tables import assert_same_sample, design_of, encoded, mixed, model_matrix, simulated

ROWS = np.arange(150)
FRAME = mixed().assign(dose=ROWS % 7 + 1.0, id=ROWS // 5)
GAPPY = FRAME.assign(a=FRAME["a"].mask(ROWS < 15), g=FRAME["g"].mask(ROWS % 10 == 3))
Y, X = simulated()


def adjusting_matrix(design):
    return design.sample.adjust[design.row_map] * design.adjust_scales + design.adjust_means


@pytest.mark.parametrize(
    "adjust", [["dose", "g"], ("dose", "g"), "~ dose + g", "dose + g", pd.Index(["dose", "g"])]
)
@pytest.mark.parametrize("right", [".", "a + b + c + g"])
def test_adjusting_terms_leave_the_directions(right, adjust):
    design = design_of(f"y ~ {right}", FRAME, adjust=adjust, cluster="id", standardize=False)
    assert (design.names, design.adjust_names) == (("a", "b", "c"), ("dose", "g[T.v]", "g[T.w]"))
    expected = np.column_stack([FRAME["dose"], FRAME["g"] == "v", FRAME["g"] == "w"])
    np.testing.assert_allclose(adjusting_matrix(design), expected, atol=1e-12)
    np.testing.assert_allclose(design.sample.adjust.std(axis=0), 1)


def test_an_array_names_its_columns_by_position_and_new_rows_keep_its_layout():
    array = np.column_stack([X, ROWS // 5])
    design = design_of(Y, array, adjust=[0], keep="x3", cluster="x5")
    assert (design.names, design.adjust_names, design.sample.keep) == (("x2", "x3", "x4"), ("x1",), (1,))
    for new in (array, array[:, :4]):
        found = design.covariates(new, np.ones(3, bool))[0]
        np.testing.assert_allclose(found.adjust, design.sample.adjust[design.row_map], atol=1e-12)


@pytest.mark.parametrize(
    ("keep", "terms"), [("g", (1,)), (["c", "a"], (0, 2)), ("~ g:a", (3,)), ("np.exp(c)", (2,))]
)
def test_keep_names_terms_or_their_columns(keep, terms):
    assert design_of("y ~ a * g + np.exp(c)", FRAME, keep=keep).sample.keep == terms


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": "Dose"}, "adjust names 'Dose', .* Did you mean 'dose'"),
        ({"adjust": FRAME[["dose"]]}, "adjust must be names"),
        ({"adjust": "~ ."}, "has no terms"),
        ({"adjust": "y"}, "response 'y' is also among"),
        ({"adjust": "~ dose + I(0 * c)"}, r"'I\(0 \* c\)' is constant"),
        ({"adjust": "~ dose + c + I(dose - c)"}, r"'I\(dose - c\)' is collinear with 'dose', 'c'"),
        ({"adjust": "~ I(2 * a)"}, r"'I\(2 \* a\)' is collinear with 'a'"),
        ({"adjust": ["a", "b"]}, "no predictors"),
        ({"keep": "c"}, "keep names 'c', which is not among"),
        ({"keep": "a", "adjust": "a"}, "keep names 'a', which is not among"),
        ({"cluster": "ID"}, "cluster names 'ID'"),
        ({"cluster": ROWS % 9}, "9 different values, and needs at least 10"),
        ({"cluster": np.where(FRAME["y"], ROWS % 2, ROWS + 2)}, "class 1 occurs in only 2 clusters"),
        ({"offset": "g"}, "'g' must hold numbers"),
        ({"offset": np.r_[np.inf, np.zeros(149)]}, "'offset' is infinite in row 0"),
        ({"offset": np.zeros(149)}, "149 and 150"),
        ({"weights": np.full(150, 1 / 150), "weight_type": "frequency"}, "weight_type='sampling'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        design_of("y ~ a + b", FRAME, **options)


@pytest.mark.parametrize(
    "option", [{"adjust": "c"}, {"keep": "a"}, {"offset": "c"}, {"marginals": "monotone"}], ids=str
)
@pytest.mark.parametrize(
    "estimator", [sdr.sir, sdr.pre, lambda *data, **o: sdr.wopg(*data, refine=False, **o)]
)
def test_an_estimator_refuses_what_it_cannot_honour(estimator, option):
    with pytest.raises(ValueError, match=f"cannot honour {next(iter(option))}"):
        estimator("y ~ .", FRAME, **option)


def test_options_that_do_not_go_together():
    with pytest.raises(ValueError, match="cannot honour offset"):
        sdr.save("y ~ a + offset(c)", FRAME)
    with pytest.raises(ValueError, match="offset needs a response of two classes"):
        sdr.wopg("g ~ a + offset(c)", FRAME)
    with pytest.raises(ValueError, match="needs standardize=True"):
        sdr.wopg("y ~ .", FRAME, marginals="monotone", standardize=False)


def test_the_signature_and_the_docstring_of_wopg_have_every_option():
    names = inspect.signature(sdr.wopg).parameters
    described = {
        name
        for line in inspect.getdoc(sdr.wopg).splitlines()
        if " : " in line
        for name in line.split(" : ")[0].split(", ")
    }
    assert described == set(names)
    assert names["missing"].default == "drop"


def test_an_offset_is_the_same_however_it_is_given_and_adds_to_the_log_odds():
    frame, known = FRAME[["y", "a", "b", "dose"]], np.log(FRAME["dose"].to_numpy())
    in_formula = sdr.wopg("y ~ . + offset(log(dose))", frame)
    by_name = sdr.wopg("y ~ .", named := frame.assign(dose=known), offset="dose")
    by_value = sdr.wopg("y ~ a + b", frame, offset=known)
    halves = sdr.wopg("y ~ a + b + offset(log(dose) / 2)", frame, offset=known / 2)
    expected = in_formula.predict()
    for found in (
        in_formula.predict(frame),
        by_name.predict(named),
        by_value.predict(frame, offset=known),
        halves.predict(frame, offset=known / 2),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-9)
    for fit in (in_formula, by_name, by_value):
        np.testing.assert_allclose(
            logit(expected) - logit(fit.predict(frame[["a", "b"]], offset=0)), known, atol=1e-6
        )
        assert len(fit.transform(frame[["a", "b"]])) == 150
    with pytest.raises(ValueError, match="pass offset="):
        by_value.predict(frame)
    with pytest.raises(ValueError, match="has no offset"):
        sdr.sir("y ~ a", frame, d=1).predict(frame, offset=known)


def test_rows_merge_only_if_their_cluster_adjusting_columns_and_offset_agree():
    y, x = np.tile(Y, 2), pd.concat([X, X], ignore_index=True)
    second = np.repeat([0.0, 1.0], 150)
    assert len(design_of(y, x, cluster=np.tile(ROWS, 2)).sample.x) == 150
    assert len(design_of(y, x, cluster=np.arange(300)).sample.x) == 300
    assert len(design_of(y, x, offset=second).sample.x) == 300
    assert len(design_of(y, x.assign(t=second), adjust="t").sample.x) == 300


@pytest.mark.parametrize("total", [1e-200, 1, 3000, 1e200])
def test_sampling_weights_have_no_scale(total):
    weight = np.random.default_rng(0).lognormal(size=150)
    design = design_of(Y, X, weight * total / weight.sum(), weight_type="sampling")
    assert design.sample.total == pytest.approx(weight.sum() ** 2 / (weight**2).sum())
    np.testing.assert_allclose(design.sample.x, design_of(Y, X, weight).sample.x, atol=1e-12)


def test_merged_rows_remember_how_many_draws_they_are():
    design = design_of(np.tile(Y, 2), np.tile(X, (2, 1)), np.repeat([1, 3], 150), weight_type="sampling")
    np.testing.assert_allclose(design.sample.units, 16 / 10)


def test_imputation_fills_with_the_weighted_mean_and_marks_the_gap_in_the_same_term():
    weight = ROWS % 3 + 1
    design = design_of("y ~ a + g + b", GAPPY, weight, missing="impute", weight_type="frequency")
    assert design.names == ("a", "a[missing]", "g[T.v]", "g[T.w]", "g[missing]", "b")
    assert design.sample.term.tolist() == [0, 0, 1, 1, 1, 2]
    assert (design.imputed, design.n_missing, design.notes) == ({"a": 15, "g": 15}, 0, ())
    a, g = GAPPY["a"], GAPPY["g"].fillna("gap")
    mean = np.average(a[15:], weights=weight[15:])
    expected = np.column_stack([a.fillna(mean), a.isna(), g == "v", g == "w", g == "gap", GAPPY["b"]])
    np.testing.assert_allclose(model_matrix(design), expected.astype(float), atol=1e-12)
    np.testing.assert_allclose(encoded(design, GAPPY[:4]), encoded(design, None)[:4], atol=1e-12)


def test_a_gap_where_training_had_none_gets_the_mean():
    design = design_of("y ~ a + g + poly(b, 2)", FRAME, missing="impute")
    np.testing.assert_allclose(
        encoded(design, {"a": None, "g": None, "b": None}), np.zeros((1, 5)), atol=1e-12
    )


def test_transforms_learn_from_the_cells_that_are_there():
    design = design_of("y ~ scale(a) + bs(a, df=4):b", GAPPY, missing="impute")
    a = GAPPY["a"][15:]
    np.testing.assert_allclose(model_matrix(design)[15:, 0], (a - a.mean()) / a.std(), atol=1e-12)
    assert [name for name in design.names if "missing" in name] == [
        "scale(a)[missing]",
        "bs(a, df=4):b[missing]",
    ]


def test_adjusting_columns_that_are_missing_together_share_one_indicator():
    frame = GAPPY.assign(c=FRAME["c"].mask(ROWS < 15))
    design = design_of("y ~ b", frame, adjust=["a", "c"], missing="impute")
    assert design.adjust_names == ("a", "a[missing]", "c")
    found = design.covariates(frame, np.ones(1, bool))[0].adjust
    np.testing.assert_allclose(found, design.sample.adjust[design.row_map], atol=1e-12)


def test_a_response_a_cluster_or_an_offset_is_never_imputed():
    frame = FRAME.assign(
        y=FRAME["y"].mask(ROWS == 0), id=FRAME["id"].mask(ROWS == 1), c=FRAME["c"].mask(ROWS == 2)
    )
    design = design_of("y ~ .", frame, cluster="id", offset="c", missing="impute")
    assert design.rows.tolist() == list(range(3, 150))
    assert "(y: 1, id: 1, c: 1)" in design.notes[0]


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_a_model_matrix_carries_every_option(missing):
    dummies = np.where(GAPPY[["g"]].isna(), np.nan, np.column_stack([FRAME["g"] == "v", FRAME["g"] == "w"]))
    matrix = ModelMatrix(
        np.column_stack([GAPPY["a"], dummies, GAPPY["b"]]), ["a", "gv", "gw", "b"], ["a", "g", "g", "b"]
    )
    options = {
        "cluster": FRAME["id"],
        "offset": FRAME["c"],
        "adjust": ["g"],
        "keep": ["b"],
        "missing": missing,
    }
    found, expected = design_of(FRAME["y"], matrix, **options), design_of("y ~ a + b", GAPPY, **options)
    assert_same_sample(found, expected)
    np.testing.assert_allclose(found.sample.adjust, expected.sample.adjust, atol=1e-12)
    assert (found.sample.keep, found.imputed, found.notes) == ((1,), expected.imputed, expected.notes)


def test_a_variable_set_to_a_value_is_encoded_as_a_new_table_would_be():
    formula = "y ~ a * g + I(a**2) + C(dose, contr.treatment(3))"
    design = design_of(formula, GAPPY, adjust="~ b + b:a", offset="c", missing="impute")
    assert design.variables.inputs == {
        "a": None,
        "g": ("u", "v", "w"),
        "dose": (3, 1, 2, 4, 5, 6, 7),
        "b": None,
    }
    rows = np.array([3, 140, 20])
    setter = design.variables.setter(
        design.frame.iloc[rows], design.sample.covariates.take(design.row_map[rows])
    )
    for name, values in [("a", np.array([1.0, np.nan, 2.0])), ("g", "w"), ("dose", 5.0), ("b", 0.5)]:
        found, table = setter(name, values), GAPPY.iloc[rows].assign(**{name: values})
        expected = design.covariates(table, np.ones(design.sample.x.shape[1], bool))[0]
        for part in ("x", "adjust", "offset"):
            np.testing.assert_allclose(getattr(found, part), getattr(expected, part), atol=1e-12)


def test_a_fit_can_be_repeated_from_what_it_holds():
    options = {"weights": "dose", "cluster": "id", "adjust": "b", "offset": ROWS / 150, "missing": "impute"}
    fit = pickle.loads(pickle.dumps(sdr.wopg("y ~ .", GAPPY, weight_type="sampling", **options)))
    design = prepare(fit._design.table, fit._options)
    estimate = estimate_of(design, fit._options)
    assert_same_sample(design, fit._design)
    np.testing.assert_allclose(estimate.basis, fit._estimate.basis, atol=1e-6)


def test_a_part_of_a_table_need_not_pass_its_guards():
    table = design_of("y ~ a + b", FRAME.assign(rare=ROWS > 140), cluster="id", adjust=["rare", "c"]).table
    part = build_design(table.take(ROWS[:30]))
    assert (part.n_clusters, part.adjust_names) == (6, ("c",))


def test_up_to_twenty_classes_in_the_order_of_their_categories():
    labels = [f"type {k}" for k in range(20, 0, -1)]
    design = design_of(pd.Categorical.from_codes(ROWS % 20, labels), X)
    assert design.classes == tuple(labels)
    assert design.sample.label[design.row_map].tolist() == (ROWS % 20).tolist()
    assert design_of([0, 0, 1, 1, 2, 2, 2], X[:7]).class_counts == (2, 2, 3)
    assert design_of([0] * 70 + [1] * 75 + [2] * 5, X).class_counts == (70, 75, 5)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["Yes", "yes ", "No"] * 50, r"differ only in case, spaces or type: 'Yes' \(50 rows\), 'yes '"),
        ([1, "1.0", 2] * 50, "differ only in"),
        ([0] * 70 + [1] * 76 + [9] * 4, r"at least 5 rows.* 9 \(4 rows\)"),
        ([0.25, 0.5, 0.75] * 50, "looks continuous"),
        (ROWS % 21, "21 values.*at most 20 classes"),
        ([f"type {k % 21}" for k in ROWS], "21 values.*at most 20 classes"),
    ],
)
def test_a_typing_error_is_not_taken_for_a_class(y, message):
    with pytest.raises(ValueError, match=message):
        design_of(y, X)


def test_a_list_may_hold_terms_and_a_spline_basis_loses_only_its_spare_column():
    design = design_of("y ~ .", FRAME, adjust=["cr(c, df=4)", "dose"], cluster=["id"])
    assert design.names == ("a", "b", "g[T.v]", "g[T.w]")
    assert design.adjust_terms == (*["cr(c, df=4)"] * 3, "dose")


def test_predictors_that_could_explain_any_column_do_not_make_an_adjusting_one_collinear():
    wide = np.random.default_rng(0).standard_normal((30, 60))
    assert design_of(Y[:30], wide, adjust="x1").adjust_names == ("x1",)


def test_a_fit_shows_its_progress_on_request(capsys):
    sdr.wopg(Y, X, progress=True)
    assert "wopg: " in capsys.readouterr().err
