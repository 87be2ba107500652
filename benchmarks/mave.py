"""R's MAVE, run side by side wherever R has it installed."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from sdrbinary.core.sample import Floats

_SCRIPT = """
library(MAVE)
path <- commandArgs(TRUE)[1]
shape <- as.integer(commandArgs(TRUE)[2:3])
table <- matrix(readBin(path, "double", prod(shape)), shape[1], byrow = TRUE)
choose <- commandArgs(TRUE)[4] == "True"
cost <- system.time({
  fit <- mave.compute(table[, -1], table[, 1], method = "meanMAVE", max.dim = if (choose) 10 else 2)
  if (choose) mave.dim(fit)
})
writeBin(c(cost[["elapsed"]], fit$dir[[2]]), path)
"""


@cache
def available() -> bool:
    command = ["Rscript", "-e", "library(MAVE)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


def run(y: Floats, X: Floats, *, choose_d: bool = False) -> tuple[float, Floats]:
    """meanMAVE on one core: the seconds that it took inside R, and its two directions."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        np.column_stack([y, X]).astype(float).tofile(path)
        arguments = [str(value) for value in (path, len(y), X.shape[1] + 1, choose_d)]
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run(
            ["Rscript", "-e", _SCRIPT, *arguments],
            check=True,
            env=os.environ | threads,
            stdout=subprocess.DEVNULL,
        )
        answer = np.fromfile(path)
    return float(answer[0]), answer[1:].reshape(2, -1).T
