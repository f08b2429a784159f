"""Pitch and its post-processing."""

from libc.stdint cimport uint64_t

from kaldifeat_cy.capi cimport (
    kfc_error, kfc_options, kfc_pitch_compute, kfc_pitch_dim, kfc_pitch_num_frames, kfc_pitch_options, kfc_pitch_plan,
    kfc_pitch_plan_create, kfc_pitch_plan_destroy, kfc_pitch_stream, kfc_process_pitch, kfc_process_pitch_options,
    kfc_process_pitch_shape, kfc_status,
)
from .base cimport Floats, NativeOptions, Wave, check, wrap_table
from .stream cimport Stream, check_signals


OPTIONS = wrap_table(kfc_pitch_options())
PROCESS_OPTIONS = wrap_table(kfc_process_pitch_options())


cdef class Plan:
    cdef kfc_pitch_plan *ptr

    def __cinit__(self, NativeOptions options not None, NativeOptions processing):
        cdef const kfc_options *processing_ptr = NULL if processing is None else processing.ptr
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_pitch_plan_create(options.ptr, processing_ptr, &self.ptr, &err)
        check(status, &err)

    def __dealloc__(self):
        kfc_pitch_plan_destroy(self.ptr)

    @property
    def dim(self):
        return kfc_pitch_dim(self.ptr)

    def num_frames(self, size_t num_samples):
        return kfc_pitch_num_frames(self.ptr, num_samples)

    def compute(self, samples, uint64_t seed, out, list raised not None):
        """Stop early if `raised` gets an exception, from a signal handler here or from another thread."""
        cdef Wave wave = Wave(samples)
        cdef Floats floats = Floats(out)
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_pitch_compute(self.ptr, wave.wave, seed, floats.data, floats.size, check_signals,
                                       <void *>raised, &err)
        if raised:
            raise raised[0]
        check(status, &err)

    def stream(self, uint64_t seed):
        cdef kfc_error err
        cdef Stream stream = Stream.__new__(Stream)
        return stream.adopt(kfc_pitch_stream(self.ptr, seed, &stream.ptr, &err), &err, self)


def processed_dim(NativeOptions options not None):
    cdef size_t rows, dim
    cdef kfc_error err
    check(kfc_process_pitch_shape(options.ptr, 0, &rows, &dim, &err), &err)
    return dim


def process(NativeOptions options not None, const float[::1] pairs, uint64_t seed):
    """Post-process raw frames, which are flattened to (NCCF, Hz, NCCF, Hz, ...)."""
    cdef size_t frames = pairs.shape[0] // 2, rows, dim
    cdef const float *raw = &pairs[0] if frames else NULL
    cdef kfc_error err
    cdef kfc_status status
    check(kfc_process_pitch_shape(options.ptr, frames, &rows, &dim, &err), &err)
    cdef Floats out = Floats.allocate((rows, dim))
    with nogil:
        status = kfc_process_pitch(options.ptr, raw, frames, seed, out.data, out.size, &err)
    check(status, &err)
    return out.array
