"""Importing this declares every operator, and lets the core ask for their plans."""

from engine._ops import calls, creation, elementwise, functions, layout, nd_layout

__all__ = ["calls", "creation", "elementwise", "functions", "layout", "nd_layout"]
