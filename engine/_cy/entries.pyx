"""Each entry of the C ABI as a Python function. The blocking ones release the GIL, and no other does."""

from cpython.object cimport PyObject

from engine._core cimport abi

from .watch cimport NEW_ARRAY, VIEW, anyone_watches, note_other, noted


def invoke(operator, inputs, out):
    return abi.invoke(operator, inputs, out)


def invoke_pair(operator, left, right, out):
    return abi.invoke_pair(operator, left, right, out)


def register_plan(operator, inputs, out, plan):
    return abi.register_plan(operator, inputs, out, plan)


def new_array(spec):
    result = abi.new_array(spec)
    return noted(NEW_ARRAY, (spec,), result) if anyone_watches() else result


def view(array, spec, long offset):
    result = abi.view(array, spec, offset)
    return noted(VIEW, ((spec, offset), array), result) if anyone_watches() else result


def view_rows(array, key):
    note_other()
    return abi.view_rows(array, key)


def become(blank, array):
    note_other()
    return abi.become(blank, array)


def lend(array, ticket):
    return abi.lend(array, ticket)


def adopt(spec, memory, int shared_with_host):
    return abi.adopt(spec, memory, shared_with_host)


def copy_in(spec, memory):
    return abi.copy_in(spec, memory)


def copy_out(array):
    note_other()
    return abi.copy_out(array)


def expose(array, int shared_with_host):
    note_other()
    return abi.expose(array, shared_with_host)


def locate(array, int shared_with_host):
    note_other()
    return abi.locate(array, shared_with_host)


def push(job, reads, writes, int priority, int flags):
    note_other()
    return abi.push(job, reads, writes, priority, flags)


def follow(ticket, job):
    return abi.follow(ticket, job)


def mark(handle, int readers_too):
    note_other()
    return abi.mark(handle, readers_too)


def cancel(ticket):
    return abi.cancel(ticket)


def state(ticket):
    return abi.state(ticket)


def failure(ticket, int observe):
    return abi.failure(ticket, observe)


def take_failures():
    return abi.take_failures()


def last_cycle():
    return abi.last_cycle()


def take_job():
    note_other()
    return abi.take_job()


def finish_job(report):
    return abi.finish_job(report)


def running_ticket():
    return abi.running_ticket()


def answer(ticket, report):
    return abi.answer(ticket, report)


def wait_for_job():
    with nogil:
        status = abi.wait_for_job()
    return status


def wait_for_task(ticket, lender, int or_quiet, double seconds):
    with nogil:
        status = abi.wait_for_task(<PyObject*>ticket, <PyObject*>lender, or_quiet, seconds)
    return status


def wait_for_scope(long horizon, lender, int or_quiet, double seconds):
    with nogil:
        status = abi.wait_for_scope(horizon, <PyObject*>lender, or_quiet, seconds)
    return status


def wait_for_room(double seconds):
    with nogil:
        status = abi.wait_for_room(seconds)
    return status


def wait_before_fork(long horizon, double seconds):
    with nogil:
        status = abi.wait_before_fork(horizon, seconds)
    return status


def wait_for_threads(int in_tasks_too, double seconds):
    with nogil:
        status = abi.wait_for_threads(in_tasks_too, seconds)
    return status


def release_cached_memory():
    with nogil:
        status = abi.release_cached_memory()
    return status


def configure(settings, serve):
    return abi.configure(settings, serve)


def make_synchronous():
    return abi.make_synchronous()


def shut_down():
    return abi.shut_down()


def horizon():
    return abi.horizon()


def stats():
    return abi.stats()


def describe():
    return abi.describe()


def pause(int on, long seed):
    return abi.pause(on, seed)


def step():
    with nogil:
        status = abi.step()
    return status


def start_trace(long capacity):
    return abi.start_trace(capacity)


def annotate(long label):
    return abi.annotate(label)


def stop_trace():
    return abi.stop_trace()


def select_events(long events, long capacity):
    return abi.select_events(events, capacity)


def note(long a, long b, long c):
    return abi.note(a, b, c)


def take_records(long least):
    return abi.take_records(least)
