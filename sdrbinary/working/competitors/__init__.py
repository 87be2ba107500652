"""The methods that section 5 compares wOPG with, and SIR."""

from sdrbinary.working.competitors.machines import fit_pre, fit_pwsvm
from sdrbinary.working.competitors.moments import fit_dr, fit_phd, fit_save, fit_sir

__all__ = ["fit_dr", "fit_phd", "fit_pre", "fit_pwsvm", "fit_save", "fit_sir"]
