"""The dependency scheduler. It knows variables and tasks, and nothing of arrays or Python objects' contents.

Invariants:
- Each variable has a queue of accesses in push order. A task starts when all its accesses are granted, so results
  equal running the tasks one by one.
- Tasks form a tree under `root`. A task ends when it is closed and its children have ended.
- The graph of "cannot end before" (queue order, parent to child, waiter to awaited) has no cycle. Only a child's
  push or a task's wait could add one, and both check.
- Whenever the lock is released through `unlock_scheduler`, enough threads are awake for the ready tasks.

One lock guards everything. A lock per variable would need a second protocol to make a push atomic, and a third to
search for cycles or to hand a forked child a consistent graph. No kernel longer than a few hundred nanoseconds runs
under this lock, and a task is queued only if it costs microseconds or has to wait.

Functions declared in scheduler.pxd take the lock themselves; the others expect it held, unless they say otherwise.
The parts below are one module so that they inline into each other.
"""

from cython.operator cimport dereference, preincrement
from libc.string cimport memset
from libcpp.atomic cimport memory_order_acq_rel, memory_order_acquire, memory_order_relaxed, memory_order_release
from libcpp.map cimport map as ordered_map
from libcpp.utility cimport pair

from .locks cimport SCHEDULER, acquire, acquire_all, forget_sleepers, release, release_all
from .storage cimport FAILURE, TASK, allocate, assume_janitor, bury, deallocate
from .sync cimport ASLEEP, MICROSECOND, MILLISECOND, SECOND, SIGNALLED, SPINNING
from .sync cimport futex_wake, now, park, prefetch, pthread_atfork, pthread_self, sleep_for
from .sync cimport spin_briefly, start_thread
from .trace cimport Event, note, tracing

include "scheduling/state.pxi"
include "scheduling/variables.pxi"
include "scheduling/failures.pxi"
include "scheduling/tasks.pxi"
include "scheduling/ready.pxi"
include "scheduling/cycles.pxi"
include "scheduling/fusion.pxi"
include "scheduling/threads.pxi"
include "scheduling/workers.pxi"
include "scheduling/runners.pxi"
include "scheduling/waits.pxi"
include "scheduling/process.pxi"
include "scheduling/inspection.pxi"
