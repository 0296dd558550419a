"""Each operator once: its checks, shape and dtype rule, kernels and gradient. See docs/operators.md."""
