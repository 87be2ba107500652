"""The fitted risk as arrays, from which R/risk.R computes probabilities and their errors."""

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.inference.risk_errors import RiskErrors
from sdrbinary.refine import RiskModel
from sdrbinary.refine.model.curves import Curve

from .packing import Fields, numbers, positions


def compact(root: Floats) -> Floats:
    """A root of the same rootᵀ root, with no more rows than columns, and none that belongs to one cluster."""
    return np.asarray(np.linalg.qr(root, mode="r")) if root.size else root


def _curve(curve: Curve) -> Fields:
    """Its `values` have a row for each knot."""
    return {"column": curve.column + 1, "knots": numbers(curve.knots), "values": numbers(curve.heights.T)}


def _bends(errors: RiskErrors) -> list[Fields]:
    """For each transform: its derivatives in the weights that it depends on, and the places of those."""
    form, bends = errors.point.form, []
    if (transforms := form.transforms) is None or form.free == 0:
        return []
    for k in np.flatnonzero(np.isin(transforms.columns, form.space.columns)):
        derivatives, places = errors.point.transforms[1][k, :1], np.zeros(1)
        if transforms.columns[k] in form.bent:
            first = 1 + form.bent.index(transforms.columns[k]) * transforms.n_shapes
            derivatives = np.vstack([derivatives, errors.point.transforms[1][k]])
            places = np.r_[places, first + np.arange(transforms.n_shapes)]
        bends.append({**_curve(transforms.curve(k, derivatives)), "places": positions(places)})
    return bends


def _error_fields(errors: RiskErrors) -> Fields:
    """The root is of the coefficients, then each direction's index in `columns`, then the bends."""
    point, root, space = errors.point, errors.root, errors.point.form.space
    directions = root[:, point.direction_block].reshape(len(root), point.form.free, space.size).T
    index = errors.columns.to_recoded(space.to_columns(directions))[space.columns].T.reshape(len(root), -1)
    parts = [root[:, : point.coefficients.size], index, root[:, point.direction_block.stop :]]
    return {
        "columns": positions(space.columns),
        "root": numbers(compact(np.hstack(parts))),
        "smooths": [_curve(smooth) for smooth in point.form.smooths],
        "bends": _bends(errors),
    }


def risk_fields(risk: RiskModel, errors: RiskErrors | None, varies: Mask) -> Fields:
    """`varies` marks the columns of the model matrix that the risk sees."""
    recoding, link, basis = risk.recoding, risk.link, risk.link.basis
    return {
        "columns": positions(np.flatnonzero(varies)),
        "lower": numbers(recoding.lower),
        "upper": numbers(recoding.upper),
        "tails": [_curve(tail) for tail in recoding.tails],
        "curves": [_curve(transform) for transform in recoding.transforms],
        "centre": numbers(risk.centre),
        "index": numbers(risk.index),
        "link": {
            "radius": float(basis.radius),
            "gain": float(basis.gain),
            "powers": numbers(basis.powers),
            "centres": numbers(basis.centres),
            "width": float(basis.width),
            "coefficients": numbers(link.coefficients),
            "lower": numbers(link.lower),
            "upper": numbers(link.upper),
        },
        "smooths": [_curve(smooth) for smooth in risk.smooths],
        "adjust": numbers(risk.adjust),
        "mean_offset": float(risk.mean_offset),
        "contrasts": numbers(risk.family.contrasts),
        "errors": errors and _error_fields(errors),
    }
