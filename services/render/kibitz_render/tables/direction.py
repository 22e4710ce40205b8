"""The Unicode bidirectional algorithm, for text in which several fonts and styles meet."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

import regex
from bidi import algorithm

_MAY_BE_RTL = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_IMPLICIT = {"L", "R", "AL", "EN", "ES", "ET", "AN", "CS", "NSM", "WS", "ON"}


def is_rtl(text: str) -> bool:
    """Whether its first letter is written from right to left."""
    return not text.isascii() and bool(_MAY_BE_RTL.search(text)) and algorithm.get_base_level(text) == 1


def levels(text: str) -> list[int] | None:
    """Each character's level, odd where it runs from right to left. None if no character does."""
    if text.isascii() or not _MAY_BE_RTL.search(text):
        return None
    # The library drops or refuses the characters of other classes; a neutral one keeps their places.
    text = "".join(char if unicodedata.bidirectional(char) in _IMPLICIT else "!" for char in text)
    base = algorithm.get_base_level(text)
    storage = algorithm.get_empty_storage() | {"base_level": base, "base_dir": "LR"[base]}
    algorithm.get_embedding_levels(text, storage)
    algorithm.explicit_embed_and_overrides(storage, False)
    algorithm.resolve_weak_types(storage, False)
    algorithm.resolve_neutral_types(storage, False)
    algorithm.resolve_implicit_levels(storage, False)
    return [char["level"] for char in storage["chars"]]


def visual_order(run_levels: Sequence[int]) -> list[int]:
    """The indexes of a line's runs, from left to right."""
    order = list(range(len(run_levels)))
    for level in range(max(run_levels, default=0), 0, -1):
        stretches = groupby(order, key=lambda index: run_levels[index] >= level)
        order = [index for turned, stretch in stretches for index in list(stretch)[:: -1 if turned else 1]]
    return order
