"""FunASR's stacked rows and Whisper's input. Where there is a `first`, `out` is still the whole recording's."""

from cpython.buffer cimport PyBUF_RECORDS, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport strcmp

from kaldifeat_cy.capi cimport (
    kfc_error, kfc_job, kfc_stacker, kfc_stacker_compute, kfc_stacker_create, kfc_stacker_destroy, kfc_stacker_dim,
    kfc_stacker_num_rows, kfc_stacker_options, kfc_stacker_stream, kfc_status, kfc_whisper_compute,
    kfc_whisper_normalize, kfc_whisper_num_audible,
)
from .base cimport Floats, NativeOptions, Wave, check, wrap_table
from .spectral cimport Plan
from .stream cimport Stream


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

    def compute(self, samples, uint64_t seed, out, size_t first, size_t count):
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
        cdef kfc_error err
        cdef Stream stream = Stream.__new__(Stream)
        return stream.adopt(kfc_stacker_stream(self.ptr, seed, &stream.ptr, &err), &err, self)


cdef class WhisperInput:
    """One recording on its way into `out`: the transpose of a (bins, frames) matrix, or of the left part of one.

    With `padded_samples` above 0, the audio is cut or padded to that many. Threads may compute different frames.
    """

    cdef Plan plan
    cdef Wave audio
    cdef Py_buffer view
    cdef size_t padded_samples, frames, bins, stride, capacity
    cdef float peak
    cdef readonly size_t audible

    def __cinit__(self, Plan plan not None, samples, size_t padded_samples, out):
        self.plan, self.audio, self.peak = plan, Wave.__new__(Wave, samples), -INFINITY
        self.padded_samples = padded_samples or self.audio.wave.count
        self.audio.wave.count = min(self.audio.wave.count, self.padded_samples)
        self.audible = kfc_whisper_num_audible(plan.ptr, self.audio.wave.count, self.padded_samples)

        PyObject_GetBuffer(out, &self.view, PyBUF_RECORDS)
        if self.view.ndim != 2 or strcmp(self.view.format, "f"):
            raise TypeError("the core writes to a matrix of float32")
        self.frames, self.bins = self.view.shape[0], self.view.shape[1]
        if self.frames > 1 and self.view.strides[0] != sizeof(float) or self.view.strides[1] < 0:
            raise TypeError("the frames of a bin must be contiguous, and the bins in order")
        self.stride = self.view.strides[1] // sizeof(float)
        self.capacity = (self.bins - 1) * self.stride + self.frames if self.bins and self.frames else 0

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    def compute(self, size_t first, size_t count):
        cdef size_t skipped = min(first, self.capacity)
        cdef kfc_job job = kfc_job(self.audio.wave, 0, first, count, <float *>self.view.buf + skipped,
                                   self.capacity - skipped)
        cdef float peak = -INFINITY
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_whisper_compute(self.plan.ptr, &job, self.padded_samples, self.stride, &peak, &err)
        check(status, &err)
        self.peak = max(self.peak, peak)

    def normalize(self):
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_whisper_normalize(<float *>self.view.buf, self.capacity, self.bins, self.stride, self.audible,
                                           self.frames, self.peak, &err)
        check(status, &err)
