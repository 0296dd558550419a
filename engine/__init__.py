"""An asynchronous dependency engine for array programs, and a drop-in for Apache MXNet."""
