"""A Dask frame has the design that its rows have in memory, however they are partitioned."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sdrbinary.api.options import COLUMN_OPTIONS
from sdrbinary.core.conditions import DataError
from sdrbinary.dask import gathering, partitioned_design, read_partitioned
from sdrbinary.design import build_design, read_arguments

N = 6000


@pytest.fixture(autouse=True)
def few_rows_are_gathered(monkeypatch):
    monkeypatch.setattr(gathering, "UNIFORM_ROWS", 500)
    monkeypatch.setattr(gathering, "BALANCED_ROWS", 600)
    monkeypatch.setattr(gathering, "_ROWS_OF_LEVEL", 20)
    with dask.config.set(scheduler="synchronous"):
        yield


def table(seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((N, 3)) + np.array([0, 1e6, 0]), columns=["a", "b", "c"])
    frame["site"] = rng.choice(["north", "south", "west"], N)
    frame.loc[17, "site"] = "east"
    frame["grade"], frame["flag"] = rng.integers(1, 5, N), np.isin(np.arange(N), [5, 4000])
    frame["gappy"] = np.where(rng.random(N) < 0.1, np.nan, rng.standard_normal(N))
    frame["arm"] = pd.Series(rng.choice(["drug", "placebo"], N)).where(rng.random(N) < 0.95)
    frame["w"], frame["count"] = rng.lognormal(size=N) * (rng.random(N) < 0.98), rng.integers(0, 6, N)
    frame["ward"], frame["region"] = rng.integers(40, size=N), rng.choice(["r1", "r2", "r3"], N)
    frame["y"] = (rng.random(N) < expit(frame["a"] - 2)).astype(int)
    frame["kind"] = np.where(np.arange(N) < 30, "rare", np.where(frame["y"], "ill", "well"))
    return frame


FRAME = table()


def parted(frame, cuts=(0, 1, 1, 700, 4000, 4000), **convert):
    """Uneven partitions, two of them empty. Each has only the categories that it shows."""
    parts = [frame.iloc[a:b].astype(convert) for a, b in zip(cuts, [*cuts[1:], len(frame)], strict=True)]
    return dd.from_map(lambda k: parts[k], range(len(parts)))


def lazy_design(formula, frame, *, standardize=True, missing="drop", weight_type=None, **columns):
    read = read_partitioned(formula, frame, False, **dict.fromkeys(COLUMN_OPTIONS) | columns)
    return partitioned_design(read, standardize=standardize, missing=missing, weight_type=weight_type)


def design(formula, frame, *, standardize=True, missing="drop", weight_type=None, **columns):
    read = read_arguments(formula, frame, **columns)
    return build_design(read, standardize=standardize, missing=missing, weight_type=weight_type)


def sums(sampling, block):
    others = [part for part in (block.adjust, block.offset) if part is not None]
    columns = np.column_stack([block.x, *others, block.label]).T
    return (columns * block.weight) @ columns.T, block.totals(sampling, columns * block.weight)


CASES = {
    "plain": ("y ~ a + b + site + flag", {}, 1),
    "unscaled": ("y ~ a + b + site", {"standardize": False}, 1),
    "dropped": ("y ~ a + gappy + arm + log(c + 2)", {}, 1),
    "imputed": ("y ~ gappy + arm + a + log(c + 2)", {"missing": "impute", "weights": "w"}, 1),
    "interactions": ("y ~ a * arm + C(grade, Sum) + gappy:c", {"missing": "impute"}, 2),
    "counts": ("y ~ a + site", {"weights": "count", "weight_type": "frequency"}, 1),
    "survey": ("y ~ a + b", {"weights": "w", "cluster": "ward", "strata": "region"}, 1),
    "strata": ("y ~ a + b", {"strata": ["region", "arm"]}, 1),
    "crossed clusters": ("y ~ a + b", {"cluster": ["ward", "arm"]}, 1),
    "adjusted": ("y ~ a + b + offset(c / 2)", {"adjust": "~ arm + grade", "offset": "gappy", "keep": "b"}, 1),
    "three classes": ("C(kind, Treatment('well')) ~ a + b", {}, 1),
    "computed response": ("I(gappy > 0) ~ a + b", {}, 1),
}


@pytest.mark.parametrize("order", ["y", "site"])
@pytest.mark.parametrize("case", CASES)
def test_the_design_is_that_of_the_whole_table(case, order):
    formula, options, n_passes = CASES[case]
    frame = FRAME.sort_values(order)
    found, expected = (
        lazy_design(formula, parted(frame, site="category"), **options),
        design(formula, frame, **options),
    )
    assert found.sample.n_rows < N / 4 and found.partitioned.partitions.n_passes == n_passes
    counts = ("n_used", "n_rows", "n_missing", "imputed", "n_clusters", "n_strata", "weighted")
    for name in ("names", "adjust_names", "classes", "notes", *counts):
        assert getattr(found, name) == getattr(expected, name), name
    assert found.variables.inputs == expected.variables.inputs
    assert found.design_columns == expected.design_columns
    assert found.reading.kind == expected.reading.kind and found.source.keep == expected.source.keep
    for name in ("means", "scales", "adjust_means", "adjust_scales", "class_counts"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-8), name
    for name in ("total", "class_shares", "effective_sizes"):
        assert getattr(found.source, name) == pytest.approx(getattr(expected.source, name), rel=1e-9), name
    assert found.sample.class_shares == pytest.approx(expected.sample.class_shares)
    assert found.sample.sampling.df == expected.sample.sampling.df
    results = []
    for source in (found.source, expected.source):
        products, totals = source.sum(partial(sums, source.sampling))
        results.append(np.array([products, source.sampling.variance(totals)]))
    np.testing.assert_allclose(*results, rtol=1e-6, atol=1e-3)


def test_the_gathered_rows_do_not_depend_on_the_partitions():
    frames = parted(FRAME), parted(FRAME.sort_values("a"), (0, 2500, 2600))
    first, second = (lazy_design("y ~ a + b + site", frame).source for frame in frames)
    for draw in (lambda rows: rows.spread(300), lambda rows: rows.subsample(400, np.random.default_rng(0))):
        np.testing.assert_allclose(draw(first).x, draw(second).x, atol=1e-8)


def test_a_rare_class_in_one_partition_is_gathered_whole():
    source = lazy_design("kind ~ a + b", parted(FRAME)).source
    assert np.bincount(source.subsample(600, np.random.default_rng(0)).label).tolist() == [285, 30, 285]


def test_the_copies_of_a_common_row_are_gathered_one_by_one():
    rows = lazy_design("y ~ grade + region", parted(FRAME)).source.spread(500)
    assert len(np.unique(rows.x, axis=0)) == 12 and np.abs(rows.x.mean(axis=0)).max() < 0.2
    repeated = dd.concat([dd.from_pandas(FRAME.iloc[:1000], 1)] * 20)
    assert len(np.unique(lazy_design("y ~ a", repeated, weight_type="frequency").source.spread(500).x)) > 350


def test_oversampled_rows_are_not_taken_for_observations():
    frame = pd.concat([FRAME, *[FRAME[FRAME["y"] == 1].iloc[:200]] * 20]).assign(row=lambda rows: rows.index)
    with pytest.raises(ValueError, match="oversampled"):
        lazy_design("y ~ a + b", parted(frame))
    assert lazy_design("y ~ a + b", parted(frame), cluster="row").n_clusters == N


def test_a_heavy_count_is_thinned_and_not_lost():
    frame = FRAME.assign(count=np.where(np.arange(N) < 10, 100_000, 1))
    found = lazy_design("y ~ a + b", parted(frame), weights="count", weight_type="frequency")
    assert (found.source.subsample(600, np.random.default_rng(0)).weight > 1000).sum() == 10
    assert np.abs(found.sample.weight @ found.sample.x / found.sample.total).max() < 0.01


def test_a_transform_learns_once_and_its_gaps_are_counted():
    formula = "y ~ scale(log(c + 2)) + bs(a, df=4)"
    found, expected = lazy_design(formula, parted(FRAME)), design(formula, FRAME)
    assert (found.names, found.notes) == (expected.names, expected.notes) and found.n_missing > 0
    x = found.covariates(FRAME[FRAME["c"] > -2], np.ones(5, dtype=bool))[0].x
    assert x.std(axis=0) == pytest.approx(1) and x.mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert found.source.sum(lambda block: (block.x.T @ block.x,))[0] == pytest.approx(x.T @ x)


@pytest.mark.parametrize("formula", ["y ~ I(a - a.mean())", "y ~ b + lag(a)", "I(a > a.median()) ~ b"])
def test_a_term_that_reads_other_rows_is_refused(formula):
    with pytest.raises(ValueError, match=r"\(a.*depends on the other rows"):
        lazy_design(formula, parted(FRAME))


def test_a_level_seen_only_in_dropped_rows_can_be_scored():
    frame = FRAME.assign(a=FRAME["a"].where(FRAME["site"] != "east"))
    found, expected = lazy_design("y ~ a + site", parted(frame)), design("y ~ a + site", frame)
    new, used = FRAME.loc[[17]], np.ones(3, dtype=bool)
    np.testing.assert_allclose(
        found.covariates(new, used)[0].x, expected.covariates(new, used)[0].x, atol=1e-9
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_from_files_keep_their_order_only_if_they_are_ordered(tmp_path, ordered):
    labels = pd.Categorical(np.where(FRAME["y"], "case", "control"), ["control", "case"], ordered)
    dd.from_pandas(FRAME.assign(y=labels), 3).to_parquet(tmp_path)
    assert lazy_design("y ~ a", dd.read_parquet(tmp_path)).classes[1] == ("case" if ordered else "control")
    assert lazy_design("y ~ a", dd.from_pandas(FRAME.assign(y=labels), 3)).classes[1] == "case"
    for event in ("case", "control"):
        design = lazy_design("y ~ a", dd.read_parquet(tmp_path), event=event)
        assert design.classes[1] == event
        assert design.class_counts[1] == design.source.sum(lambda rows: (rows.label.sum(),))[0]
        assert design.class_counts[1] == (labels == event).sum()


def changed(name, value, rows=3210):
    column = FRAME[name].astype(object if isinstance(value, str | list) else float)
    column.iloc[rows] = value
    return FRAME.assign(**{name: column})


@pytest.mark.parametrize(
    ("formula", "frame", "options"),
    [
        ("y ~ a + b", changed("b", np.inf), {}),
        ("y ~ a + log(w)", FRAME, {}),
        ("y ~ a + b", changed("b", np.nan), {"missing": "raise"}),
        ("y ~ a + b", changed("b", np.nan, slice(None)), {}),
        ("y ~ a + b", changed("b", "n/a"), {}),
        ("y ~ a + b", FRAME.assign(b=pd.date_range("2020", periods=N, freq="h")), {}),
        ("y ~ a + b", changed("y", 2), {}),
        ("y ~ a + b", FRAME.assign(y=1), {}),
        ("y ~ a + b", FRAME.assign(b=FRAME["y"]), {}),
        ("y ~ a + b", FRAME, {"weights": "count"}),
        ("y ~ a + b", changed("w", -1), {"weights": "w"}),
        ("y ~ a + b", FRAME, {"cluster": "region"}),
        ("y ~ a + b", FRAME, {"strata": "site"}),
        ("y ~ a + b", FRAME.assign(c=2 * FRAME["a"]), {"adjust": "c"}),
        ("y ~ a + absent", FRAME, {}),
        ("y ~ a + b", FRAME.iloc[:0], {}),
    ],
)
def test_a_bad_table_gets_the_error_that_it_gets_in_memory(formula, frame, options):
    errors = []
    with dask.config.set({"dataframe.convert-string": False}):
        for build, rows in ((design, frame), (lazy_design, parted(frame))):
            with pytest.raises(ValueError) as caught:
                build(formula, rows, **options)
            errors.append(caught.value)
    if isinstance(errors[0], DataError):
        assert len({(error.problems[0].kind, error.problems[0].column) for error in errors}) == 1
    else:
        assert str(errors[0]) == str(errors[1])


def test_a_frame_that_changes_between_passes_is_refused():
    lengths = iter(range(N, 0, -1))
    frame = dd.from_map(lambda _: FRAME.iloc[: next(lengths)], [0], meta=FRAME.iloc[:0])
    with pytest.raises(ValueError, match="other rows than in an earlier pass"):
        lazy_design("y ~ a", frame).source.sum(lambda block: (block.n_rows,))
