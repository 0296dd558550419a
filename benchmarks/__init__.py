"""Our speed beside each peer's, as ratios from one run. `make bench` runs it."""
