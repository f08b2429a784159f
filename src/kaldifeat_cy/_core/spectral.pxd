
from kaldifeat_cy.capi cimport kfc_plan


cdef class Plan:
    cdef kfc_plan *ptr
    cdef readonly size_t dim, frame_length, frame_shift, fft_length, frame_cost
    cdef readonly bint needs_raw_log_energy
