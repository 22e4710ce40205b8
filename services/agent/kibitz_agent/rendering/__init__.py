"""Lays an answer out as Discord messages, with its tables, diagrams and formulas as pictures."""

from kibitz_agent.rendering.renderer import Renderer

__all__ = ["Renderer"]
