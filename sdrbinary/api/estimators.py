"""The public estimators: check the options, read the table, fit it, and wrap the answer."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from sdrbinary.api.fitting import estimate_of, prepare
from sdrbinary.api.options import (
    COLUMN_OPTIONS,
    LIKELIHOOD_OPTIONS,
    Options,
    lacks_likelihood,
    likelihood_options,
)
from sdrbinary.api.partitioned import PartitionedResults
from sdrbinary.api.results import Results, announced
from sdrbinary.core import checks
from sdrbinary.core.progress import progress_bar
from sdrbinary.dask import PartitionedTable, is_partitioned, needs_memory, read_partitioned
from sdrbinary.design import Table, read_arguments

Arguments = ParamSpec("Arguments")
_DEFAULTS: dict[str, dict[str, Any]] = {}
"""The options of each estimator, as its signature gives them."""


def _own_options(estimator: str, given: dict[str, Any]) -> dict[str, Any]:
    """Refuse a misspelt option with the valid ones, and one of the refined fit with the reason."""
    known = _DEFAULTS[estimator]
    foreign = {name: given[name] for name in LIKELIHOOD_OPTIONS if name in given and name not in known}
    if asked := likelihood_options(foreign):
        raise lacks_likelihood(estimator, asked)
    own = {name: value for name, value in given.items() if name not in foreign}
    checks.option_names(estimator, (name for name in own if name not in ("y", "X")), known)
    return own


def _estimator(function: Callable[Arguments, Results]) -> Callable[Arguments, Results]:
    _DEFAULTS[function.__name__] = function.__kwdefaults__ or {}

    @wraps(function)
    def checked(*args: Any, **given: Any) -> Results:
        return function(*args, **_own_options(function.__name__, given))

    return checked


def options_of(estimator: str, /, **given: Any) -> Options:
    """What a call of the estimator with these options would do."""
    return Options.checked(estimator, _DEFAULTS[estimator] | _own_options(estimator, given))


def _fit(estimator: str, /, y: Any, X: Any, data: Any, **given: Any) -> Results:
    options = Options.checked(estimator, given)
    columns = {name: given.get(name) for name in COLUMN_OPTIONS}
    table: Table | PartitionedTable
    if is_partitioned(y, X, data):
        if not options.refine:
            raise needs_memory(options.unrefined_name)
        table = read_partitioned(y, data if X is None else X, options.run.progress, **columns)
        results: type[Results] = PartitionedResults
    else:
        table, results = read_arguments(y, X, data, **columns), Results
    with progress_bar(estimator, options.run.progress) as report:
        design = prepare(table, options)
        estimate = estimate_of(design, options, report)
    return announced(results(design, estimate, options.run, options))


@_estimator
def wopg(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    refine: bool | None = None,
    select: bool = True,
    max_terms: int | None = None,
    adjust: Any = None,
    keep: Any = None,
    offset: Any = None,
    marginals: str = "linear",
    loss: Any = None,
    gradient: str | None = None,
    lam: Any = None,
    pi: Any = None,
    n_neighbors: int | str | None = None,
    kernel_bandwidth: float | None = None,
    smoothing_bandwidth: float | str | None = None,
    theta: Any = None,
    folds: int | None = None,
    pi_weighting: bool | None = None,
    rank: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Results:
    """Find the few linear combinations of the predictors on which the class depends.

    By default this is the weighted outer product of gradients of Kang and Shin (2022), refined by penalised
    likelihood. The options from `loss` to `rank` belong to the paper's estimator, and use its equation
    numbers. Naming one of them asks for that estimator, unless `refine` is True.

    Parameters
    ----------
    y : formula or column
        ``"diagnosis ~ ."``, or a response with 2 to 20 labels.
    X, data : table
        The predictors, or for a formula the whole table. Text and categorical columns are dummy-coded. A Dask
        frame is fitted where it lies.
    d : int, optional
        The number of directions. By default the evidence chooses it, or for an unrefined fit the ladle.
    event : label, optional
        Which of two classes is the event. By default it is the second, in sorted or declared order.
    standardize : bool
        Whether to scale the predictors to unit variance. They are always centred.
    weights : column or column name, optional
        Counts, or sampling weights at any scale.
    weight_type : {"frequency", "sampling"}, optional
        Which of those they are. Whole numbers need it, and other weights are sampling weights by default.
    cluster : column, column name or list of them, optional
        Rows that share a value are not independent. Several columns give a cluster for each combination.
    strata : column, column name or list of them, optional
        A survey's sampling strata. Clusters are nested in them.
    missing : {"drop", "raise", "impute"}
        What to do about missing cells. Imputing fills a term with its mean, and adds an indicator of the gap.
    random_state : int, numpy.random.Generator or None
        The seed of folds, landmarks and resamples. None draws a fresh one.
    n_jobs : int, optional
        Workers for resampling, by joblib's convention. The answer does not depend on it.
    progress : bool, optional
        Whether to show a bar. By default long work does, in a terminal or a notebook.
    refine : bool, optional
        False gives the paper's estimator, which refuses the options from `max_terms` to `marginals`. True
        gives the refined fit, of which the paper's options set only the start. By default the fit is refined
        unless one of those is named.
    select : bool
        Whether the refinement may drop predictors, or give one a curve of its own.
    max_terms : int, optional
        The most terms that the fit may use, beside those of `adjust` and `keep`. It needs `select`.
    adjust : names or one-sided formula, optional
        Terms that add to the log odds outside the directions, and are never dropped.
    keep : names or one-sided formula, optional
        Predictors that stay in the directions, whatever selection says.
    offset : column or column name, optional
        A known part of the log odds, for two classes. A formula may hold ``offset(...)`` too.
    marginals : {"linear", "monotone"}
        "monotone" learns an increasing transform of each numeric predictor. It needs `standardize`.
    loss : {"logistic", "hinge", "exponential", "lum", "psi"} or loss object, optional
        By default "logistic". See `sdrbinary.losses`.
    gradient : {"learned", "naive"}, optional
        Learn the gradient by (18), as by default, or differentiate the classifier of (13).
    lam : float or sequence, optional
        The penalty λ, or a grid to cross-validate. By default the grid is found too.
    pi : int or sequence, optional
        The number of class weights, nine by default, or the weights themselves.
    n_neighbors : int or "all", optional
        The neighbours that each row is paired with in (18).
    kernel_bandwidth : float, optional
        σ of the Gaussian kernel. By default, the median distance between the classes.
    smoothing_bandwidth : float or "paper", optional
        s of the weights in (18). By default it follows the neighbour distances; "paper" is the rule of
        section 4.2.
    theta : sequence, optional
        The p + 1 penalty factors of (18), θ₀ first. By default they adapt to a pilot fit.
    folds : int, optional
        The folds of the cross-validation; fewer are used if a class is too small.
    pi_weighting : bool, optional
        True weights the class weights by the u(π) of section 2.1.
    rank : int, optional
        The number of kernel features.
    tol, max_iter : optional
        The relative gradient norm or duality gap at which a solve stops, and its iteration cap. They also
        bound the refinement's last fit.

    Returns
    -------
    Results

    Examples
    --------
    >>> y, X, _ = sdr.datasets.make_model("IV")
    >>> fit = sdr.wopg(y, X)
    >>> fit.d, fit.selected
    (2, ['x1', 'x2'])
    >>> sdr.wopg(y, X, d=2, loss="logistic").evidence is None  # the paper's estimator
    True
    """
    return _fit("wopg", **locals())


@_estimator
def sir(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Sliced inverse regression (Li, 1991). K classes give it at most K - 1 directions.

    Parameters
    ----------
    y, X, data, d, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`. By default the ladle chooses d.
    random_state, n_jobs, progress
        As for `wopg`.

    Returns
    -------
    Results
    """
    return _fit("sir", **locals())


@_estimator
def save(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Sliced average variance estimation (Cook and Weisberg, 1991).

    Parameters
    ----------
    y, X, data, d, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`. By default the ladle chooses d.
    random_state, n_jobs, progress
        As for `wopg`.

    Returns
    -------
    Results
    """
    return _fit("save", **locals())


@_estimator
def dr(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Directional regression (Li and Wang, 2007).

    Parameters
    ----------
    y, X, data, d, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`. By default the ladle chooses d.
    random_state, n_jobs, progress
        As for `wopg`.

    Returns
    -------
    Results
    """
    return _fit("dr", **locals())


@_estimator
def phd(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    residuals: bool = True,
) -> Results:
    """Principal Hessian directions (Li, 1992), for two classes.

    Parameters
    ----------
    residuals : bool
        Whether to use the residuals of a linear fit, or the response itself.
    y, X, data, d, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`. By default the ladle chooses d.
    random_state, n_jobs, progress
        As for `wopg`.

    Returns
    -------
    Results
    """
    return _fit("phd", **locals())


@_estimator
def pre(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    C: float = 1.0,
    pi: Any = 9,
    kernel_bandwidth: float | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Results:
    """Probability-enhanced SIR (Shin et al., 2014), for two classes.

    Parameters
    ----------
    C : float
        The cost of the hinge loss, in the weighted kernel SVMs that give the slices.
    y, X, data, d, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`. By default the ladle chooses d.
    random_state, n_jobs, progress, pi, kernel_bandwidth, tol, max_iter
        As for `wopg`.

    Returns
    -------
    Results
    """
    return _fit("pre", **locals())


@_estimator
def pwsvm(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    d: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    lam: float = 100.0,
    pi: Any = 9,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Results:
    """Linear principal weighted support vector machines (Shin et al., 2017), for two classes.

    Parameters
    ----------
    lam : float
        The cost of the hinge loss, so larger values regularise less.
    y, X, data, d, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`. By default the ladle chooses d.
    random_state, n_jobs, progress, pi, tol, max_iter
        As for `wopg`.

    Returns
    -------
    Results
    """
    return _fit("pwsvm", **locals())
