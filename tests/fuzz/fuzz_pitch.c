/* Pitch and its post-processing from any options: offline, in a stream, and on any raw values. */
#include "input.h"

enum { MAX_FRAMES = 40 };

static void process(const kfc_options *options) {
    size_t frames = take(MAX_FRAMES), rows, dim;
    float *raw = take_floats(2 * frames);
    for (size_t t = 0; t < frames; t++) raw[2 * t + 1] = fabsf(raw[2 * t + 1]);
    UNLESS_REFUSED(kfc_process_pitch_shape(options, frames, &rows, &dim, err));
    float *out = BUFFER(float, rows *dim);
    UNLESS_REFUSED(kfc_process_pitch(options, raw, frames, 1, out, rows * dim, err));
    check_finite(out, rows * dim);
}

void fuzz(void) {
    OWNED(options, options);
    OWNED(options, processing);
    OWNED(pitch_plan, plan);
    OWNED(stream, stream);
    options = take_options(kfc_pitch_options());
    if (take(2)) process(processing = take_options(kfc_process_pitch_options()));
    UNLESS_REFUSED(kfc_pitch_plan_create(options, processing, &plan, err));

    kfc_wave wave = take_wave(5000);
    while (wave.count && kfc_pitch_num_frames(plan, wave.count) > MAX_FRAMES) wave.count /= 2;
    size_t size = kfc_pitch_num_frames(plan, wave.count) * kfc_pitch_dim(plan);
    float *out = BUFFER(float, size);
    UNLESS_REFUSED(kfc_pitch_compute(plan, wave, 1, out, size, NULL, NULL, err));
    check_finite(out, size);
    OK(kfc_pitch_stream(plan, 1, &stream, err));
    run_stream(stream, wave, NULL, 0, NULL);
}
