"""The fitted risk as arrays, from which R/risk.R computes probabilities and their errors."""

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.inference.errors import RiskErrors
from sdrbinary.refine import RiskModel
from sdrbinary.refine.model.smooths import wave_scales

from .packing import Fields, numbers, positions


def compact(root: Floats) -> Floats:
    """A root of the same rootᵀ root, with no more rows than columns, and none that belongs to one cluster."""
    return np.asarray(np.linalg.qr(root, mode="r")) if root.size else root


def risk_fields(risk: RiskModel, errors: RiskErrors | None, varies: Mask) -> Fields:
    """`varies` marks the columns of the model matrix that the risk sees."""
    recoding, link, basis = risk.recoding, risk.link, risk.link.basis
    return {
        "columns": positions(np.flatnonzero(varies)),
        "lower": numbers(recoding.lower),
        "upper": numbers(recoding.upper),
        "marked": positions(recoding.marked),
        "side": numbers(recoding.side),
        "curves": [
            {"column": int(column) + 1, "knots": numbers(knots), "values": numbers(values)}
            for column, (knots, values) in risk.curves.items()
            if risk.used[column]
        ],
        "centre": numbers(risk.centre),
        "index": numbers(risk.index),
        "link": {
            "radius": float(basis.radius),
            "gain": float(basis.gain),
            "powers": numbers(basis.powers),
            "centres": numbers(basis.centres),
            "width": float(basis.width),
            "taper": float(basis.taper),
            "smooths": [
                {"knots": numbers(smooth.knots), "positions": numbers(smooth.positions)}
                for smooth in basis.smooths
            ],
            "wave_scales": numbers(wave_scales()),
            "coefficients": numbers(link.coefficients),
            "lower": numbers(link.lower),
            "upper": numbers(link.upper),
            "moderation": numbers(link.moderation),
            "shift": numbers(np.broadcast_to(link.shift, len(link.coefficients))),
        },
        "adjust": numbers(risk.adjust),
        "mean_offset": float(risk.mean_offset),
        "contrasts": numbers(risk.family.contrasts),
        "errors": errors and {"columns": positions(errors.columns), "root": numbers(compact(errors.root))},
    }
