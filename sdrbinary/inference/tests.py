"""Is a term needed, given the rest? A generalised covariance measure (Shah and Peters, 2020), (R15).

Each term is split into what the other predictors foretell and its own part. The test is that the residuals
of the fit without that part are uncorrelated with it. The level holds if either the link or that split is
about right.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.quadratic import informative_rows, score_test
from sdrbinary.refine import Refinement
from sdrbinary.refine.columns import soft_squares
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.information import cluster_sums
from sdrbinary.refine.model.likelihood import Predicted
from sdrbinary.refine.model.scores import ScoreVariance, n_clusters
from sdrbinary.refine.model.space import over_blocks
from sdrbinary.refine.search.proposals import columns_by_size

_ROWS_PER_REGRESSOR = 3
_MOST_REGRESSORS = 600
_CURVED = 0.1
"""The share of its square by which the link's slope must vary, to be worth degrees of freedom."""
_BATCH_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class _Fitted:
    """The model's fit to every row."""

    residual: Floats
    root: Floats
    slope: Floats

    @classmethod
    def of(cls, model: Model, removed: Floats | None = None, columns: Ints | None = None) -> "_Fitted":
        """Without the parts `removed` (columns, n) of some columns."""
        sample, point = model.data.sample, replace(model.point, directions=np.eye(model.free))

        def of_block(rows: slice) -> tuple[Floats, ...]:
            scores = model.loadings.T @ sample.x[rows].T
            if removed is not None:
                scores -= model.loadings[columns].T @ removed[:, rows]
            local = Predicted(point, scores[: model.free], sample.covariates.take(rows), scores[model.free :])
            return *model.data.family.fit(local.eta, sample.label[rows])[1:], local.every_slope

        return cls(
            *(
                np.concatenate(part, axis=-1)
                for part in zip(*over_blocks(len(sample.x), of_block), strict=True)
            )
        )

    @property
    def variance(self) -> Floats:
        return np.einsum("abn,abn->n", self.root, self.root)

    def multipliers(self, weight: Floats) -> Floats:
        """(any, m, n): how the log odds could respond to a term: by a constant, or through each direction."""
        (outputs, _, n), share = self.slope.shape, weight * self.variance
        constants = np.broadcast_to(np.eye(outputs)[:, :, None], (outputs, outputs, n))
        share = share / (share.sum() + 1e-300)
        mean = self.slope @ share
        centred = self.slope - mean[:, :, None]
        spread = np.einsum("akn,aln->kl", centred * share, centred)
        values, vectors = np.linalg.eigh(spread + mean.T @ mean)
        whitening = vectors / np.sqrt(np.maximum(values, 1e-9 * values.max(initial=0.0)) + 1e-300)
        shares, vectors = np.linalg.eigh(whitening.T @ spread @ whitening)
        return np.concatenate(
            [constants, np.einsum("kl,akn->lan", whitening @ vectors[:, shares > _CURVED], centred)]
        )


class _Regression:
    """Weighted least squares on flexible functions of all terms but one."""

    def __init__(self, sample: Sample, numeric: Mask, selected: Ints, variance: Floats) -> None:
        room = min(informative_rows(sample, variance) / _ROWS_PER_REGRESSOR, _MOST_REGRESSORS)
        weight = sample.weight * (variance + 1e-12)
        inside = np.isin(np.arange(len(numeric)), selected)
        every, none = np.ones_like(inside), np.zeros_like(inside)
        choices = [
            (every, numeric),
            (every, numeric & inside),
            (every, none),
            (inside, numeric & inside),
            (inside, none),
        ]
        linear, curved = next(
            (pair for pair in choices if pair[0].sum() + 2 * pair[1].sum() <= room), (none, none)
        )
        scores = np.array([_normal_scores(column) for column in sample.x.T[curved]]).reshape(-1, len(weight))
        fixed = np.vstack([np.ones(len(weight)), *([] if sample.adjust is None else [sample.adjust.T])])
        self.functions = np.vstack([fixed, sample.x.T[linear], scores, scores**2 - 1])
        self.term = np.r_[np.full(len(fixed), -1), sample.term[linear], np.tile(sample.term[curved], 2)]
        self.weight = weight / weight.sum()
        gram = np.sum(
            over_blocks(
                len(weight),
                lambda rows: (self.functions[:, rows] * self.weight[rows]) @ self.functions[:, rows].T,
            ),
            axis=0,
        )
        self.precision = np.linalg.inv(gram + 1e-9 * np.eye(len(gram)))

    def residuals(self, values: Floats, terms: Ints) -> Floats:
        """Of `values` (terms, any, n), each on the functions of the other terms."""
        coefficients = (values * self.weight) @ self.functions.T @ self.precision
        for row, term in zip(coefficients, terms, strict=True):
            if len(own := np.flatnonzero(self.term == term)):
                row -= row[:, own] @ np.linalg.solve(self.precision[np.ix_(own, own)], self.precision[own])
        return values - (coefficients.reshape(-1, len(self.term)) @ self.functions).reshape(values.shape)


def _normal_scores(column: Floats) -> Floats:
    _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(column))[place]


def _test(
    sample: Sample, fitted: _Fitted, own: Floats, squares: Floats, inflation: float
) -> tuple[Floats, ...]:
    """For a batch of terms, from their own parts (terms, columns, n) and the squares of those."""
    multipliers, outputs = fitted.multipliers(sample.weight), len(fitted.residual)

    def features(along: Floats) -> Floats:
        """(terms, features, n): each times `along` (m, n)."""
        factors = np.einsum("tan,an->tn", multipliers, along)
        parts = own[:, :, None] * factors, squares[:, :, None] * factors[:outputs]
        return np.concatenate([part.reshape(len(own), -1, own.shape[2]) for part in parts], axis=1)

    def gram(values: Floats) -> Floats:
        return values @ values.transpose(0, 2, 1)

    scale = sample.weight / np.sqrt(sample.draws)
    scores = features(fitted.residual * sample.weight)
    # A shrunken link overstates the noise where the classes barely overlap, so only its pattern is taken.
    dispersion = scale**2 @ np.sum(fitted.residual**2, axis=0) / (scale**2 @ fitted.variance + 1e-300)
    expected = dispersion * np.sum(
        [gram(features(root * scale)) for root in fitted.root.transpose(1, 0, 2)], axis=0
    )
    by_cluster = np.empty((len(own), 0, scores.shape[1]))
    if sample.cluster is not None:
        sums = cluster_sums(sample.cluster, scores.reshape(-1, len(scale)).T, n_clusters(sample))
        by_cluster = sums.reshape(len(sums), len(own), -1).transpose(1, 0, 2)
    variance = ScoreVariance(expected, gram(scores / np.sqrt(sample.draws)), by_cluster)
    return score_test(scores.sum(axis=2) / np.sqrt(inflation), variance)


@serial_blas()
def coordinate_tests(refinement: Refinement) -> tuple[Floats, Floats, Floats]:
    """The statistic, the degrees of freedom and the p-value of each term."""
    model, numeric = refinement.supported, refinement.prepared.columns.numeric
    sample = refinement.prepared.sample.scaled(refinement.prepared.cluster_effect)
    fitted = _Fitted.of(model)
    n_rows, regression = len(sample.x), _Regression(sample, numeric, model.space.columns, fitted.variance)
    # Both the own parts and the residuals have lost what the fit's parameters span, and the score only once.
    lost = min(model.laplace.freedom.total / len(fitted.residual), len(regression.term))
    inflation = 1 / max(1 - lost / informative_rows(sample, fitted.variance), 0.5)
    results = np.empty((3, sample.term.max() + 1))
    has_square = np.bincount(sample.term, numeric) > 0

    def run(columns: Ints, is_selected: bool) -> None:
        terms = sample.term[columns[:, 0]]
        own = regression.residuals(sample.x.T[columns], terms)
        null = fitted
        if is_selected:  # the slope half way to the fit is about the secant, however fast the link turns
            null = replace(
                _Fitted.of(model, own[0], columns[0]), slope=_Fitted.of(model, own[0] / 2, columns[0]).slope
            )
        own /= np.sqrt(np.mean(own**2 @ regression.weight, axis=1))[:, None, None] + 1e-6
        squares = soft_squares(own[numeric[columns]].reshape(len(terms), -1, n_rows))
        results[:, terms] = _test(sample, null, own, regression.residuals(squares, terms), inflation)

    for term in model.space.terms:
        run(np.flatnonzero(sample.term == term)[None], True)
    dropped = np.setdiff1d(np.arange(len(has_square)), model.space.terms)
    for alike in (dropped[has_square[dropped]], dropped[~has_square[dropped]]):
        for columns in columns_by_size(sample.term, alike):
            for batch in np.array_split(
                columns, min(1 + columns.size * n_rows // _BATCH_CELLS, len(columns))
            ):
                run(batch, False)
    return results[0], results[1], results[2]
