"""The summary and the notes of fits that were pooled."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.effects.wording import AdjustedRecord, df_notes
from sdrbinary.formats.page import Block, Page
from sdrbinary.inference.margins import Estimates

_MOST_TERMS = 60


def shared_notes(notes: Sequence[Sequence[str]], estimates: Sequence[Estimates]) -> list[str]:
    """What holds for every table, and then the other notes of the first table that has the most.

    The tables' own degrees of freedom no longer apply, so their notes on those are left out.
    """
    kept = [
        [note for note in own if note not in df_notes(e)] for own, e in zip(notes, estimates, strict=True)
    ]
    common = [note for note in kept[0] if all(note in own for own in kept)]
    k = int(np.argmax([len(own) for own in kept]))
    return common + [f"In imputed table {k + 1}: {note}" for note in kept[k] if note not in common]


def rubin_note(m: int, missing: Floats) -> str:
    note = f"Pooled over {m} imputed tables by Rubin's rules, with Barnard and Rubin's degrees of freedom."
    if not np.isfinite(missing).any():
        return note
    span = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (np.nanmin(missing), np.nanmax(missing))))
    return f"{note} The share of missing information (fmi) is {span}."


def pooled_page(
    facts: Sequence[tuple[str, str]],
    classes: Sequence[str],
    adjusted: AdjustedRecord,
    missing: Floats,
    selected: Mapping[Hashable, float],
    notes: Sequence[str],
) -> Page:
    """`missing` is (adjusting columns, K − 1), and `selected` the share of the fits that use each term."""
    blocks = [Block.of_facts(facts)]
    if adjusted.columns:
        cells = ["fmi", *("" if np.isnan(share) else f"{share:.2f}" for share in missing.T.ravel())]
        rows = adjusted.block(classes).rows
        blocks.append(Block("grid", [[*row, cell] for row, cell in zip(rows, cells, strict=True)]))
    shown = sorted(selected.items(), key=lambda item: -item[1])[:_MOST_TERMS]
    blocks.append(
        Block("grid", [["Term", "chosen in"], *([str(term), f"{share:.0%}"] for term, share in shown)])
    )
    cut = [f"The {_MOST_TERMS} terms chosen most often are shown."] * (len(selected) > _MOST_TERMS)
    directions = "Directions are not pooled, since each fit chooses its own."
    return Page("Pooled fits", blocks, [*notes, directions, *cut])
