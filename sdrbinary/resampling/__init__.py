"""The ladle and the bootstrap, written once for every estimator."""

from sdrbinary.resampling.bootstrap import Bootstrap, run_bootstrap
from sdrbinary.resampling.ladle import Ladle, run_ladle

__all__ = ["Bootstrap", "Ladle", "run_bootstrap", "run_ladle"]
