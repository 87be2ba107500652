"""Does rounding change what a fit prints? Each corpus table is fitted as it is, and under other rounding.

    python -m benchmarks.rounding [--only regex] [--unrefined]

The other fits have the columns in other units, NumPy's wider instructions switched off, or another BLAS
kernel. The loadings, their errors, the p-values and the risks are compared at the three decimals that a
summary prints. The tables are read from the folder that SDRBINARY_DATA names.
"""

import argparse
import os
import pickle
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import sdrbinary as sdr
from benchmarks.common import data_folder, print_table
from sdrbinary.core.sample import Floats

Answer = dict[str, Floats]
PROCESSORS = {
    "no AVX2 in NumPy": {"NPY_DISABLE_CPU_FEATURES": "X86_V3"},
    "another BLAS kernel": {"OPENBLAS_CORETYPE": "Nehalem"},
}
PRINTED = 5e-4
"""Half of the last digit printed."""


def in_other_units(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each column of numbers but y gets another scale, and another origin."""
    numbers = table.drop(columns="y").select_dtypes("number")
    scales, shifts = 10 ** rng.uniform(-3, 3, numbers.shape[1]), rng.normal(size=numbers.shape[1])
    return table.assign(**((numbers + shifts * numbers.std()) * scales))


def answer(table: pd.DataFrame, refine: bool = True) -> Answer:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        fit = sdr.wopg("y ~ .", table, **({} if refine else {"refine": False, "d": 1}))
    figures = {"loadings": fit.loadings, "risks": fit.predict()}
    if refine:
        figures["errors"] = fit.bse.mul(fit._design.scales, axis=0)
        figures["p-values"] = fit.coordinate_tests()["pvalue"]
    return {name: values.to_numpy(dtype=float) for name, values in figures.items()}


def differences(first: Answer, second: Answer) -> dict[str, float]:
    """The largest change in each figure. Another d, or a value that only one has, is an infinite one."""

    def largest(a: Floats, b: Floats) -> float:
        comparable = a.shape == b.shape and np.array_equal(np.isnan(a), np.isnan(b))
        return float(np.nanmax(np.abs(a - b), initial=0.0)) if comparable else np.inf

    return {name: largest(values, second[name]) for name, values in first.items()}


def answers_under(settings: dict[str, str]) -> dict[str, Answer]:
    """From another process, since these settings are read when NumPy is loaded."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "answers"
        command = [sys.executable, "-m", "benchmarks.rounding", *sys.argv[1:], "--write", str(file)]
        subprocess.run(command, env=os.environ | settings, check=True)
        return pickle.loads(file.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression for the names of the tables")
    parser.add_argument("--unrefined", action="store_true", help="fit the published estimator, with d = 1")
    parser.add_argument("--seed", type=int, default=2029, help="of the other units")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if (folder := data_folder()) is None:
        raise SystemExit("Set SDRBINARY_DATA to the folder of real tables.")
    files = {file.name.split(".csv")[0]: file for file in sorted((folder / "corpus").glob("*.csv*"))}
    tables = {name: pd.read_csv(file) for name, file in files.items() if re.search(options.only, name)}
    if not tables:
        raise SystemExit(f"No table's name matches {options.only!r}.")
    refine, rng = not options.unrefined, np.random.default_rng(options.seed)
    plain = {name: answer(table, refine) for name, table in tables.items()}
    if options.write:
        options.write.write_bytes(pickle.dumps(plain))
        return
    others = {"other units": {name: answer(in_other_units(t, rng), refine) for name, t in tables.items()}}
    others |= {change: answers_under(settings) for change, settings in PROCESSORS.items()}
    counts, changed = [], []
    for change, answers in others.items():
        found = pd.DataFrame({name: differences(plain[name], answers[name]) for name in tables}).T
        differs = found.max(axis=1) > PRINTED
        counts.append([change, f"{(~differs).sum()} of {len(tables)}", f"{found.max(axis=None):.1e}"])
        changed += [[name, change, *row.map("{:.1e}".format)] for name, row in found[differs].iterrows()]
    print_table("The same answer", ["change", "tables that agree", "largest difference"], counts)
    if changed:
        print_table("Tables that differ", ["table", "change", *found.columns], changed)


if __name__ == "__main__":
    main()
