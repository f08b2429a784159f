/* Elementary functions on vectors. The coefficients are minimax fits on the stated intervals. */
#ifndef KFC_KERNELS_VMATH_H
#define KFC_KERNELS_VMATH_H

#include "kernels/simd.h"

#define KFC_LN2 0.693147181f

KFC_INLINE vf vf_polynomial(vf x, const float *highest_first, int count) {
    vf y = vf_splat(highest_first[0]);
    KFC_UNROLL for (int i = 1; i < count; i++) y = vf_fma(y, x, vf_splat(highest_first[i]));
    return y;
}

/* Write x as 2^exponent (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)), and return f. */
KFC_INLINE vf vf_split_exponent(vf x, vf *exponent) {
    enum { SQRT_HALF = 0x3f3504f3 };
    vi bits = (vi)x - SQRT_HALF;
    *exponent = vf_from_ints(bits >> 23);
    return (vf)((bits & 0x7fffff) + SQRT_HALF) - 1.0f;
}

/* `scale` times the natural logarithm of a positive normal number. The polynomial is within 4e-8. */
KFC_INLINE vf vf_scaled_log(vf x, float scale) {
    static const float fit[] = {-0.100346172f, 0.163356474f, -0.173259961f, 0.198882769f,
                                -0.24961465f,  0.333352614f, -0.500005844f, 1.0f};
    vf exponent, f = vf_split_exponent(x, &exponent);
    float scaled[8]; /* in a loop, these are computed once */
    KFC_UNROLL for (int i = 0; i < 8; i++) scaled[i] = scale * fit[i];
    return vf_fma(exponent, vf_splat(scale * KFC_LN2), f * vf_polynomial(f, scaled, 8));
}

KFC_INLINE vf vf_log(vf x) { return vf_scaled_log(x, 1); }

/* e^x, with x clamped to [-87, 88]. The polynomial is within 4e-9 on +-ln(2)/2. */
KFC_INLINE vf vf_exp(vf x) {
    static const float fit[] = {0.0013814602f, 0.0083687153f, 0.0416683879f, 0.166665206f, 0.499999934f, 1.0f, 1.0f};
    const vf to_integer = vf_splat(12582912.0f); /* adding 1.5 * 2^23 rounds, and leaves the integer in the low bits */
    x = vf_min(vf_max(x, vf_splat(-87.0f)), vf_splat(88.0f));
    vf shifted = vf_fma(x, vf_splat(1 / KFC_LN2), to_integer), n = shifted - to_integer;
    /* ln 2 in two parts; n times the first is exact. */
    vf r = vf_fma(n, vf_splat(2.12194440e-4f), vf_fnma(n, vf_splat(0.693359375f), x));
    return (vf)((vu)vf_polynomial(r, fit, 7) + ((vu)shifted << 23));
}

#endif
