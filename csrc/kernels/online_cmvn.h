/* One frame of online CMVN. Statistics are 2 x (dim + 1) doubles; a norm is `dim` means, then `dim` scales. */
#ifndef KFC_KERNELS_ONLINE_CMVN_H
#define KFC_KERNELS_ONLINE_CMVN_H

#include <stdbool.h>
#include <stddef.h>

#include "base/level.h"

typedef struct {
    /* Count a frame in (`sign` 1) or out (-1). */
    void (*add)(double *stats, const float *frame, size_t dim, double sign);

    /* out = stats + a_share * a + b_share * b. */
    void (*blend)(const double *stats, const double *a, double a_share, const double *b, double b_share, size_t dim,
                  double *out);

    void (*find_norm)(const double *stats, size_t dim, bool means, bool variances, float *norm);

    /* `out` may be `frame`. */
    void (*apply_norm)(const float *norm, size_t dim, const float *frame, float *out);
} kfc_online_cmvn_kernels;

KFC_DECLARE_KERNELS(kfc_online_cmvn_kernels)

#endif
