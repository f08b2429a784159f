"""CMVN, deltas, splicing, transforms and VAD. Where there is a `first`, `out` takes the rows from that frame on."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer

from kaldifeat_cy.capi cimport (
    kfc_add_deltas, kfc_cmvn_accumulate, kfc_cmvn_apply, kfc_cmvn_apply_sliding, kfc_cmvn_options, kfc_cmvn_skip_column,
    kfc_compute_vad, kfc_delta_options, kfc_error, kfc_features, kfc_select_frames, kfc_sliding_cmvn_options,
    kfc_splice_frames, kfc_splice_options, kfc_status, kfc_transform_features, kfc_vad_options,
)
from kaldifeat_cy._core.base cimport NativeOptions, check, wrap_table


CMVN_OPTIONS = wrap_table(kfc_cmvn_options())
SLIDING_CMVN_OPTIONS = wrap_table(kfc_sliding_cmvn_options())
DELTA_OPTIONS = wrap_table(kfc_delta_options())
SPLICE_OPTIONS = wrap_table(kfc_splice_options())
VAD_OPTIONS = wrap_table(kfc_vad_options())


@cython.final
cdef class Block:
    """A contiguous matrix, or a vector as one column, for as long as this object lives.

    It is cheaper to make than a typed memoryview, which counts beside the few microseconds of an utterance.
    """

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef kfc_features features(self) noexcept nogil:
        return kfc_features(<const float *>self.data, self.rows, self.columns)


cdef Block borrow(object array, size_t itemsize, bint writable):
    cdef Block block = Block.__new__(Block)
    PyObject_GetBuffer(array, &block.view, PyBUF_C_CONTIGUOUS | (PyBUF_WRITABLE if writable else 0))
    if <size_t>block.view.itemsize != itemsize or not 1 <= block.view.ndim <= 2:
        raise TypeError(f"the core takes a vector or a matrix of float{8 * itemsize}")
    block.data, block.rows = block.view.buf, block.view.shape[0]
    block.columns = block.view.shape[1] if block.view.ndim == 2 else 1
    block.size = block.rows * block.columns
    return block


cdef Block borrow_per_frame(object array, Block features, str name):
    cdef Block block = borrow(array, sizeof(float), False)
    if block.size != features.rows:
        raise ValueError(f"there are {block.size} {name} for {features.rows} frames")
    return block


def accumulate(features, weights, size_t first, size_t count, stats):
    cdef kfc_error err
    cdef kfc_status status
    cdef Block given = borrow(features, sizeof(float), False), sums = borrow(stats, sizeof(double), True)
    cdef Block factors = None if weights is None else borrow_per_frame(weights, given, "weights")
    cdef float *factor_values = NULL if factors is None else <float *>factors.data
    with nogil:
        status = kfc_cmvn_accumulate(given.features(), factor_values, first, count, <double *>sums.data, sums.size, &err)
    check(status, &err)


def skip_columns(stats, columns):
    cdef kfc_error err
    cdef Block sums = borrow(stats, sizeof(double), True)
    for column in columns:
        check(kfc_cmvn_skip_column(<double *>sums.data, sums.size, sums.columns - 1, column, &err), &err)


def apply_cmvn(NativeOptions options not None, stats, features, size_t first, out):
    """Returns the number of columns without variance."""
    cdef kfc_error err
    cdef kfc_status status
    cdef size_t num_constant
    cdef Block given = borrow(features, sizeof(float), False), result = borrow(out, sizeof(float), True)
    cdef Block sums = borrow(stats, sizeof(double), False)
    with nogil:
        status = kfc_cmvn_apply(options.ptr, <const double *>sums.data, sums.size, given.features(), first, result.rows,
                                <float *>result.data, result.size, &num_constant, &err)
    check(status, &err)
    return num_constant


def apply_sliding(NativeOptions options not None, features, size_t first, out):
    """Returns the number of variances that were floored."""
    cdef kfc_error err
    cdef kfc_status status
    cdef size_t num_floored
    cdef Block given = borrow(features, sizeof(float), False), result = borrow(out, sizeof(float), True)
    with nogil:
        status = kfc_cmvn_apply_sliding(options.ptr, given.features(), first, result.rows, <float *>result.data,
                                        result.size, &num_floored, &err)
    check(status, &err)
    return num_floored


def add_deltas(NativeOptions options not None, features, size_t first, out):
    cdef kfc_error err
    cdef kfc_status status
    cdef Block given = borrow(features, sizeof(float), False), result = borrow(out, sizeof(float), True)
    with nogil:
        status = kfc_add_deltas(options.ptr, given.features(), first, result.rows, <float *>result.data, result.size,
                                &err)
    check(status, &err)


def splice(NativeOptions options not None, features, size_t first, out):
    cdef kfc_error err
    cdef kfc_status status
    cdef Block given = borrow(features, sizeof(float), False), result = borrow(out, sizeof(float), True)
    with nogil:
        status = kfc_splice_frames(options.ptr, given.features(), first, result.rows, <float *>result.data, result.size,
                                   &err)
    check(status, &err)


def transform(matrix, features, size_t first, out):
    cdef kfc_error err
    cdef kfc_status status
    cdef Block given = borrow(features, sizeof(float), False), result = borrow(out, sizeof(float), True)
    cdef Block factors = borrow(matrix, sizeof(float), False)
    with nogil:
        status = kfc_transform_features(<const float *>factors.data, factors.rows, factors.columns, given.features(),
                                        first, result.rows, <float *>result.data, result.size, &err)
    check(status, &err)


def compute_vad(NativeOptions options not None, features, out):
    cdef kfc_error err
    cdef kfc_status status
    cdef Block given = borrow(features, sizeof(float), False), result = borrow(out, sizeof(float), True)
    with nogil:
        status = kfc_compute_vad(options.ptr, given.features(), <float *>result.data, result.size, &err)
    check(status, &err)


def move_frames_up(features, keep):
    """Move the rows for which `keep` is not 0 to the top of `features`, and return how many there are."""
    cdef kfc_error err
    cdef kfc_status status
    cdef size_t num_kept
    cdef Block given = borrow(features, sizeof(float), True), marks = borrow_per_frame(keep, given, "decisions")
    with nogil:
        status = kfc_select_frames(given.features(), <const float *>marks.data, <float *>given.data, given.size,
                                   &num_kept, &err)
    check(status, &err)
    return num_kept
