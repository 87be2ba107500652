"""The warnings that the package gives."""

import sys
import warnings


class DataWarning(UserWarning):
    """Part of the table was set aside: rows with missing cells, or constant columns."""


class ConvergenceWarning(UserWarning):
    """A solver reached its iteration cap before its tolerance."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("sdrbinary."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
