"""Lays an answer out as Discord messages, with its tables, diagrams and formulas as pictures."""

from kibitz_agent.rendering.renderer import Mend, Renderer
from kibitz_agent.rendering.workers import NotDrawn

__all__ = ["Mend", "NotDrawn", "Renderer"]
