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
from sdrbinary.effects.wording import effects_page
from sdrbinary.formats.labels import as_index
from sdrbinary.formats.page import WIDTH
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
    by: Hashable = None,
    groups: Sequence[Any] = (),
) -> pd.DataFrame:
    """`class_table` of (groups, rows, K) arrays, for the event alone if there are two classes.

    With `by`, the first level of the index has the `groups`.
    """
    shown = classes[1:] if len(classes) == 2 else classes
    blocks = [
        class_table(dict(zip(columns, map(reported, block), strict=True)), rows, shown)
        for block in zip(*columns.values(), strict=True)
    ]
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


def _limits(estimates: Estimates, alpha: float) -> Floats:
    return np.stack([reported(limit) for limit in estimates.interval(checked_alpha(alpha))], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects:
    """Average marginal effects on the risk. The arrays are (effects,), or (effects, K) past two classes.

    With `by`, they hold the effects of each of the `groups` in turn.
    """

    names: tuple[Hashable, ...]
    estimates: Estimates
    response: str
    classes: tuple[Any, ...]
    notes: tuple[str, ...]
    by: Hashable = None
    groups: tuple[Any, ...] = ()

    @property
    def margeff(self) -> Floats:
        return reported(self.estimates.value)

    @property
    def margeff_se(self) -> Floats:
        return reported(self.estimates.se)

    @property
    def tvalues(self) -> Floats:
        return reported(self.estimates.statistic)

    @property
    def pvalues(self) -> Floats:
        return reported(self.estimates.pvalue)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """(effects, 2), or (effects, 2, K)."""
        return _limits(self.estimates, alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The columns are statsmodels', to the letter."""
        estimates = self.estimates
        lower, upper = estimates.interval(checked_alpha(alpha))
        columns = {
            "dy/dx": estimates.value,
            "Std. Err.": estimates.se,
            "z": estimates.statistic,
            "Pr(>|z|)": estimates.pvalue,
            "Conf. Int. Low": lower,
            "Cont. Int. Hi.": upper,
        }
        columns = {
            name: cells.reshape(-1, len(self.names), len(self.classes)) for name, cells in columns.items()
        }
        return reported_table(columns, self.names, self.classes, self.by, self.groups)

    def summary(self, alpha: float = 0.05) -> "PageSummary":
        from sdrbinary.formats.statsmodels import PageSummary

        table, two = self.summary_frame(alpha), len(self.classes) == 2
        names = [": ".join(map(str, row)) if table.index.nlevels > 1 else str(row) for row in table.index]
        event = f"{self.response} = {self.classes[1]}" if two else self.response
        title = f"Average marginal effects on P({event})" + ("" if self.by is None else f", by {self.by}")
        return PageSummary(effects_page(title, names, table.to_numpy(), alpha, self.notes))

    def __repr__(self) -> str:
        return self.summary_frame().to_string(float_format="{:.4g}".format)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """Risks with their uncertainty. The arrays are (rows,), or (rows, K) past two classes."""

    estimates: Estimates
    index: pd.Index
    classes: tuple[Any, ...]

    @property
    def predicted(self) -> Floats:
        """What ``predict`` gives."""
        return reported(self.estimates.value)

    @property
    def se(self) -> Floats:
        return reported(self.estimates.se)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """(rows, 2), or (rows, 2, K). They are made on the log odds, so they stay between 0 and 1."""
        return _limits(self.estimates, alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """`predicted`, `se`, `ci_lower` and `ci_upper`; past two classes, with a column for each class."""
        limits = self.conf_int(alpha)
        columns = {
            "predicted": self.predicted,
            "se": self.se,
            "ci_lower": limits[:, 0],
            "ci_upper": limits[:, 1],
        }
        if len(self.classes) == 2:
            return pd.DataFrame(columns, index=self.index)
        labels = pd.MultiIndex.from_product([list(columns), as_index(self.classes)])
        return pd.DataFrame(np.hstack(list(columns.values())), index=self.index, columns=labels)

    def __repr__(self) -> str:
        return repr(self.summary_frame())
