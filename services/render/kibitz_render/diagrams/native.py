"""The engine that needs no set-up: merman, a port of Mermaid to Rust, and resvg."""

import json
import time
from xml.etree import ElementTree

import merman

from kibitz_contracts.render import Theme
from kibitz_render import fonts, needs
from kibitz_render.diagrams.engine import mermaid_config, mistake
from kibitz_render.diagrams.labels import Measurer, name_fonts
from kibitz_render.font_files import SANS, installed
from kibitz_render.raster import rasterise
from kibitz_render.results import Refused
from kibitz_render.themes import THEMES, css


class MermanEngine:
    def __init__(self) -> None:
        if SANS not in installed():
            raise fonts.lacking([needs.CORE_FONTS])
        # The stricter profile refuses a hundred nodes; the deadline is what bounds the work.
        options = {"svg": {"pipeline": "resvg-safe"}, "resources": {"profile": "interactive"}}
        services = merman.MermanEngineServices().with_text_measurer(Measurer())
        self._merman = merman.MermanEngine(json.dumps(options), services)

    def draw(self, source: str, theme: Theme, most_pixels: int) -> bytes:
        options = {"site_config": mermaid_config(theme), "fixed_today": time.strftime("%Y-%m-%d")}
        try:
            markup = self._merman.render_svg(source, json.dumps(options))
        except merman.MermanError.Binding as error:
            raise _explain(error, source) from None
        svg = ElementTree.fromstring(markup.replace("overflow:hidden", "overflow:visible"))
        svg.set("color", css(THEMES[theme].ink))  # a page would supply it
        return rasterise(svg, THEMES[theme].paper, most_pixels, name_fonts(svg))


def _explain(error: merman.MermanError, source: str) -> Refused:
    if error.resource:
        return Refused("too_large", "The diagram has too many parts. Split it into smaller ones.")
    if error.capability_id == "math":
        return mistake("Formulas between $$ cannot be drawn in a diagram. Write them as plain text.")
    span = error.diagnostic and error.diagnostic.span
    if not span or span.kind == "fallback":  # which points at the end, wherever the mistake is
        return mistake(error.message)
    number = source.encode()[: span.start].count(b"\n")
    line = source.split("\n")[number].strip()
    return mistake(f"On line {number + 1}, `{line[:200]}`: {error.message}")
