#include "base/scan.h"

#include "kernels/simd.h"

/* Magnitudes order like their bits, with NaN last: the difference is negative for any value that is too large. */
KFC_INLINE vi room(const float *values, float limit) { return (vi)vf_splat(limit) - (vi)vf_abs(vf_load(values)); }

static bool exceeds(const float *values, size_t count, float limit) {
    bool any = false;
    if (count < KFC_LANES) {
        for (size_t i = 0; i < count; i++) any |= !(__builtin_fabsf(values[i]) <= limit);
        return any;
    }
    /* The first and last vector overlap the others, so that those straddle no cache lines. */
    vi signs[4] = {room(values, limit), room(values + count - KFC_LANES, limit)};
    size_t at = -(uintptr_t)values % sizeof(vf) / sizeof(float);
    for (; at + 4 * KFC_LANES <= count; at += 4 * KFC_LANES) {
        KFC_UNROLL for (int i = 0; i < 4; i++) signs[i] |= room(values + at + i * KFC_LANES, limit);
    }
    for (; at + KFC_LANES <= count; at += KFC_LANES) signs[0] |= room(values + at, limit);
    return vi_any_negative((signs[0] | signs[1]) | (signs[2] | signs[3]));
}

const kfc_scan_kernels KFC_KERNELS(kfc_scan_kernels) = {exceeds};
