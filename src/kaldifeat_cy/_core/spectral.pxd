from libc.stdint cimport uint64_t

from .base cimport kfc_wave


cdef extern from "kaldifeat_cy/spectral.h" nogil:
    ctypedef struct kfc_plan
    ctypedef struct kfc_job:
        kfc_wave wave
        uint64_t seed
        size_t first, count
        float *out
        size_t capacity


cdef class Plan:
    cdef kfc_plan *ptr
    cdef readonly size_t dim, frame_length, frame_shift, fft_length, frame_cost
    cdef readonly bint needs_raw_log_energy
