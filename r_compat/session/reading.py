"""The actions that help to read a fit."""

import pandas as pd

from sdrbinary.design.r_frames import factor_of
from sdrbinary.record.encoding import encode
from sdrbinary.record.fields import ladle_fields
from sdrbinary.record.views import DERIVED, Formats

from ..inputs import column_of
from ..packing import Fields, unpacked
from .recall import recalled


def ladle(saved: Fields, options: Fields) -> Fields:
    return ladle_fields(recalled(saved).ladle(**options))


def stability(saved: Fields, options: Fields) -> Fields:
    record = recalled(saved).stability(**options)._record
    shares = record.dimension_shares
    dimension = {"d": encode(tuple(shares)), "share": encode(tuple(shares.values()))}
    formats = encode(Formats.of(record.page))
    return {**encode(record, DERIVED), "dimension": dimension, "formats": formats}


def held_out_scores(saved: Fields) -> Fields:
    return {"scores": recalled(saved).transform(held_out=True).to_numpy()}


def term_path(saved: Fields, options: Fields) -> Fields:
    path = recalled(saved).term_path(**options)
    return {"terms": tuple(map(str, path.index)), "kept": path["kept"].to_numpy()}


def row_view(
    saved: Fields, kind: str, held_out: bool, new: Fields | None, color: Fields | None, labels: Fields | None
) -> Fields:
    """`new` holds the model matrix of new rows. A colour or a label has its "fitted" and its "new" values."""
    fit, columns, data, marks = recalled(saved), saved["request"]["columns"], None, {}
    if new is not None:
        data = pd.DataFrame(unpacked(new["x"]).reshape(-1, len(columns), order="F"), columns=columns)
        data[fit._design.response] = factor_of(unpacked(new["class"]), fit.classes)
    for option, values in (("color", color), ("labels", labels)):
        if values is not None:
            marks[option] = column = column_of(values["fitted"]).set_axis(fit._design.index)
            if data is not None and "new" in values and column.name not in data:
                data[column.name] = column_of(values["new"])
    return encode(fit.plot_data(kind, data=data, held_out=held_out, **marks), DERIVED)


ACTIONS = (ladle, stability, held_out_scores, term_path, row_view)
