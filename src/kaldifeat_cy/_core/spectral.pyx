"""Plans for fbank, MFCC, PLP, spectrogram and Whisper features."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint64_t

from .base cimport (
    Floats, NativeOptions, Wave, check, kfc_error, kfc_option_table, kfc_options, kfc_status, kfc_wave,
    wrap_table,
)
from .stream cimport Stream, kfc_stream

from kaldifeat_cy.errors import about_recording


cdef extern from "kaldifeat_cy/spectral.h" nogil:
    ctypedef struct kfc_workspace

    const kfc_option_table *kfc_fbank_options()
    const kfc_option_table *kfc_mfcc_options()
    const kfc_option_table *kfc_plp_options()
    const kfc_option_table *kfc_spectrogram_options()
    const kfc_option_table *kfc_whisper_options()
    kfc_status kfc_plan_create(const kfc_options *options, float vtln_warp, kfc_plan **plan, kfc_error *err)
    void kfc_plan_destroy(kfc_plan *plan)
    size_t kfc_plan_dim(const kfc_plan *plan)
    size_t kfc_plan_frame_length(const kfc_plan *plan)
    size_t kfc_plan_frame_shift(const kfc_plan *plan)
    size_t kfc_plan_fft_length(const kfc_plan *plan)
    size_t kfc_plan_frame_cost(const kfc_plan *plan)
    size_t kfc_plan_num_frames(const kfc_plan *plan, size_t num_samples)
    size_t kfc_plan_num_filters(const kfc_plan *plan)
    size_t kfc_plan_filter(const kfc_plan *plan, size_t filter, size_t *first_bin, float *weights, size_t capacity)
    bint kfc_plan_needs_raw_log_energy(const kfc_plan *plan)
    kfc_status kfc_compute_jobs(const kfc_plan *plan, kfc_workspace *work, const kfc_job *jobs, size_t num_jobs,
                                size_t *num_done, kfc_error *err)
    kfc_status kfc_extract_windows(const kfc_plan *plan, kfc_workspace *work, const kfc_job *job,
                                   float *raw_log_energy, kfc_error *err)
    kfc_status kfc_compute_from_windows(const kfc_plan *plan, kfc_workspace *work, const float *windows,
                                        const float *raw_log_energy, size_t count, float *out, size_t capacity,
                                        kfc_error *err)
    kfc_status kfc_compute_from_power(const kfc_plan *plan, kfc_workspace *work, const float *power,
                                      const float *raw_log_energy, size_t count, float *out, size_t capacity,
                                      kfc_error *err)
    kfc_status kfc_plan_stream(const kfc_plan *plan, uint64_t seed, kfc_stream **stream, kfc_error *err)


FBANK = wrap_table(kfc_fbank_options())
MFCC = wrap_table(kfc_mfcc_options())
PLP = wrap_table(kfc_plp_options())
SPECTROGRAM = wrap_table(kfc_spectrogram_options())
WHISPER = wrap_table(kfc_whisper_options())


cdef class Plan:
    def __cinit__(self, NativeOptions options not None, float vtln_warp):
        cdef kfc_error err
        check(kfc_plan_create(options.ptr, vtln_warp, &self.ptr, &err), &err)
        self.dim, self.fft_length = kfc_plan_dim(self.ptr), kfc_plan_fft_length(self.ptr)
        self.frame_length, self.frame_shift = kfc_plan_frame_length(self.ptr), kfc_plan_frame_shift(self.ptr)
        self.frame_cost = kfc_plan_frame_cost(self.ptr)
        self.needs_raw_log_energy = kfc_plan_needs_raw_log_energy(self.ptr)

    def __dealloc__(self):
        kfc_plan_destroy(self.ptr)

    def num_frames(self, size_t num_samples):
        return kfc_plan_num_frames(self.ptr, num_samples)

    def filter_widths(self):
        return [kfc_plan_filter(self.ptr, i, NULL, NULL, 0) for i in range(kfc_plan_num_filters(self.ptr))]

    def filter(self, size_t index):
        """The first FFT bin under a filter, and the weights from there on."""
        cdef size_t first_bin = 0
        cdef Floats weights = Floats.allocate((kfc_plan_filter(self.ptr, index, NULL, NULL, 0),))
        kfc_plan_filter(self.ptr, index, &first_bin, weights.data, weights.size)
        return first_bin, weights.array

    def compute(self, list waves, list outs, list seeds, list pieces):
        """For each (index, first, count) in `pieces`, write those frames of waves[index] to their rows of outs[index]."""
        cdef size_t num_jobs = len(pieces), done = 0, i, first, count
        cdef kfc_job *jobs = <kfc_job *>PyMem_Malloc(num_jobs * sizeof(kfc_job))
        cdef kfc_error err
        cdef kfc_status status
        cdef Wave wave
        cdef Floats out
        cdef list held = []
        if jobs == NULL:
            raise MemoryError
        try:
            for i, (index, first, count) in enumerate(pieces):
                wave, out = Wave.__new__(Wave, waves[index]), Floats.__new__(Floats, outs[index])
                held.append((wave, out))
                jobs[i] = kfc_job(wave.wave, seeds[index], first, count, out.data + first * self.dim,
                                  out.size - min(out.size, first * self.dim))
            with nogil:
                status = kfc_compute_jobs(self.ptr, NULL, jobs, num_jobs, &done, &err)
        finally:
            PyMem_Free(jobs)
        try:
            check(status, &err)
        except ValueError as error:
            raise about_recording(error, pieces[done][0], len(waves)) from None

    def extract_windows(self, samples, uint64_t seed, size_t first, size_t count):
        cdef Wave wave = Wave(samples)
        cdef Floats windows = Floats.allocate((count, self.fft_length)), energy = Floats.allocate((count,))
        cdef kfc_job job = kfc_job(wave.wave, seed, first, count, windows.data, windows.size)
        cdef kfc_error err
        cdef kfc_status status
        with nogil:
            status = kfc_extract_windows(self.ptr, NULL, &job, energy.data, &err)
        check(status, &err)
        return windows.array, energy.array

    def from_rows(self, const float[:, ::1] rows, const float[::1] raw_log_energy, bint power):
        """Features from windows or power spectra. The caller has checked the shapes."""
        cdef size_t count = rows.shape[0]
        cdef Floats out = Floats.allocate((count, self.dim))
        cdef const float *energy = NULL
        cdef kfc_error err
        cdef kfc_status status
        if raw_log_energy is not None:
            energy = &raw_log_energy[0]
        with nogil:
            if power:
                status = kfc_compute_from_power(self.ptr, NULL, &rows[0, 0], energy, count, out.data, out.size, &err)
            else:
                status = kfc_compute_from_windows(self.ptr, NULL, &rows[0, 0], energy, count, out.data, out.size, &err)
        check(status, &err)
        return out.array

    def stream(self, uint64_t seed):
        cdef kfc_error err
        cdef Stream stream = Stream.__new__(Stream)
        return stream.adopt(kfc_plan_stream(self.ptr, seed, &stream.ptr, &err), &err, self)
