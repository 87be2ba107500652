"""A Dask frame as a design whose rows stay in their partitions. Dask is imported only to make a pass."""

from sdrbinary.design.partitioned.arguments import (
    PartitionedTable,
    is_aligned,
    is_partitioned,
    needs_memory,
    read_partitioned,
)
from sdrbinary.design.partitioned.build import PartitionedDesign, partitioned_design
from sdrbinary.design.partitioned.source import chunk_rows

__all__ = [
    "PartitionedDesign",
    "PartitionedTable",
    "chunk_rows",
    "is_aligned",
    "is_partitioned",
    "needs_memory",
    "partitioned_design",
    "read_partitioned",
]
