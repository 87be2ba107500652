"""Formulas, against the same columns computed by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from tables import assert_same_sample, design_of, mixed

FRAME = mixed().assign(k=(np.arange(150) % 4 * 40).astype(np.int8))
A, B, V, W = FRAME["a"], FRAME["b"], FRAME["g"] == "v", FRAME["g"] == "w"


def identity_scores(design, table):
    return design.project(table, np.eye(design.sample.x.shape[1]))[0]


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
    ],
)
def test_terms_equal_their_columns_on_old_and_new_rows(right, columns):
    design = design_of(f"y ~ {right}", FRAME)
    assert_same_sample(design, design_of(FRAME["y"], np.column_stack(columns).astype(float)))
    restored = pickle.loads(pickle.dumps(design))
    for rows in ([7], [5, 3, 100]):
        np.testing.assert_allclose(
            identity_scores(restored, FRAME.iloc[rows, ::-1]), identity_scores(design, None)[rows], atol=1e-12
        )


def test_the_callers_functions_travel_with_the_fit():
    power = 3  # noqa: F841
    signed = lambda x, k: np.sign(x) * np.abs(x) ** k  # noqa: E731, F841
    unrelated = np.zeros(10**6)  # noqa: F841
    from sdrbinary.design import build_design, read_arguments

    design = build_design(read_arguments("y ~ signed(a, power) + bs(b, df=4)", FRAME))
    saved = pickle.dumps(pickle.loads(pickle.dumps(design)))
    assert len(saved) < 10**5
    np.testing.assert_allclose(design.means[0], (A**3).mean())
    np.testing.assert_allclose(
        identity_scores(pickle.loads(saved), FRAME[:2]), identity_scores(design, None)[:2]
    )
    assert design.sample.term.tolist() == [0, 1, 1, 1, 1]


NAMES = ["blood pressure", "MCP.1", "âge", "<b>&_%", 7, "a`b", "class", "C", "exit()"]


@pytest.mark.parametrize("right", [".", ". - z", ". - z + I(z**2)"])
def test_awkward_names_under_the_dot(right):
    values = np.random.default_rng(0).standard_normal((150, len(NAMES)))
    frame = pd.DataFrame(values, columns=NAMES).assign(z=A, **{"the outcome": FRAME["y"]})
    design = design_of(f"`the outcome` ~ {right}", frame)
    assert list(map(str, design.names[: len(NAMES)])) == list(map(str, NAMES))
    np.testing.assert_allclose(design.means[: len(NAMES)], values.mean(axis=0))
    np.testing.assert_allclose(identity_scores(design, frame.iloc[:, ::-1]), identity_scores(design, None))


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
    assert np.isnan(identity_scores(design, frame)).all(axis=1).tolist() == (~kept).tolist()


@pytest.mark.parametrize("term", ["I(a - a.mean())", "I(a.rank())", "I(a / a.max())"])
def test_a_term_that_depends_on_the_other_rows_cannot_score_new_ones(term):
    design = design_of(f"y ~ {term} + b", FRAME)
    with pytest.raises(ValueError, match="depends on the other rows"):
        identity_scores(design, FRAME[:5])


@pytest.mark.parametrize(
    ("right", "new"), [("a * g", {"g": "new"}), ("C(k)", {"k": 99}), ("C(g)", {"g": "new"})]
)
def test_unseen_levels(right, new):
    with pytest.raises(ValueError, match=r"not seen: .*(new|99)"):
        identity_scores(design_of(f"y ~ {right}", FRAME), FRAME.assign(**new))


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
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(ValueError, match=message):
        design_of(formula, FRAME)


def test_too_many_interactions_are_refused_before_they_are_listed():
    frame = pd.DataFrame(np.zeros((10, 2000))).assign(y=[0, 1] * 5)
    with pytest.raises(MemoryError, match="1,999,000"):
        design_of("y ~ .**2", frame)
