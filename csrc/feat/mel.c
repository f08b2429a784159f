#include "feat/mel.h"

#include <math.h>

#include "base/memory.h"
#include "base/status.h"

const kfc_option_row kfc_mel_rows[] = {
    KFC_INT(kfc_mel_config, num_mel_bins, 23, 3, KFC_MAX_MEL_BINS, "Number of triangular mel filters"),
    KFC_FLOAT(kfc_mel_config, low_freq, 20, 0, 1e7, "Where the first filter starts, in Hz"),
    KFC_FLOAT(kfc_mel_config, high_freq, 0, -1e7, 1e7,
              "Where the last filter ends, in Hz; 0 or less counts from the Nyquist frequency"),
    KFC_FLOAT(kfc_mel_config, vtln_low, 100, -1e7, 1e7, "Lower knee of the VTLN warp, in Hz"),
    KFC_FLOAT(kfc_mel_config, vtln_high, -500, -1e7, 1e7,
              "Upper knee of the VTLN warp, in Hz; below 0 counts from the Nyquist frequency"),
    KFC_BOOL(kfc_mel_config, debug_mel, false, "Print each filter's weights (not from C)"),
    {0},
};

static bool allocate(kfc_mel_bank *bank, size_t num_filters, const kfc_fft *fft) {
    bank->num_filters = num_filters;
    bank->taps = KFC_NEW(kfc_mel_tap, fft->length / 2 + 1);
    bank->ends = KFC_NEW(uint32_t, num_filters + 1);
    return bank->taps && bank->ends;
}

void kfc_mel_release(kfc_mel_bank *bank) {
    kfc_free(bank->taps);
    kfc_free(bank->ends);
}

/* Kaldi's filters are laid out in single precision, with its order of operations. A narrow filter may hold one bin
 * of tiny weight, and then the rounding of that weight shows in the feature. */

static float to_mel(float hz) { return 1127.0f * logf(1.0f + hz / 700.0f); }
static float to_hz(float mel) { return 700.0f * (expf(mel / 1127.0f) - 1.0f); }

/* The piecewise linear map through (low, low), (lower, lower / factor), (upper, upper / factor) and (high, high). */
typedef struct {
    float low, lower, upper, high, slope;
} vtln_map;

static float warp_hz(const vtln_map *map, float hz) {
    if (hz < map->low || hz > map->high) return hz;
    if (hz < map->lower)
        return map->low + (map->slope * map->lower - map->low) / (map->lower - map->low) * (hz - map->low);
    if (hz < map->upper) return map->slope * hz;
    return map->high + (map->high - map->slope * map->upper) / (map->high - map->upper) * (hz - map->high);
}

static kfc_status plan_warp(const kfc_mel_config *config, float nyquist, float warp, vtln_map *map, kfc_error *err) {
    map->low = config->low_freq;
    map->high = config->high_freq > 0 ? config->high_freq : nyquist + config->high_freq;
    if (map->high > nyquist)
        return kfc_fail(err, KFC_ERR_OPTION,
                        "high_freq=%g is above half of sample_frequency=%g; use at most %g, or 0 for the Nyquist "
                        "frequency",
                        config->high_freq, 2 * nyquist, nyquist);
    if (to_mel(map->low) + 1 > to_mel(fmaxf(map->high, 0)))
        return kfc_fail(err, KFC_ERR_OPTION,
                        "low_freq=%g must be below high_freq=%g, which means %g Hz at sample_frequency=%g", map->low,
                        config->high_freq, map->high, 2 * nyquist);
    if (warp == 1) return KFC_OK;

    float upper = config->vtln_high < 0 ? nyquist + config->vtln_high : config->vtln_high;
    if (!(map->low < config->vtln_low && config->vtln_low < upper && upper < map->high))
        return kfc_fail(err, KFC_ERR_OPTION,
                        "vtln_warp=%g needs low_freq < vtln_low < vtln_high < high_freq, but they are at %g, %g, %g "
                        "and %g Hz",
                        warp, map->low, config->vtln_low, upper, map->high);
    map->lower = config->vtln_low * fmaxf(warp, 1);
    map->upper = upper * fminf(warp, 1);
    map->slope = (float)(1.0 / warp);
    if (!(map->lower < map->upper))
        return kfc_fail(err, KFC_ERR_OPTION,
                        "vtln_warp=%g makes the knees vtln_low and vtln_high cross; use a factor between %g and %g, "
                        "usually 0.8 to 1.25",
                        warp, config->vtln_low / upper, upper / config->vtln_low);
    return KFC_OK;
}

kfc_status kfc_mel_init_kaldi(kfc_mel_bank *bank, const kfc_mel_config *config, float rate, float warp,
                              const kfc_fft *fft, float *centres, kfc_error *err) {
    vtln_map map = {0};
    KFC_TRY(plan_warp(config, 0.5f * rate, warp, &map, err));
    if (!allocate(bank, (size_t)config->num_mel_bins, fft)) return kfc_out_of_memory(err);

    float lowest = to_mel(map.low), spacing = (to_mel(map.high) - lowest) / (float)(bank->num_filters + 1);
    float bin_width = rate / (float)fft->length, left = 0;
    size_t bin = 0, num_bins = fft->length / 2; /* Kaldi leaves the last bin out */
    uint32_t num_taps = 0;
    for (size_t corner = 0; corner < bank->num_filters + 2; corner++) {
        float right = lowest + (float)corner * spacing;
        if (warp != 1) right = to_mel(warp_hz(&map, to_hz(right)));
        for (float mel; bin < num_bins && (mel = to_mel(bin_width * (float)bin)) <= right; bin++)
            if (corner == 0)
                bank->first_bin = bin + 1;
            else
                bank->taps[num_taps++] =
                    (kfc_mel_tap){fft->slots[bin], (mel - left) / (right - left), (right - mel) / (right - left)};
        if (corner > 0) bank->ends[corner - 1] = num_taps;
        if (centres && corner > 0 && corner <= bank->num_filters) centres[corner - 1] = to_hz(right);
        left = right;
    }
    return KFC_OK;
}

/* Slaney's scale is linear up to 1 kHz, which is 15, and then takes 27 steps for each factor of 6.4. */
static double slaney_corner(size_t index, size_t num_filters, double nyquist) {
    const double step = log(6.4) / 27;
    double top = nyquist < 1000 ? nyquist * 0.015 : 15 + log(nyquist / 1000) / step;
    double mel = top * (double)index / (double)(num_filters + 1);
    return mel < 15 ? mel / 0.015 : 1000 * exp((mel - 15) * step);
}

/* Triangles are straight in Hz and have unit area. */
kfc_status kfc_mel_init_slaney(kfc_mel_bank *bank, size_t num_filters, double rate, const kfc_fft *fft,
                               kfc_error *err) {
    if (!allocate(bank, num_filters, fft)) return kfc_out_of_memory(err);
    uint32_t bin = 0;
    for (size_t i = 0; i <= num_filters; i++) {
        double left = slaney_corner(i, num_filters, rate / 2), right = slaney_corner(i + 1, num_filters, rate / 2);
        double rising_peak = 2 / (slaney_corner(i + 2, num_filters, rate / 2) - left);
        double falling_peak = i ? 2 / (right - slaney_corner(i - 1, num_filters, rate / 2)) : 0;
        for (double hz; bin <= fft->length / 2 && (hz = bin * rate / (double)fft->length) <= right; bin++) {
            double share = (hz - left) / (right - left);
            bank->taps[bin] =
                (kfc_mel_tap){fft->slots[bin], (float)(share * rising_peak), (float)((1 - share) * falling_peak)};
        }
        bank->ends[i] = bin;
    }
    return KFC_OK;
}
