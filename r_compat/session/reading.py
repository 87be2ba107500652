"""The actions that help to read a fit."""

from ..packing import Fields
from ..record import ladle_fields
from ..views import stability_fields
from .recall import recalled


def ladle(saved: Fields, options: Fields) -> Fields:
    return ladle_fields(recalled(saved).ladle(**options))


def stability(saved: Fields, options: Fields) -> Fields:
    return stability_fields(recalled(saved).stability(**options).record)


ACTIONS = (ladle, stability)
