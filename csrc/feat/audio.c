#include "feat/audio.h"

#include <math.h>

#include "base/cpu.h"
#include "base/status.h"

/* Scaled samples up to this size leave the power spectrum of the longest frame finite in single precision. */
#define MAX_SCALED_SAMPLE 1e12f

const kfc_option_row kfc_audio_rows[] = {
    KFC_FLOAT(kfc_audio_config, sample_frequency, 16000, 1, 1e7, "Sample rate of the audio, in Hz"),
    KFC_BOOL(kfc_audio_config, allow_downsample, false, "Resample audio whose rate is above the configured one"),
    KFC_BOOL(kfc_audio_config, allow_upsample, false, "Resample audio whose rate is below the configured one"),
    KFC_FLOAT(kfc_audio_config, waveform_scale, 32768, 1e-6, 1e10,
              "Factor on samples in [-1, 1]; Kaldi works in the 16-bit range"),
    KFC_FLOAT(kfc_audio_config, max_amplitude, 64, 0, FLT_MAX,
              "Float samples beyond this are refused as already scaled; 0 allows any"),
    {0},
};

float kfc_audio_limit(const kfc_audio_config *audio) {
    float limit = MAX_SCALED_SAMPLE / fmaxf(audio->waveform_scale, 1);
    return audio->max_amplitude > 0 ? fminf(limit, audio->max_amplitude) : limit;
}

kfc_status kfc_check_wave(kfc_wave wave, kfc_error *err) {
    if (wave.type != KFC_FLOAT32 && wave.type != KFC_INT16)
        return kfc_fail(err, KFC_ERR_ARGUMENT, "sample type %d is neither KFC_FLOAT32 nor KFC_INT16", (int)wave.type);
    if (wave.count > PTRDIFF_MAX / 8)
        return kfc_fail(err, KFC_ERR_ARGUMENT, "%zu samples are more than memory can hold", wave.count);
    if (wave.count && !wave.samples) return kfc_fail(err, KFC_ERR_ARGUMENT, "the samples are NULL");
    return KFC_OK;
}

kfc_status kfc_check_samples(kfc_wave wave, float limit, kfc_error *err) {
    KFC_TRY(kfc_check_wave(wave, err));
    const float *samples = wave.samples;
    if (wave.type == KFC_INT16 || !kfc_exceeds(samples, wave.count, limit)) return KFC_OK;
    size_t peak = 0;
    for (size_t i = 0; i < wave.count; i++) {
        if (!isfinite(samples[i]))
            return kfc_fail(err, KFC_ERR_SAMPLE, "sample %zu is %s; audio must be finite: repair or drop it", i,
                            isnan(samples[i]) ? "NaN" : "infinite (inf)");
        if (fabsf(samples[i]) > fabsf(samples[peak])) peak = i;
    }
    return kfc_fail(err, KFC_ERR_SAMPLE,
                    "sample %zu is %g, beyond the limit of %g: float audio should lie in [-1, 1]. If it is in the "
                    "16-bit range already, divide it by 32768, or set waveform_scale=1 to use it as it is",
                    peak, samples[peak], limit);
}

kfc_status kfc_check_rate(const kfc_audio_config *audio, double rate, kfc_error *err) {
    if (!(rate >= 1 && rate <= 1e7))
        return kfc_fail(err, KFC_ERR_OPTION, "sample_rate=%g is out of range; use 1 to 1e7 Hz", rate);
    bool above = (float)rate > audio->sample_frequency;
    if ((float)rate == audio->sample_frequency || (above ? audio->allow_downsample : audio->allow_upsample))
        return KFC_OK;
    return kfc_fail(
        err, KFC_ERR_OPTION,
        "the audio is at %.9g Hz but sample_frequency=%.9g; set sample_frequency=%.9g, or set %s to resample", rate,
        audio->sample_frequency, rate, above ? "allow_downsample" : "allow_upsample");
}

void kfc_wave_to_floats(kfc_wave wave, size_t first, size_t count, float scale, float *out) {
    if (wave.type == KFC_INT16)
        for (size_t i = 0; i < count; i++) out[i] = scale * ((const int16_t *)wave.samples)[first + i];
    else
        for (size_t i = 0; i < count; i++) out[i] = scale * ((const float *)wave.samples)[first + i];
}
