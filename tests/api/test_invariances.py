"""Nothing arbitrary in a table changes the answer."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ortho_group

import sdrbinary as sdr
from sdrbinary.design import ModelMatrix
from sdrbinary.design.arguments import SampleWeight
from tests import tables

CHANGES = ["rows", "columns", "units", "labels", "swap", "repeats"]
SEEDS = st.integers(0, 2**32 - 1)


def design_of(y, x, weight=None, **options):
    """Here a weight is the same as repeating its row."""
    return tables.design_of(y, x, SampleWeight(weight), **options)


def table(kind, rng, n=120, p=4):
    x = {
        "continuous": lambda: rng.standard_normal((n, p)),
        "rounded": lambda: np.round(rng.standard_normal((n, p)), 1),
        "binary": lambda: rng.integers(2, size=(n, p + 2)).astype(float),
        # Every row has the same norm, and the classes are equal in size.
        "factorial": lambda: np.array(list(itertools.product([0.0, 1.0], repeat=7))),
    }[kind]()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    latent = 2 * z[:, 0] + 2 * z[:, 0] * z[:, 1] + rng.logistic(size=len(x))
    weight = np.ones(len(x), dtype=int) if kind == "factorial" else rng.integers(0, 4, len(x))
    return latent > np.median(latent), x, weight


def disguised(y, x, weight, changes, rng):
    """The same data in another form, and where each new row and column came from."""
    rows, columns = np.arange(len(x)), np.arange(x.shape[1])
    if "repeats" in changes:
        rows = np.repeat(rows, weight)
    if "rows" in changes:
        rows = rng.permutation(rows)
    if "columns" in changes:
        columns = rng.permutation(columns)
    if "units" in changes:
        x = (x + rng.normal(0, 100, x.shape[1])) * 10 ** rng.uniform(-4, 4, x.shape[1])
    if "swap" in changes:
        y = ~y
    if "labels" in changes:
        y = np.where(y, "sick", "healthy")
    return y[rows], x[rows][:, columns], None if "repeats" in changes else weight[rows], columns


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    SEEDS,
    st.sampled_from(["continuous", "rounded", "binary", "factorial"]),
    st.sets(st.sampled_from(CHANGES)),
)
def test_the_core_sees_the_same_sample(seed, kind, changes):
    rng = np.random.default_rng(seed)
    data = table(kind, rng)
    *other, columns = disguised(*data, changes, rng)
    first, second = design_of(*data).sample, design_of(*other).sample
    np.testing.assert_allclose(second.x, first.x[:, columns], atol=1e-9)
    np.testing.assert_array_equal(second.y, -first.y if "swap" in changes else first.y)
    np.testing.assert_array_equal(second.weight, first.weight)


@pytest.mark.parametrize("kind", ["continuous", "rounded", "binary", "factorial"])
def test_the_order_survives_a_rotation_and_a_shift_of_1e9(kind):
    y, x, weight = table(kind, np.random.default_rng(1))
    rotation = ortho_group.rvs(x.shape[1], random_state=0)
    plain, turned = (design_of(y, m, weight, standardize=False).sample for m in (x, x @ rotation))
    np.testing.assert_allclose(turned.x, plain.x @ rotation, atol=1e-9)
    np.testing.assert_allclose(
        design_of(y, x + 1e9, weight).sample.x, design_of(y, x, weight).sample.x, atol=1e-6
    )


def test_identical_rows_merge_and_nearly_identical_ones_do_not():
    x = np.array([[0.0, 1], [-0.0, 1], [0, 1], [1e-9, 1], [1, -1], [-1, 1], [1, -1]])
    design = design_of([0, 0, 1, 0, 1, 1, 1], x)
    assert sorted(design.sample.weight) == [1, 1, 1, 2, 2]
    np.testing.assert_allclose(design.sample.x[design.row_map] * design.scales + design.means, x, atol=1e-15)


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("kind", ["continuous", "binary"])
@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(seed=SEEDS)
def test_wopg_finds_the_same_subspace(refine, kind, seed):
    rng = np.random.default_rng(seed)
    y, x, weight = table(kind, rng)
    other_y, other_x, _, columns = disguised(y, x, weight, CHANGES, rng)
    d = None if refine else 2
    first = sdr.wopg(y, x, weights=SampleWeight(weight), refine=refine, d=d)
    second = sdr.wopg(other_y, other_x, refine=refine, d=d)
    assert first.d == second.d
    first, second = (fit.with_dimension(max(fit.d, 1)) for fit in (first, second))
    assert sdr.subspace_distance(first.loadings.iloc[columns], second.loadings) < 1e-3


@pytest.mark.parametrize("estimator", [sdr.sir, sdr.save, sdr.phd, sdr.dr, sdr.pre, sdr.pwsvm])
def test_the_other_estimators_and_their_resamples_are_invariant_too(estimator):
    rng = np.random.default_rng(5)
    y, x, weight = table("rounded", rng)
    other_y, other_x, _, columns = disguised(y, x, weight, CHANGES, rng)
    first, second = estimator(y, x, weights=SampleWeight(weight), d=1), estimator(other_y, other_x, d=1)
    np.testing.assert_allclose(first.loadings.iloc[columns], -second.loadings, atol=1e-3)
    np.testing.assert_allclose(first.ladle(5).table, second.ladle(5).table, atol=1e-2)


def study(rng, discrete, n=240):
    """Three classes, two factors, gaps, clusters and an adjusting factor. If `discrete`, most rows tie."""
    a = rng.integers(3, size=n).astype(float) if discrete else rng.standard_normal(n)
    g, h, site = (rng.choice(list(levels), n) for levels in ("pqrs", "uvw", "ABC"))
    latent = 2 * a + 4 * (g == "q") + rng.logistic(size=n)
    frame = pd.DataFrame({"a": a, "g": g, "h": h, "site": site, "id": rng.integers(40, size=n)})
    return frame.assign(g=frame["g"].mask(rng.random(n) < 0.1), y=pd.qcut(latent, 3, list("xyz")).astype(str))


def recoded(frame, rng):
    """With other reference levels, another order of the classes, other cluster labels and shuffled rows."""
    shuffled = {
        name: pd.Categorical(frame[name], rng.permutation(frame[name].dropna().unique().tolist()))
        for name in ("g", "h", "site", "y")
    }
    return frame.assign(id=rng.permutation(40)[frame["id"]], **shuffled).iloc[rng.permutation(len(frame))]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(SEEDS, st.booleans())
def test_the_order_ignores_reference_levels_and_the_names_of_classes_and_clusters(seed, discrete):
    rng = np.random.default_rng(seed)
    frame = study(rng, discrete)
    options = {"cluster": "id", "adjust": "site", "missing": "impute"}
    first, second = (design_of("y ~ .", table, **options) for table in (frame, recoded(frame, rng)))
    places = pd.Series(second.row_map, second.index).sort_index()
    np.testing.assert_array_equal(places, first.row_map)
    np.testing.assert_array_equal(second.sample.cluster, first.sample.cluster)


@pytest.mark.parametrize("discrete", [False, True])
def test_the_reference_level_changes_nothing_in_the_default_fit(discrete):
    rng = np.random.default_rng(3)
    frame = study(rng, discrete).assign(y=lambda table: table["y"].replace("y", "z"))
    first, second = (
        sdr.wopg("y ~ a + g + h", table, missing="impute") for table in (frame, recoded(frame, rng))
    )
    risk = second.predict(frame) if second.classes == first.classes else 1 - second.predict(frame)
    assert first.selected == second.selected
    assert "g" in first.selected
    np.testing.assert_allclose(risk, first.predict(), atol=1e-3)
    np.testing.assert_allclose(second.coordinate_tests(), first.coordinate_tests(), rtol=0.02, atol=1e-4)


def test_a_redundant_column_of_a_term_does_not_change_the_order():
    y, x, _ = table("continuous", np.random.default_rng(0), p=2)
    plain = design_of(y, ModelMatrix(x, ["a", "b"], ["t", "t"]))
    padded = design_of(y, ModelMatrix(np.column_stack([x, x.sum(axis=1)]), ["a", "b", "c"], ["t"] * 3))
    np.testing.assert_array_equal(padded.row_map, plain.row_map)


def test_rounding_does_not_choose_between_equal_eigenvalues():
    x = np.array(list(np.ndindex(5, 5, 5)), dtype=float)
    y, rng = x[:, 0] + x[:, 1] > 4, np.random.default_rng(0)
    first, *others = (sdr.phd(y, x * rng.uniform(0.1, 10, 3) + rng.normal(size=3), d=1) for _ in range(6))
    assert first.eigenvalues[0] == pytest.approx(first.eigenvalues[1])
    assert max(sdr.subspace_distance(first.loadings, other.loadings) for other in others) < 1e-9
