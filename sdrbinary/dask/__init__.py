"""A Dask frame as a design whose rows stay in their partitions. Dask is imported only to make a pass."""

from sdrbinary.dask.arguments import (
    PartitionedTable,
    is_partitioned,
    needs_memory,
    read_partitioned,
)
from sdrbinary.dask.build import PartitionedDesign, partitioned_design

__all__ = [
    "PartitionedDesign",
    "PartitionedTable",
    "is_partitioned",
    "needs_memory",
    "partitioned_design",
    "read_partitioned",
]
