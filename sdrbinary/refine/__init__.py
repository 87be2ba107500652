"""Refinement, this package's extension of wOPG: directions and a smooth link, fitted together."""

from sdrbinary.refine.calibration import unrefined_link
from sdrbinary.refine.link import Link
from sdrbinary.refine.refinement import Refinement, fit_refined, fix_signs

__all__ = ["Link", "Refinement", "fit_refined", "fix_signs", "unrefined_link"]
