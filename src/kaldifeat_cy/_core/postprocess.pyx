"""CMVN, deltas, splicing, transforms and VAD. Where there is a `first`, `out` takes the rows from that frame on."""

from kaldifeat_cy._core.base cimport (
    NativeOptions, check, kfc_error, kfc_option_table, kfc_options, kfc_status, wrap_table
)


cdef extern from "kaldifeat_cy/postprocess.h" nogil:
    const kfc_option_table *kfc_cmvn_options()
    const kfc_option_table *kfc_sliding_cmvn_options()
    const kfc_option_table *kfc_delta_options()
    const kfc_option_table *kfc_splice_options()
    const kfc_option_table *kfc_vad_options()
    kfc_status kfc_cmvn_accumulate(kfc_features, const float *weights, size_t first, size_t count, double *stats,
                                   size_t size, kfc_error *)
    kfc_status kfc_cmvn_skip_column(double *stats, size_t size, size_t dim, size_t column, kfc_error *)
    kfc_status kfc_cmvn_apply(const kfc_options *, const double *stats, size_t size, kfc_features, size_t first,
                              size_t count, float *out, size_t capacity, size_t *num_constant, kfc_error *)
    kfc_status kfc_cmvn_apply_sliding(const kfc_options *, kfc_features, size_t first, size_t count, float *out,
                                      size_t capacity, size_t *num_floored, kfc_error *)
    kfc_status kfc_add_deltas(const kfc_options *, kfc_features, size_t first, size_t count, float *out,
                              size_t capacity, kfc_error *)
    kfc_status kfc_splice_frames(const kfc_options *, kfc_features, size_t first, size_t count, float *out,
                                 size_t capacity, kfc_error *)
    kfc_status kfc_transform_features(const float *matrix, size_t rows, size_t columns, kfc_features, size_t first,
                                      size_t count, float *out, size_t capacity, kfc_error *)
    kfc_status kfc_compute_vad(const kfc_options *, kfc_features, float *out, size_t capacity, kfc_error *)


CMVN_OPTIONS = wrap_table(kfc_cmvn_options())
SLIDING_CMVN_OPTIONS = wrap_table(kfc_sliding_cmvn_options())
DELTA_OPTIONS = wrap_table(kfc_delta_options())
SPLICE_OPTIONS = wrap_table(kfc_splice_options())
VAD_OPTIONS = wrap_table(kfc_vad_options())


def accumulate(const float[:, ::1] features not None, const float[::1] weights, size_t first, size_t count,
               double[:, ::1] stats not None):
    cdef kfc_error err
    cdef kfc_status status
    cdef const float *weight_values = NULL
    if weights is not None:
        if weights.shape[0] != features.shape[0]:
            raise ValueError(f"there are {weights.shape[0]} weights for {features.shape[0]} frames")
        weight_values = &weights[0]
    with nogil:
        status = kfc_cmvn_accumulate(features_of(features), weight_values, first, count, &stats[0, 0],
                                     stats.shape[0] * stats.shape[1], &err)
    check(status, &err)


def skip_columns(double[:, ::1] stats not None, columns):
    cdef kfc_error err
    cdef size_t size = stats.shape[0] * stats.shape[1]
    for column in columns:
        check(kfc_cmvn_skip_column(&stats[0, 0], size, stats.shape[1] - 1, column, &err), &err)


def apply_cmvn(NativeOptions options not None, const double[:, ::1] stats not None,
               const float[:, ::1] features not None, size_t first, float[:, ::1] out not None):
    """Returns the number of columns without variance."""
    cdef kfc_error err
    cdef kfc_status status
    cdef size_t num_constant
    with nogil:
        status = kfc_cmvn_apply(options.ptr, &stats[0, 0], stats.shape[0] * stats.shape[1], features_of(features),
                                first, out.shape[0], &out[0, 0], out.shape[0] * out.shape[1], &num_constant, &err)
    check(status, &err)
    return num_constant


def apply_sliding(NativeOptions options not None, const float[:, ::1] features not None, size_t first,
                  float[:, ::1] out not None):
    """Returns the number of variances that were floored."""
    cdef kfc_error err
    cdef kfc_status status
    cdef size_t num_floored
    with nogil:
        status = kfc_cmvn_apply_sliding(options.ptr, features_of(features), first, out.shape[0], &out[0, 0],
                                        out.shape[0] * out.shape[1], &num_floored, &err)
    check(status, &err)
    return num_floored


def add_deltas(NativeOptions options not None, const float[:, ::1] features not None, size_t first,
               float[:, ::1] out not None):
    cdef kfc_error err
    cdef kfc_status status
    with nogil:
        status = kfc_add_deltas(options.ptr, features_of(features), first, out.shape[0], &out[0, 0],
                                out.shape[0] * out.shape[1], &err)
    check(status, &err)


def splice(NativeOptions options not None, const float[:, ::1] features not None, size_t first,
           float[:, ::1] out not None):
    cdef kfc_error err
    cdef kfc_status status
    with nogil:
        status = kfc_splice_frames(options.ptr, features_of(features), first, out.shape[0], &out[0, 0],
                                   out.shape[0] * out.shape[1], &err)
    check(status, &err)


def transform(const float[:, ::1] matrix not None, const float[:, ::1] features not None, size_t first,
              float[:, ::1] out not None):
    cdef kfc_error err
    cdef kfc_status status
    with nogil:
        status = kfc_transform_features(&matrix[0, 0], matrix.shape[0], matrix.shape[1], features_of(features), first,
                                        out.shape[0], &out[0, 0], out.shape[0] * out.shape[1], &err)
    check(status, &err)


def compute_vad(NativeOptions options not None, const float[:, ::1] features not None, float[::1] out not None):
    cdef kfc_error err
    cdef kfc_status status
    with nogil:
        status = kfc_compute_vad(options.ptr, features_of(features), &out[0], out.shape[0], &err)
    check(status, &err)
