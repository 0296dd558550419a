import numpy as np
import pytest

import engine as mx


def test_a_registry_of_ones_own():
    class Thing:
        def __init__(self, size=1):
            self.size = size

    @mx.registry.get_register_func(Thing, "thing")
    @mx.registry.get_alias_func(Thing, "thing")("Crate")
    class Box(Thing):
        pass

    create = mx.registry.get_create_func(Thing, "thing")
    made = create("BOX", 2), create(thing="crate", size=2), create('{"thing": "box", "size": 2}')
    assert {(type(x), x.size) for x in made} == {(Box, 2)}
    assert mx.registry.get_registry(Thing) == {"box": Box, "crate": Box}
    assert mx.registry.get_registry(mx.init.Initializer)["xavier"] is mx.init.Xavier
    with pytest.raises(ValueError, match="no thing called 'bag'"):
        create("bag")


def test_a_logger_gets_one_handler(tmp_path):
    for _ in range(2):
        logger = mx.log.get_logger(str(tmp_path), tmp_path / "log", level=mx.log.INFO)
    logger.info("once")
    logger.handlers.pop().close()
    assert (tmp_path / "log").read_text().count("once") == 1


def test_the_load_initializer_takes_numpy_arrays():
    weight = mx.nd.zeros(2)
    mx.init.Load({"arg:weight": np.array([1, 2])})("weight", weight)
    assert weight.asnumpy().tolist() == [1, 2]
