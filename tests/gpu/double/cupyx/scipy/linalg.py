import cupy


def solve_triangular(a, b, *, lower):
    """Like cuBLAS, it neither waits nor looks for a zero on the diagonal."""

    def substitute(x, a, b):
        for row in range(a.shape[-1])[:: 1 if lower else -1]:
            known = slice(row) if lower else slice(row + 1, None)
            found = (a[..., row, known, None] * x[..., known, :]).sum(-2)
            x[..., row, :] = (b[..., row, :] - found) / a[..., row, row, None]

    assert a.dtype == b.dtype and a.dtype.char in "fd" and a.shape[:-1] == b.shape[:-1]
    cupy.streams.use_library("cublas")
    result = cupy.ndarray(b.shape, b.dtype)
    cupy._later(substitute, result, a, b)
    return result
