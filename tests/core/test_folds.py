"""Folds, progress and threads."""

import io
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st

from sdrbinary.core import progress, threads
from sdrbinary.core.folds import dealt_shares, most_folds, stratified_folds
from sdrbinary.core.progress import progress_bar
from sdrbinary.losses import Hinge, Logistic, Psi
from sdrbinary.solvers import MarginProblem, solve
from tests.samples import classes_sample

SEEDED = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def rng():
    return np.random.default_rng(0)


@SEEDED
@given(seed=st.integers(0, 1000), folds=st.integers(2, 7))
def test_folds_share_out_every_class_whatever_its_label(seed, folds):
    sample = classes_sample(90, 3, seed)
    fold = stratified_folds(sample, folds, rng())
    counts = np.array([np.bincount(fold[sample.label == k], minlength=folds) for k in range(4)])
    assert np.ptp(counts, axis=1).max() <= 1
    renamed = replace(sample, label=np.random.default_rng(seed).permutation(4)[sample.label])
    np.testing.assert_array_equal(stratified_folds(renamed, folds, rng()), fold)


def test_folds_take_whole_clusters_and_spread_those_with_a_rare_class():
    cluster = np.sort(rng().integers(40, size=300))
    label = np.isin(np.arange(300), np.searchsorted(cluster, [1, 6, 11, 16, 21])).astype(np.intp)
    sample = replace(classes_sample(300, 2, 0), label=label, n_classes=2, cluster=cluster)
    assert most_folds(sample) == 5
    fold = stratified_folds(sample, 5, rng())
    assert len(set(zip(cluster, fold, strict=True))) == len(set(cluster))
    assert sorted(fold[label == 1]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("count", [50, 1e9])
def test_counts_are_dealt_out_but_a_heavy_draw_stays_whole(count):
    sample = classes_sample(40, 2, 0).reweighted(np.full(40, count, dtype=float))
    shares = dealt_shares(sample, 5, rng())
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=1e-3)
    np.testing.assert_allclose(shares.mean(axis=1), 0.2, atol=1e-3)
    assert shares.max() < 0.5
    assert set(dealt_shares(replace(sample, units=np.ones(40)), 5, rng()).ravel()) == {0, 1}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_bar_appears_in_a_terminal_during_a_long_step_only(monkeypatch):
    def shown(choice, wait):
        monkeypatch.setattr(sys, "stderr", screen := Terminal())
        with progress_bar("Fit", choice) as report:
            report("growing")
            for _ in range(wait):
                time.sleep(0.01 * ("growing" not in screen.getvalue()))
        return screen.getvalue()

    monkeypatch.setattr(progress, "_DELAY", 60)
    assert shown(None, 0) == ""
    assert "Fit" in shown(True, 0)
    monkeypatch.setattr(progress, "_DELAY", 0.01)
    assert "growing" in shown(None, 1000)
    assert shown(False, 5) == ""


OVERLAP = """
import threading, scipy.linalg, threadpoolctl
from sdrbinary.core.threads import serial_blas

def limits():
    return {each["num_threads"] for each in threadpoolctl.threadpool_info()}

def second():
    with serial_blas():
        entered.set()
        may_leave.wait()

threadpoolctl.threadpool_limits(2)
entered, may_leave, other = threading.Event(), threading.Event(), threading.Thread(target=second)
with serial_blas():
    other.start()
    entered.wait()
    during = limits()
may_leave.set()
other.join()
print(during, limits())
"""


def test_overlapping_fits_leave_blas_as_they_found_it():
    assert subprocess.check_output([sys.executable, "-c", OVERLAP], text=True) == "{1} {2}\n"


@pytest.mark.parametrize("loss", [Logistic(), Hinge(), Psi()])
def test_an_interrupt_stops_the_solves_of_other_threads(loss):
    sample = classes_sample(60, 3, 0)
    problem = MarginProblem.of_classifier(sample.x, sample.y, np.full((60, 1), 1 / 60))
    stopped, began = [], threading.Event()

    def work(number):
        if number == 0:
            began.wait(30)
            raise KeyboardInterrupt
        try:
            for _ in range(100_000):
                solve(problem, loss, 1e-3, tol=1e-6)
                began.set()
        except BaseException as error:
            stopped.append(type(error).__name__)

    with threadpoolctl.threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        threads.thread_map(work, [0, 1])
    assert stopped == ["CancelledError"]


def test_the_hinge_compiles_where_no_cache_can_be_written():
    code = (
        "import numba.core.caching as caching, numpy as np; caching.CacheImpl._locator_classes = []\n"
        "from sdrbinary.solvers.ascent import _shuffle\n"
        "order = np.arange(9); _shuffle(order, 9, 1, 1)\n"
        "print(sorted(order) == list(range(9)) != list(order))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"
