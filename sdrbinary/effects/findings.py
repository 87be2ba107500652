"""What ``get_margeff`` and ``get_prediction`` return, and the tables of the other findings."""

import html
import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.sample import Floats
from sdrbinary.formats.html import as_html
from sdrbinary.formats.labels import as_index, pvalue_text, row_names
from sdrbinary.formats.page import WIDTH, Page, TextBlock
from sdrbinary.formats.printed import as_summary
from sdrbinary.inference.margins import Estimates

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


def checked_alpha(alpha: Any) -> float:
    return checks.positive("alpha", alpha, below=1)


def class_table(columns: dict[str, Floats], rows: Sequence[Hashable], classes: Sequence[Any]) -> pd.DataFrame:
    """From (rows, classes) arrays. Of one class there is a row each; of several, a block for each class."""
    index = as_index(rows)
    if len(classes) > 1:
        index = pd.MultiIndex.from_product([as_index(classes), index], names=["class", index.name])
    return pd.DataFrame({name: values.ravel("F") for name, values in columns.items()}, index=index)


def reported(values: Floats) -> Floats:
    """Of a last axis over the classes: the event's entry of two, or all of more."""
    return values[..., 1].copy() if values.shape[-1] == 2 else values.copy()


def reported_table(
    columns: dict[str, Floats],
    rows: Sequence[Hashable],
    classes: Sequence[Any],
    by: Hashable,
    groups: Sequence[Any],
) -> pd.DataFrame:
    """`class_table` of arrays over the groups, the rows and the classes; for the event alone of two.

    With `by`, the first level of the index has the `groups`.
    """
    shown = classes[1:] if len(classes) == 2 else classes
    values = reported(np.array(list(columns.values())).reshape(len(columns), -1, len(rows), len(classes)))
    blocks = [class_table(dict(zip(columns, own, strict=True)), rows, shown) for own in values.swapaxes(0, 1)]
    return blocks[0] if by is None else pd.concat(blocks, keys=as_index(groups), names=[by])


class EffectTable(pd.DataFrame):
    """A DataFrame that prints its notes. Tables made from it are plain, and keep them in ``attrs``."""

    @classmethod
    def of(cls, table: pd.DataFrame, notes: Sequence[str]) -> "EffectTable":
        noted = cls(table)
        noted.attrs["notes"] = tuple(notes)
        return noted

    def __repr__(self) -> str:
        notes = (textwrap.fill(note, WIDTH) for note in self.attrs.get("notes", ()))
        with pd.option_context("display.max_columns", None, "display.expand_frame_repr", False):
            return "\n".join([super().__repr__(), *notes])

    def _repr_html_(self) -> str | None:
        table, notes = super()._repr_html_(), self.attrs.get("notes", ())
        return table and table + "".join(f"<p>{html.escape(note)}</p>" for note in notes)


class _Intervals:
    _estimates: Estimates

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """Give the confidence limits. Those of a risk are made on the log odds, so they lie in (0, 1).

        Parameters
        ----------
        alpha : float, default 0.05
            One less the level of the intervals.

        Returns
        -------
        ndarray
            (estimates, 2), or (estimates, 2, K) past two classes.
        """
        return np.stack([reported(limit) for limit in self._estimates.interval(checked_alpha(alpha))], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects(_Intervals):
    """Average marginal effects on the risk, from ``get_margeff``.

    Its arrays are (effects,), or (effects, K) past two classes. With `by`, they hold each group's in turn.

    Attributes
    ----------
    names : tuple
        The effects: a variable, or a factor's level.
    response : str
        The response's name.
    classes : tuple
        The response's labels. Of two, the second is the event.
    notes : tuple of str
        What the effects are, and why any is withheld.
    by : str or None
        The name of the column that makes the groups.
    groups : tuple
        The labels of the groups.
    """

    names: tuple[Hashable, ...]
    _estimates: Estimates
    response: str
    classes: tuple[Any, ...]
    notes: tuple[str, ...]
    by: Hashable
    groups: tuple[Any, ...]
    _missing: Floats

    @property
    def margeff(self) -> Floats:
        """The effects, as changes in risk. One that is withheld is NaN."""
        return reported(self._estimates.value)

    @property
    def margeff_se(self) -> Floats:
        """The standard errors of the effects."""
        return reported(self._estimates.se)

    @property
    def tvalues(self) -> Floats:
        """The statistics of the tests that an effect is zero."""
        return reported(self._estimates.statistic)

    @property
    def pvalues(self) -> Floats:
        """The two-sided p-values of the tests that an effect is zero."""
        return reported(self._estimates.pvalue)

    @property
    def fmi(self) -> Floats:
        """The share of each effect's information that is missing, which is zero unless fits were pooled."""
        return reported(self._missing)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give the effects as a table, whose columns are statsmodels' to the letter.

        Parameters
        ----------
        alpha : float, default 0.05
            One less the level of the intervals.

        Returns
        -------
        DataFrame
            A row for each effect, in blocks by group and by class where there are several.
        """
        estimates = self._estimates
        lower, upper = estimates.interval(checked_alpha(alpha))
        columns = {
            "dy/dx": estimates.value,
            "Std. Err.": estimates.se,
            "z": estimates.statistic,
            "Pr(>|z|)": estimates.pvalue,
            "Conf. Int. Low": lower,
            "Cont. Int. Hi.": upper,
        }
        return reported_table(columns, self.names, self.classes, self.by, self.groups)

    def _page(self, alpha: float) -> Page:
        table, two = self.summary_frame(alpha), len(self.classes) == 2
        event = f"{self.response} = {self.classes[1]}" if two else self.response
        title = f"Average marginal effects on P({event})" + ("" if self.by is None else f", by {self.by}")
        rows = [["", "dy/dx", "std err", "z", "P>|z|", f"[{alpha / 2:.3g}", f"{1 - alpha / 2:.3g}]"]]
        for name, (effect, error, z, pvalue, *limits) in zip(row_names(table), table.to_numpy(), strict=True):
            text = ("{:.4f}" if abs(error) >= 5e-4 else "{:.3g}").format
            tested = ["", ""] if np.isnan(z) else [f"{z:.2f}", pvalue_text(pvalue)]
            cells = [text(effect), text(error), *tested, *map(text, limits)]
            rows.append([name, *([""] * len(cells) if np.isnan(effect) else cells)])
        return Page(title, [TextBlock("grid", rows)], list(self.notes))

    def summary(self, alpha: float = 0.05) -> "PageSummary":
        """Lay the effects out as a table with notes.

        Parameters
        ----------
        alpha : float, default 0.05
            One less the level of the intervals.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            It has ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``.
        """
        return as_summary(self._page(alpha))

    def __repr__(self) -> str:
        return self.summary_frame().to_string(float_format="{:.4g}".format)

    def _repr_html_(self) -> str:
        return as_html(self._page(0.05))


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(_Intervals):
    """Risks with their uncertainty, from ``get_prediction``.

    Its arrays are (rows,), or (rows, K) past two classes.

    Attributes
    ----------
    index : Index
        The labels of the rows.
    classes : tuple
        The response's labels. Of two, the second is the event.
    """

    _estimates: Estimates
    index: pd.Index
    classes: tuple[Any, ...]

    @property
    def predicted(self) -> Floats:
        """The risks, as ``predict`` gives them."""
        return reported(self._estimates.value)

    @property
    def se(self) -> Floats:
        """The standard errors of the risks."""
        return reported(self._estimates.se)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give the risks as a table.

        Parameters
        ----------
        alpha : float, default 0.05
            One less the level of the intervals.

        Returns
        -------
        DataFrame
            `predicted`, `se`, `ci_lower` and `ci_upper`. Past two classes, each has a column for each class.
        """
        lower, upper = self.conf_int(alpha).swapaxes(0, 1)
        columns = {"predicted": self.predicted, "se": self.se, "ci_lower": lower, "ci_upper": upper}
        if len(self.classes) == 2:
            return pd.DataFrame(columns, index=self.index)
        labels = pd.MultiIndex.from_product([list(columns), as_index(self.classes)])
        return pd.DataFrame(np.hstack(list(columns.values())), index=self.index, columns=labels)

    def __repr__(self) -> str:
        return repr(self.summary_frame())

    def _repr_html_(self) -> str | None:
        return self.summary_frame()._repr_html_()
