"""The classes of the response, and the weights."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataProblem, Kind
from sdrbinary.core.limits import MAX_CLASSES
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.weights import are_whole
from sdrbinary.core.wording import count, listing, show
from sdrbinary.design.columns import as_numbers, folded, level_codes, places_of

CENSORED = (
    "The response is a censored time, and this package fits classes. Do not drop the censored rows or code "
    "them as missing, which biases the risks. Fix a horizon, and pass censoring weights as sampling weights: "
    "see 'Censored outcomes' in docs/studies.md."
)
_MIN_ROWS = 2
_STRAY_ROWS = 5
_STRAY_SHARE = 0.1
"""Of three classes or more, one under that many rows and this share of the largest is a typing error."""


@dataclass(frozen=True, eq=False)
class Classes:
    labels: tuple[Any, ...]
    label: Ints
    """The class of each row."""
    sizes: Floats
    """The observations in each class."""

    @classmethod
    def of(cls, response: pd.Series, counts: Floats | None) -> "Classes":
        codes, levels = level_codes(response.name, response)
        sizes = np.bincount(codes, counts, len(levels)).astype(float)
        return cls(tuple(compress(levels, sizes > 0)), (np.cumsum(sizes > 0) - 1)[codes], sizes[sizes > 0])

    def with_event(self, event: Any) -> "Classes":
        """With that class second. None leaves the order as it is."""
        if event is None:
            return self
        if len(self.labels) > 2:
            raise ValueError(
                f"event needs a response of two classes, but this one has {self.found()}. Leave it out, or "
                "fit that class against the rest."
            )
        place = places_of(self.labels).get(event) if isinstance(event, Hashable) else None
        if place is None:
            raise ValueError(f"event must be one of the classes, {self.found()}; got {show(event)}.")
        return self if place else Classes(self.labels[::-1], 1 - self.label, self.sizes[::-1])

    def found(self, classes: Any = None) -> str:
        """The values, commonest first, with their counts."""
        order = np.argsort(-self.sizes, kind="stable") if classes is None else classes
        most = len(order) if len(order) <= MAX_CLASSES else 8
        counted = (f"{show(self.labels[k])} ({count(self.sizes[k], 'row')})" for k in order[:most])
        return listing(counted, most, len(order))

    def problems(self, name: str, is_part: bool) -> list[DataProblem]:
        def problem(kind: Kind, facts: str, remedy: str = "") -> list[DataProblem]:
            return [DataProblem(kind, name, facts, remedy)]

        labels, sizes = self.labels, self.sizes
        if len(labels) == 1:
            facts = (
                f"The response must have two classes, but the rows used have only one class: {self.found()}."
            )
            return problem("one class", facts)
        if is_part:
            return []
        if np.inf in labels or -np.inf in labels:
            return problem("infinite", f"The response is infinite in some rows: it has {self.found()}.")
        found = f"The response has {len(labels):,} values: {self.found()}."
        numbers = all(isinstance(label, int | float) for label in labels)
        if numbers and (
            len(labels) > MAX_CLASSES or (len(labels) > 2 and any(label % 1 for label in labels))
        ):
            remedy = "Cut it at a threshold, or give its classes names."
            limit = f" There can be at most {MAX_CLASSES} classes." if len(labels) > MAX_CLASSES else ""
            return problem("continuous", f"{found} It looks continuous.{limit}", remedy)
        if len(labels) > MAX_CLASSES:
            return problem(
                "many classes", f"{found} There can be at most {MAX_CLASSES} classes.", "Merge some."
            )
        times = Counter(map(folded, labels))
        if alike := [k for k, label in enumerate(labels) if times[folded(label)] > 1]:
            facts = f"{found} These differ only in case, spaces or type: {self.found(alike)}."
            return problem("similar classes", facts, "Spell each class one way, or give them distinct names.")
        least = _MIN_ROWS if len(labels) == 2 else np.clip(_STRAY_SHARE * sizes.max(), _MIN_ROWS, _STRAY_ROWS)
        if sizes.min() < least:
            facts = (
                f"Each class needs at least {np.ceil(least):.0f} rows, but the response has {self.found()}."
            )
            if (sizes % 1).any():
                return problem(
                    "small class", facts, "Weights that are not counts need weight_type='sampling'."
                )
            return problem("small class", facts, "Correct or filter stray values, or merge classes.")
        return []


def with_reference(response: pd.Series, contrasts: Any) -> pd.Series:
    """For ``C(y, Treatment(level))``: that level becomes the first class."""
    from formulaic.transforms.contrasts import TreatmentContrasts

    contrasts = contrasts() if isinstance(contrasts, type) else contrasts
    if not isinstance(contrasts, TreatmentContrasts):
        raise ValueError(
            f"The response {show(response.name)} has contrasts, which classes cannot take. To choose the "
            "first class, write C(y, Treatment(level)) or C(y, levels=[...])."
        )
    levels = response.cat.categories.tolist()
    first = int(contrasts.get_coding_matrix(levels).to_numpy().any(axis=1).argmin())
    return response.cat.reorder_categories([levels.pop(first), *levels])


def valid_weights(weights: pd.Series) -> Floats:
    """With NaN where missing."""
    weight = as_numbers("weights", weights)
    invalid = (weight < 0) | np.isinf(weight)
    if invalid.any():
        row = int(np.argmax(invalid))
        raise ValueError(
            f"weights must be finite and not negative; row {show(weights.index[row])} has {weight[row]:g}."
        )
    return weight


def unstated_weights(weight: Floats, weight_type: str | None) -> list[DataProblem]:
    """The problem with whole weights of no stated type, unless they are all one."""
    if weight_type is not None or not are_whole(weight) or weight.max() < 1.5:
        return []
    facts = (
        f"The weights are whole numbers, up to {weight.max():,.0f}. They may count independent observations "
        "(frequency weights), or say how many each row stands for (sampling weights, as in a survey or for "
        "balance). The two give very different errors, and the data cannot tell which is meant."
    )
    remedy = "Pass weight_type='frequency' or weight_type='sampling'."
    return [DataProblem("unstated weights", "weights", facts, remedy)]
