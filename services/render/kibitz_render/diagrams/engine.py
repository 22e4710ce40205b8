"""What the two engines have in common."""

import re
from typing import Any, Protocol

from kibitz_contracts.render import Theme
from kibitz_render.raster import FAMILY
from kibitz_render.results import Page, Refused, alt_text
from kibitz_render.themes import THEMES, css

_PREAMBLE = re.compile(r"\A(?:\s*+(?![a-z%-]|C4)[^\n]*[:.!：。][ \t]*\n)+(?=\s*(?:[a-z]|C4|%%|---))")
"""Sentences before the diagram. Its own first line may end in a colon too: `gitGraph LR:`."""
_OWN_COLOURS = re.compile(r"\bfill\s*:|\b(?:rect|box)\s+rgb|\btheme(?:Variables)?['\"]?\s*:(?!\s*['\"]?dark)")
_NO_TYPE = re.compile(r"no (Mermaid )?diagram (type )?detected", re.IGNORECASE)
_TYPES = (
    "flowchart TD, sequenceDiagram, classDiagram, stateDiagram-v2, erDiagram, gantt, pie, mindmap, timeline "
    "or xychart-beta"
)
_SERIES = {
    "dark": ("#4752c4", "#1f7a5c", "#a8571b", "#a63d6b", "#1d6f96", "#7446b8", "#7d7320", "#a83c3c"),
    "light": ("#aab2fa", "#8fdcc0", "#fbc690", "#f5a9cb", "#96d3f0", "#cfb2f7", "#e8de8b", "#f5a8a8"),
}


class Engine(Protocol):
    def draw(self, source: str, theme: Theme, most_pixels: int) -> bytes:
        """A PNG. Raises `Refused`. Reads no file and no address that the source names."""


def draw_diagram(engine: Engine, source: str, theme: Theme, most_pixels: int) -> list[Page]:
    source = _PREAMBLE.sub("", source.removeprefix("\ufeff").replace("\r\n", "\n"), count=1).strip("\n")
    if _OWN_COLOURS.search(source):  # chosen for a white page and dark text
        theme = "light"
    return [Page(engine.draw(source, theme, most_pixels), alt_text(f"Diagram, in Mermaid: {source}"))]


def mistake(message: str) -> Refused:
    if _NO_TYPE.search(message):
        return Refused("invalid", f"The first line should name the type of diagram, such as {_TYPES}.")
    return Refused("invalid", message[:1000])


def mermaid_config(theme: Theme) -> dict[str, Any]:
    colours, dark = THEMES[theme], theme == "dark"
    paper, ink, accent = css(colours.paper), css(colours.ink), css(colours.accent)
    node, line = ("#343859", "#a4a9b8") if dark else (css(colours.band), "#5c6273")
    variables: dict[str, Any] = {
        "darkMode": dark,
        "fontFamily": FAMILY,
        "background": paper,
        "useGradient": False,
        "dropShadow": "none",
        "pieOpacity": "1",
        "xyChart": {
            "backgroundColor": paper,
            "plotColorPalette": f"{accent},#2fb98a,#f0932b,#e8609f,#35aee2",
        },
    }
    for colour, names in {
        node: "primaryColor mainBkg",
        accent: "primaryBorderColor nodeBorder",
        ink: "primaryTextColor textColor taskTextDarkColor",
        line: "lineColor",
        css(colours.chip): "secondaryColor noteBkgColor doneTaskBkgColor",
        css(colours.stripe): "tertiaryColor rowEven altSectionBkgColor",
        css(colours.rule): "clusterBorder noteBorderColor gridColor doneTaskBorderColor",
        paper: "edgeLabelBackground relationLabelBackground rowOdd pieStrokeColor pieOuterStrokeColor",
    }.items():
        variables |= dict.fromkeys(names.split(), colour)
    variables |= {
        "noteTextColor": ink,
        "critBkgColor": _SERIES[theme][7],
        "activeTaskBkgColor": _SERIES[theme][0],
    }
    for number in range(12):
        colour = _SERIES[theme][number % 8]
        variables |= {f"pie{number + 1}": colour, f"cScale{number}": colour, f"cScaleLabel{number}": ink}
        variables[f"cScaleInv{number}"] = colour
        if number < 8:
            variables |= {f"git{number}": colour, f"gitBranchLabel{number}": ink, f"fillType{number}": colour}
    return {
        "theme": "base",
        "themeVariables": variables,
        "layout": "dagre",
        "look": "classic",
        "fontFamily": FAMILY,
        "flowchart": {"minNodeWidth": 0, "wrappingWidth": 200, "nodeSpacing": 36, "rankSpacing": 40},
        "sequence": {"mirrorActors": False, "width": 120},
        "gantt": {
            "useWidth": 900,
            "fontSize": 14,
            "sectionFontSize": 14,
            "barHeight": 26,
            "leftPadding": 110,
        },
    }
