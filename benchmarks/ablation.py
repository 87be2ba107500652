"""What each rule and constant of the refinement earns: the same fits, with one switched off at a time.

    python -m benchmarks.ablation

The real tables are read from the folder that SDRBINARY_DATA names.
"""

import itertools
import math
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from joblib import Parallel, delayed

import sdrbinary as sdr
from benchmarks import tables
from benchmarks.common import print_table, replication_parser
from benchmarks.designs import DESIGNS
from sdrbinary.refine import control, prepared, refinement
from sdrbinary.refine.model import laplace, sets
from sdrbinary.refine.search import dimensions, starts

Switch = Callable[[], AbstractContextManager[Any]]
SMALL_TABLES = [
    "abalone9_18",
    "bupa",
    "ionosphere",
    "saheart",
    "arrests",
    "boston_crime",
    "kc1",
    "mroz",
    "spectf",
    "sonar",
    "hepatitis",
]
PADDED_TABLES = ["ionosphere", "saheart", "kc1", "wisconsin", "bupa", "car_good"]
CELLS = [("I", 500, 20), ("II", 500, 20), ("III", 500, 20), ("III", 500, 10), ("IV", 500, 10)]


def constant(**values: Any) -> Switch:
    return partial(mock.patch.multiple, control, **values)


def _without_leads() -> AbstractContextManager[Any]:
    search = prepared.Prepared.search
    return mock.patch.object(
        prepared.Prepared, "search", lambda self, leads, *rest: search(self, leads[:, :0], *rest)
    )


def _unmoderated() -> AbstractContextManager[Any]:
    link = refinement.moderated_link
    return mock.patch.object(
        refinement, "moderated_link", lambda model: replace(link(model), moderation=(1.0, 0.0))
    )


SWITCHES: dict[str, Switch] = {
    "nothing": nullcontext,
    "the start from (18)": _without_leads,
    "starts from second moments": partial(
        mock.patch.object, starts.Guesses, "by_second_moments", lambda _: ()
    ),
    "the start for ripples": partial(mock.patch.object, dimensions, "ripple_direction", lambda *_: None),
    "the link's charge for the directions": partial(mock.patch.object, laplace.Laplace, "charge", 0.0),
    "smooths": constant(MOST_SMOOTHS=0),
    "the taper": constant(TAPER_GATE=math.inf),
    "the prior that favours long axes": constant(DETERMINED=0.0),
    "the prior for near-duplicates": constant(CONTRAST=math.inf),
    "the start from correlated terms": partial(mock.patch.object, sets.SetPrior, "related", np.arange(0)),
    "moderation": _unmoderated,
    "EXTRA_DEGREE = 0": constant(EXTRA_DEGREE=0),
    "FENCE = ∞": constant(FENCE=math.inf),
    "FAR_SCALE = 1": constant(FAR_SCALE=1.0),
    "BUMPS: none": constant(BUMPS=10**6),
    "AMPLITUDE: fixed": constant(AMPLITUDE=(control.AMPLITUDE[0], 0.1)),
    "DECAY: none": constant(DECAY=(0.0, 0.1)),
    "ABSENCE_SD = 0.1": constant(ABSENCE_SD=0.1),
    "TERM_TAILS = ∞": constant(TERM_TAILS=math.inf),
    "DIRECTION_PRICE = 0": constant(DIRECTION_PRICE=0.0),
    "LATE_PRICE = 0": constant(LATE_PRICE=0.0),
    "CROWDING = 0": constant(CROWDING=0.0),
    "SUBSET_PRICE = 0": constant(SUBSET_PRICE=0.0),
    "SIZE_PRICE = 0": constant(SIZE_PRICE=0.0),
    "MANY_PRICE = 0": constant(MANY_PRICE=0.0),
    "FAMILY_ROWS: no families": constant(FAMILY_ROWS=1e-9),
    "TOLERANCE = 10": constant(TOLERANCE=10.0),
    "STEPS = 3": constant(STEPS=3),
    "SCREENED = 1": constant(SCREENED=1),
    "TRIAL_STEPS = 0": constant(TRIAL_STEPS=0),
    "FINALISTS = 1": constant(FINALISTS=1),
    "LINK_FLOOR = 0": constant(LINK_FLOOR=0.0),
    "PATIENCE = 1": constant(PATIENCE=1.0),
    "EDGE_ROWS = 0": constant(EDGE_ROWS=0),
    "FLATTERY = ∞": constant(FLATTERY=math.inf),
}


def _recovery(y: Any, X: Any, basis: Any) -> list[float]:
    fit = sdr.wopg(y, X)
    given = fit if fit.d == basis.shape[1] else fit.with_dimension(basis.shape[1])
    return [sdr.subspace_distance(given.params, basis), fit is given]


def measure(name: str, seed: int, replicates: int) -> list[str]:
    def generators(key: int, count: int) -> list[np.random.Generator]:
        return [np.random.default_rng([seed, key, number]) for number in range(count)]

    start = time.process_time()
    with SWITCHES[name]():
        rotated = [
            _recovery(*sdr.datasets.make_model(*cell, rotate=True, random_state=rng))
            for key, cell in enumerate(CELLS)
            for rng in generators(key, 4 * replicates)
        ]
        others = [
            _recovery(*design.draw(rng))
            for key, design in enumerate(DESIGNS.values(), 10)
            for rng in generators(key, replicates)
        ]
        noise = [
            sdr.wopg(rng.random(n) < 0.5, rng.standard_normal((n, p))).d == 0
            for n, p in ((100, 5), (60, 500))
            for rng in generators(p, 8 * replicates)
        ]
        kept = [tables.information_kept(table)[1] for table in SMALL_TABLES]
        padded = [
            (fit.params.iloc[-tables.NOISE_COLUMNS :].any(axis=1).sum(), loss)
            for table in PADDED_TABLES
            for fit, loss in map(
                tables.fitted, itertools.islice(tables.splits(table, np.random.default_rng(seed)), 3)
            )
        ]
    figures = [
        *np.mean(rotated, axis=0),
        *np.mean(others, axis=0),
        np.mean(noise),
        np.mean(kept),
        *np.mean(padded, axis=0),
        time.process_time() - start,
    ]
    return [name, *map(format, figures, [".3f", ".0%", ".3f", ".0%", ".0%", ".3f", ".1f", ".3f", ".0f"])]


def main() -> None:
    parser = replication_parser(__doc__, replicates=3)
    parser.add_argument("--only", default="", help="a regular expression for the switches")
    options = parser.parse_args()
    names = [name for name in SWITCHES if re.search(options.only, name)]
    rows = Parallel(options.jobs, return_as="generator")(
        delayed(measure)(name, options.seed, options.replicates) for name in names
    )
    header = [
        "switched off",
        "rotated: error",
        "d right",
        "other designs: error",
        "d right",
        "noise: d = 0",
        "tables: kept",
        "padded: noise selected",
        "log loss",
        "seconds",
    ]
    print_table("Ablation", header, rows)


if __name__ == "__main__":
    main()
