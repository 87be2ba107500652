"""Refinement, this package's extension of wOPG: directions and a smooth link, fitted together.

The equation numbers (R1), (R2), ... are those of docs/refinement.md.
"""

from sdrbinary.refine.model.columns import bulk_scales
from sdrbinary.refine.refinement import Refinement, fit_refined
from sdrbinary.refine.risk import RiskModel
from sdrbinary.refine.unrefined import oriented, unrefined_risk

__all__ = ["Refinement", "RiskModel", "bulk_scales", "fit_refined", "oriented", "unrefined_risk"]
