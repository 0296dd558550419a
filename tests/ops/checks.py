"""Checks an array function against NumPy, and its gradients against finite differences."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine import autograd, current_context, nd

FLOATS = ("float16", "float32", "float64")
NUMBERS = (*FLOATS, "int8", "uint8", "int32", "int64")
TOLERANCES = {"float16": 2e-2, "float32": 2e-5, "float64": 1e-11}


@dataclass
class Case:
    name: str
    function: Any  # of NDArrays
    reference: Any  # of NumPy arrays
    shapes: list  # for each call, the inputs' shapes
    domain: tuple = (-2, 2)
    dtypes: tuple = FLOATS
    order: int = 2  # of the gradients to check

    def inputs(self, shapes, dtype):
        generator = np.random.default_rng(len(self.name))
        low, high = self.domain
        if dtype not in FLOATS:
            low, high = max(low * 4, 0 if dtype == "uint8" else -128), high * 4
        return [np.asarray(generator.uniform(low, high, shape)).astype(dtype) for shape in shapes]


def as_list(results):
    return list(results) if isinstance(results, (list, tuple)) else [results]


def array_of(values):
    """A copy on the current context, with the same dtype and shape."""
    return nd.from_numpy(np.asarray(values), zero_copy=False).as_in_context(current_context())


def unaligned(values):
    """An array of these values that starts in the middle of its memory."""
    memory = array_of(np.concatenate([np.ones(1, values.dtype), values.ravel()]))
    return memory[1:].reshape(values.shape) if values.size else array_of(values)


def check_values(case):
    for dtype in case.dtypes:
        for shapes in case.shapes:
            inputs = case.inputs(shapes, dtype)
            arrays = [unaligned(x) for x in inputs]
            with np.errstate(all="ignore"):
                expected = as_list(case.reference(*[x.astype("float64") if dtype in FLOATS else x for x in inputs]))
            tolerance = TOLERANCES.get(dtype, 0)
            for actual, wanted in zip(as_list(case.function(*arrays)), expected, strict=True):
                wanted = np.asarray(wanted).astype(dtype)
                message = f"{dtype} {shapes}"
                np.testing.assert_allclose(actual.asnumpy(), wanted, tolerance, tolerance, err_msg=message, strict=True)
            for array, x in zip(arrays, inputs, strict=True):
                np.testing.assert_array_equal(array.asnumpy(), x, "an input was changed")


def check_gradients(case):
    for shapes in case.shapes:
        function = case.function
        for _ in range(case.order):
            check_first_gradient(function, case.inputs(shapes, "float64"))
            function = gradient_of(function)


def weights_for(results):
    generator = np.random.default_rng(1)
    return [array_of(generator.uniform(0.5, 1.5, y.shape)).astype(y.dtype) for y in results]


def gradient_of(function):
    """A differentiable function that returns gradients. Squaring makes them depend on the inputs."""

    def gradients(*arrays):
        with autograd.record():
            results = [y * y for y in as_list(function(*arrays))]
        return autograd.grad(results, list(arrays), weights_for(results), create_graph=True)

    return gradients


def check_first_gradient(function, inputs):
    def run(values):
        arrays = [array_of(x) for x in values]
        for array in arrays:
            array.attach_grad()
        with autograd.record():
            return arrays, as_list(function(*arrays))

    def total(values):
        return sum((y.asnumpy() * w.asnumpy()).sum() for y, w in zip(run(values)[1], weights, strict=True))

    arrays, results = run(inputs)
    weights = weights_for(results)
    autograd.backward(results, weights)
    generator = np.random.default_rng(2)
    for position, array in enumerate(arrays):
        direction = generator.standard_normal(array.shape)
        above, below = [
            total([x + step * direction if i == position else x for i, x in enumerate(inputs)])
            for step in (1e-6, -1e-6)
        ]
        np.testing.assert_allclose(
            (array.grad.asnumpy() * direction).sum(),
            (above - below) / 2e-6,
            rtol=1e-4,
            atol=1e-7 * (1 + abs(above)),
            err_msg=f"input {position} of shapes {[x.shape for x in inputs]}",
        )
