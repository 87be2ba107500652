"""The wOPG estimator as published (sections 2 to 4.2), and the same solve in a learned metric."""

from sdrbinary.working.published.fits import fit_in_metric, fit_published

__all__ = ["fit_in_metric", "fit_published"]
