"""Plans for fbank, MFCC, PLP, spectrogram and Whisper features."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint64_t

from kaldifeat_cy.capi cimport (
    kfc_compute_from_power, kfc_compute_from_windows, kfc_compute_jobs, kfc_error, kfc_extract_windows,
    kfc_fbank_options, kfc_job, kfc_mfcc_options, kfc_plan_create, kfc_plan_destroy, kfc_plan_dim, kfc_plan_fft_length,
    kfc_plan_filter, kfc_plan_frame_cost, kfc_plan_frame_length, kfc_plan_frame_shift, kfc_plan_needs_raw_log_energy,
    kfc_plan_num_filters, kfc_plan_num_frames, kfc_plan_stream, kfc_plp_options, kfc_spectrogram_options, kfc_status,
    kfc_whisper_options,
)
from .base cimport Floats, NativeOptions, Wave, check, wrap_table
from .stream cimport Stream

from kaldifeat_cy.errors import about_recording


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
