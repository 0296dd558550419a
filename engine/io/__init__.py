"""Data iterators."""
