"""DLPack, in both directions, with PyTorch."""

import pytest

from engine import nd, np

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("module", [nd, np], ids=["nd", "np"])
@pytest.mark.parametrize("offer", [lambda x: x, lambda x: x.to_dlpack_for_write()], ids=["object", "capsule"])
def test_to_torch(module, offer):
    x = module.zeros((1000, 1000))
    for _ in range(20):
        x += 1
    tensor = torch.from_dlpack(offer(x))
    assert tensor.min() == 20
    tensor *= 2
    x += 1
    assert tensor.min() == x.max().item() == 41


@pytest.mark.parametrize("module", [nd, np], ids=["nd", "np"])
@pytest.mark.parametrize("offer", [lambda x: x, torch.utils.dlpack.to_dlpack], ids=["object", "capsule"])
def test_from_torch(module, offer):
    tensor = torch.ones(1000, 1000, dtype=torch.float64)
    x = module.from_dlpack(offer(tensor))
    doubled = x * 2
    x += 1
    tensor *= 5
    assert (doubled.max().item(), x.min().item()) == (2, 10)
    assert module.from_dlpack(offer(torch.arange(4).reshape(2, 2).T)).tolist() == [[0, 2], [1, 3]]
