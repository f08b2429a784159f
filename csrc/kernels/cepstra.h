/* From mel energies to cepstra, one frame in each lane. */
#ifndef KFC_KERNELS_CEPSTRA_H
#define KFC_KERNELS_CEPSTRA_H

#include <float.h>

#include "kernels/spectral.h"
#include "kernels/vmath.h"

/* `out` gets whole blocks of rows. `scratch` has room for columns + 1 vectors. */
static void cosine_transform(const kfc_cosines *cosines, const vf *in, vf *scratch, vf *out) {
    size_t half = (cosines->columns + 1) / 2;
    for (size_t j = 0; j < half; j++) {
        vf mirror = in[cosines->columns - 1 - j];
        scratch[2 * j] = in[j] + mirror;
        scratch[2 * j + 1] = in[j] - mirror;
    }
    const float *weights = cosines->weights;
    for (size_t row = 0; row < cosines->rows; row += KFC_COSINE_BLOCK) {
        vf sums[KFC_COSINE_BLOCK] = {{0}};
        for (size_t j = 0; j < half; j++, weights += KFC_COSINE_BLOCK) {
            KFC_UNROLL for (int i = 0; i < KFC_COSINE_BLOCK; i++) {
                sums[i] = vf_fma(vf_splat(weights[i]), scratch[2 * j + i % 2], sums[i]);
            }
        }
        KFC_UNROLL for (int i = 0; i < KFC_COSINE_BLOCK; i++) out[row + i] = sums[i];
    }
}

/* The Levinson-Durbin recursion: the predictor 1 + sum of lpc[i] z^-(i+1), and the residual energy, which it returns.
 * Silence gives a predictor of zeros. The bounds only matter where rounding has made the problem singular. */
static vf levinson(const vf *autocorrelation, size_t order, vf *lpc) {
    const vf one = vf_splat(1), tiny = vf_splat(FLT_MIN);
    vf residual = vf_max(autocorrelation[0], tiny);
    for (size_t i = 0; i < order; i++) {
        vf error = autocorrelation[i + 1];
        for (size_t j = 0; j < i; j++) error = vf_fma(lpc[j], autocorrelation[i - j], error);
        vf reflection = vf_min(vf_max(error / residual, -one), one);
        residual = vf_max(residual * vf_max(vf_fnma(reflection, reflection, one), vf_splat(1e-5f)), tiny);
        for (size_t j = 0; 2 * j < i; j++) {
            vf low = lpc[j], high = lpc[i - 1 - j];
            lpc[j] = vf_fnma(reflection, high, low);
            lpc[i - 1 - j] = vf_fnma(reflection, low, high);
        }
        lpc[i] = -reflection;
    }
    return residual;
}

/* Overwrites `mel`. */
static void perceptual_cepstra(const kfc_recipe *recipe, vf *mel, vf *scratch, vf *out) {
    const vf tiny = vf_splat(FLT_MIN);
    for (size_t i = 0; i < recipe->mel.num_filters; i++) {
        vf loudness = mel[i] * recipe->loudness[i];
        mel[i] = vf_select(loudness >= tiny, vf_exp(vf_log(vf_max(loudness, tiny)) * recipe->compression), (vf){0});
    }
    vf *autocorrelation = out, *lpc = mel;
    cosine_transform(&recipe->cosines, mel, scratch, autocorrelation);
    out[0] = vf_max(vf_log(levinson(autocorrelation, recipe->cosines.rows - 1, lpc)), tiny);
    /* n c[n] = -n a[n] - sum over 0 < j < n of a[j] (n - j) c[n - j], so keep n c[n]. That is a sum of powers of
     * the poles, which lie inside the unit circle: a bound that only a singular problem could break. */
    vf *weighted = scratch, bound = vf_splat((float)(recipe->cosines.rows - 1));
    for (size_t n = 1; n < recipe->dim; n++) {
        vf sum = lpc[n - 1] * -(float)n;
        for (size_t j = n - 1; j > 0; j--) sum = vf_fnma(lpc[j - 1], weighted[n - j], sum);
        weighted[n] = sum = vf_min(vf_max(sum, -bound), bound);
        out[n] = sum * (recipe->cepstral_scales[n] / (float)n);
    }
    out[0] *= recipe->cepstral_scales[0];
}

#endif
