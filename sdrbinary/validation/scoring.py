"""What `validate` returns: held-out risks, and the tables and plots that are made of them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.rounding import CERTAINTY
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.wording import count, show
from sdrbinary.design.columns import level_codes
from sdrbinary.formats.labels import as_index, by_class
from sdrbinary.formats.printed import OneTable
from sdrbinary.reports.plots.data import Band, Outcome
from sdrbinary.reports.plots.validation import Calibration, Decision, plot_roc
from sdrbinary.validation.calibration import calibration_curve, joint_intercept
from sdrbinary.validation.rows import HeldOut
from sdrbinary.validation.scores import SCORES, log_loss, net_benefit, roc

_SCORES = ("log_loss", "auc", "brier", "calibration_slope", "calibration_intercept")
_OF_SPREAD = ("auc", "calibration_slope", "joint_intercept")
"""The scores whose errors come from the spread of the risks within each class."""
_MOST_SUBGROUPS = 200
_THRESHOLDS = np.r_[1:10, 10:1000:5] / 1000
"""They are closer together under 1%, where the decisions about a rare event lie."""
_FALSE_RATES = np.linspace(0, 1, 201)
_WORTH_DRAWING = 0.1
"""A decision curve ends a little after the last threshold that keeps this share of the greatest benefit."""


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


def _scores(risks: dict[str, Floats], rows: HeldOut, is_one_fit: bool) -> pd.DataFrame:
    """A row for each model. Several are compared with the first."""
    table, first = [], log_loss(next(iter(risks.values())), rows)
    for risk in risks.values():
        own = {name: SCORES[name](risk, rows) for name in _SCORES}
        if len(risks) > 1:
            own["log_loss_change"] = own["log_loss"][0] - first[0], own["log_loss"][1] - first[1]
        elif is_one_fit and risk.shape[1] == 2:
            own["joint_intercept"] = joint_intercept(risk, rows)
        values, influences = zip(*own.values(), strict=True)
        errors = rows.standard_errors(np.array(influences))
        errors[np.isin(list(own), _OF_SPREAD) & rows.has_lone_class] = np.nan
        table.append(np.column_stack([values, errors]).ravel())
    return pd.DataFrame(np.array(table), list(risks), [name + end for name in own for end in ("", "_se")])


@dataclass(frozen=True, eq=False, repr=False)
class Validation(OneTable):
    """The result of ``fit.validate()``. Each table is computed when it is first read.

    Attributes
    ----------
    dimensions : tuple of int
        The d of each fold's fit. On new rows, that of the fit alone.
    """

    _risks: dict[str, Floats]
    """For each model, the fit first: (entries, K)."""
    _rows: HeldOut
    """An entry for each row that was scored, or for each fold's share of one that holds a count."""
    _place: Ints
    """(entries,): the position of each in `_index`."""
    _index: pd.Index
    _response: str
    _classes: tuple[Any, ...]
    dimensions: tuple[int, ...]
    _by: Subgroups | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model, and each score followed by its standard error.

        With `by` there is a block for each level, which is the first level of the index.
        """
        if self._by is None:
            return _scores(self._risks, self._rows, self._is_one_fit)
        code = self._by.code[self._place]
        present = np.unique(code[code >= 0])
        blocks = []
        for members in (code == k for k in present):
            risks = {name: risk[members] for name, risk in self._risks.items()}
            blocks.append(_scores(risks, self._rows.take(members), self._is_one_fit))
        return pd.concat(blocks, keys=as_index([self._by.levels[k] for k in present]), names=[self._by.name])

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """The scores of each class against the rest, over all the rows."""
        blocks = []
        for k in range(len(self._classes)):
            risks = {
                name: np.column_stack([1 - risk[:, k], risk[:, k]]) for name, risk in self._risks.items()
            }
            rows = replace(self._rows, sample=self._rows.sample.against_rest(k))
            blocks.append(_scores(risks, rows, self._is_one_fit))
        return pd.concat(blocks, keys=as_index(self._classes), names=["class"])

    @property
    def _is_one_fit(self) -> bool:
        return len(self.dimensions) == 1

    @property
    def _own(self) -> Floats:
        return next(iter(self._risks.values()))

    @property
    def predictions(self) -> pd.Series | pd.DataFrame:
        """The fit's held-out risk of each row, shaped as by `predict`. An unscored row has NaN."""
        share, size = self._rows.share, len(self._index)
        total = np.bincount(self._place, share, size)
        sums = np.column_stack([np.bincount(self._place, share * risk, size) for risk in self._own.T])
        risks = sums / np.where(total > 0, total, np.nan)[:, None]
        return by_class(risks, self._index, self._classes, "probability")

    @cached_property
    def _calibration(self) -> Calibration:
        """What the calibration plot draws."""
        found, rows = calibration_curve(self._own, self._rows), self._rows
        shown = Calibration.of(self._outcome, self._risks, rows.label, rows.sample.weight)
        return replace(shown, curve=found and (found[0], Band.of(found[1])))

    @property
    def calibration_curve(self) -> pd.DataFrame:
        """The rate `observed` at each `predicted` risk, with 95% limits. It is empty if there is no curve."""
        curve = self._calibration.curve
        values = np.empty((4, 0)) if curve is None else np.array([curve[0], *vars(curve[1]).values()])
        return pd.DataFrame(values.T, columns=["predicted", "observed", "lower", "upper"])

    def net_benefit(self, thresholds: Any = None) -> pd.DataFrame:
        """The net benefit of treating the rows whose risk reaches a threshold, for two classes.

        Parameters
        ----------
        thresholds : float or sequence, optional
            Risks between 0 and 1. By default a fine grid.

        Returns
        -------
        DataFrame
            A row for each threshold, and a column for each model and for "treat all".
        """
        if len(self._classes) > 2:
            raise ValueError(
                f"A decision curve needs two classes, and this fit has {len(self._classes)}. Fit the class "
                "that is to be treated against the rest."
            )
        given = _THRESHOLDS if thresholds is None else np.ravel(thresholds)
        at = np.unique([checks.positive("thresholds", each, below=1) for each in given])
        rules = {name: risk[:, 1] for name, risk in self._risks.items()} | {
            "treat all": np.ones(len(self._place))
        }
        benefits = {name: net_benefit(risk, self._rows, at) for name, risk in rules.items()}
        return pd.DataFrame(benefits, index=pd.Index(at, name="threshold"))

    @cached_property
    def _decision(self) -> Decision:
        """What the decision curve draws. Its thresholds scale with the event rate."""
        rate = max(float(self._rows.share @ (self._rows.label == 1)), CERTAINTY)
        wide = self.net_benefit(np.geomspace(min(rate, 0.5), 0.99, 100))
        best = wide.max(axis=1)
        last = min(1.25 * max(best.index[best >= _WORTH_DRAWING * rate], default=0), 0.99)
        table = self.net_benefit(np.linspace(0, max(last, min(2 * rate, 0.99)), 101)[1:])
        benefits = {name: column.to_numpy() for name, column in table.items()}
        treat_all = benefits.pop("treat all")
        return Decision(self._outcome, table.index.to_numpy(), benefits, treat_all)

    @property
    def _outcome(self) -> Outcome:
        return Outcome.of(self._response, self._classes)

    @property
    def roc_curve(self) -> pd.DataFrame:
        """The true positive rate by the false positive rate, averaged over the folds.

        There is a column for each model, or with more than two classes for each class against the rest.
        """
        label, classes = self._rows.label, self._classes
        if len(classes) == 2:
            curves = {name: (risk[:, 1], label == 1) for name, risk in self._risks.items()}
        else:
            curves = {name: (self._own[:, k], label == k) for k, name in enumerate(classes)}
        rates = {name: roc(*pair, self._rows, _FALSE_RATES) for name, pair in curves.items()}
        return pd.DataFrame(rates, pd.Index(_FALSE_RATES, name="false_positive_rate"))

    def plot(self, ax: Any = None, *, kind: str = "calibration") -> Any:
        """Draw a curve of all the rows.

        Parameters
        ----------
        ax : matplotlib axes, optional
        kind : {"calibration", "decision", "roc"}
            The calibration curve with its band and the observed rates by tenths, the net benefits, or the
            ROC curves.

        Returns
        -------
        matplotlib axes
        """
        if isinstance(ax, str):  # as in a fit's plot, the kind may come first
            ax, kind = None, ax
        if checks.choice("kind", kind, ("calibration", "decision", "roc")) == "decision":
            return self._decision.plot(ax)
        if kind == "roc":
            curves = {str(name): rates.to_numpy() for name, rates in self.roc_curve.items()}
            return plot_roc(_FALSE_RATES, curves, ax)
        return self._calibration.plot(ax)

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        folds, text = len(self.dimensions), self.table.map("{:.3f}".format)
        what = (
            f"{folds}-fold cross-validation" if folds > 1 else f"Scores on {count(len(self._place), 'row')}"
        )
        cells = pd.DataFrame(
            {name: text[name] + " (" + text[f"{name}_se"] + ")" for name in text.columns[::2]}
        )
        return f"{what}, with standard errors; d = {', '.join(map(str, self.dimensions))}", cells, ""
