from contextvars import Context

import pytest

import engine
from engine import autograd


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_generator_may_leave_its_scopes_out_of_turn(elsewhere):
    def batches():
        with engine.cpu(1), autograd.train_mode():
            yield

    def state():
        return engine.current_context(), autograd.is_recording(), autograd.is_training()

    generator = batches()
    Context().run(next, generator) if elsewhere else next(generator)
    with autograd.record():
        generator.close()
        assert state() == (engine.cpu(0), True, True)
    assert state() == (engine.cpu(0), False, False)
