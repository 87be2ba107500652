"""Mean risks and adjusting coefficients, from the fit corrected for shrinkage and selection, (R14)."""

import math

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import Refinement
from sdrbinary.refine.model.scores import n_clusters
from sdrbinary.refine.model.space import sum_over_blocks


class Effects:
    def __init__(self, refinement: Refinement) -> None:
        sample = refinement.start.sample
        self.correction, self.family = refinement.correction, refinement.model.data.family
        self.n_adjusting = 0 if sample.adjust is None else sample.adjust.shape[1]
        self.df: float = n_clusters(sample) - 1 if n_clusters(sample) else math.inf
        """Of Student's t, for intervals."""
        columns = np.union1d(self.correction.space.columns, self.correction.enlargement.linear)
        self.estimated: Mask = np.isin(np.arange(sample.x.shape[1]), columns)
        """(q,): the columns whose effects are estimated. A wide table has no room for the dropped ones."""

    @serial_blas()
    def average(self, covariates: Covariates, weight: Floats) -> tuple[Floats, Floats]:
        """The mean probability (K,) of each class over these rows, and a root (K, any) of its covariance."""
        contrasts, share = self.family.contrasts, weight / weight.sum()

        def of_block(rows: slice) -> tuple[Floats, Floats]:
            local = self.correction.predicted(covariates.take(rows))
            probabilities = np.exp(self.family.log_probabilities(local.eta))
            weighted, mean = probabilities * share[rows], contrasts.T @ probabilities
            gradients = [
                local.summed((row[:, None] - mean) * part)
                for row, part in zip(contrasts[1:], weighted[1:], strict=True)
            ]
            return weighted.sum(axis=1), np.array([-np.sum(gradients, axis=0), *gradients])

        risk, gradient = sum_over_blocks(len(share), of_block)
        # The step is applied to the logarithms, so that a small risk stays positive.
        corrected = risk * np.exp(np.clip(gradient @ self.correction.step / (risk + 1e-300), -5.0, 5.0))
        return corrected / corrected.sum(), gradient @ self.correction.root.T

    def adjusted(self) -> tuple[Floats, Floats]:
        """The log odds (K − 1, a) against the first class per unit of each adjusting column; and errors."""
        coefficients, root = self.correction.adjusting(self.n_adjusting)
        against_first = self.family.contrasts[1:] - self.family.contrasts[0]
        return against_first @ coefficients, np.linalg.norm(against_first @ root, axis=0)
