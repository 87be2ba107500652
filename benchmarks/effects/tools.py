"""What the designs share: tables, fits, true effects, and the verdict on an interval."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, data_folder, drawn, read_table

LogOdds = Callable[[pd.DataFrame], Any]


def normal(n: int, p: int, rng: Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.standard_normal((n, p)), columns=[f"x{j + 1}" for j in range(p)])


def fitted(table: pd.DataFrame, log_odds: LogOdds, rng: Generator, **options: Any) -> Any:
    return sdr.wopg("y ~ .", table.assign(y=drawn(log_odds(table), rng)), **options)


def true_difference(table: pd.DataFrame, log_odds: LogOdds, name: str, a: Any, b: Any) -> float:
    first, second = (np.mean(expit(log_odds(table.assign(**{name: value})))) for value in (a, b))
    return float(second - first)


def true_slope(table: pd.DataFrame, log_odds: LogOdds, name: str) -> float:
    return true_difference(table, log_odds, name, table[name] - 1e-5, table[name] + 1e-5) / 2e-5


def judged(row: pd.Series, truth: float, what: str = "") -> Figures:
    """Of a row of a table with limits. A withheld estimate counts neither as covered nor as missed."""
    if np.isnan(row["lower"]):
        return {f"{what}withheld": 1}
    covered = row["lower"] < truth < row["upper"]
    return {f"{what}covered": covered, f"{what}error": row.iloc[0] - truth, f"{what}withheld": 0}


def real_predictors(name: str, rng: Generator) -> tuple[pd.DataFrame, Any]:
    """At most 1,500 rows of a real table's predictors, and the names of three numeric ones."""
    folder = data_folder()
    assert folder is not None
    table = read_table(folder, name).drop(columns="y").dropna()
    table = table.sample(min(len(table), 1500), random_state=rng).reset_index(drop=True)
    numbers = [column for column in table.select_dtypes("number") if table[column].nunique() > 10]
    return table, rng.choice(numbers, 3, replace=False)
