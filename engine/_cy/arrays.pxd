cdef object run(operator, inputs, out)
