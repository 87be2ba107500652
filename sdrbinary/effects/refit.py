"""The logistic refit that effects are read from, (E1) of docs/effects.md.

The fit's log odds are its offset. Its terms are the fit's Jacobian, under the fit's prior but centred on the
fit, and the `free` terms under a weak prior. It is convex, and is taken to convergence. The `partialled`
terms, which are not asked about, then enter by weighted least squares on its working response. That removes
their confounding as a full fit would, without inflating the other coefficients when they are many.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import block_diag, cho_solve, solve_triangular

from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.sample import Covariates, Floats, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.inference.features import Added, ColumnSummary, stacked
from sdrbinary.inference.linearised import Linearised, total_variance, variance_times
from sdrbinary.refine import control
from sdrbinary.refine.model.family import RowFit
from sdrbinary.refine.tangent import Tangent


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


@dataclass(frozen=True, eq=False)
class Refit:
    """It holds no row. Its parameters are those of `Linearised`, counted from the fit."""

    tangent: Tangent
    terms: tuple[Added, ...]
    point: Floats
    """At convergence, with the partialled terms at zero."""
    step: Floats
    """From there to the estimate. It is applied through derivatives."""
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
        precision /= scale

        def newton(some: Sequence[Added], point: Floats, optimism: float = 0) -> tuple[Floats, ...]:
            """The objective, the sum of the variances, minus the gradient, and the Hessian's factor."""
            (loss, doubt), score, information = source.sum(
                partial(_expansion, tangent, some, point, optimism)
            )
            prior, distance = precision[: len(point), : len(point)], point - centre[: len(point)]
            objective = loss + distance @ prior @ distance / 2
            return objective, doubt, score - prior @ distance, cholesky(information + prior)

        point = np.zeros(len(tangent.precision) + len(outputs) * sum(len(term.precision) for term in free))
        objective, doubt, score, factor = newton(free, point)
        step, optimism = cho_solve((factor, True), score), 0.0
        while scale * score @ step > control.REFIT_TOLERANCE:
            trial = newton(free, point + step)
            if trial[0] <= objective:
                point, (objective, doubt, score, factor) = point + step, trial
                step = cho_solve((factor, True), score)
            else:
                step = step / 2
        if len(point) < len(precision):
            # The fit and then the refit have each shrunk by S.
            shrinkage = _shrinkage(factor, precision)
            freedom = len(point) - float(np.sum(shrinkage * shrinkage.T))
            leverage = min(freedom / len(outputs) / columns.informative_rows, 0.5)
            optimism = min(freedom / float(doubt) / (1 - leverage), control.PRIOR_SCALE)
            point = np.pad(point, (0, len(precision) - len(point)))
            *_, score, factor = newton(terms, point, optimism)
            step = cho_solve((factor, True), score)
        freedom = (len(point) - float(np.trace(_shrinkage(factor, precision)))) / len(outputs)
        return cls(tangent, terms, point, step, factor, precision, scale, freedom, optimism)

    def fit(self, rows: Linearised, block: Sample) -> RowFit:
        """That of a block of the table at `point`, from which `step` was taken."""
        return _held_out(self.tangent, rows.eta(self.point), self.optimism, block)

    def at(self, covariates: Covariates) -> Linearised:
        return Linearised(self.tangent, covariates, stacked(self.terms, covariates))

    def solved(self, gradients: Floats) -> Floats:
        """(H + Λ)⁻¹ `gradients`, which are (parameters, k)."""
        return cho_solve((self.factor, True), gradients, check_finite=False)

    def undetermined(self, gradients: Floats) -> Mask:
        """Whether most of each estimate's variance lies along directions of which the data say nothing.

        A high power of the shrinkage S keeps only those directions.
        """
        steps = self.solved(gradients)
        half = np.sum(gradients * steps, axis=0) / 2
        found = np.sum(steps * (self.precision @ steps), axis=0) > half
        if found.any():
            flat = np.linalg.matrix_power(
                _shrinkage(self.factor, self.precision), round(1 / control.REFIT_TOLERANCE)
            )
            found &= np.sum(gradients * (flat @ steps), axis=0) > half
        return found

    def whitened(self, scores: Floats) -> Floats:
        """`scores` (parameters, k), in coordinates in which H + Λ is the identity."""
        return solve_triangular(self.factor, scores, lower=True, check_finite=False)
