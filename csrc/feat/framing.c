#include "feat/framing.h"

#include <math.h>
#include <string.h>

#include "base/constants.h"
#include "base/memory.h"
#include "base/status.h"

const kfc_option_row kfc_frame_rows[] = {
    KFC_FLOAT(kfc_frame_config, frame_length, 25, KFC_POSITIVE, 1e7, "Length of a frame, in milliseconds"),
    KFC_FLOAT(kfc_frame_config, frame_shift, 10, KFC_POSITIVE, 1e5, "Time from one frame to the next, in milliseconds"),
    KFC_BOOL(kfc_frame_config, snip_edges, true,
             "Keep only frames that fit; if false, centre a frame on each shift and reflect the audio at its ends"),
    KFC_FLOAT(kfc_frame_config, dither, 1, 0, 1e6,
              "Deviation of the Gaussian noise added to each frame, after waveform_scale; 0 for none"),
    KFC_BOOL(kfc_frame_config, remove_dc_offset, true, "Subtract each frame's mean"),
    KFC_FLOAT(kfc_frame_config, preemphasis_coefficient, 0.97, 0, 1, "Share of the previous sample to subtract"),
    KFC_TEXT(kfc_frame_config, window_type, "povey", "povey hanning hamming sine rectangular blackman",
             "Shape of the window"),
    KFC_FLOAT(kfc_frame_config, blackman_coeff, 0.42, -10, 10, "Constant term of the blackman window"),
    KFC_BOOL(kfc_frame_config, round_to_power_of_two, true, "Pad each frame with zeros to a power of two for the FFT"),
    KFC_INT(kfc_frame_config, max_feature_vectors, -1, INT32_MIN, INT32_MAX,
            "Accepted for Kaldi's configs, with no effect: a stream forgets frames when they are read"),
    {0},
};

kfc_status kfc_framing_init(kfc_framing *framing, const kfc_frame_config *config, float rate, kfc_error *err) {
    /* Truncated, from a product of single-precision options: 25 ms at 22050 Hz are 551 samples. */
    int64_t length = (int64_t)(rate * 0.001 * config->frame_length);
    int64_t shift = (int64_t)(rate * 0.001 * config->frame_shift);
    if (length < 3 || length > KFC_MAX_FRAME_LENGTH)
        return kfc_fail(err, KFC_ERR_OPTION,
                        "frame_length=%g ms is %.0f samples at sample_frequency=%g; use 3 to %d samples (%g to %g ms)",
                        config->frame_length, (double)length, rate, KFC_MAX_FRAME_LENGTH, 3000 / rate,
                        KFC_MAX_FRAME_LENGTH * 1000.0 / rate);
    if (shift < 1)
        return kfc_fail(err, KFC_ERR_OPTION,
                        "frame_shift=%g ms is under one sample at sample_frequency=%g; use at least %g ms",
                        config->frame_shift, rate, 1000 / rate);
    *framing = config->snip_edges ? (kfc_framing){length, shift, 0, shift - length, true}
                                  : (kfc_framing){length, shift, shift / 2 - length / 2, shift / 2, true};
    return KFC_OK;
}

int64_t kfc_count_frames(const kfc_framing *framing, int64_t num_samples, bool ended) {
    int64_t slack = framing->slack;
    if (!ended) {
        if (num_samples + framing->start < !framing->repeat_edge) return 0; /* the first reflection is incomplete */
        slack = KFC_MIN(slack, framing->shift - framing->length - framing->start);
    }
    return KFC_MAX(num_samples + slack, 0) / framing->shift;
}

int64_t kfc_reflect(const kfc_framing *framing, int64_t index, int64_t num_samples) {
    int64_t repeat = framing->repeat_edge;
    if (num_samples == 1) return 0;
    while (index < 0 || index >= num_samples)
        index = index < 0 ? -index - repeat : 2 * (num_samples - 1) + repeat - index;
    return index;
}

void kfc_fill_window(const kfc_frame_config *config, size_t length, size_t period, float scale, float *window) {
    /* Each is (a0 - a1 cos x + a2 cos 2x) to some power. The sine window is the root of Hann's. */
    const struct {
        const char *name;
        double a0, a1, a2, power;
    } shapes[] = {
        {"povey", 0.5, 0.5, 0, 0.85},  {"hanning", 0.5, 0.5, 0, 1},
        {"hamming", 0.54, 0.46, 0, 1}, {"sine", 0.5, 0.5, 0, 0.5},
        {"rectangular", 1, 0, 0, 1},   {"blackman", config->blackman_coeff, 0.5, 0.5 - config->blackman_coeff, 1},
    };
    size_t s = 0;
    while (s + 1 < KFC_COUNT(shapes) && strcmp(shapes[s].name, config->window_type) != 0) s++;
    for (size_t i = 0; i < length; i++) {
        double cosine = cos(2 * KFC_PI * (double)i / (double)period);
        double value = shapes[s].a0 - shapes[s].a1 * cosine + shapes[s].a2 * (2 * cosine * cosine - 1);
        window[i] = (float)(pow(value, shapes[s].power) * scale);
    }
}
