"""What the stability of a fit shows, for R to draw and to print."""

from sdrbinary.record.encoding import Tree, encode
from sdrbinary.record.views import DERIVED, Formats
from sdrbinary.reports.stability import StabilityRecord, stability_page


def stability_fields(record: StabilityRecord) -> Tree:
    shares = record.dimension_shares
    dimension = {"d": encode(tuple(shares)), "share": encode(tuple(shares.values()))}
    formats = encode(Formats.of(stability_page(record)))
    return {**encode(record, DERIVED), "dimension": dimension, "formats": formats}
