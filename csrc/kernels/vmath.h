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

/* Write x as 2^e (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)). Returns f, and e times 2^23, which spares a shift. */
KFC_INLINE vf vf_split_exponent(vf x, vf *scaled_exponent) {
    enum { SQRT_HALF = 0x3f3504f3 };
    vi bits = ((vi)x - SQRT_HALF) & ~0x7fffff;
    *scaled_exponent = vf_from_ints(bits);
    return (vf)((vi)x - bits) - 1.0f;
}

/* Replace up to four vectors of positive normal numbers by `scale` times their natural logarithms. They take each step
 * together, which hides its latency; `vf_in_register` keeps the compiler to that order. The fit is within 4e-8. */
KFC_INLINE void vf_scaled_logs(vf *x, int count, float scale) {
    static const float fit[] = {-0.100346172f, 0.163356474f, -0.173259961f, 0.198882769f,
                                -0.24961465f,  0.333352614f, -0.500005844f, 1.0f};
    vf f[4], y[4];
    KFC_UNROLL for (int i = 0; i < count; i++) f[i] = vf_split_exponent(x[i], &x[i]), y[i] = vf_splat(scale * fit[0]);
    KFC_UNROLL for (int k = 1; k < 8; k++) {
        KFC_UNROLL for (int i = 0; i < count; i++) y[i] = vf_in_register(vf_fma(y[i], f[i], vf_splat(scale * fit[k])));
    }
    KFC_UNROLL for (int i = 0; i < count; i++) x[i] = vf_fma(x[i], vf_splat(scale * KFC_LN2 * 0x1p-23f), f[i] * y[i]);
}

KFC_INLINE vf vf_scaled_log(vf x, float scale) {
    vf_scaled_logs(&x, 1, scale);
    return x;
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
