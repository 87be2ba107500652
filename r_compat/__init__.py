"""Fits as R objects. `export` serves Python, `session` serves R, and the R package lies beside them."""

from pathlib import Path

R_PACKAGE = Path(__file__).resolve().parent / "sdrbinary"
"""The sources of the R package."""
