"""A fit's tangent with further terms, which is a plain logistic model: η + Jᵀδ + Γz."""

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Sample
from sdrbinary.refine.tangent import Tangent


def variance_times(root: Floats, values: Floats) -> Floats:
    """V @ `values` (m, n) in each row, from the root (m, m, n) of the residuals' variance V."""
    return np.einsum("abn,bn->an", root, np.einsum("abn,an->bn", root, values))


def total_variance(root: Floats) -> Floats:
    """(n,): the trace of V."""
    return np.einsum("abn,abn->n", root, root)


def curvature_weights(tangent: Tangent, block: Sample) -> Floats:
    """(n,): the rows' weights in the likelihood's curvature."""
    variance = tangent.family.moments(tangent.at(block.covariates).eta, block.label)[2]
    return block.weight * np.trace(variance)


def effective_rows(weight: Floats, draws: Floats) -> float:
    """Kish's effective size under these weights."""
    return float(weight.sum() ** 2 / (weight @ (weight / draws)))


class Linearised:
    """The model on n rows. Its parameters are the fit's own P, and then m for each of the r `features`."""

    def __init__(self, tangent: Tangent, covariates: Covariates, features: Floats) -> None:
        """`features` is (r, n)."""
        self.local, self.features = tangent.at(covariates), features
        self.n_own, self.n_outputs = len(tangent.precision), tangent.family.n_outputs

    def jacobian(self, along: Floats) -> Floats:
        """(parameters, n): the gradient of along · η, with `along` (m, n)."""
        added = (self.features[:, None] * along).reshape(-1, along.shape[1])
        return np.vstack([self.local.jacobian(along), added])

    def summed(self, along: Floats) -> Floats:
        """(parameters,): `jacobian` summed over the rows."""
        return np.r_[self.local.summed(along), (self.features @ along.T).ravel()]

    def change(self, steps: Floats) -> Floats:
        """(m, k, n): how η moves with each of the `steps` (parameters, k)."""
        m, n = self.local.eta.shape
        own, added = steps[: self.n_own], steps[self.n_own :].reshape(len(self.features), m, steps.shape[1])
        moved = added.transpose(1, 2, 0) @ self.features
        for output, unit in enumerate(np.eye(m)):
            moved[output] += own.T @ self.local.jacobian(np.repeat(unit[:, None], n, axis=1))
        return moved

    def eta(self, step: Floats) -> Floats:
        """(m, n), after `step` (parameters,)."""
        return self.local.eta + self.change(step[:, None])[:, 0] if step.any() else self.local.eta

    def information(self, root: Floats) -> Floats:
        """Σ Jᵀ V J over all the parameters, from the root (m, m, n) of V."""
        m, features = self.n_outputs, self.features
        variance = np.einsum("abn,cbn->acn", root, root)
        cross = np.stack([self.local.jacobian(row) @ features.T for row in variance], axis=-1)
        added = np.empty((len(features), m, len(features), m))
        for a, b in zip(*np.tril_indices(m), strict=True):
            added[:, a, :, b] = added[:, b, :, a] = (features * variance[a, b]) @ features.T
        cross, size = cross.reshape(self.n_own, -1), len(features) * m
        return np.block([[self.local.weighted_square(variance), cross], [cross.T, added.reshape(size, size)]])
