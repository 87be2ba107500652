"""The actions that help to read a fit."""

from sdrbinary.record.fields import ladle_fields

from ..packing import Fields
from ..views import stability_fields
from .recall import recalled


def ladle(saved: Fields, options: Fields) -> Fields:
    return ladle_fields(recalled(saved).ladle(**options))


def stability(saved: Fields, options: Fields) -> Fields:
    return stability_fields(recalled(saved).stability(**options).record)


ACTIONS = (ladle, stability)
