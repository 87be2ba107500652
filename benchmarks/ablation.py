"""What the main moves and constants of the refinement earn: the same fits, with one switched off at a time.

    python -m benchmarks.ablation --only 'nothing|CROWDING'

Each switch takes about three minutes of one core. The real tables are read from the folder that
SDRBINARY_DATA names.
"""

import math
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from joblib import Parallel, delayed

import sdrbinary as sdr
from benchmarks import corpus, tables
from benchmarks.accuracy import recovery
from benchmarks.common import print_table, replication_parser
from benchmarks.designs import DESIGNS
from benchmarks.paper_tables import PRINTED
from sdrbinary.refine import calibration, control
from sdrbinary.refine.model import prior
from sdrbinary.refine.search import curves, directions, links, oscillation, proposal, race, shifts, terms

Switch = Callable[[], AbstractContextManager[Any]]
MOVES = (
    terms.DropTerms,
    terms.AddTerms,
    shifts.AddShifts,
    shifts.DropShifts,
    curves.AddSmooths,
    curves.DropCurve,
    links.ChangeLink,
    directions.DropDirection,
    directions.Restart,
    oscillation.Oscillation,
)
NEUTRAL = [
    (control, "EXTRA_DEGREE", 0),
    (control, "FENCE", math.inf),
    (control, "FAR_SCALE", 1.0),
    (control, "DECAY", (0.0, 0.1)),
    (control, "ABSENCE_SD", 0.1),
    (control, "TERM_TAILS", math.inf),
    (control, "AXIS_POWER", (0.0, 0.001)),
    (control, "DIMENSION_PRICE", 0.0),
    (control, "CROWDING", 0.0),
    (control, "FAMILY_ROWS", 1e-9),
    (control, "MEMBER_SHAPE", 1.0),
    (control, "DENSE_PRICE", 1e3),
    (control, "RELATED_PRICE", 0.0),
    (links, "FIRST_BUMPS", 10**6),
    (proposal, "_BREADTH", 1),
    (race, "_PATIENCE", 1.0),
    (race, "_LINK_FLOOR", 0.0),
    (calibration, "OVERFITTING_RATIO", math.inf),
]
"""The value at which each constant does about nothing."""
SWITCHES: dict[str, Switch] = {
    "nothing": nullcontext,
    **{move.__name__: partial(mock.patch.object, move, "proposals", lambda *_: ()) for move in MOVES},
    **{name: partial(mock.patch.object, module, name, value) for module, name, value in NEUTRAL},
}


def _rotated(cell: tuple[str, int, int], rng: np.random.Generator) -> sdr.datasets.Simulated:
    return sdr.datasets.make_model(*cell, rotate=True, random_state=rng)


def _mean_recovery(draws: list[Any], seed: int, replicates: int) -> list[float]:
    figures = [
        recovery(draw, np.random.default_rng([seed, key, number]))[:2]
        for key, draw in enumerate(draws)
        for number in range(replicates)
    ]
    return list(np.mean(figures, axis=0))


def _mean_loss(kind: str, seed: int, count: int) -> list[float]:
    figures = [each for name in tables.reference(kind).index for each in corpus.losses(name, seed, count)]
    return list(np.mean([[each["log loss"], each["d"]] for each in figures], axis=0))


def measure(name: str, seed: int, replicates: int) -> list[str]:
    start, rng = time.process_time(), np.random.default_rng(seed)
    with SWITCHES[name]():
        prior.cached_layout.cache_clear()  # it holds the values of some constants
        figures = [
            *_mean_loss("corpus", seed, replicates),
            _mean_loss("wide", seed, 2 * replicates)[0],
            *_mean_recovery([partial(_rotated, cell) for cell in PRINTED], seed, 2 * replicates),
            *_mean_recovery([design.draw for design in DESIGNS.values()], seed, 2 * replicates),
            np.mean(
                [
                    sdr.wopg(rng.random(n) < 0.5, rng.standard_normal((n, p))).d == 0
                    for n, p in [(100, 5), (60, 500)] * 10 * replicates
                ]
            ),
        ]
    formats = [".4f", ".2f", ".3f", ".3f", ".0%", ".3f", ".0%", ".0%"]
    return [name, *map(format, figures, formats), f"{time.process_time() - start:.0f}"]


def main() -> None:
    parser = replication_parser(__doc__, replicates=3)
    parser.add_argument("--only", default="", help="a regular expression for the switches")
    options = parser.parse_args()
    names = [name for name in SWITCHES if re.search(options.only, name)]
    rows = Parallel(options.jobs, return_as="generator")(
        delayed(measure)(name, options.seed, options.replicates) for name in names
    )
    header = ["switched off", "corpus: log loss", "d", "wide: log loss", "rotated: error", "d right"]
    print_table("Ablation", [*header, "other designs: error", "d right", "noise: d = 0", "seconds"], rows)


if __name__ == "__main__":
    main()
