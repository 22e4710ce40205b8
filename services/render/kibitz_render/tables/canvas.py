"""The surface that a page is painted on."""

import io
from functools import cache

from PIL import Image, ImageDraw

from kibitz_render.tables.glyphs import Stamps
from kibitz_render.themes import Colour, Colours

_SHADES = 64


class Canvas:
    """Unless it must be `colourful`, it has a palette, which is several times quicker to compress.

    The palette holds a ramp of shades from each background to its ink. Pillow blends the indexes as
    if they were greys, so text comes out smooth and there is nothing to quantise afterwards.
    """

    def __init__(self, size: tuple[int, int], colours: Colours, *, colourful: bool) -> None:
        self._palette = None if colourful else _palette(colours)
        self._indexes = {
            colours.paper: 0,
            colours.stripe: _SHADES,
            colours.band: 2 * _SHADES,
            colours.rule: 3 * _SHADES,
            colours.accent: 3 * _SHADES + 1,
        }
        self._image = Image.new("RGB" if colourful else "L", size)
        self._draw = ImageDraw.Draw(self._image)

    def fill(self, box: tuple[int, int, int, int], colour: Colour) -> None:
        self._image.paste(self._indexes[colour] if self._palette else colour, box)

    def chip(self, box: tuple[float, float, float, float], colour: Colour) -> None:
        self._draw.rounded_rectangle(box, 6, colour)

    def write(self, stamps: Stamps, x: float, baseline: int, ink: Colour, background: Colour) -> None:
        fill = self._indexes[background] + _SHADES - 1 if self._palette else ink
        for pen, (image, left, top) in stamps:
            corner = (round(x + pen) + left, baseline + top)
            if image.mode == "L":
                self._draw.bitmap(corner, image, fill)
            else:
                self._image.paste(image, corner, image)

    def png(self) -> bytes:
        if self._palette:
            self._image.putpalette(self._palette)
        file = io.BytesIO()
        self._image.save(file, "PNG", compress_level=3 if self._palette else 1)
        return file.getvalue()


@cache
def _palette(colours: Colours) -> bytes:
    ramps = ((colours.paper, colours.ink), (colours.stripe, colours.ink), (colours.band, colours.heading))
    shades = [_mix(*ramp, shade / (_SHADES - 1)) for ramp in ramps for shade in range(_SHADES)]
    return b"".join(map(bytes, [*shades, colours.rule, colours.accent]))


def _mix(background: Colour, ink: Colour, share: float) -> Colour:
    red, green, blue = (
        round(start + (end - start) * share) for start, end in zip(background, ink, strict=True)
    )
    return red, green, blue
