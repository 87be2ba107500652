"""What `validate` returns: held-out risks, and the tables and plots that are made of them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.wording import count, show
from sdrbinary.design.columns import level_codes
from sdrbinary.formats.labels import as_index, by_class
from sdrbinary.reports.plots.data import Band
from sdrbinary.reports.plots.validation import (
    Calibration,
    Decision,
    calibration,
    plot_calibration,
    plot_decision,
)
from sdrbinary.validation.calibration import calibration_curve, joint_intercept
from sdrbinary.validation.rows import HeldOut
from sdrbinary.validation.scores import SCORES, net_benefit

_SCORES = ("log_loss", "auc", "brier", "calibration_slope", "calibration_intercept")
_MOST_SUBGROUPS = 200
_THRESHOLDS = np.r_[1:10, 10:1000:5] / 1000
"""They are closer together under 1%, where the decisions about a rare event lie."""


@dataclass(frozen=True, eq=False)
class Subgroups:
    name: Hashable
    levels: list[Any]
    code: Ints
    """For each row of the table; negative where the level is missing."""

    @classmethod
    def of(cls, column: pd.Series) -> "Subgroups":
        name = "by" if column.name is None else column.name
        if (size := column.nunique()) > _MOST_SUBGROUPS or not size:
            raise ValueError(
                f"by needs from 1 to {_MOST_SUBGROUPS} levels, and {show(name)} has {size:,}. Cut a number "
                "into groups, and pass those."
            )
        code, levels = level_codes(name, column)
        return cls(name, levels, code)


def _scores(risks: dict[str, Floats], rows: HeldOut) -> pd.DataFrame:
    """A row for each model. Several are compared with the first."""
    scored = {name: {score: SCORES[score](risk, rows) for score in _SCORES} for name, risk in risks.items()}
    value, influence = next(iter(scored.values()))["log_loss"]
    for name, own in scored.items():
        if len(risks) > 1:
            own["log_loss_change"] = own["log_loss"][0] - value, own["log_loss"][1] - influence
        elif risks[name].shape[1] == 2:
            own["joint_intercept"] = joint_intercept(risks[name], rows)
    table = {
        name: {
            column: number
            for score, (value, influence) in own.items()
            for column, number in ((score, value), (f"{score}_se", rows.standard_error(influence)))
        }
        for name, own in scored.items()
    }
    return pd.DataFrame.from_dict(table, orient="index")


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """The result of ``fit.validate()``. Each table is computed when it is first read."""

    risks: dict[str, Floats]
    """For each model, the fit first: (entries, K)."""
    rows: HeldOut
    """An entry for each row that was scored, or for each fold's share of one that holds a count."""
    place: Ints
    """(entries,): the position of each in `index`."""
    index: pd.Index
    response: str
    classes: tuple[Any, ...]
    dimensions: tuple[int, ...]
    """The d of each fold's fit. On new rows, that of the fit alone."""
    by: Subgroups | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model, and each score followed by its standard error.

        With `by` there is a block for each level, which is the first level of the index.
        """
        if self.by is None:
            return _scores(self.risks, self.rows)
        code = self.by.code[self.place]
        present = np.unique(code[code >= 0])
        blocks = [
            _scores({name: risk[members] for name, risk in self.risks.items()}, self.rows.take(members))
            for members in (code == k for k in present)
        ]
        return pd.concat(blocks, keys=as_index([self.by.levels[k] for k in present]), names=[self.by.name])

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """The scores of each class against the rest, over all the rows."""
        blocks = [
            _scores(
                {name: np.column_stack([1 - risk[:, k], risk[:, k]]) for name, risk in self.risks.items()},
                replace(self.rows, sample=self.rows.sample.against_rest(k)),
            )
            for k in range(len(self.classes))
        ]
        return pd.concat(blocks, keys=as_index(self.classes), names=["class"])

    @property
    def _own(self) -> Floats:
        return next(iter(self.risks.values()))

    @property
    def predictions(self) -> pd.Series | pd.DataFrame:
        """The fit's held-out risk of each row, shaped as by `predict`. An unscored row has NaN."""
        share, size = self.rows.share, len(self.index)
        total = np.bincount(self.place, share, size)
        sums = np.column_stack([np.bincount(self.place, share * risk, size) for risk in self._own.T])
        risks = sums / np.where(total > 0, total, np.nan)[:, None]
        return by_class(risks, self.index, self.classes, "probability")

    @cached_property
    def calibration(self) -> Calibration:
        """What the calibration plot draws."""
        found, rows = calibration_curve(self._own, self.rows), self.rows
        shown = calibration(self.risks, rows.label, rows.sample.weight, self.response, self.classes)
        return replace(shown, curve=found and (found[0], Band.of(found[1])))

    @property
    def calibration_curve(self) -> pd.DataFrame:
        """The rate `observed` at each `predicted` risk, with 95% limits. It is empty if there is no curve."""
        curve = self.calibration.curve
        values = np.empty((4, 0)) if curve is None else np.array([curve[0], *vars(curve[1]).values()])
        return pd.DataFrame(values.T, columns=["predicted", "observed", "lower", "upper"])

    def net_benefit(self, thresholds: Any = None) -> pd.DataFrame:
        """By threshold: the net benefit of treating the rows whose risk reaches it, and of treating all."""
        if len(self.classes) > 2:
            raise ValueError(
                f"A decision curve needs two classes, and this fit has {len(self.classes)}. Fit the class "
                "that is to be treated against the rest."
            )
        given = _THRESHOLDS if thresholds is None else np.ravel(thresholds)
        at = np.unique([checks.positive("thresholds", each, below=1) for each in given])
        rules = {name: risk[:, 1] for name, risk in self.risks.items()} | {
            "treat all": np.ones(len(self.place))
        }
        benefits = {name: net_benefit(risk, self.rows, at) for name, risk in rules.items()}
        return pd.DataFrame(benefits, index=pd.Index(at, name="threshold"))

    @property
    def decision(self) -> Decision:
        """What the decision curve draws: the thresholds up to the first that no risk reaches."""
        highest = max(risk[:, 1].max() for risk in self.risks.values())
        table = self.net_benefit(_THRESHOLDS[: np.searchsorted(_THRESHOLDS, highest) + 2])
        benefits = {name: column.to_numpy() for name, column in table.items()}
        treat_all = benefits.pop("treat all")
        return Decision(self.calibration.outcome, table.index.to_numpy(), benefits, treat_all)

    def plot(self, ax: Any = None, *, kind: str = "calibration") -> Any:
        """Draw the "calibration" plot or the "decision" curve of all the rows, and return the axes."""
        if isinstance(ax, str):  # as in a fit's plot, the kind may come first
            ax, kind = None, ax
        if checks.choice("kind", kind, ("calibration", "decision")) == "decision":
            return plot_decision(self.decision, ax)
        return plot_calibration(self.calibration, ax)

    def __repr__(self) -> str:
        table, folds = self.table, len(self.dimensions)
        cells = {
            name: [f"{row[name]:.3f} ({row[f'{name}_se']:.3f})" for _, row in table.iterrows()]
            for name in table.columns[::2]
        }
        title = (
            f"{folds}-fold cross-validation" if folds > 1 else f"Scores on {count(len(self.place), 'row')}"
        )
        return (
            f"{title}, with standard errors; d = {', '.join(map(str, self.dimensions))}\n"
            f"{pd.DataFrame(cells, table.index).to_string()}"
        )
