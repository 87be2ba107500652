"""What the benchmarks share: the real tables, and Markdown output."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd


def data_folder() -> Path | None:
    return Path(os.environ["SDRBINARY_DATA"]) if os.environ.get("SDRBINARY_DATA") else None


def read_table(folder: Path, name: str) -> pd.DataFrame:
    """With the response in the column y."""
    return pd.read_csv(next(folder.glob(f"{name}.csv*"))).rename(columns={"Classification": "y"})


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
