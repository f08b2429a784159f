/* The audio that a computer accepts: its rate and scale, as options, and the checks that follow from them. */
#ifndef KFC_FEAT_AUDIO_H
#define KFC_FEAT_AUDIO_H

#include "base/options.h"

typedef struct {
    float sample_frequency, waveform_scale, max_amplitude;
    bool allow_downsample, allow_upsample;
} kfc_audio_config;

extern const kfc_option_row kfc_audio_rows[];

/* What samples of this type are multiplied by. */
static inline float kfc_audio_scale(const kfc_audio_config *audio, kfc_sample_type type) {
    return type == KFC_INT16 ? audio->waveform_scale / 32768 : audio->waveform_scale;
}

/* The largest magnitude allowed in a float sample. */
float kfc_audio_limit(const kfc_audio_config *audio);

/* Check the pointer, count and type. */
kfc_status kfc_check_wave(kfc_wave wave, kfc_error *err);

/* The same, then that every sample is finite and no larger than `limit`. */
kfc_status kfc_check_samples(kfc_wave wave, float limit, kfc_error *err);

/* Check that audio at `rate` is at the configured rate, or may be resampled to it. */
kfc_status kfc_check_rate(const kfc_audio_config *audio, double rate, kfc_error *err);

/* out[i] = scale * sample number first + i. */
void kfc_wave_to_floats(kfc_wave wave, size_t first, size_t count, float scale, float *out);

#endif
