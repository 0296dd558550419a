"""The jobs of operator calls. Thousands may be pending, and Python's cycle collector is kept from visiting them: that
would cost as much as running them. No cycle can pass through a job or a cell.
"""

from engine._runtime.jobs cimport Job

from contextvars import Context


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)


cdef class Call(Job):
    cdef object function, operands, overlapping

    cdef tuple take_call(self):
        call = Context(), self.function, (self.operands, self.overlapping)
        self.function = self.operands = self.overlapping = None
        return call


def new_job(cuda, name, function, list operands not None, list overlapping not None):
    """One that calls `function(operands, overlapping)`. `cuda` is the module, and the rest is as for a GpuPlan."""
    if cuda.forked:
        cuda.require(0)
    cdef Call job = Call.__new__(Call)
    job._label, job.function, job.operands, job.overlapping = name, function, operands, overlapping or ()
    PyObject_GC_UnTrack(<void*>job)
    PyObject_GC_UnTrack(<void*>operands)
    for operand in operands:
        if type(operand) is tuple:
            cell = (<tuple>operand)[0]
            for each in (operand, cell, cell.blocks, cell.readers):
                PyObject_GC_UnTrack(<void*>each)
    return job
