"""Tables for R, under broom's names."""

import pandas as pd

from ..packing import Fields, numbers, strings

_BROOM_NAMES = {
    **dict.fromkeys(("dy/dx", "risk"), "estimate"),
    **dict.fromkeys(("Std. Err.", "se"), "std.error"),
    "z": "statistic",
    **dict.fromkeys(("Pr(>|z|)", "pvalue"), "p.value"),
    **dict.fromkeys(("Conf. Int. Low", "lower"), "conf.low"),
    **dict.fromkeys(("Cont. Int. Hi.", "upper"), "conf.high"),
}


def table_fields(frame: pd.DataFrame, **labels: Fields) -> Fields:
    """With a column for the class, if the rows are in blocks by class."""
    classes = {"class": strings(frame.index.get_level_values(0))} if frame.index.nlevels > 1 else {}
    return {**classes, **labels, **{_BROOM_NAMES.get(name, name): numbers(frame[name]) for name in frame}}


def rows_of(frame: pd.DataFrame) -> pd.Index:
    return frame.index.get_level_values(-1)
