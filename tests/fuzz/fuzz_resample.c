/* Resamplers for any rates and filters. A range and a stream agree with the whole. */
#include "input.h"

enum { MAX_SAMPLES = 8000 };

void fuzz(void) {
    OWNED(options, options);
    OWNED(resampler, resampler);
    OWNED(stream, stream);
    options = take_options(kfc_resampler_options());
    UNLESS_REFUSED(kfc_resampler_create(options, &resampler, err));

    kfc_wave wave = take_wave(3000);
    while (kfc_resampler_num_samples(resampler, wave.count) > MAX_SAMPLES) wave.count /= 2;
    size_t total = kfc_resampler_num_samples(resampler, wave.count);
    float *whole = BUFFER(float, total);
    UNLESS_REFUSED(kfc_resample(resampler, wave, 0, total, whole, total, err));
    check_finite(whole, total);

    size_t first = (size_t)take_index(total + 2), count = take(256);
    float *part = BUFFER(float, count);
    if (accepted(kfc_resample(resampler, wave, first, count, part, count, err)) && count)
        CHECK_SAME(part, whole + first, count);
    OK(kfc_resampler_stream(resampler, &stream, err));
    run_stream(stream, wave, whole, total, NULL);
}
