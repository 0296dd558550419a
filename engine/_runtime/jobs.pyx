"""The Python half of a task, and running one."""

cimport cython

from engine._runtime import timeline
from engine._runtime.failures import Report
from engine._runtime.frontend import abi

take_job, finish_job = abi.take_job, abi.finish_job


cdef class Job:
    cdef tuple take_call(self):
        call, self._call = self._call, None
        return call


cpdef str name_of(label):
    return str(label if isinstance(label, str) else getattr(label, "__qualname__", type(label).__name__))


def run_next():
    """Run a ready task on this thread, if there is one."""
    cdef Job job = take_job()
    if job is None:
        return False
    report = began = None
    try:
        context, function, arguments = job.take_call()
        began = timeline.wants_jobs and timeline.now()
        job._value = context.run(function, *arguments)
    except BaseException as error:
        report = Report(name_of(job._label), error)
    finally:
        name = name_of(job._label)
        with cython.critical_section(job):
            job._label = name
        if began:
            timeline.note_job(name, began)
        job = context = function = arguments = None  # whoever waits may count on the task's arrays being released
        finish_job(report)
    return True
