"""Errors, tests, effects, the ladle and the bootstrap, on arrays."""

from sdrbinary.inference.bootstrap import Bootstrap, run_bootstrap
from sdrbinary.inference.ladle import Ladle, run_ladle

__all__ = ["Bootstrap", "Ladle", "run_bootstrap", "run_ladle"]
