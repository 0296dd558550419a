"""mx.np's array class, its conversions to and from NDArray, and NumPy mode."""

import copy
import pickle
import threading

import numpy
import pytest

import engine
from engine import MXNetError, autograd, nd, np, npx


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: np.array(1), "array(1.)"),
        (lambda: np.array(numpy.ones(2)), "array([1., 1.], dtype=float64)"),
        (lambda: np.array([np.ones(1), np.zeros(1)]), "array([[1.],\n       [0.]])"),
        (lambda: np.arange(2) > 0, "array([False,  True])"),
        (lambda: np.arange(2, dtype="int32") + 0.5, "array([0.5, 1.5])"),
        (lambda: np.arange(2, dtype=int).argmax(), "array(1, dtype=int64)"),
        (lambda: np.full((0, 2), True), "array([], shape=(0, 2), dtype=bool)"),
        (lambda: np.where(np.arange(2), 1, 0), "array([0., 1.])"),
        (lambda: np.split(np.ones(1), 1), "[array([1.])]"),
        (lambda: pickle.loads(pickle.dumps(np.ones((), "uint8"))), "array(1, dtype=uint8)"),
        (lambda: copy.deepcopy(np.ones(1)), "array([1.])"),
        (lambda: f"{np.array(0.5):.2f} {np.ones(2)}", "'0.50 [1. 1.]'"),
        (lambda: float(np.sqrt(4) + np.maximum(1, 2)), "4.0"),
    ],
)
@pytest.mark.main_memory
def test_results_print_as_in_mxnet(make, text):
    assert repr(make()) == text


@pytest.mark.main_memory
def test_a_scalar_is_made_on_the_current_context():
    contexts = [np.array(0).ctx]
    with engine.cpu(1):
        contexts += [np.array(0).ctx, np.empty_like(np.array(0, ctx=engine.cpu(2))).ctx]
    assert [*contexts, np.array(0).ctx] == [engine.cpu(each) for each in (0, 1, 2, 0)]


def test_only_contiguous_slices_and_conversions_are_views():
    x = np.zeros((2, 3))
    views = [x[0], x[0, 1], x.detach(), x.as_nd_ndarray().as_np_ndarray(), np.asarray(x)]
    copies = [x[:, 1], x.reshape(-1), x.T, x.flatten(), np.split(x, 2)[0], np.atleast_2d(x), np.array(x)]
    assert [np.shares_memory(x, y) for y in views + copies] == [True] * len(views) + [False] * len(copies)


def test_in_place_operations_keep_the_array():
    x = whole = np.array([3, 1, 2], dtype="int32")
    x |= 4
    x.sort()
    assert x is whole and x.tolist() == [5, 6, 7]
    with pytest.raises(TypeError, match="int32"):
        x += 0.5


def test_it_is_an_ndarray_without_that_classs_own_methods():
    assert isinstance(np.ones(1), nd.NDArray)
    assert not hasattr(np.ones(1), "asscalar")
    with pytest.raises(TypeError, match="cannot be mixed"):
        np.ones(1) + nd.ones(1)


def test_gradients_pass_through_conversions_again_and_again():
    x = nd.array([1, 2])
    x.attach_grad()
    view = x.as_np_ndarray()
    for factor in (1, 2):
        with autograd.record():
            y = (view * view * factor).as_nd_ndarray() + x
        y.backward()
        assert view.grad.tolist() == x.grad.tolist() == [2 * factor + 1, 4 * factor + 1]
    assert type(view.grad) is np.ndarray


def test_save_and_load(tmp_path):
    npx.save(tmp_path / "named", {"a": np.array(2), "b": np.ones((0, 2), "int64")})
    npx.save(tmp_path / "one", np.ones(1))
    assert repr(npx.load(tmp_path / "named")) == "{'a': array(2.), 'b': array([], shape=(0, 2), dtype=int64)}"
    assert repr(npx.load(tmp_path / "one")) == "[array([1.])]"


def test_thousands_of_arrays_can_be_joined():
    assert np.stack([np.array(each) for each in range(3000)]).tolist() == list(range(3000))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.concatenate([])", "at least one array"),
        ("np.einsum('ij,jk', x, x)", "cannot be broadcast"),
        ("np.einsum('i', x)", "number of axes"),
        ("np.einsum('ij->k', x)", "output subscript"),
        ("np.einsum('ii', x)", "different lengths"),
        ("np.pad(x, -1)", "negative"),
        ("np.delete(x, 9, 0)", "out of bounds"),
        ("np.roll(x, 1, 2)", "axis 2"),
        ("np.zeros(2, order='F')", "C order"),
        ("np.linalg.norm(x, 3)", "not a norm of matrices"),
        ("np.exp([1])", "convert it with array"),
        ("npx.reshape(x, (-3, -1))", "length 1"),
        ("npx.constraint_check(x > 1, 'too small').item()", "too small"),
    ],
)
def test_a_wrong_call_names_its_cause(code, message):
    with pytest.raises(MXNetError, match=message):
        eval(code, {"np": np, "npx": npx, "x": np.ones((2, 3))})


def mode():
    return npx.is_np_shape(), npx.is_np_array()


def test_the_mode_belongs_to_its_thread():
    seen = []

    def run(change):
        change()
        seen.append(mode())

    with engine.np_shape():
        for change in (npx.set_np, lambda: None):
            thread = threading.Thread(target=run, args=(change,))
            thread.start()
            thread.join()
        seen.append(mode())
    assert [*seen, mode()] == [(True, True), (False, False), (True, False), (False, False)]


@pytest.mark.main_memory
def test_a_hybrid_block_finds_both_namespaces_under_f():
    @npx.use_np
    class Block(engine.gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            return F.np.concatenate([F.npx.relu(x), F.np.ones(1)])

    block, x = Block(), np.array([-1, 2])
    eager = block(x)
    block.hybridize()
    assert repr(eager) == repr(block(x)) == "array([0., 2., 1.])"


def test_arrays_cannot_be_on_without_shapes():
    with pytest.raises(ValueError, match="need NumPy shapes"):
        npx.set_np(shape=False)
    with engine.np_array(), pytest.raises(ValueError, match="reset_np"):
        engine.set_np_shape(False)


def test_use_np_covers_functions_and_inherited_methods():
    class Base:
        def inherited(self):
            return mode()

    @npx.use_np
    class Derived(Base):
        viewed = property(lambda self: mode())
        static = staticmethod(mode)

    assert Derived().inherited() == Derived().viewed == Derived.static() == npx.use_np(mode)() == (True, True)
    assert Base().inherited() == (False, False)
    assert engine.use_np_shape(lambda: nd.ones(2)[0].shape)() == ()
