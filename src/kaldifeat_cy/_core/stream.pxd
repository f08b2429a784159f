cimport cython
from libc.stdint cimport int64_t

from .base cimport kfc_error, kfc_status


cdef extern from "kaldifeat_cy/stream.h" nogil:
    ctypedef struct kfc_stream
    ctypedef bint c_bool "bool"
    ctypedef c_bool (*kfc_keep_going)(void *context) noexcept nogil


cdef c_bool check_signals(void *raised) noexcept with gil


cdef class Frames:
    cdef readonly Py_ssize_t dim
    cdef int64_t count_ready(self) noexcept
    cdef int64_t count_forgotten(self) noexcept
    cdef int fetch(self, int64_t first, size_t count, float *out) except -1


cdef class Stream(Frames):
    cdef kfc_stream *ptr
    cdef object owner
    cdef list raised
    cdef cython.pythread_type_lock lock
    cdef Stream adopt(self, kfc_status status, const kfc_error *err, object owner)
    cdef int check_fed(self, kfc_status status, const kfc_error *err) except -1
    cdef int fetch_locked(self, int64_t first, size_t count, float *out) except -1
