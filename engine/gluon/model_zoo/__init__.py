"""Well-known architectures, with the parameter names that MXNet's files have."""

from engine.gluon.model_zoo import model_store, vision

__all__ = ["model_store", "vision"]
