"""Colours that sit well on Discord's dark and light backgrounds."""

from typing import NamedTuple

from kibitz_contracts.render import Theme

Colour = tuple[int, int, int]


class Colours(NamedTuple):
    paper: Colour
    stripe: Colour
    band: Colour
    """Behind a table's header."""
    ink: Colour
    heading: Colour
    rule: Colour
    accent: Colour
    link: Colour
    chip: Colour
    """Behind code."""


THEMES: dict[Theme, Colours] = {
    "dark": Colours(
        paper=(38, 40, 46),
        stripe=(45, 47, 54),
        band=(26, 27, 33),
        ink=(226, 228, 233),
        heading=(255, 255, 255),
        rule=(60, 63, 72),
        accent=(108, 120, 248),
        link=(116, 178, 255),
        chip=(64, 67, 78),
    ),
    "light": Colours(
        paper=(255, 255, 255),
        stripe=(246, 247, 250),
        band=(234, 237, 252),
        ink=(40, 43, 51),
        heading=(22, 26, 62),
        rule=(221, 224, 231),
        accent=(88, 101, 242),
        link=(9, 95, 208),
        chip=(230, 232, 238),
    ),
}


def css(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"
