"""`mx.nd.utils`: another way to reach the functions that make, load and save arrays."""

from engine.ndarray.creation import array, empty, zeros
from engine.ndarray.files import load, load_frombuffer, save

__all__ = ["array", "empty", "load", "load_frombuffer", "save", "zeros"]
