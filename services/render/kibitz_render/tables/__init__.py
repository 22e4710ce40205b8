"""Draws a table: cells to spans, spans to lines, lines to a grid, the grid to pages."""
