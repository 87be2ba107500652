"""Is a label that a fit has not seen a new level, or an old one mistyped?"""

from itertools import combinations
from typing import Any

from sdrbinary.design.columns import folded

_SHORTEST = 4
"""Shorter words, as in "type I" and "type II", differ by one letter on purpose."""
_MOST_COMPARED = 100


def _one_slip_apart(first: Any, second: Any) -> bool:
    """Whether one word of letters has a letter added, changed, or swapped with the next."""
    words = [str(label).casefold().split() for label in (first, second)]
    differing = [pair for pair in zip(*words, strict=False) if pair[0] != pair[1]]
    if len(words[0]) != len(words[1]) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < _SHORTEST or not (short + long).isalpha():
        return False
    start = next((k for k, letter in enumerate(short) if letter != long[k]), len(short))
    short, long = short[start:], long[start:]
    return short in (long[1:], short[:1] + long[1:], long[1::-1] + long[2:])


def misspelt(new: list[Any], known: list[Any]) -> dict[Any, Any]:
    """Those of the new labels that look like a known one, with that one."""
    by_fold = {folded(level): level for level in known}
    found = {label: by_fold[folded(label)] for label in new if folded(label) in by_fold}
    # Where the known levels are themselves one letter apart, so will a new one be.
    if not any(_one_slip_apart(*pair) for pair in combinations(known[:_MOST_COMPARED], 2)):
        found |= {
            label: old for label in new[:_MOST_COMPARED] for old in known if _one_slip_apart(label, old)
        }
    return found
