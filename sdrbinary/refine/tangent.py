"""A fitted model as inference sees it: its log odds, their derivatives, and its prior. It holds no row."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.core.source import RowSource
from sdrbinary.refine.model.columns import Columns
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Predicted
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Block


@dataclass(frozen=True, eq=False)
class Tangent:
    """Near the fit, a change δ in its P parameters gives η + Jᵀδ and the prior has the precision Λ.

    It takes covariates on the scale of the training sample.
    """

    family: Multinomial
    columns: Columns
    point: Point
    precision: Floats
    """(P, P): Λ."""
    freedom: float
    """The effective number of parameters."""
    terms: Ints
    """Those that the model uses."""
    confounders: Ints
    """The terms that predict an adjusting column."""
    numeric: Mask
    """(q,): the columns that are measurements, and so could act through a curve."""

    @classmethod
    def of(cls, problem: Problem, model: Model, source: RowSource, class_shares: Floats) -> "Tangent":
        """Its intercept is that of weights which give the classes these shares."""
        laplace, family = model.laplace, problem.family
        shift = family.predictor_of(class_shares / problem.rows(source).class_shares)
        return cls(
            family,
            problem.columns,
            model.point.shifted(shift),
            (laplace.factor @ laplace.factor.T - laplace.expansion.information) * problem.cluster_effect,
            laplace.freedom,
            problem.criterion.terms_of(model.form),
            problem.confounders,
            problem.numeric[: len(source.term)],
        )

    @property
    def adjusting(self) -> Ints:
        """(m, a): the places of the adjusting coefficients among the parameters."""
        return self.point.places(self.point.form.additive[self.point.form.adjusting])

    @property
    def adjusting_coefficients(self) -> Floats:
        """(m, a)"""
        return self.point.adjust

    def bounded(self, x: Floats) -> Floats:
        """(n, q): the columns with their far cells drawn in, so that no row dominates a sum."""
        return np.clip(x, self.columns.recoding.lower, self.columns.recoding.upper)

    def at(self, covariates: Covariates) -> Predicted:
        """Of these rows: `eta`, `scores`, `slope`, `jacobian`, `summed` and `outer_product`."""
        return Predicted(self.point, Block(self.columns(covariates.x), covariates))
