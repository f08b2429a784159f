cimport cython


cdef extern from "kaldifeat_cy/postprocess.h" nogil:
    ctypedef struct kfc_features:
        const float *values
        size_t frames, dim


@cython.final
cdef class Block:
    cdef Py_buffer view
    cdef void *data
    cdef size_t rows, columns, size

    cdef kfc_features features(self) noexcept nogil


cdef Block borrow(object array, size_t itemsize, bint writable)
