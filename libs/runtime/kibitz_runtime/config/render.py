"""The `render` section. What is past one of its limits reaches the member as text."""

from typing import Literal

from pydantic import Field

from kibitz_runtime.config.section import Section


class RenderConfig(Section):
    engine: Literal["auto", "merman", "browser"] = Field(
        default="auto",
        description="What draws diagrams. `auto` is the browser if Playwright, Chromium and mermaid.js "
        "are all installed, and otherwise merman.",
    )
    processes: int = Field(
        default=1,
        gt=0,
        description="Processes that draw tables and formulas, and as many again for diagrams.",
    )
    table_rows: int = Field(default=500, gt=0, description="The most rows in a table that is drawn.")
    table_columns: int = Field(default=30, gt=0, description="The most columns in a table that is drawn.")
    table_characters: int = Field(
        default=200_000, gt=0, description="The most text in a table that is drawn."
    )
    diagram_characters: int = Field(default=50_000, gt=0, description="The longest diagram that is drawn.")
    formula_characters: int = Field(default=4000, gt=0, description="The longest formula that is drawn.")
    picture_megapixels: float = Field(default=16, gt=0, description="The largest picture that is made.")
    seconds: float = Field(default=20, gt=0, le=50, description="How long one drawing may take.")
