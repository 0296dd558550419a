"""File formats, on bytes and NumPy arrays. Nothing here touches the scheduler."""
