"""The actions that validate a fit."""

from ..packing import Fields, numbers, strings
from .recall import recalled
from .tables import table_fields


def validation(saved: Fields, options: Fields) -> Fields:
    found = recalled(saved).validate(**options)
    return {
        "table": table_fields(found.table, model=strings(found.table.index)),
        "dimensions": numbers(found.dimensions),
        "calibration": [
            {"name": name, "centres": numbers(groups.centres), "rates": numbers(groups.rates[:, 0])}
            for name, groups in found.calibration.groups.items()
        ],
    }


ACTIONS = (validation,)
