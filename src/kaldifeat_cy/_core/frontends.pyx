"""FunASR's stacked rows and Whisper's input. Where there is a `first`, `out` is still the whole recording's."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from .base cimport (
    Floats, NativeOptions, Wave, check, kfc_error, kfc_option_table, kfc_options, kfc_status, kfc_wave, wrap_table,
)
from .spectral cimport Plan, kfc_plan
from .stream cimport Stream, kfc_stream


cdef extern from "kaldifeat_cy/frontends.h" nogil:
    ctypedef struct kfc_stacker
    ctypedef struct kfc_job:
        kfc_wave wave
        uint64_t seed
        size_t first, count
        float *out
        size_t capacity

    const kfc_option_table *kfc_stacker_options()
    kfc_status kfc_stacker_create(const kfc_plan *, const kfc_options *, const float *shift, const float *scale,
                                  size_t size, kfc_stacker **, kfc_error *)
    void kfc_stacker_destroy(kfc_stacker *)
    size_t kfc_stacker_dim(const kfc_stacker *)
    size_t kfc_stacker_num_rows(const kfc_stacker *, size_t num_samples)
    kfc_status kfc_stacker_compute(const kfc_stacker *, const kfc_job *, kfc_error *)
    kfc_status kfc_stacker_stream(const kfc_stacker *, uint64_t seed, kfc_stream **, kfc_error *)
    size_t kfc_whisper_num_audible(const kfc_plan *, size_t num_samples, size_t padded_samples)
    kfc_status kfc_whisper_compute(const kfc_plan *, const kfc_job *, size_t padded_samples, size_t stride, float *peak,
                                   kfc_error *)
    kfc_status kfc_whisper_normalize(float *out, size_t capacity, size_t rows, size_t stride, size_t audible,
                                     size_t frames, float peak, kfc_error *)


STACKER_OPTIONS = wrap_table(kfc_stacker_options())


cdef class Stacker:
    cdef kfc_stacker *ptr
    cdef Plan plan
    cdef readonly size_t dim

    def __cinit__(self, Plan plan not None, NativeOptions options not None, const float[::1] shift not None,
                  const float[::1] scale not None):
        cdef kfc_error err
        if shift.shape[0] != scale.shape[0]:
            raise ValueError(f"the shift has {shift.shape[0]} values, but the scale {scale.shape[0]}")
        check(kfc_stacker_create(plan.ptr, options.ptr, &shift[0], &scale[0], shift.shape[0], &self.ptr, &err), &err)
        self.plan, self.dim = plan, kfc_stacker_dim(self.ptr)

    def __dealloc__(self):
        kfc_stacker_destroy(self.ptr)

    def num_rows(self, size_t num_samples):
        return kfc_stacker_num_rows(self.ptr, num_samples)

    def compute(self, samples, uint64_t seed, size_t first, size_t count, out):
        cdef Wave wave = Wave.__new__(Wave, samples)
        cdef Floats rows = Floats.__new__(Floats, out)
        cdef size_t skipped = min(first * self.dim, rows.size)
        cdef kfc_job job = kfc_job(wave.wave, seed, first, count, rows.data + skipped, rows.size - skipped)
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_stacker_compute(self.ptr, &job, &err)
        check(status, &err)

    def stream(self, uint64_t seed):
        cdef kfc_stream *opened
        cdef kfc_error err
        cdef Stream stream = Stream.__new__(Stream)
        check(kfc_stacker_stream(self.ptr, seed, &opened, &err), &err)
        stream.adopt(opened, self)
        return stream


cdef class Columns:
    """A (bins, frames) output for Whisper. It may be the left part of a wider matrix."""

    cdef float[:, :] matrix
    cdef size_t stride, capacity

    def __cinit__(self, float[:, :] matrix not None):
        cdef size_t rows = matrix.shape[0], frames = matrix.shape[1]
        if frames > 1 and matrix.strides[1] != sizeof(float) or matrix.strides[0] < 0:
            raise TypeError("the rows of the output must be contiguous, and in order")
        self.matrix, self.stride = matrix, matrix.strides[0] // sizeof(float)
        self.capacity = (rows - 1) * self.stride + frames if rows and frames else 0

    def compute(self, Plan plan not None, samples, size_t padded_samples, size_t first, size_t count):
        """Returns the largest value written."""
        cdef Wave wave = Wave.__new__(Wave, samples)
        cdef size_t skipped = min(first, self.capacity)
        cdef kfc_job job = kfc_job(wave.wave, 0, first, count, &self.matrix[0, skipped], self.capacity - skipped)
        cdef float peak = -INFINITY
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_whisper_compute(plan.ptr, &job, padded_samples, self.stride, &peak, &err)
        check(status, &err)
        return peak

    def normalize(self, size_t audible, float peak):
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_whisper_normalize(&self.matrix[0, 0], self.capacity, self.matrix.shape[0], self.stride, audible,
                                           self.matrix.shape[1], peak, &err)
        check(status, &err)


def num_audible(Plan plan not None, size_t num_samples, size_t padded_samples):
    return kfc_whisper_num_audible(plan.ptr, num_samples, padded_samples)
