cimport cython

from kaldifeat_cy.capi cimport kfc_features


@cython.final
cdef class Block:
    cdef Py_buffer view
    cdef void *data
    cdef size_t rows, columns, size

    cdef kfc_features features(self) noexcept nogil


cdef Block borrow(object array, size_t itemsize, bint writable)
