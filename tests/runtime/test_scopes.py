import re
import sys
from contextvars import Context
from pathlib import Path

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


@pytest.mark.skipif(sys.version_info < (3, 14), reason="no thread inherits context variables")
def test_a_thread_inherits_only_what_is_not_ours_unless_given_a_context(run_program):
    source = """
        from contextvars import ContextVar, copy_context
        from threading import Thread
        from engine import autograd

        theirs, seen = ContextVar("theirs"), []
        theirs.set(1)
        with autograd.record():
            for context in (None, copy_context()):
                thread = Thread(target=lambda: seen.append((theirs.get(), autograd.is_recording())), context=context)
                thread.start()
                thread.join()
        assert seen == [(1, False), (1, True)]
    """
    run_program(source, PYTHON_THREAD_INHERIT_CONTEXT=1)


def test_our_context_variables_are_named_as_ours():
    files = [path for pattern in ("*.py", "*.pyx") for path in Path(engine.__file__).parent.rglob(pattern)]
    names = [name for path in files for name in re.findall(r'ContextVar\(\s*"(.*?)"', path.read_text())]
    assert names and [name for name in names if not name.startswith("engine.")] == []
