"""The passes over every record. They run while the program does."""

from libc.stdint cimport int64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair

from engine._core.trace cimport Event, Record

from engine._runtime import timeline
from engine._runtime.timeline import Label, number_of

LIVE_BYTES = Label(timeline.COUNTER, "Memory: cpu/0", "Device Storage")


cdef struct Tally:
    int64_t count
    double total, least, most


cdef inline int64_t numbered(unordered_map[int64_t, int64_t]& known, int64_t address, kind, dict names) except -1:
    cdef int64_t* number = &known[address]
    if not number[0]:
        number[0] = number_of(kind, names[address])
    return number[0]


def label(unsigned char[::1] data, dict names, dict merged):
    """Replace the addresses in records by the numbers of labels.

    `merged` holds the names of fused tasks by their leader, whose own record may be in the next batch.
    """
    cdef unordered_map[int64_t, int64_t] operators, kernels, helps
    cdef int64_t live_bytes = number_of(*LIVE_BYTES)
    cdef int64_t* fields
    cdef Record* record
    cdef size_t i
    operator, kernel, help = timeline.OPERATOR, timeline.KERNEL, timeline.HELP
    for i in range(data.shape[0] // sizeof(Record)):
        record = <Record*>&data[0] + i
        fields = record.fields
        if record.event == Event.MERGED:
            merged.setdefault(fields[3], []).append(names[fields[0]])
        elif record.event == Event.RAN and merged and fields[2] in merged:
            fields[0] = number_of(operator, f"fused({', '.join([names[fields[0]], *merged.pop(fields[2])])})")
        elif record.event == Event.RAN:
            fields[0] = numbered(operators, fields[0], operator, names)
        elif record.event == Event.STEP:
            fields[0] = numbered(kernels, fields[0], kernel, names)
        elif record.event == Event.HELPED:
            fields[0] = numbered(helps, fields[0], help, names)
        elif record.event == Event.MEMORY:
            fields[2], fields[0] = fields[0], live_bytes


cpdef bint has_label(Event event) noexcept:
    """Whether the first field of such a record is a label's number, once `label` has seen it."""
    return event in (Event.RAN, Event.STEP, Event.HELPED, Event.MEMORY, Event.NOTED)


def tally(const unsigned char[::1] data):
    """For each label, the count, sum, least and greatest of its values; for each thread, its native time."""
    cdef unordered_map[int64_t, Tally] tallies
    cdef unordered_map[unsigned long, double] native_time
    cdef pair[int64_t, Tally] entry
    cdef const Record* record
    cdef Tally* own
    cdef double value
    cdef bint native
    cdef size_t i
    for i in range(data.shape[0] // sizeof(Record)):
        record = <const Record*>&data[0] + i
        native = record.event == Event.RAN or record.event == Event.HELPED
        if not has_label(record.event):
            continue
        value = record.time - record.fields[1] if record.fields[1] else record.fields[2]
        own = &tallies[record.fields[0]]
        own.least, own.most = (min(own.least, value), max(own.most, value)) if own.count else (value, value)
        own.count += 1
        own.total += value
        if record.event != Event.MEMORY:  # any thread may free memory, and gets no lane for it
            native_time[record.thread] += value * native
    totals = {}
    for entry in tallies:
        totals[entry.first] = entry.second.count, entry.second.total, entry.second.least, entry.second.most
    return totals, native_time
