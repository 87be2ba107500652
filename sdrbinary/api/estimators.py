"""The public estimators: check the options, read the table, fit it, and wrap the answer."""

from collections.abc import Callable
from typing import Any

from sdrbinary.api.fitting import estimate_of, prepare
from sdrbinary.api.options import COLUMN_OPTIONS, Options, signature_with_options
from sdrbinary.api.partitioned import PartitionedResults
from sdrbinary.api.results import Results, announced
from sdrbinary.core.progress import progress_bar
from sdrbinary.dask import PartitionedTable, is_partitioned, needs_memory, read_partitioned
from sdrbinary.design import Table, read_arguments

Estimator = Callable[..., Results]


def _takes_options(estimator: Estimator) -> Estimator:
    """Spell out ``**options`` for help() and for completion."""
    estimator.__signature__ = signature_with_options(estimator, estimator.__name__)  # type: ignore[attr-defined]
    return estimator


def _fit(estimator: str, y: Any, X: Any, data: Any, given: dict[str, Any]) -> Results:
    options = Options.checked(estimator, **given)
    columns = {name: given.get(name) for name in COLUMN_OPTIONS}
    table: Table | PartitionedTable
    if is_partitioned(y, X, data):
        if not options.refine:
            raise needs_memory("wopg with refine=False" if estimator == "wopg" else estimator)
        table = read_partitioned(y, data if X is None else X, options.run.progress, **columns)
        results: type[Results] = PartitionedResults
    else:
        table, results = read_arguments(y, X, data, **columns), Results
    with progress_bar(estimator, options.run.progress) as report:
        design = prepare(table, options)
        estimate = estimate_of(design, options, report)
    return announced(results(design, estimate, options.run, options))


@_takes_options
def wopg(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Find the few linear combinations of the predictors on which the class depends.

    This is the weighted outer product of gradients of Kang and Shin (2022), whose equation numbers are used
    below. By default the estimate is then refined by penalised likelihood.

    Parameters
    ----------
    y : formula or column
        ``"diagnosis ~ ."``, or a response with 2 to 20 labels. Of two, the second in sorted order (or in the
        order of its categories) is the event.
    X, data : table
        The predictors, or for a formula the whole table. Text and categorical columns are dummy-coded. A Dask
        frame is fitted where it lies, in a few passes over its partitions.
    d : int, optional
        The number of directions. By default the evidence chooses it, or the ladle if `refine` is False.
    loss : {"logistic", "hinge", "exponential", "lum", "psi"} or loss object
        See `sdrbinary.losses`.
    gradient : {"learned", "naive"}
        Learn the gradient by (18), or differentiate the classifier of (13).
    refine : bool
        False stops at the working matrix, as the paper does.
    select : bool
        Whether the refinement may drop predictors.
    lam : float or sequence, optional
        The penalty λ, or a grid to cross-validate. By default the grid is found too.
    pi : int or sequence
        The number of class weights, or the weights themselves.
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
    adjust : names or one-sided formula, optional
        Terms that add to the log odds outside the directions, and are never dropped.
    keep : names or one-sided formula, optional
        Predictors that stay in the directions, whatever selection says.
    offset : column or column name, optional
        A known part of the log odds. A formula may hold ``offset(...)`` too.
    missing : {"drop", "raise", "impute"}
        What to do about missing cells. Imputing fills a term with its mean, and adds an indicator of the gap.
    marginals : {"linear", "monotone"}
        "monotone" learns an increasing transform of each numeric predictor, and combines those.
    random_state : int, numpy.random.Generator or None
        The seed of folds, landmarks and resamples. None draws a fresh one.
    n_jobs : int, optional
        Workers for resampling, by joblib's convention. The answer does not depend on it.
    progress : bool, optional
        Whether to show a bar. By default long work does, in a terminal or a notebook.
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
    return _fit("wopg", y, X, data, options)


@_takes_options
def sir(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Sliced inverse regression (Li, 1991). K classes give it at most K - 1 directions.

    The arguments are as for `wopg`, and by default the ladle chooses d.
    """
    return _fit("sir", y, X, data, options)


@_takes_options
def save(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Sliced average variance estimation (Cook and Weisberg, 1991).

    The arguments are as for `wopg`, and by default the ladle chooses d.
    """
    return _fit("save", y, X, data, options)


@_takes_options
def dr(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Directional regression (Li and Wang, 2007).

    The arguments are as for `wopg`, and by default the ladle chooses d.
    """
    return _fit("dr", y, X, data, options)


@_takes_options
def phd(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Principal Hessian directions (Li, 1992), of the `residuals` of a linear fit or of the response itself.

    The other arguments are as for `wopg`, and by default the ladle chooses d.
    """
    return _fit("phd", y, X, data, options)


@_takes_options
def pre(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Probability-enhanced SIR (Shin et al., 2014): slices come from a weighted kernel SVM for each π.

    `C` is the cost of their hinge loss. The other arguments are as for `wopg`, and by default the ladle
    chooses d.
    """
    return _fit("pre", y, X, data, options)


@_takes_options
def pwsvm(y: Any, X: Any = None, *, data: Any = None, **options: Any) -> Results:
    """Linear principal weighted support vector machines (Shin et al., 2017).

    `lam` is the cost of the hinge loss, so larger values regularise less. The other arguments are as for
    `wopg`, and by default the ladle chooses d.
    """
    return _fit("pwsvm", y, X, data, options)
