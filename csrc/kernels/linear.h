/* Linear maps of features: filters along time, and matrices across columns. */
#ifndef KFC_KERNELS_LINEAR_H
#define KFC_KERNELS_LINEAR_H

#include <stdbool.h>
#include <stddef.h>

#include "base/level.h"

/* The filter works in steps of this many floats at most. */
#define KFC_FILTER_STEP (4 * KFC_MAX_LANES)

/* Weights lie in panels of KFC_MAX_LANES columns, so that a pass down the rows reads consecutive memory. */
static inline size_t kfc_weight_index(size_t row, size_t column, size_t dim) {
    return (column / KFC_MAX_LANES * (dim + 1) + row) * KFC_MAX_LANES + column % KFC_MAX_LANES;
}

typedef struct {
    /* out[i] = sum over j of taps[j] * in[i + j * stride], for i < size. Both arrays have KFC_FILTER_STEP floats of
     * slack after what this needs. */
    void (*filter)(const float *in, size_t size, size_t stride, const float *taps, size_t num_taps, float *out);

    /* out = in * weights + offset, for `count` rows of `dim` columns in and `width` out. `weights` has dim + 1 rows,
     * the offset last, laid out by kfc_weight_index and padded to whole panels. */
    void (*multiply)(const float *in, size_t count, size_t dim, const float *weights, size_t width, float *out);
} kfc_linear_kernels;

KFC_DECLARE_KERNELS(kfc_linear_kernels)

#endif
