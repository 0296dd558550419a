"""Image operations on NumPy arrays of shape (height, width, channels).

They make no engine arrays and never change their input, so loader workers can call them freely. Sizes are
(width, height), as in MXNet. Random ones draw from `rng`: the `random` module or a `random.Random`.
"""
