"""The fitted risk and its errors as fields of the record, and back. R/risk.R computes from the same."""

import math
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.inference.risk_errors import Bend, RiskErrors
from sdrbinary.record.encoding import FieldReader, Tree, positions
from sdrbinary.refine import RiskModel
from sdrbinary.refine.model.columns import Recoding
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.family import family_of
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.risk import Link

_MOST_PRODUCTS = 1000
"""No fitted link comes near it, and a file that asked for many more would take gigabytes to load."""


def _curve_fields(curve: Curve) -> Tree:
    """Its `values` have a row for each knot."""
    return {"column": curve.column + 1, "knots": curve.knots, "values": curve.heights.T}


def _read_curve(fields: FieldReader, q: int, *functions: int | None) -> Curve:
    knots = fields.array("knots", None)
    fields.require(len(knots) > 1 and (knots[1:] > knots[:-1]).all(), "knots", "two or more, and increasing")
    column = int(fields.places("column", q, 1)[0])
    return Curve(column, knots, fields.array("values", len(knots), *functions).T)


def _error_fields(errors: RiskErrors) -> Tree:
    return {
        "root": errors.root,
        "columns": positions(errors.columns),
        "added": positions(errors.added),
        "smooths": [_curve_fields(smooth) for smooth in errors.smooths],
        "bends": [_curve_fields(curve) | {"places": positions(places)} for curve, places in errors.bends],
        "omitted": errors.omitted,
        "scatter": errors.scatter,
    }


def read_errors(fields: FieldReader, risk: RiskModel) -> RiskErrors:
    q, recoded, root = len(risk.basis), len(risk.centre), fields.array("root", None, None)
    smooths = tuple(_read_curve(smooth, q, None) for smooth in fields.parts("smooths"))
    fields.require(
        [each.column for each in smooths] == risk.smoothed.tolist(), "smooths", "those of the risk"
    )
    bends = []
    for bend in fields.parts("bends"):
        places = bend.places("places", root.shape[1])
        bend.require(len(places), "places", "one or more")
        bends.append(Bend(_read_curve(bend, q, len(places)), places))
    omitted = fields.array("omitted", 2)
    fields.require((omitted >= 0).all(), "omitted", "two variances")
    outputs = risk.family.n_outputs
    scatter = fields.array("scatter", recoded, risk.free + outputs) if fields.has("scatter") else None
    fields.require(scatter is None or (scatter >= 0).all(), "scatter", "variances")
    errors = RiskErrors(
        root,
        fields.places("columns", recoded),
        fields.places("added", recoded),
        smooths,
        tuple(bends),
        omitted,
        n_outputs=outputs,
        n_link=risk.link.basis.size,
        n_adjust=risk.adjust.shape[1],
        scatter=scatter,
    )
    fields.array("root", None, errors.n_parameters(risk.free))
    return errors


def _link_fields(link: Link) -> Tree:
    return {
        "radius": float(link.basis.radius),
        "gain": float(link.basis.gain),
        "powers": link.basis.powers,
        "centres": link.basis.centres,
        "width": float(link.basis.width),
        "coefficients": link.coefficients,
        "lower": link.lower,
        "upper": link.upper,
    }


def _read_limits(fields: FieldReader, length: int) -> tuple[Floats, Floats]:
    lower, upper = (fields.array(name, length, finite=False) for name in ("lower", "upper"))
    fields.require(((lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all(), "lower", "below upper")
    return lower, upper


def _read_link(fields: FieldReader, free: int, outputs: int) -> Link:
    powers, width = fields.array("powers", None, free), fields.field("width", float)
    degree = int(np.clip(powers.max(initial=0), 0, _MOST_PRODUCTS))
    is_complete = len(powers) == math.comb(free + degree, degree) <= _MOST_PRODUCTS
    fields.require(0 < width < math.inf, "width", "positive")
    basis = LinkBasis(free, degree, fields.array("centres", None, free), width)
    fields.require(is_complete and np.array_equal(powers, basis.powers), "powers", "all up to one degree")
    for name in ("radius", "gain"):
        fields.require(math.isclose(fields.field(name, float), own := getattr(basis, name)), name, f"{own:g}")
    return Link(basis, fields.array("coefficients", outputs, basis.size), *_read_limits(fields, free))


def risk_fields(risk: RiskModel, errors: RiskErrors | None, varies: Mask) -> Tree:
    """`varies` marks the columns of the model matrix that the risk sees."""
    return {
        "columns": positions(np.flatnonzero(varies)),
        "lower": risk.recoding.lower,
        "upper": risk.recoding.upper,
        "tails": [_curve_fields(tail) for tail in risk.recoding.tails],
        "curves": [_curve_fields(transform) for transform in risk.recoding.transforms],
        "centre": risk.centre,
        "basis": risk.basis,
        "index": risk.index,
        "link": _link_fields(risk.link),
        "smooths": [_curve_fields(smooth) for smooth in risk.smooths],
        "additive": risk.additive,
        "adjust": risk.adjust,
        "mean_offset": float(risk.mean_offset),
        "contrasts": risk.family.contrasts,
        "freedom": float(risk.freedom),
        "errors": errors and _error_fields(errors),
    }


def read_risk(fields: FieldReader, q: int, d: int, n_classes: int, n_adjusting: int) -> RiskModel:
    basis, family, outputs = fields.array("basis", q, d), family_of(n_classes), n_classes - 1

    def curves(name: str, *functions: int) -> Any:
        return tuple(_read_curve(curve, q, *functions) for curve in fields.parts(name))

    recoding = Recoding(*_read_limits(fields, q), tails=curves("tails"), transforms=curves("curves"))
    recoded = q + len(recoding.tails)
    index = fields.array("index", recoded, None)
    fields.require(index.shape[1] <= d, "index", "no wider than the loadings")
    contrasts = fields.array("contrasts", n_classes, outputs)
    fields.require(np.allclose(contrasts, family.contrasts), "contrasts", "the corners of a regular simplex")
    return RiskModel(
        family=family,
        recoding=recoding,
        centre=fields.array("centre", recoded),
        index=index,
        link=_read_link(fields.part("link"), index.shape[1], outputs),
        smooths=curves("smooths", outputs),
        additive=fields.array("additive", recoded, outputs),
        adjust=fields.array("adjust", outputs, n_adjusting),
        mean_offset=float(fields.array("mean_offset", 1)[0]),
        basis=basis,
        freedom=fields.field("freedom", float),
    )
