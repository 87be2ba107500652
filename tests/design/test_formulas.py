"""Formulas, against the same columns computed by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix as formulaic_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

import sdrbinary as sdr
from sdrbinary.design import build_design, read_arguments
from tests.tables import design_of, encoded, mixed, model_matrix

FRAME = mixed().assign(k=(np.arange(150) % 4 * 40).astype(np.int8))
A, B, V, W = FRAME["a"], FRAME["b"], FRAME["g"] == "v", FRAME["g"] == "w"
K, FLAG = FRAME["k"].astype(float), FRAME["c"] > 0
AWKWARD = FRAME.assign(flag=FLAG, **{"CD4+": A, "CD4-": B, "class": FRAME["g"], "µg": B, "C": A})


@pytest.mark.parametrize(
    ("right", "columns"),
    [
        ("b + a", [B, A]),
        (". - c - k", [A, B, V, W]),
        ("g + a - 1", [V, W, A]),
        ("a * g - 1", [A, V, W, A * V, A * W]),
        ("(a + b)**2", [A, B, A * B]),
        ("np.exp(a) + I(k * k)", [np.exp(A), FRAME["k"].astype(float) ** 2]),
        ("center(a):b", [(A - A.mean()) * B]),
        ("C(k) + Q('a')", [FRAME["k"] == 40, FRAME["k"] == 80, FRAME["k"] == 120, A]),
        ("C(g, contr.treatment('w'))", [FRAME["g"] == "u", V]),
        ("I(g == 'v') + a", [V, A]),
        ("2:a + b", [2 * A, B]),
        ("C(k):b + I(k**2)", [K**2, *(B * (level == K) for level in (0, 40, 80, 120))]),
        ("I(~flag) + I(flag & (a > 0))", [~FLAG, FLAG & (A > 0)]),
        ("I((a > 0) + (b > 0)) + I(flag - (a > 0))", [1 * (A > 0) + 1 * (B > 0), 1 * FLAG - 1 * (A > 0)]),
        ("center(`CD4+`) + center(`CD4-`)", [A - A.mean(), B - B.mean()]),
        ("I(center(a) * center(a))", [(A - A.mean()) ** 2]),
        ("C(`class`) + np.exp(µg) + I(C + 1)", [V, W, np.exp(B), A + 1]),
        ("I(g == '`v`') + I(g != 'w')", [0 * A, ~W]),
    ],
)
def test_terms_equal_their_columns_on_old_and_new_rows(right, columns):
    frame = FRAME if "." in right.split() else AWKWARD
    design = design_of(f"y ~ {right}", frame)
    np.testing.assert_allclose(model_matrix(design), np.column_stack(columns).astype(float), atol=1e-9)
    restored = pickle.loads(pickle.dumps(design))
    for rows in ([7], [5, 3, 100]):
        np.testing.assert_allclose(
            encoded(restored, frame.iloc[rows, ::-1]), encoded(design, None)[rows], atol=1e-12
        )


def test_the_callers_functions_travel_with_the_fit():
    power = 3  # noqa: F841
    signed = lambda x, k: np.sign(x) * np.abs(x) ** k  # noqa: E731, F841
    unrelated = np.zeros(10**6)  # noqa: F841
    design = build_design(read_arguments("y ~ signed(a, power) + bs(b, df=4)", FRAME))
    saved = pickle.dumps(pickle.loads(pickle.dumps(design)))
    assert len(saved) < 10**5
    np.testing.assert_allclose(design.means[0], (A**3).mean())
    np.testing.assert_allclose(encoded(pickle.loads(saved), FRAME[:2]), encoded(design, None)[:2])
    assert design.sample.term.tolist() == [0, 1, 1, 1, 1]


NAMES = ["blood pressure", "MCP.1", "âge", "<b>&_%", 7, "a`b", "class", "C", "exit()"]


@pytest.mark.parametrize("right", [".", ". - z", ". - z + I(z**2)"])
def test_awkward_names_under_the_dot(right):
    values = np.random.default_rng(0).standard_normal((150, len(NAMES)))
    frame = pd.DataFrame(values, columns=NAMES).assign(z=A, **{"the outcome": FRAME["y"]})
    design = design_of(f"`the outcome` ~ {right}", frame)
    assert list(map(str, design.names[: len(NAMES)])) == list(map(str, NAMES))
    np.testing.assert_allclose(design.means[: len(NAMES)], values.mean(axis=0))
    np.testing.assert_allclose(encoded(design, frame.iloc[:, ::-1]), encoded(design, None))


def test_a_computed_response_keeps_its_missing_values():
    frame = FRAME.assign(a=A.mask(A.index == 4))
    design = design_of("I(a > 0) ~ .", frame)
    assert design.classes == (False, True)
    assert design.n_missing == 1
    assert "a" not in design.names


def test_only_the_columns_in_use_drop_rows_and_transforms_can_too():
    frame = FRAME.assign(c=np.nan, b=B.mask(B.index == 0))
    design = design_of("y ~ log(a + 1) + scale(b)", frame)
    kept = (A > -1) & (B.index > 0)
    assert design.index.tolist() == FRAME.index[kept].tolist()
    assert np.isnan(encoded(design, frame)).all(axis=1).tolist() == (~kept).tolist()


@pytest.mark.parametrize("term", ["I(a - a.mean())", "I(a.rank())", "I(a / a.max())"])
def test_a_term_that_depends_on_the_other_rows_cannot_score_new_ones(term):
    design = design_of(f"y ~ {term} + b", FRAME)
    with pytest.raises(ValueError, match="depends on the other rows"):
        encoded(design, FRAME[:5])


@pytest.mark.parametrize(
    ("right", "new"), [("a * g", {"g": "new"}), ("C(k)", {"k": 99}), ("C(g)", {"g": "new"})]
)
def test_unseen_levels(right, new):
    with pytest.raises(ValueError, match=r"not seen: .*(new|99)"):
        encoded(design_of(f"y ~ {right}", FRAME), FRAME.assign(**new))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "needs a response and predictors"),
        ("~ a", "needs a response and predictors"),
        ("y ~ 1", "no predictors"),
        ("z ~ .", "'z', which is not a column"),
        ("y ~ a + z", "'z', which is not a column"),
        ("y ~ a + log(z)", "'z', which is not a column"),
        ("y ~ undefined(a)", "'undefined' is not defined"),
        ("y ~ a +", "cannot be used"),
        ("y ~ a | b", "single sum"),
        ("y ~ y + a", "also among the predictors"),
        ("y ~ log(k)", r"'log\(k\)' is infinite"),
        ("y ~ C(a)", "identifier"),
        ("y ~ . - A", "'A', which is not a column. Did you mean 'a'"),
        ("y ~ . - `z z`", "'z z', which is not a column"),
        ("y ~ . - C(k)", r"subtracts 'C\(k\)', which is not one of its terms"),
        ("y ~ . - 'a'", "subtracts 'a', a constant"),
        ("y + k ~ a", "must be one column"),
        ("y ~ a + cluster(k)", "pass cluster='k'"),
        ("y ~ a + (1 | k)", "pass cluster='k'"),
        ("y ~ a + strata(g)", "strata='g'.*conditional logistic"),
        ("y ~ a + b:offset(c)", "offset must be a term by itself"),
        ("y ~ C(k, levels=[0, 40])", "not seen: 80, 120"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(ValueError, match=message):
        design_of(formula, FRAME)


def test_too_many_interactions_are_refused_before_they_are_listed():
    frame = pd.DataFrame(np.zeros((10, 2000))).assign(y=[0, 1] * 5)
    with pytest.raises(MemoryError, match="1,999,000"):
        design_of("y ~ .**2", frame)


FACTORS = ["a", "scale(b)", "poly(c, 2)", "bs(c, df=4)", "g", "C(k)", "C(h, contr.sum)", "C(h, contr.poly)"]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3, unique=True), min_size=1, max_size=4)
)
def test_random_formulas_give_formulaics_own_matrix(terms):
    """The tokens, the stateful transforms and the contrasts are formulaic's, so this tests its version."""
    frame, right = FRAME.assign(h=list("pqqrr") * 30), " + ".join(map(":".join, terms))
    design, expected = design_of(f"y ~ {right}", frame), formulaic_matrix(right, frame).iloc[:, 1:]
    assert list(design.names) == list(expected.columns)
    np.testing.assert_allclose(model_matrix(design), expected, atol=1e-9)
    np.testing.assert_allclose(encoded(design, frame[5:9]), encoded(design, None)[5:9], atol=1e-9)


def test_quoting_on_the_left_and_names_that_the_caller_has_taken():
    C, I, scale = 0.5, np.eye(2), 3.0  # noqa: E741, F841
    frame = FRAME.rename(columns={"y": "had event"})
    design = sdr.sir("Q('had event') ~ C(k) + I(a * scale) + scale(b)", frame, d=1)._design
    assert design.names == ("C(k)[T.40]", "C(k)[T.80]", "C(k)[T.120]", "I(a * scale)", "scale(b)")
    np.testing.assert_allclose(model_matrix(design)[:, 3], 3 * A, atol=1e-12)


@pytest.mark.parametrize(
    "term", ["pd.cut(a, [-1, 0, 1])", "C(pd.cut(a, [-1, 0, 1])):b", "I((a // 1).map(BINS))"]
)
def test_a_label_that_a_transform_leaves_out_is_missing(term):
    BINS = {-1: "low", 0: "high"}  # noqa: F841
    frame = FRAME[A > -1] if "map" in term else FRAME
    inside = frame["a"].between(-1, 1)
    design = build_design(read_arguments(f"y ~ {term}", frame))
    assert design.index.tolist() == frame.index[inside].tolist()
    assert np.isnan(encoded(design, frame)[:, 0]).tolist() == (~inside).tolist()


def test_a_spline_continues_past_the_training_range():
    design = design_of("y ~ bs(a, df=4)", FRAME)
    new = encoded(design, pd.DataFrame({"a": A.max() + np.array([-1e-6, 0, 1e-6])}))
    np.testing.assert_allclose(new[2] - new[1], new[1] - new[0], atol=1e-10)


def test_a_name_with_a_dot_needs_no_backticks():
    frame = FRAME[["y", "a"]].assign(**{"MCP.1": B, "2nd": A * B})
    assert design_of("y ~ . - MCP.1 - 2nd", frame).names == ("a",)
    np.testing.assert_allclose(model_matrix(design_of("y ~ I(MCP.1 + 1.5)", frame))[:, 0], B + 1.5)


def test_a_transform_learns_from_the_rows_where_its_argument_is_defined():
    logs = np.log(A[A > 0])
    np.testing.assert_allclose(model_matrix(design_of("y ~ center(log(a))", FRAME))[:, 0], logs - logs.mean())
