/* The functions of NCCF and pitch that post-processing needs. Each works in place, on whole vectors: arrays have room
 * for `count` rounded up to KFC_MAX_LANES, and are initialised that far. */
#ifndef KFC_KERNELS_VOICING_H
#define KFC_KERNELS_VOICING_H

#include <stddef.h>

#include "base/level.h"

typedef struct {
    void (*log)(float *values, size_t count);
    void (*probability)(float *nccf, size_t count); /* that the frame is voiced */
    void (*feature)(float *nccf, size_t count);     /* a warping that makes the NCCF roughly Gaussian */
    /* out[t] = the least-squares slope of values[t] to values[t + 2 * window]. */
    void (*slope)(const float *values, size_t count, size_t window, float *out);
} kfc_voicing_kernels;

KFC_DECLARE_KERNELS(kfc_voicing_kernels)

#endif
