"""The entries of abi.pxd. This is the only layer of the core that reads Python objects or makes them."""

cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.contextvars cimport get_value
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from cpython.slice cimport PySlice_GetIndicesEx
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.atomic cimport memory_order_relaxed
from libcpp.pair cimport pair
from libcpp.unordered_set cimport unordered_set
from libcpp.vector cimport vector

from . cimport handles, scheduler, storage, trace
from .buffers cimport Buffer, data_of, foreign_buffer
from .handles cimport WAIT_UNTIL_ENDED, WAIT_WHILE_BUSY, Array, Handle, Kind, Operator, Spec, Ticket, Var
from .handles cimport LONE, buffer_of, is_an_array, new_ticket
from .plan_cache cimport CachedPlan, compile_plan, find, store
from .runner cimport Operand, Program, copy_program, new_native_task, run_now
from .scheduler cimport COERCE, EXCLUSIVE, INHERITS, MARKER, MISS, OK, OVERWRITE, PYTHON, READ, UPDATE, WRITES
from .scheduler cimport Failure, Request, Status, Task
from .slices cimport PySliceObject
from .storage cimport drop_buried
from .trace cimport Event, tracing

from . import hooks

cnp.import_array()

include "entries/common.pxi"
include "entries/operators.pxi"
include "entries/arrays.pxi"
include "entries/tasks.pxi"
include "entries/engine.pxi"
