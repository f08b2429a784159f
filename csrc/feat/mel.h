/* Banks of triangular filters: Kaldi's, with VTLN, and Slaney's, which Whisper uses. */
#ifndef KFC_FEAT_MEL_H
#define KFC_FEAT_MEL_H

#include "base/options.h"
#include "kernels/spectral.h"

#define KFC_MAX_MEL_BINS 2048

typedef struct {
    int32_t num_mel_bins;
    float low_freq, high_freq, vtln_low, vtln_high;
    bool debug_mel;
} kfc_mel_config;

extern const kfc_option_row kfc_mel_rows[];

/* Each fills a zeroed bank, which is to be released whether or not it succeeds.
 * `centres`, unless NULL, gets the frequency of each filter's peak. */
kfc_status kfc_mel_init_kaldi(kfc_mel_bank *bank, const kfc_mel_config *config, float rate, float warp,
                              const kfc_fft *fft, float *centres, kfc_error *err);
kfc_status kfc_mel_init_slaney(kfc_mel_bank *bank, size_t num_filters, double rate, const kfc_fft *fft, kfc_error *err);
void kfc_mel_release(kfc_mel_bank *bank);

#endif
