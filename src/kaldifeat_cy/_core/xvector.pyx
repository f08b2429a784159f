"""X-vector chunk placement, affine layers and pooling sums."""

from libc.stdint cimport int64_t

import numpy as np

from kaldifeat_cy.capi cimport (
    KFC_AFFINE_MAX_TAPS, kfc_add_row_sums, kfc_affine, kfc_affine_apply, kfc_affine_create, kfc_affine_destroy,
    kfc_affine_stride, kfc_error, kfc_row_range, kfc_rows, kfc_status, kfc_xvector_chunks,
)
from .base cimport check


MAX_TAPS = KFC_AFFINE_MAX_TAPS


cdef kfc_rows as_rows(const float[:, :] matrix) except *:
    if matrix.shape[1] > 1 and matrix.strides[1] != 4:
        raise ValueError("the core takes matrices whose rows are contiguous")
    cdef size_t stride = matrix.strides[0] // 4 if matrix.shape[0] > 1 else matrix.shape[1]
    return kfc_rows(&matrix[0, 0], matrix.shape[0], matrix.shape[1], stride)


cdef const kfc_row_range *as_ranges(const int64_t[:, ::1] ranges) except? NULL:
    if ranges.shape[1] != 2:
        raise ValueError("a range is a first row and a count")
    return <const kfc_row_range *>&ranges[0, 0]


def place_chunks(size_t num_frames, size_t chunk_size, size_t context):
    """The first frame of each chunk."""
    cdef size_t count
    cdef kfc_error err
    check(kfc_xvector_chunks(num_frames, chunk_size, context, NULL, 0, &count, &err), &err)
    starts = np.empty(count, np.int64)
    cdef int64_t[::1] view = starts
    check(kfc_xvector_chunks(num_frames, chunk_size, context, &view[0], count, &count, &err), &err)
    return starts


cdef class Affine:
    cdef kfc_affine *ptr
    cdef readonly size_t stride

    def __cinit__(self, const float[:, :, ::1] weights not None, const float[::1] bias not None, bint relu):
        """`weights` is (outputs, taps, inputs)."""
        cdef kfc_error err
        cdef kfc_status status
        if bias.shape[0] != weights.shape[0]:
            raise ValueError("the bias needs one value for each output")
        with nogil:
            status = kfc_affine_create(
                &weights[0, 0, 0], &bias[0], weights.shape[2], weights.shape[0], weights.shape[1], relu, &self.ptr, &err
            )
        check(status, &err)
        self.stride = kfc_affine_stride(self.ptr)

    def __dealloc__(self):
        kfc_affine_destroy(self.ptr)

    def apply(self, matrix, ranges, size_t dilation, float[:, ::1] out not None):
        cdef kfc_rows rows = as_rows(matrix)
        cdef const kfc_row_range *first = as_ranges(ranges)
        cdef size_t count = len(ranges), capacity = out.shape[0] * out.shape[1]
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_affine_apply(self.ptr, rows, first, count, dilation, &out[0, 0], capacity, &err)
        check(status, &err)


def add_row_sums(matrix, ranges, size_t step, double[:, :, ::1] sums not None):
    cdef kfc_rows rows = as_rows(matrix)
    cdef const kfc_row_range *first = as_ranges(ranges)
    cdef size_t count = len(ranges), capacity = sums.shape[0] * sums.shape[1] * sums.shape[2]
    cdef kfc_error err
    cdef kfc_status status
    with nogil:
        status = kfc_add_row_sums(rows, first, count, step, &sums[0, 0, 0], capacity, &err)
    check(status, &err)
