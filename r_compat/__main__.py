"""Print the folder of the R package, for ``R CMD INSTALL "$(python -m sdrbinary.r_compat)"``."""

from . import R_PACKAGE

print(R_PACKAGE)
