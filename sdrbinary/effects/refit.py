"""The logistic refit that effects are read from, (E2) of docs/effects.md.

The fit's log odds are its offset. Its terms are the fit's Jacobian, under the fit's prior but centred on the
fit, and the `free` terms under a weak prior. It is convex, and is taken to convergence. The `partialled`
terms, which are not asked about, then enter by weighted least squares on its working response. That removes
their confounding as a full fit would, without inflating the other coefficients when they are many.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

import numpy as np
from scipy.linalg import block_diag, cho_solve, solve_triangular

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Covariates, Floats, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.effects.terms import WEAK_PRIOR, Added, ColumnSummary, stacked
from sdrbinary.inference.linearised import Linearised, total_variance, variance_times
from sdrbinary.refine.model.family import RowFit
from sdrbinary.refine.tangent import Tangent

_TOLERANCE = 1e-3
"""The refit has converged when its next step is this short, in squared standard errors."""
_SIZINGS = 2
"""The adaptive priors are sized at this many of Newton's first steps, and then held."""
_SIZES = 2.0 ** np.arange(15)
"""Of an adaptive prior, if its terms act: its variance over that of their best determined combination."""
_NEEDLESS = 0.8
"""The prior chance that some adaptive terms do nothing."""
_UNDERSMOOTHING = 4.0
"""The prior that predicts best leaves a bias as large as the error, so its variance is scaled by this."""
_FLAT_POWER = 1000
"""The shrinkage to this power keeps only the directions of which the data say next to nothing."""


def _information_scale(source: RowSource) -> float:
    """The factor on the weights that matches the curvature of the base rates' likelihood to their variance.

    It is one for counts. In a case–cohort sample it is far more, and a prior must be weighed against that.
    """
    weights, squares = source.total * source.class_shares, (1 - source.class_shares) ** 2
    return float(weights @ squares / ((weights**2 / source.effective_sizes) @ squares))


def _held_out(tangent: Tangent, eta: Floats, optimism: float, block: Sample) -> RowFit:
    """The fit at `eta`, linearised about where each row would lie had it been left out.

    Otherwise a row's weight in least squares would depend on its own class, which is a bias in a large model.
    """
    fit = tangent.family.fit(eta, block.label)
    if not optimism:
        return fit
    pull = fit.residual * (optimism * block.weight / block.draws)
    _, residual, root = tangent.family.fit(eta - pull, block.label)
    return RowFit(fit.loss, residual - variance_times(root, pull), root)


def _expansion(
    tangent: Tangent, terms: Sequence[Added], point: Floats, optimism: float, block: Sample
) -> tuple[Floats, Floats, Floats]:
    """The loss with the sum of the residuals' variances; the score; and the information."""
    rows, weight = Linearised(tangent, block.covariates, stacked(terms, block.covariates)), block.weight
    loss, residual, root = _held_out(tangent, rows.eta(point), optimism, block)
    sums = np.array([loss, total_variance(root)]) @ weight
    return sums, rows.summed(residual * weight), rows.information(root * np.sqrt(weight))


def _shrinkage(factor: Floats, precision: Floats) -> Floats:
    """S = (H + Λ)⁻¹ Λ. One fit under the prior has tr(I − S) effective parameters."""
    return cho_solve((factor, True), precision[: len(factor), : len(factor)])


def _prior_variance(information: Floats, score: Floats) -> float:
    """For some coefficients, from their information and score net of all others, (E4). It is at most one."""
    values, vectors = np.linalg.eigh(information)
    values = np.maximum(values, TINY)
    shares = 1 / (1 + values[-1] / (_SIZES[:, None] * values))
    squares = (score @ vectors) ** 2 / np.maximum(values, values[-1] / _SIZES[-1] ** 2)
    evidence = np.sum(shares * squares + np.log1p(-shares), axis=1) / 2
    logs = np.r_[np.log(_NEEDLESS / (1 - _NEEDLESS) * len(_SIZES)), evidence]
    posterior = np.exp(logs - np.logaddexp.reduce(logs))
    return float(np.clip(np.expm1(posterior[1:] @ np.log1p(_UNDERSMOOTHING * _SIZES)) / values[-1], 1e-9, 1))


def _sized(
    widest: Floats, factor: Floats, estimate: Floats, blocks: Sequence[tuple[slice, float]], scale: float
) -> Floats:
    """The precision `widest`, with these blocks of it scaled. `factor` and `estimate` are those under it."""
    precision = widest.copy()
    for own, least_share in blocks:
        root = np.zeros((len(factor), own.stop - own.start))
        root[own] = cholesky(widest[own, own] * scale)  # into coordinates in which the prior is standard
        half = solve_triangular(factor, root, lower=True, check_finite=False)
        inverse = np.linalg.inv(half.T @ half / scale)
        share = _prior_variance(inverse - np.eye(len(inverse)), inverse @ (estimate @ root))
        precision[own, own] /= max(share, least_share)
    return precision


@dataclass(frozen=True, eq=False)
class Refit:
    """It holds no row. Its parameters are those of `Linearised`, counted from the fit."""

    tangent: Tangent
    terms: tuple[Added, ...]
    point: Floats
    """At convergence, with the partialled terms at zero."""
    score: Floats
    """Minus the objective's gradient there. The last step, to the estimate, goes through derivatives."""
    factor: Floats
    """The lower Cholesky factor of the penalised information H + Λ."""
    precision: Floats
    """Λ, which is weighed against the information under the table's own weights."""
    information_scale: float
    """Λ over this is what the prior adds to the variance of the score."""
    freedom: float
    """The effective number of parameters of each output."""
    optimism: float
    """How far a row draws its own η towards its class, for each unit of its residual."""
    controls: Floats | None = None
    """(any, r), orthonormal: if given, only these combinations of the last r terms enter."""
    remark: str = ""
    """Of every estimate from it."""

    @classmethod
    def of(
        cls, source: RowSource, columns: ColumnSummary, free: Sequence[Added], partialled: Sequence[Added]
    ) -> "Refit":
        tangent, scale = columns.tangent, _information_scale(source)
        outputs, terms = np.eye(tangent.family.n_outputs), (*free, *partialled)
        precision = block_diag(tangent.precision, *(np.kron(term.precision, outputs) for term in terms))
        # The adjusting coefficients get the weak prior about zero, in place of the fit's flat one.
        places, centre = tangent.adjusting.T.ravel(), np.zeros(len(precision))
        adjusting = columns.linear(len(source.term) + np.arange(source.n_adjusting))
        precision[places] = precision[:, places] = 0
        precision[np.ix_(places, places)] = np.kron(adjusting.precision, outputs)
        centre[places] = -tangent.adjusting_coefficients.T.ravel()
        widest = precision = precision / scale
        ends = len(tangent.precision) + len(outputs) * np.cumsum([0, *(len(term.precision) for term in free)])
        blocks = [(slice(*ends[k : k + 2]), term.least_share) for k, term in enumerate(free)]
        for (own, _), term in zip(blocks, free, strict=True):
            centre[own] = np.ravel(term.centre)
        adaptive = [(own, share) for own, share in blocks if share < 1 and own.start < own.stop]

        def penalised(sums: Sums, point: Floats, precision: Floats) -> tuple[float, Floats, Floats]:
            """The objective, minus its gradient, and the factor of its Hessian."""
            (loss, _), score, information = sums
            prior, distance = precision[: len(point), : len(point)], point - centre[: len(point)]
            pull = prior @ distance
            return loss + distance @ pull / 2, score - pull, cholesky(information + prior)

        point = np.zeros(ends[-1])
        sums, optimism = source.sum(partial(_expansion, tangent, free, point, 0.0)), 0.0
        for n_steps in count():
            if adaptive and n_steps < _SIZINGS:
                _, score, factor = penalised(sums, point, widest)
                estimate = point + cho_solve((factor, True), score) - centre[: len(point)]
                precision = _sized(widest, factor, estimate, adaptive, scale)
            objective, score, factor = penalised(sums, point, precision)
            step = cho_solve((factor, True), score)
            while is_moving := scale * score @ step > _TOLERANCE:
                trial = source.sum(partial(_expansion, tangent, free, point + step, 0.0))
                if penalised(trial, point + step, precision)[0] <= objective:
                    break
                step = step / 2
            if not is_moving:
                break
            point, sums = point + step, trial
        if len(point) < len(precision):
            # The fit and then the refit have each shrunk by S.
            shrinkage = _shrinkage(factor, precision)
            freedom = len(point) - float(np.sum(shrinkage * shrinkage.T))
            leverage = min(freedom / len(outputs) / columns.informative_rows, 0.5)
            optimism = min(freedom / float(sums[0][1]) / (1 - leverage), WEAK_PRIOR)
            point = np.pad(point, (0, len(precision) - len(point)))
            sums = source.sum(partial(_expansion, tangent, terms, point, optimism))
            _, score, factor = penalised(sums, point, precision)
        freedom = (len(point) - float(np.trace(_shrinkage(factor, precision)))) / len(outputs)
        return cls(tangent, terms, point, score, factor, precision, scale, freedom, optimism)

    def fit(self, rows: Linearised, block: Sample) -> RowFit:
        """That of a block of the table at `point`, from which the last step was taken."""
        return _held_out(self.tangent, rows.eta(self.point), self.optimism, block)

    def at(self, covariates: Covariates) -> Linearised:
        return Linearised(self.tangent, covariates, stacked(self.terms, covariates))

    @cached_property
    def step(self) -> Floats:
        """The last one."""
        return cho_solve((self.factor, True), self.score)

    def solved(self, gradients: Floats) -> Floats:
        """(H + Λ)⁻¹ `gradients`, which are (parameters, k), in the model that has only its own `controls`."""
        half = self.whitened(gradients)
        if self.controls is not None:
            # Once whitened, leaving combinations of the last terms out is a projection of their rows.
            kept = np.kron(self.controls, np.eye(self.tangent.family.n_outputs))
            last = slice(len(half) - kept.shape[1], None)
            axes = np.linalg.qr(self.factor[last, last].T @ kept.T)[0]
            half[last] = axes @ (axes.T @ half[last])
        return solve_triangular(self.factor, half, lower=True, trans="T", check_finite=False)

    def undetermined(self, steps: Floats) -> Mask:
        """Whether most of each estimate's variance lies along directions of which the data say nothing.

        `steps` (parameters, k) are the estimates' gradients, `solved`.
        """
        gradients = self.factor @ (self.factor.T @ steps)
        half = np.sum(gradients * steps, axis=0) / 2
        found = np.sum(steps * (self.precision @ steps), axis=0) > half
        if found.any():
            flat = np.linalg.matrix_power(_shrinkage(self.factor, self.precision), _FLAT_POWER)
            found &= np.sum(gradients * (flat @ steps), axis=0) > half
        return found

    def extrapolation(self, own: Covariates, moved: Covariates) -> float:
        """What moving some rows adds to the error variance of their log odds, beyond any that they all share.

        It is relative to the variance of the latent response, over which a mean risk is about linear.
        """
        before, after = self.at(own), self.at(moved)
        along = np.full(before.local.eta.shape, before.n_outputs**-0.5)
        errors = [self.whitened(rows.jacobian(along)).var(axis=1).sum() for rows in (before, after)]
        latent = np.pi**2 / 3 + before.eta(self.point).var(axis=1).mean()
        return float((errors[1] - errors[0]) / self.information_scale / latent)

    def whitened(self, scores: Floats) -> Floats:
        """`scores` (parameters, k), in coordinates in which H + Λ is the identity."""
        return solve_triangular(self.factor, scores, lower=True, check_finite=False)
