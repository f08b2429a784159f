/* Gaussian noise as a function of (a lane's start and step, the sample's place in its frame). */
#ifndef KFC_KERNELS_DITHER_H
#define KFC_KERNELS_DITHER_H

#include "kernels/vmath.h"

enum { DITHER_PAIRS = 4 }; /* computed side by side, stage by stage, since each is one long chain */
#define EACH_PAIR KFC_UNROLL for (int i = 0; i < DITHER_PAIRS; i++)

/* Box-Muller on a 32-bit hash of a counter: the high bits give the radius sqrt(-2 ln u), which reaches 6.5, and the
 * low 12 the angle. The polynomials are within 1.5e-3, which no statistic of the features can tell from exact. */
KFC_INLINE void gaussian_pairs(vu *counter, vu step, vf *noise) {
    static const float curvature[] = {-0.219379267f, 1.45820846f, -2.83897052f, 1.59925811f + 2 * KFC_LN2 * (127 + 31)};
    static const float sine[] = {-0.438174896f, 2.43532334f, -5.1367163f, 3.13931773f};
    static const float cosine[] = {-0.932228326f, 3.82113287f, -4.88890455f, 0.998606633f};
    vu hash[DITHER_PAIRS];
    vf radius[DITHER_PAIRS];
    EACH_PAIR {
        *counter += step;
        hash[i] = (*counter ^ (*counter >> 16)) * 0x7feb352du;
    }
    EACH_PAIR hash[i] = (hash[i] ^ (hash[i] >> 15)) * 0x846ca68bu;
    EACH_PAIR {
        /* Read as an integer, a float is its own logarithm but for a curvature that depends on the mantissa. */
        vi bits = (vi)vf_from_ints((vi)(hash[i] >> 1) | 1);
        vf rest = vf_polynomial((vf)((bits & 0x7fffff) | 0x3f800000), curvature, 4);
        radius[i] = vf_sqrt(vf_abs(vf_fma(vf_from_ints(bits), vf_splat(-2 * KFC_LN2 * 0x1p-23f), rest)));
    }
    EACH_PAIR {
        vf half_turns = vf_from_ints((vi)(hash[i] << 20)) * 0x1p-31f, square = half_turns * half_turns;
        noise[2 * i] = vf_polynomial(square, cosine, 4) * radius[i];
        noise[2 * i + 1] = vf_polynomial(square, sine, 4) * half_turns * radius[i];
    }
}

/* Add noise of this deviation to `count` vectors, and return their new sum. */
KFC_INLINE vf add_dither(vf *samples, size_t count, float deviation, const uint32_t *start, const uint32_t *steps) {
    enum { BLOCK = 2 * DITHER_PAIRS };
    vu counter, step;
    memcpy(&counter, start, sizeof counter);
    memcpy(&step, steps, sizeof step);
    vf sum = {0}, scale = vf_splat(deviation), noise[BLOCK];
    for (; count >= BLOCK; count -= BLOCK, samples += BLOCK) {
        gaussian_pairs(&counter, step, noise);
        KFC_UNROLL for (int i = 0; i < BLOCK; i++) sum += samples[i] = vf_fma(noise[i], scale, samples[i]);
    }
    if (count) {
        vf last[BLOCK];
        gaussian_pairs(&counter, step, last);
        for (size_t i = 0; i < count; i++) sum += samples[i] = vf_fma(last[i], scale, samples[i]);
    }
    return sum;
}

#endif
