cdef class Job:
    cdef public tuple _call  # (context, function, arguments); None once it starts, to let go of the arguments
    cdef public object _label  # the name that the pusher gave, or else the function
    cdef readonly object _value
    cdef readonly object _ticket

    cdef tuple take_call(self)
