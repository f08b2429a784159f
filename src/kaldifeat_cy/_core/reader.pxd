cdef enum:
    LONGEST_WORD = 1 << 16


cdef class Reader:
    cdef readonly str name
    cdef public object key
    cdef public bint in_archive, binary
    cdef public object _ahead  # a token that has been looked at but not taken
    cdef object _file
    cdef bytes _window
    cdef const unsigned char *_start
    cdef const unsigned char *_at
    cdef const unsigned char *_end

    cpdef settle(self)
    cdef int next_byte(self) except -2
    cdef int take(self, void *out, Py_ssize_t size) except -1
    cdef int pass_blanks(self) except -2
    cdef bytes take_until(self, bint line_end, Py_ssize_t limit)
    cdef bytes take_line(self, Py_ssize_t number)
    cdef bint take_header(self) except -1
    cdef object take_key(self)
    cdef object take_values(self, tuple shape, dtype, Py_ssize_t size)
