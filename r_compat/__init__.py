"""Fits as R objects, and R data frames as input. The R package lives beside this file.

rpy2 is imported on first use, so this module also loads inside an R session, through reticulate.
"""

from .bridge import R_PACKAGE, from_r, to_r, to_rds

__all__ = ["R_PACKAGE", "from_r", "to_r", "to_rds"]
