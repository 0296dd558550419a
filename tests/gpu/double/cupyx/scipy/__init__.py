"""Only `linalg`."""
