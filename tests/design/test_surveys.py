"""Strata, combined clusters, the meaning of weights and of repeated rows, and matched sets."""

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from sdrbinary.api.estimators import options_of
from sdrbinary.api.fitting import refit_of
from sdrbinary.core.folds import dealt_shares, training_shares
from sdrbinary.validation.parts import TableParts
from tests.tables import design_of, simulated

ROWS = np.arange(240)
Y, X = simulated(240, 3)
SURVEY = X.assign(y=Y, region=ROWS // 20, psu=ROWS % 2)


def same_partition(first, second):
    return np.array_equal(pd.factorize(np.asarray(first))[0], pd.factorize(np.asarray(second))[0])


def test_clusters_are_nested_in_strata_and_neither_is_part_of_the_dot():
    design = design_of("y ~ .", SURVEY, cluster="psu", strata="region")
    sample = design.sample
    assert (design.names, design.n_clusters, design.n_strata) == (("a", "b", "c"), 24, 12)
    assert sample.sampling.df == 12
    assert same_partition(sample.stratum[design.row_map], SURVEY["region"])
    assert same_partition(sample.cluster[design.row_map], 2 * SURVEY["region"] + SURVEY["psu"])


def test_rows_of_different_strata_never_merge():
    twice = np.tile(Y, 2), np.tile(X, (2, 1))
    assert len(design_of(*twice, strata=np.arange(480) // 240).sample.x) == 480


@pytest.mark.parametrize(
    "cluster",
    [["region", "psu"], ("psu", "region"), [SURVEY["region"], "psu"], SURVEY[["region", "psu"]]],
    ids=["list", "tuple", "columns", "frame"],
)
def test_several_columns_give_a_cluster_for_each_combination(cluster):
    design = design_of("y ~ .", SURVEY, cluster=cluster)
    assert design.names == ("a", "b", "c")
    assert same_partition(design.sample.cluster[design.row_map], 2 * SURVEY["region"] + SURVEY["psu"])


def test_a_row_that_lacks_a_part_of_its_cluster_or_its_stratum_is_dropped():
    gappy = SURVEY.assign(region=SURVEY["region"].mask(ROWS == 5))
    assert design_of("y ~ a", gappy, cluster=["region", "psu"]).n_missing == 1
    assert design_of("y ~ a", gappy, strata="region", missing="impute").n_missing == 1


def test_a_stratum_with_one_sampling_unit_is_named():
    with pytest.raises(ValueError, match=r"two sampling units \(clusters\).*have one: 3\."):
        design_of("y ~ a", SURVEY, strata="region", cluster=SURVEY["psu"].mask(SURVEY["region"] == 3, 0))
    with pytest.raises(ValueError, match=r"two sampling units \(rows\).*have one: 'alone'"):
        design_of("y ~ a", SURVEY, strata=np.where(ROWS == 7, "alone", "rest"))


@pytest.mark.parametrize("counts", [1, 3])
def test_folds_and_splits_share_out_each_stratum(counts):
    weights = np.full(240, counts)
    sample = design_of("y ~ a + b", SURVEY, weights, strata="region", weight_type="frequency").sample
    cell, rng = 2 * sample.stratum + sample.label, np.random.default_rng(0)
    sizes = np.bincount(cell, sample.weight)
    for share in dealt_shares(sample, 4, rng):
        assert np.abs(np.bincount(cell, share * sample.weight) - sizes / 4).max() < 1
    assert np.abs(np.bincount(cell, training_shares(sample, 0.5, rng) * sample.weight) - sizes / 2).max() <= 1


def test_a_part_keeps_the_strata_and_collapses_those_left_with_one_cluster():
    design = design_of("y ~ .", SURVEY, cluster="psu", strata="region")
    parts, sample = TableParts(design, design.table), design.sample
    dropped = (
        np.unique(sample.cluster[sample.stratum == 0])[0],
        np.unique(sample.cluster[sample.stratum == 1])[0],
    )
    for clusters, n_strata in (((), 12), (dropped[:1], 11), (dropped, 11)):
        trained = parts.trained(1.0 - np.isin(sample.cluster, clusters), refit_of(options_of("wopg")), ROWS)[
            0
        ]
        assert (trained.n_strata, trained.sample.sampling.sizes.min()) == (n_strata, 2)


def test_every_entry_point_takes_strata():
    design = {"cluster": "psu", "strata": "region"}
    assert sdr.sir("y ~ .", SURVEY, d=1, **design)._design.n_strata == 12
    assert sdr.WOPG(**design).fit(SURVEY.drop(columns="y"), Y).results_._design.n_clusters == 24
    assert sdr.WOPG().fit(X, Y, strata=SURVEY["region"]).results_._design.n_strata == 12
    assert sdr.compare("y ~ .", SURVEY, methods="sir", n_splits=2, **design).errors.max(axis=None) < 0.4


@pytest.mark.parametrize("weights", [np.full(240, 6), ROWS % 5 + 1.0, (8000 + ROWS) * 0.1 * 10])
@pytest.mark.parametrize("fit", [sdr.wopg, sdr.sir, sdr.compare])
def test_whole_number_weights_need_their_type(fit, weights):
    with pytest.raises(ValueError, match="weight_type='frequency' or weight_type='sampling'"):
        fit(Y, X, weights=weights)


def test_weights_that_can_mean_only_one_thing_need_no_type():
    assert design_of(Y, X, ROWS % 2).sample.total == 120
    assert design_of(Y, X, ROWS % 5 + 0.5).reading.kind == "sampling"


def test_a_missing_weight_drops_its_row():
    assert design_of(Y, X, np.where(ROWS == 3, np.nan, 1.5)).rows.tolist() == np.delete(ROWS, 3).tolist()


@pytest.mark.parametrize(
    ("n", "values", "noise"), [(3000, 40, 0.05), (300, 40, 0.05), (3000, 40, 0), (3000, 2000, 0.05)]
)
def test_independent_rows_of_few_values_are_not_copies(n, values, noise):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        a = rng.integers(0, values, n)
        y = (np.abs(a / values - 0.5) < 0.2) ^ (rng.random(n) < noise)
        assert design_of(y, a).sample.total == n


def test_an_exact_rule_in_factors_is_not_taken_for_copies():
    x = pd.DataFrame(np.random.default_rng(0).choice(list("pqrst"), (3000, 3)), columns=list("abc"))
    assert design_of((x["a"] == x["b"]) | (x["c"] == "q"), x).sample.total == 3000


@pytest.mark.parametrize("binary", [False, True])
def test_an_oversampled_class_is_caught(binary):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((400, 12))
    y = x[:, 0] + rng.logistic(size=400) > 3
    rows = np.r_[np.flatnonzero(~y), rng.choice(np.flatnonzero(y), (~y).sum())]
    assert design_of(y[rows], (x > 0 if binary else x)[rows]).reading.kind == "copies"


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("adjust", ["~ C(s)", "~ c + C(s, contr.sum)", "dummies"])
def test_matched_sets_are_refused(size, adjust):
    dummies = pd.get_dummies(ROWS // size, prefix="set", drop_first=True)
    frame = pd.concat([SURVEY.assign(s=ROWS // size), dummies], axis=1)
    with pytest.raises(ValueError, match="conditional logistic regression"):
        design_of("y ~ a + b", frame, adjust=list(dummies) if adjust == "dummies" else adjust)


def test_a_factor_of_sites_is_no_matched_set():
    assert len(design_of("y ~ a + b", SURVEY, adjust="~ C(region)").adjust_names) == 11
