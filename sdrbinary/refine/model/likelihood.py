"""The log-likelihood of (R1), and its expansion (R3) in all the parameters together."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Covariates, Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.space import Rows, sum_over_blocks


class Predicted:
    """The linear predictors of some rows at a point, and their derivatives."""

    def __init__(
        self, point: Point, coordinates: Floats, covariates: Covariates, smoothed: Floats | None = None
    ) -> None:
        """`smoothed` (smooths, n) are the scores of the smooths, if not their columns of `covariates`."""
        self.point, self.coordinates = point, coordinates
        self.scores = self.every_score = point.directions.T @ coordinates
        """(free, n)"""
        if point.basis.smooths:
            smoothed = covariates.x.T[point.basis.smoothed] if smoothed is None else smoothed
            self.every_score = np.vstack([self.scores, smoothed])
        self.features = point.basis.features(self.every_score, point.adjust.shape[1])
        if covariates.adjust is not None:
            self.features[point.basis.size :] = covariates.adjust.T
        self.eta = point.coefficients @ self.features
        """(m, n)"""
        if covariates.offset is not None:
            self.eta += covariates.offset.T  # (n,), or a column for each output
        self._slope: Floats | None = None

    @property
    def slope(self) -> Floats:
        """(m, free, n): the gradient of the link."""
        if self._slope is None:
            self._slope = self.point.basis.gradient(self.point.link, self.scores, self.features)
        return self._slope

    @property
    def every_slope(self) -> Floats:
        """(m, d, n)"""
        others = self.point.basis.smooth_gradient(self.point.link, self.every_score[len(self.scores) :])
        return np.concatenate([self.slope, others], axis=1)

    def jacobian(self, along: Floats, first: int = 0) -> Floats:
        """(parameters, n): the gradient of along · η, with `along` (m, n), from the output `first` on."""
        point, (width, n) = self.point, self.features.shape
        outputs = len(along) - first
        out = np.empty((point.size - first * width, n), along.dtype)
        np.multiply(along[first:, None], self.features, out=out[: outputs * width].reshape(-1, width, n))
        if len(out) > outputs * width:
            pull = np.einsum("an,akn->kn", along, self.slope)
            np.multiply(pull[:, None], self.coordinates, out=out[outputs * width :].reshape(len(pull), -1, n))
        return out

    def outer_product(self, root: Floats) -> Floats:
        """Σ Jᵀ V J, from V's root (m, m, n). That is triangular, so each column skips earlier outputs."""
        jacobian = self.jacobian(root[:, 0])
        total = jacobian @ jacobian.T
        for output in range(1, len(root)):
            jacobian = self.jacobian(root[:, output], output)
            total[-len(jacobian) :, -len(jacobian) :] += jacobian @ jacobian.T
        return total.astype(float, copy=False)

    def summed(self, along: Floats) -> Floats:
        """(parameters,): `jacobian` summed over the rows, without forming it."""
        link = (along @ self.features.T).ravel()
        if len(link) == self.point.size:
            return link
        return np.concatenate(
            [link, (np.einsum("an,akn->kn", along, self.slope) @ self.coordinates.T).ravel()]
        )


class Local(Predicted):
    """The same for rows of the sample, with their fit. `residual` and `root` are for one observation."""

    def __init__(self, data: Rows, point: Point, rows: slice = slice(None)) -> None:
        sample = data.sample
        super().__init__(point, data.coordinates(rows), sample.covariates.take(rows))
        self.weight = sample.weight[rows]
        self.loss, self.residual, self.root = data.family.fit(self.eta, sample.label[rows])

    @property
    def variance(self) -> Floats:
        """(n,): the residuals' variance, averaged over the outputs."""
        return np.einsum("abn,abn->n", self.root, self.root) / len(self.root)

    def information(self, weight: Floats) -> Floats:
        return self.outer_product(self.root * np.sqrt(weight))


@dataclass(frozen=True, eq=False)
class Expansion:
    """The negative log-likelihood at a point, with its gradient and Gauss–Newton Hessian."""

    point: Point
    loss: float
    gradient: Floats
    information: Floats
    saturation: float
    """How fast the information on the directions falls as the link steepens: 0 if flat, 1 for a step."""
    age: int = 0
    """Zero if the information is exact; else about how many steps it has served."""


def is_costly(data: Rows, point: Point) -> bool:
    """Whether the information is most of a step's work, on so many rows that a step hardly moves it."""
    n_rows = len(data.sample.x)
    return n_rows > max(control.COSTLY_HESSIAN / point.size**2, control.SEARCH_ROWS, 20 * point.size)


def expand(data: Rows, point: Point, earlier: Expansion | None = None, *, rough: bool = False) -> Expansion:
    """The information is that of `earlier` if that is given, and in single precision if `rough`."""

    def of_block(rows: slice) -> tuple[Floats, ...]:
        local = Local(data, point, rows)
        sums, gradient = [local.weight @ local.loss, 0.0, 0.0], -local.summed(local.weight * local.residual)
        if earlier is not None:
            return np.array(sums), gradient
        if point.basis.degree and not point.directions_fixed:
            # The mean of η · tanh(η / 2) over the rows that inform the directions.
            steepness = local.weight * np.sum(np.einsum("abn,akn->bkn", local.root, local.slope) ** 2, (0, 1))
            expected = data.family.contrasts.T[:, data.sample.label[rows]] - local.residual
            sums[1:] = 2 * steepness @ np.einsum("an,an->n", local.eta, expected), steepness.sum()
        return (
            np.array(sums),
            gradient,
            local.outer_product((local.root * np.sqrt(local.weight)).astype(np.float32 if rough else float)),
        )

    (loss, saturation, steepness), gradient, *information = sum_over_blocks(len(data.sample.x), of_block)
    if earlier is not None:
        return replace(earlier, point=point, loss=loss, gradient=gradient, age=earlier.age + 1)
    return Expansion(
        point, loss, gradient, information[0], saturation / steepness if steepness > 0 else 0.0, int(rough)
    )
