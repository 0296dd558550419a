import numpy as np
import pytest

from engine import autograd, nd


@pytest.mark.parametrize(
    ("name", "shapes", "options", "expected"),
    [
        ("Pooling", [(0, 2, 3, 3)], {"kernel": (2, 2)}, (0, 2, 2, 2)),
        ("Pooling", [(2, 0, 3, 3)], {"kernel": (2, 2), "pool_type": "avg"}, (2, 0, 2, 2)),
        ("Deconvolution", [(0, 3, 2, 2), (3, 2, 2, 2)], {"kernel": (2, 2), "num_filter": 2}, (0, 2, 3, 3)),
        ("LayerNorm", [(0, 20), (20,), (20,)], {}, (0, 20)),
        ("BatchNorm", [(0, 2, 30), *[(2,)] * 4], {}, (0, 2, 30)),
        ("GroupNorm", [(0, 2, 30), (1,), (1,)], {}, (0, 2, 30)),
        ("LRN", [(2, 0, 3, 3)], {"nsize": 3}, (2, 0, 3, 3)),
        ("SoftmaxOutput", [(0, 3), (0,)], {}, (0, 3)),
        ("CTCLoss", [(0, 2, 3), (2, 1)], {}, (2,)),
        ("CTCLoss", [(3, 2, 3), (2, 0)], {}, (2,)),
        ("RNN", [(4, 0, 3), (42,), (1, 0, 2)], {"mode": "gru", "state_size": 2, "num_layers": 1}, (4, 0, 2)),
    ],
)
def test_empty_inputs_leave_no_nan(name, shapes, options, expected):
    inputs = [nd.ones(shape) for shape in shapes]
    for x in inputs[:3]:
        x.attach_grad()
    with autograd.record():
        y = getattr(nd, name)(*inputs, **options)
    y.backward()
    assert y.shape == expected
    assert all(np.isfinite(each.asnumpy()).all() for each in [y, *inputs, *[x.grad for x in inputs[:3]]])
