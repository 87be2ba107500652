"""The published estimator's solvers against cvxpy and Appendix B, and the cost of whole fits.

    python -m benchmarks.solvers [solve] [fit] [approximation] [tall]

solve          one solve of (18) at n = 200, p = 10 and full rank, all to within 1e-6 of the optimum
fit            cross-validated fits with d given
approximation  what the default rank and tolerance change
tall           100,000 × 20
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import sdrbinary as sdr
from reference import appendix_b, convex, notation
from sdrbinary.core.sample import Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.losses import resolve_loss
from sdrbinary.solvers import solve
from sdrbinary.working.published.fits import published_study
from sdrbinary.working.settings import Settings

LOSSES = ("logistic", "hinge")
MODELS = ("I", "II", "III", "IV", "V")
ACCURACY = 1e-6


def timed(function: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, wall-clock seconds and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


@serial_blas()
def one_solve(name: str, lam: float) -> None:
    n, p, k, pi = 200, 10, 10, 0.5
    labels, x, _ = sdr.datasets.make_model("I", n, p, random_state=1)
    y, loss, theta = labels.astype(float), resolve_loss(name), np.ones(p + 1)
    sample = Sample(x, (y > 0).astype(np.intp), np.ones(n), np.arange(p))
    study = published_study(sample, Settings(rank=n, n_neighbors=k, smoothing_bandwidth=2.0))
    learner = study.gradient_learner(sample, np.eye(p), 1.0)
    problem = learner.problem(sample.weight[None, :], np.array([pi]), np.arange(n))
    K = notation.kernel_matrix(x, study.features.bandwidth)
    paper = x, y, K, notation.smoothing_weights(x, 2.0, k), pi, lam, theta

    witness, _, cvxpy_time = timed(lambda: convex.solve_learned(*paper, getattr(convex, name), ACCURACY))
    optimum = problem.objective(loss, lam, solve(problem, loss, lam, tol=1e-10).coefficients)[0]
    if abs(witness.objective / optimum - 1) > 2 * ACCURACY:
        raise RuntimeError(f"cvxpy reached {witness.objective}, and the solver {optimum}.")

    # A gradient norm of ε leaves about ε² in the objective.
    ours = partial(solve, problem, loss, lam, tol=ACCURACY if name == "hinge" else ACCURACY**0.5)
    excess = problem.objective(loss, lam, ours().coefficients)[0] / optimum - 1
    our_time = float(np.median([timed(ours)[2] for _ in range(11)]))

    passes = (appendix_b.coordinate_ascent if name == "hinge" else appendix_b.blockwise_newton)(*paper)
    baseline_time, baseline_excess = 0.0, np.inf
    while baseline_excess > ACCURACY and baseline_time < 20:  # the check is not on its clock
        alpha, _, seconds = timed(partial(next, passes))
        baseline_time += seconds
        baseline_excess = appendix_b.objective(*paper, loss.value, alpha) / optimum - 1
    over = "> " if baseline_excess > ACCURACY else ""
    row(
        name,
        f"{lam:.0e}",
        f"{our_time * 1e3:.1f} ms",
        f"{excess:.0e}",
        f"{cvxpy_time:.1f} s ({cvxpy_time / our_time:,.0f}×)",
        f"{over}{baseline_time:.2f} s ({over}{baseline_time / our_time:,.0f}×)",
    )


def solves() -> None:
    head("loss", "λ", "sdrbinary", "excess objective", "cvxpy", "Appendix B")
    for name in LOSSES:
        for lam in (1e-3, 1e-4):
            one_solve(name, lam)


def published(model: str, n: int, p: int, **options: Any) -> tuple[Any, float, float, float]:
    """The fit, its error, and its wall-clock and CPU seconds."""
    y, X, basis = sdr.datasets.make_model(model, n, p, random_state=2)
    fit, wall, cpu = timed(lambda: sdr.wopg(y, X, d=2, refine=False, **options))
    return fit, sdr.subspace_distance(fit.params, basis), wall, cpu


def fits() -> None:
    head("loss", "n", "p", "median wall", "slowest wall", "median CPU", "slowest CPU")
    for name in LOSSES:
        published("I", 100, 3, loss=name)  # loads, or compiles, the solver
        for n, p in ((500, 10), (1000, 20)):
            wall, cpu = np.array([published(model, n, p, loss=name)[2:] for model in MODELS]).T
            row(name, n, p, *(f"{of(seconds):.2f} s" for seconds in (wall, cpu) for of in (np.median, max)))


def approximation() -> None:
    head("loss", "n", "p", "largest distance to the exact fit", "largest rise in error")
    for name in LOSSES:
        for n, p in ((500, 10), (1000, 20)):
            distances, rises = [], []
            for model in MODELS:
                fit, error, *_ = published(model, n, p, loss=name)
                lam = fit._working.tuning.chosen
                exact, exact_error, *_ = published(model, n, p, loss=name, lam=lam, rank=n, tol=1e-6)
                distances.append(sdr.subspace_distance(fit.params, exact.params))
                rises.append(error - exact_error)
            row(name, n, p, f"{max(distances):.4f}", f"{max(rises):.4f}")


def tall() -> None:
    head("loss", "wall", "CPU", "error")
    for name in LOSSES:
        _, error, wall, cpu = published("I", 100_000, 20, loss=name)
        row(name, f"{wall:.0f} s", f"{cpu:.0f} s", f"{error:.4f}")


if __name__ == "__main__":
    parts = {"solve": solves, "fit": fits, "approximation": approximation, "tall": tall}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="all of them by default")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown parts {sorted(unknown)}; choose from {list(parts)}")
    for part in chosen:
        parts[part]()
