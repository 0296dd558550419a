"""Gluon's less settled parts."""

from engine.gluon.contrib import data

__all__ = ["data"]
