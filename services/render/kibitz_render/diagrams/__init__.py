"""Draws Mermaid diagrams, with either of two engines."""
