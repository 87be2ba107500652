"""Work on the rows of a table a block at a time, so that nothing as large as the table is formed."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

from sdrbinary.core.threads import row_blocks, thread_map

Result = TypeVar("Result")
Sums = tuple[Any, ...]
"""Numbers, arrays or anything else that `+` adds."""

BLOCK_ROWS = 2560
"""A block of this many rows fits the cache."""
_SHARES = 8
"""Blocks are summed in this many shares whatever the number of threads, so the rounding is the same."""
_THREADED_BLOCKS = 4


def added(first: Sums, second: Sums) -> Sums:
    return tuple(map(operator.add, first, second))


def over_blocks(n_rows: int, function: Callable[[slice], Result]) -> list[Result]:
    """`function` of each block of rows."""
    blocks = row_blocks(n_rows, BLOCK_ROWS)
    if len(blocks) < _THREADED_BLOCKS:
        return [function(rows) for rows in blocks]
    return thread_map(function, blocks)


def sum_over_blocks(n_rows: int, function: Callable[[slice], Sums]) -> Sums:
    """The sum of `function` over blocks of rows, holding only a few partial sums at a time."""
    blocks = row_blocks(n_rows, BLOCK_ROWS)

    def add_up(some: list[slice]) -> Sums:
        return reduce(added, map(function, some))

    if len(blocks) < _THREADED_BLOCKS:
        return add_up(blocks)
    return reduce(added, thread_map(add_up, [blocks[k::_SHARES] for k in range(min(len(blocks), _SHARES))]))
