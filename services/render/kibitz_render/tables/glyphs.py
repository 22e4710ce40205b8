"""Turns a run of text in one font into bitmaps. Drawing each letter only once is what makes tables fast."""

from functools import lru_cache
from itertools import product
from string import ascii_letters, ascii_lowercase, digits
from typing import NamedTuple

import regex
from PIL import Image, ImageDraw, features
from PIL.ImageFont import FreeTypeFont

from kibitz_render import fonts, needs
from kibitz_render.font_files import EMOJI

_EMOJI_STRIKE = 109
"""The one size in which Noto Color Emoji has its bitmaps."""
_CAN_SHAPE = features.check("raqm")
_NO_LIGATURES = ["-liga"] if _CAN_SHAPE else None
_NEEDS_SHAPING = regex.compile(
    r"[\p{M}\p{Cf}\u1100-\u11ff]"
    r"|[^\p{Latin}\p{Greek}\p{Cyrillic}\p{Common}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
)


class Stamp(NamedTuple):
    """A mask, or a colour picture, and its offset from the pen on the baseline."""

    image: Image.Image
    left: int
    top: int


Stamps = list[tuple[float, Stamp]]
"""Each with the pen's position in the run."""


def set_text(text: str, font: FreeTypeFont, rtl: bool) -> tuple[Stamps, float]:
    """The run's stamps and its width."""
    if rtl or (not text.isascii() and _NEEDS_SHAPING.search(text)):
        stamp, width = _shaped(text, font, rtl)
        return [(0, stamp)], width
    stamps: Stamps = []
    pen = 0.0
    for char, following in zip(text, text[1:] + " ", strict=True):
        if char != " ":
            stamps.append((pen, _letter(char, font)))
        # Only alphabets are kerned, and pairs of ideographs would crowd them out of the cache.
        pen += _advance(char, following if following < "\u2100" else " ", font)
    return stamps, pen


def warm_up(font: FreeTypeFont) -> None:
    """Learn the commonest letters and their kerning, which the first tables would otherwise pay for."""
    for firsts, seconds in ((ascii_letters, ascii_lowercase + " "), (digits + ",.", digits + ",. ")):
        set_text("".join(map("".join, product(firsts, seconds))), font, rtl=False)


@lru_cache(maxsize=1024)
def emoji(grapheme: str) -> Stamp:
    if len(grapheme.rstrip("\ufe0f")) > 1 and not _CAN_SHAPE:
        raise fonts.lacking([needs.FRIBIDI])
    font = fonts.font(EMOJI, _EMOJI_STRIKE)
    large = Image.new("RGBA", (max(136, round(font.getlength(grapheme))), 128))
    ImageDraw.Draw(large).text((0, 0), grapheme, font=font, embedded_color=True)
    return Stamp(large.resize((large.width // 4, 32), Image.Resampling.LANCZOS), 1, -26)


@lru_cache(maxsize=1024)
def _shaped(text: str, font: FreeTypeFont, rtl: bool) -> tuple[Stamp, float]:
    if not _CAN_SHAPE:
        raise fonts.lacking([needs.FRIBIDI])
    direction = "rtl" if rtl else "ltr"
    return _stamp(text, font, direction), font.getlength(text, direction=direction)


@lru_cache(maxsize=8192)
def _letter(char: str, font: FreeTypeFont) -> Stamp:
    return _stamp(char, font, None)


@lru_cache(maxsize=32_768)
def _advance(char: str, following: str, font: FreeTypeFont) -> float:
    return font.getlength(char + following, features=_NO_LIGATURES) - font.getlength(following)


def _stamp(text: str, font: FreeTypeFont, direction: str | None) -> Stamp:
    left, top, right, bottom = map(int, font.getbbox(text, direction=direction, anchor="ls"))
    mask = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font, "ls", direction=direction)
    return Stamp(mask, left, top)
