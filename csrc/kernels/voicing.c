/* The constants of both curves are those of Ghahremani et al., "A pitch extraction algorithm tuned for automatic speech
 * recognition" (2014), who fitted the probability on speech with marked voicing. */
#include "kernels/voicing.h"

#include "kernels/vmath.h"

static void logarithm(float *values, size_t count) {
    for (size_t i = 0; i < count; i += KFC_LANES) vf_store(values + i, vf_log(vf_load(values + i)));
}

static void probability(float *nccf, size_t count) {
    for (size_t i = 0; i < count; i += KFC_LANES) {
        vf x = vf_min(vf_abs(vf_load(nccf + i)), vf_splat(1));
        vf log_odds =
            4.8f * x - 5.2f + 5.4f * vf_exp(7.5f * (x - 1)) - 2 * vf_exp(-10 * x) + 4.2f * vf_exp(20 * (x - 1));
        vf_store(nccf + i, 1 / (1 + vf_exp(-log_odds)));
    }
}

static void feature(float *nccf, size_t count) {
    for (size_t i = 0; i < count; i += KFC_LANES) {
        vf x = vf_min(vf_max(vf_load(nccf + i), vf_splat(-1)), vf_splat(1));
        vf_store(nccf + i, vf_exp(0.15f * vf_log((1 - x) + 1e-4f)) - 1); /* 1.0001 is not a float */
    }
}

static void slope(const float *values, size_t count, size_t window, float *out) {
    float squares = (float)((double)window * (double)(window + 1) * (double)(2 * window + 1) / 3);
    for (size_t i = 0; i < count; i += KFC_LANES) {
        const float *centre = values + i + window;
        vf sum = {0};
        for (size_t j = 1; j <= window; j++) sum += (float)j * (vf_load(centre + j) - vf_load(centre - j));
        vf_store(out + i, sum / squares);
    }
}

const kfc_voicing_kernels KFC_KERNELS(kfc_voicing_kernels) = {logarithm, probability, feature, slope};
