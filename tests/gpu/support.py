import engine
from engine._runtime.frontend import abi
from engine._runtime.waiting import block


def enqueued():
    """Wait for every task, but not for the device, and let go of whatever the tasks have dropped."""
    block(abi.wait_for_scope, abi.horizon(), None, False, timeout=60)
    engine.stats()


def other_gpu():
    return engine.gpu(1 % engine.num_gpus())
