"""What the default fit and its marginal effects cost from R, against the same from Python.

    python benchmarks/r_overhead.py [--repeats 9] [--wall]

Both run in one R process, in turns, so that they meet the same machine: `wopg(y ~ ., data)` in R, and
``wopg("y ~ .", frame)`` in its embedded Python, timed by the same clock. The first call of each is left out.
A fit in R holds its tests, so Python's time includes those; the last pair of times is without them.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from vignettes.check_r import install_r_package, run_r

SCRIPT = r"""
library(sdrbinary)
repeats <- as.integer(commandArgs(TRUE)[1])
clock <- commandArgs(TRUE)[2]
run <- reticulate::py_run_string
run(sprintf("import pandas as pd, sdrbinary as sdr; from time import %s as now", clock))
now <- function() reticulate::py_eval("now()")
seconds <- function(code) {
  start <- now()
  code
  now() - start
}
cat("rows     columns  Python (s)  R (s)   overhead (quartiles)     without tests: Python (s), R (s)\n")
for (size in list(c(1000, 10), c(1000, 20), c(100000, 20))) {
  run(sprintf("y, x, _ = sdr.datasets.make_model('IV', %d, %d, rotate=True)", size[1], size[2]))
  run("frame = pd.DataFrame(x).add_prefix('X').assign(y=y)")
  run("cells = bytearray(frame.to_numpy(float).tobytes(order='F'))")
  cells <- readBin(reticulate::py$cells, "double", size[1] * (size[2] + 1))
  data <- setNames(as.data.frame(matrix(cells, size[1])), c(paste0("X", seq_len(size[2])), "y"))
  times <- replicate(1 + repeats * if (size[1] > 1000) 1 else 3, c(
    seconds(run("sdr.wopg('y ~ .', frame).record()")),
    seconds(wopg(y ~ ., data, random_state = 0)),
    seconds(run("sdr.wopg('y ~ .', frame)")),
    seconds(wopg(y ~ ., data, random_state = 0, tests = FALSE))
  ))[, -1]
  extra <- 100 * quantile(times[2, ] / times[1, ] - 1, c(0.5, 0.25, 0.75))
  usual <- apply(times, 1, median)
  cat(sprintf(
    "%-8d %-8d %-11.3f %-7.3f %-24s %.3f, %.3f\n", size[1], size[2], usual[1], usual[2],
    sprintf("%.1f%% (%.1f%% to %.1f%%)", extra[1], extra[2], extra[3]), usual[3], usual[4]
  ))
}

cat("\nMarginal effects of a fresh fit, with factors of 4 and 40 levels and a logarithm\n")
cat("rows     Python (s)  R (s)   R over Python (target 1.5)\n")
set.seed(1)
for (n in c(500, 5000, 50000)) {
  data <- data.frame(matrix(rnorm(6 * n), n), dose = rlnorm(n))
  data <- transform(data, g = sample(letters[1:4], n, TRUE), h = paste0("h", sample(40, n, TRUE)))
  data$y <- with(data, X1 * X2 + X3 + log(dose) + (g == "a") > rlogis(n))
  write.csv(data, "table.csv", row.names = FALSE)
  times <- replicate(1 + repeats, {
    run("fit = sdr.wopg('y ~ . - dose + log(dose)', pd.read_csv('table.csv')); fit.record()")
    python <- seconds(run("fit.get_margeff().summary_frame()"))
    fit <- wopg(y ~ . - dose + log(dose), data, random_state = 0)
    c(python, seconds(marginal_effects(fit)))
  })[, -1, drop = FALSE]
  usual <- apply(times, 1, median)
  cat(sprintf("%-8d %-11.3f %-7.3f %.2f\n", n, usual[1], usual[2], median(times[2, ] / times[1, ])))
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="at 100,000 rows; thrice as many at 1,000")
    parser.add_argument("--wall", action="store_true", help="time by the wall clock, not by CPU time")
    arguments = parser.parse_args()
    clock = "perf_counter" if arguments.wall else "process_time"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as library:
        install_r_package(Path(library))
        Path(folder, "time.R").write_text(SCRIPT)
        command = ["Rscript", "time.R", str(arguments.repeats), clock]
        print(run_r(*command, folder=Path(folder), library=Path(library)), end="")


if __name__ == "__main__":
    main()
