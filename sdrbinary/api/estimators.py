"""The public estimators: check the options, prepare the table, call the core, and wrap its answer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from sdrbinary.api.estimates import RefinedEstimate, unrefined_estimate
from sdrbinary.api.results import Results, announced
from sdrbinary.core import checks
from sdrbinary.core.checks import Run, names_its_options
from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.core.sample import Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.design import Design, Table, build_design, read_arguments
from sdrbinary.losses import resolve_loss
from sdrbinary.refine import fit_refined
from sdrbinary.working import competitors
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.published import fit_published
from sdrbinary.working.settings import Settings

Missing = Literal["drop", "raise"]


def prepare(table: Table, standardize: Any, missing: Any) -> Design:
    standardize, missing = (
        checks.flag("standardize", standardize),
        checks.choice("missing", missing, ("drop", "raise")),
    )
    design = build_design(table, standardize=standardize, missing=missing)
    for note in design.notes:
        warn(note, DataWarning)
    return design


def _stopping(tol: Any, max_iter: Any) -> dict[str, Any]:
    return {
        "tol": checks.positive_or_none("tol", tol, below=1),
        "max_iter": checks.whole_or_none("max_iter", max_iter, 1),
    }


def _unrefined(design: Design, working: WorkingFit, d: int | None, run: Run) -> Results:
    if d is not None:
        d = checks.dimension(d, design.varies, working.max_dimension, working.name)
    return announced(Results(design, unrefined_estimate(design.sample, working, d, run), run, None))


@names_its_options
def wopg(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    loss: Any = "logistic",
    gradient: Literal["learned", "naive"] = "learned",
    refine: bool = True,
    select: bool = True,
    lam: float | Sequence[float] | None = None,
    pi: int | Sequence[float] = 9,
    standardize: bool = True,
    weights: Any = None,
    missing: Missing = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    n_neighbors: int | Literal["all"] | None = None,
    kernel_bandwidth: float | None = None,
    smoothing_bandwidth: float | Literal["paper"] | None = None,
    theta: Sequence[float] | None = None,
    folds: int | None = None,
    pi_weighting: bool = False,
    rank: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Results:
    """Find the few linear combinations of the predictors on which a binary response depends.

    This is the weighted outer product of gradients of Kang and Shin (2022), whose equation numbers are used
    below. By default the estimate is then refined by penalised likelihood.

    Parameters
    ----------
    y : formula or column
        ``"diagnosis ~ ."``, or a response with any two labels. The second in sorted order (or in the order
        of its categories) is the event.
    X, data : table
        The predictors, or for a formula the whole table. Text and categorical columns are dummy-coded.
    d : int, optional
        The number of directions. By default the evidence chooses it, or the ladle if `refine` is False.
    loss : {"logistic", "hinge", "exponential", "lum", "psi"} or loss object
        See `sdrbinary.losses`.
    gradient : {"learned", "naive"}
        Learn the gradient by (18), or differentiate the classifier of (13).
    refine : bool
        False gives the estimator as published, and nothing more.
    select : bool
        Whether the refinement may drop predictors.
    lam : float or sequence, optional
        The penalty λ, or a grid to cross-validate. By default the grid is found too.
    pi : int or sequence
        The number of class weights, or the weights themselves.
    standardize : bool
        Whether to scale the predictors to unit variance. They are always centred.
    weights : column or column name, optional
        Frequency weights: 2 means the row twice.
    missing : {"drop", "raise"}
        What to do about rows with a missing cell.
    random_state : int, numpy.random.Generator or None
        The seed of folds, landmarks and resamples. None draws a fresh one.
    n_jobs : int, optional
        Workers for resampling, by joblib's convention. The answer does not depend on it.
    progress : bool, optional
        Whether resampling shows a bar. By default it does in a terminal or a notebook, after a second.
    n_neighbors : int or "all", optional
        The neighbours that each row is paired with in (18).
    kernel_bandwidth : float, optional
        σ of the Gaussian kernel. By default, the median distance between the classes.
    smoothing_bandwidth : float or "paper", optional
        s of the weights in (18). By default it follows the neighbour distances; "paper" is the median
        standard deviation of the predictors.
    theta : sequence, optional
        The p + 1 penalty factors of (18), θ₀ first. By default they adapt to a pilot fit.
    folds : int, optional
        The folds of the cross-validation; fewer are used if a class is too small.
    pi_weighting : bool
        Whether to weight the class weights by the u(π) of section 2.1.
    rank : int, optional
        The number of kernel features.
    tol, max_iter : optional
        The relative gradient norm or duality gap at which a solve stops, and its iteration cap.

    Returns
    -------
    Results

    Examples
    --------
    >>> y, X, _ = sdr.datasets.make_model("IV")
    >>> print(sdr.wopg(y, X).summary())  # doctest: +SKIP
    """
    run = Run.checked(random_state, n_jobs, progress)
    refine, select = checks.flag("refine", refine), checks.flag("select", select)
    resolve_loss(loss)
    if not (isinstance(n_neighbors, str) and n_neighbors == "all"):
        n_neighbors = checks.whole_or_none("n_neighbors", n_neighbors, 1, ", 'all'")
    if not (isinstance(smoothing_bandwidth, str) and smoothing_bandwidth == "paper"):
        smoothing_bandwidth = checks.positive_or_none("smoothing_bandwidth", smoothing_bandwidth, ", 'paper'")
    settings_for = partial(
        Settings,
        loss=loss,
        gradient=checks.choice("gradient", gradient, ("learned", "naive")),
        lam=checks.lam_grid(lam),
        pi=checks.class_weights(pi),
        n_neighbors=n_neighbors,
        kernel_bandwidth=checks.positive_or_none("kernel_bandwidth", kernel_bandwidth),
        smoothing_bandwidth=smoothing_bandwidth,
        folds=checks.whole_or_none("folds", folds, 2),
        pi_weighting=checks.flag("pi_weighting", pi_weighting),
        rank=checks.whole_or_none("rank", rank, 1),
        seed=run.seed,
        **_stopping(tol, max_iter),
    )
    with serial_blas():
        design = prepare(read_arguments(y, X, data, weights), standardize, missing)
        settings = settings_for(theta=checks.penalty_factors(theta, design.varies))
        d = None if d is None else checks.dimension(d, design.varies)
        if not refine:
            return _unrefined(design, fit_published(design.sample, settings, d), d, run)
        refinement = fit_refined(design.sample, settings, d, select=select, standardized=standardize)
        rule = "evidence" if d is None else "given"
        return announced(
            Results(design, RefinedEstimate(design.sample, refinement, rule), run, None)
        )


def _competitor(
    estimator: Callable[[Sample], WorkingFit], d: Any, run: Run, table: Table, standardize: Any, missing: Any
) -> Results:
    with serial_blas():
        design = prepare(table, standardize, missing)
        d = None if d is None else checks.dimension(d, design.varies)
        return _unrefined(design, estimator(design.sample), d, run)


_SHARED = "\n\nThe data arguments and the other options are those of `wopg`. By default the ladle chooses d."


def _moment_method(name: str, estimator: Callable[[Sample], WorkingFit], doc: str) -> Callable[..., Results]:
    def fit(
        y: Any,
        X: Any = None,
        *,
        data: Any = None,
        d: int | None = None,
        standardize: bool = True,
        weights: Any = None,
        missing: Missing = "drop",
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Results:
        run = Run.checked(random_state, n_jobs, progress)
        return _competitor(estimator, d, run, read_arguments(y, X, data, weights), standardize, missing)

    fit.__name__ = fit.__qualname__ = name
    fit.__doc__ = doc + _SHARED
    return names_its_options(fit)


sir = _moment_method(
    "sir",
    competitors.fit_sir,
    "Sliced inverse regression (Li, 1991). Two classes give it only one direction.",
)
save = _moment_method(
    "save", competitors.fit_save, "Sliced average variance estimation (Cook and Weisberg, 1991)."
)
dr = _moment_method("dr", competitors.fit_dr, "Directional regression (Li and Wang, 2007).")


@names_its_options
def phd(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    residuals: bool = True,
    standardize: bool = True,
    weights: Any = None,
    missing: Missing = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Principal Hessian directions (Li, 1992), of the residuals of a linear fit or of the response itself.

    The data arguments and the other options are those of `wopg`. By default the ladle chooses d.
    """
    run = Run.checked(random_state, n_jobs, progress)
    estimator = partial(competitors.fit_phd, residuals=checks.flag("residuals", residuals))
    return _competitor(estimator, d, run, read_arguments(y, X, data, weights), standardize, missing)


@names_its_options
def pre(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    C: float = 1.0,
    pi: int | Sequence[float] = 9,
    kernel_bandwidth: float | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    standardize: bool = True,
    weights: Any = None,
    missing: Missing = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Probability-enhanced SIR (Shin et al., 2014): slices come from a weighted kernel SVM for each π.

    `C` is the cost of their hinge loss. The data arguments and the other options are those of `wopg`. By
    default the ladle chooses d.
    """
    run = Run.checked(random_state, n_jobs, progress)
    estimator = partial(
        competitors.fit_pre,
        C=checks.positive("C", C),
        pi=checks.class_weights(pi),
        kernel_bandwidth=checks.positive_or_none("kernel_bandwidth", kernel_bandwidth),
        seed=run.seed,
        **_stopping(tol, max_iter),
    )
    return _competitor(estimator, d, run, read_arguments(y, X, data, weights), standardize, missing)


@names_its_options
def pwsvm(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    lam: float = 100.0,
    pi: int | Sequence[float] = 9,
    tol: float | None = None,
    max_iter: int | None = None,
    standardize: bool = True,
    weights: Any = None,
    missing: Missing = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Linear principal weighted support vector machines (Shin et al., 2017).

    `lam` is the cost of the hinge loss, so larger values regularise less. The data arguments and the other
    options are those of `wopg`. By default the ladle chooses d.
    """
    run = Run.checked(random_state, n_jobs, progress)
    estimator = partial(
        competitors.fit_pwsvm,
        lam=checks.positive("lam", lam),
        pi=checks.class_weights(pi),
        **_stopping(tol, max_iter),
    )
    return _competitor(estimator, d, run, read_arguments(y, X, data, weights), standardize, missing)
