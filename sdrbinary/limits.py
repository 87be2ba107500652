"""The memory limit of the unrefined estimators."""

MEMORY_LIMIT = 8 * 2**30


def refuse_above_memory_limit(numbers: int, job: str, remedy: str) -> None:
    """Call before allocating, with an estimate of how many float64 values the job holds at its peak."""
    if 8 * numbers > MEMORY_LIMIT:
        raise MemoryError(
            f"This fit is too large: {job} would need about {8 * numbers / 2**30:,.1f} GB of memory, and the "
            f"limit is {MEMORY_LIMIT // 2**30} GB. Use {remedy}."
        )
