cdef void borrow() noexcept nogil
cdef void give_back() noexcept nogil
