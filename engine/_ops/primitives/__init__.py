"""Native kernels, wrapped as functions over Values. They have no gradients: Ops add those."""
