"""Links for prediction. Directions flatter the rows that chose them, so links see held-out scores."""

from dataclasses import replace

import numpy as np
from scipy.special import entr

from sdrbinary.core.sample import Floats, Sample, stride
from sdrbinary.refine import control
from sdrbinary.refine.curves import Bending
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.fitting import Model, at_point, fit_model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.space import Rows, Space, over_blocks
from sdrbinary.refine.risk import Link


def is_flattered(sample: Sample, n_parameters: float) -> bool:
    """With few parameters for the rows, holding a row out changes nothing that a link would notice."""
    return n_parameters > control.FLATTERY * (1 - sample.class_shares.max()) * sample.total


def held_out_scores(model: Model, cluster_effect: float, bending: Bending | None = None) -> Floats:
    """(n, d): each row's scores along the directions and curves that the other rows would give, by (R9)."""
    data, point, outputs = model.data, model.point, len(model.point.link)
    root = bending.posterior(model)[1] if bending else model.laplace.root
    own = cluster_effect * data.sample.weight / data.sample.draws

    def of_block(rows: slice) -> Floats:
        local = Local(data, point, rows)
        units = [np.broadcast_to(unit[:, None], local.eta.shape) for unit in np.eye(outputs)]
        jacobians = [local.jacobian(unit) for unit in units]
        if bending:
            changes = bending.changes(rows)
            jacobians = [
                np.vstack([given, bending.jacobian(local, changes, unit)])
                for given, unit in zip(jacobians, units, strict=True)
            ]
        pulls = np.stack([jacobian.T @ root.T for jacobian in jacobians], axis=1)
        variance = np.einsum("abn,cbn->nac", local.root, local.root) * own[rows, None, None]
        leverage = variance @ (pulls @ pulls.transpose(0, 2, 1))
        residual = np.linalg.solve(
            1.01 * np.eye(outputs) - leverage / cluster_effect, (local.residual * own[rows]).T[:, :, None]
        )
        change = np.einsum("nap,na->np", pulls, residual[:, :, 0])
        tilts = (change @ root[:, point.direction_block]).reshape(len(change), model.free, -1)
        shift = np.einsum("nkj,jn->nk", tilts, local.coordinates - model.laplace.dual @ local.scores)
        if bending:
            bends = (change @ root[:, point.size :]).reshape(len(change), *changes.shape[:2])
            shift += np.einsum("njw,jwn->nj", bends, changes) @ bending.index
        return local.every_score.T - np.pad(shift, ((0, 0), (0, model.d - model.free)))

    return np.concatenate(over_blocks(len(own), of_block))


def box_of(scores: Floats, basis: LinkBasis) -> tuple[Floats, Floats]:
    """Where the data end. The last few rows could not hold a curve on their side, so it ends before them."""
    if not basis.degree:
        return np.full(basis.d, -np.inf), np.full(basis.d, np.inf)
    edge = min(control.EDGE_ROWS, len(scores) // 20)
    lower, upper = np.partition(scores, (edge, len(scores) - 1 - edge), axis=0)[[edge, -1 - edge]]
    return lower, upper


def rows_of_scores(sample: Sample, scores: Floats) -> Rows:
    """With `scores` (n, d) as the only predictors."""
    every = np.arange(d := scores.shape[1])
    space = Space(every, every, d, np.eye(d), every, np.ones(d, dtype=bool))
    return Rows(replace(sample, x=scores, term=every), space)


def fit_on_scores(
    sample: Sample, scores: Floats, basis: LinkBasis, coefficients: Floats, prior: Prior
) -> Model:
    """The link alone, from `coefficients`."""
    data = rows_of_scores(sample, np.clip(scores, *box_of(scores, basis)))
    smooths = tuple(replace(smooth, column=basis.free + k) for k, smooth in enumerate(basis.smooths))
    point = Point(
        replace(basis, smooths=smooths), coefficients, np.eye(basis.d, basis.free), directions_fixed=True
    )
    return fit_model(at_point(data, point, prior), Criterion.without_selection(basis.d))


def moderated_link(model: Model) -> Link:
    """The link of a model from `fit_on_scores`, drawn towards even odds as far as it is in doubt, (R10).

    Averaging the logistic over a normal of variance v divides its argument by about √(1 + πv/8). Here v is
    fitted by a + b h², for a gap h between two classes, so that the map is monotone. Where the classes
    separate, the spread is all towards a steeper link, so v is scaled by the share of deviance left.
    """
    sample, point = model.data.sample, model.point
    link = Link(point.basis, point.link, *box_of(sample.x, point.basis))
    if model.d == 0:
        return link
    features, contrasts = (
        link.features(sample.x[:: stride(len(sample.x), control.SEARCH_ROWS)]),
        model.data.family.contrasts,
    )
    logits = contrasts @ link.coefficients @ features
    root = contrasts @ model.laplace.root.reshape(-1, *point.coefficients.shape)
    pairs = []
    for top in range(len(contrasts)):
        rows = logits.argmax(axis=0) == top
        for other in np.delete(np.arange(len(contrasts)), top):
            difference, part = root[:, top] - root[:, other], features[:, rows]
            pairs.append(
                [
                    logits[top, rows] - logits[other, rows],
                    np.sum(difference.T @ difference @ part * part, axis=0),
                ]
            )
    gap, variance = np.hstack(pairs)
    fitted = np.linalg.lstsq(np.column_stack([np.ones(len(gap)), gap**2]), variance, rcond=None)[0]
    overlap = model.loss / (sample.total * entr(sample.class_shares).sum())
    constant, growth = np.maximum(fitted, 0.0) * (np.pi / 8 * overlap)
    return replace(link, moderation=(1 + float(constant), float(growth)))
