"""What mx.nd and mx.np arrays have in common: their base class, basic indexing, and making them."""
