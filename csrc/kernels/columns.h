/* Matrices with a column for each frame, as Whisper takes them. */
#ifndef KFC_KERNELS_COLUMNS_H
#define KFC_KERNELS_COLUMNS_H

#include <stddef.h>

#include "base/level.h"

typedef struct {
    /* Write `count` frames of `dim` values as columns of rows `stride` apart. Returns the largest of them and `peak`.
     */
    float (*transpose)(const float *frames, size_t count, size_t dim, float *out, size_t stride, float peak);

    /* x = max(x, floor) * scale + offset for `count` values. Those from there to `total` become what `floor` does. */
    void (*clamp)(float *row, size_t count, size_t total, float floor, float scale, float offset);
} kfc_columns_kernels;

KFC_DECLARE_KERNELS(kfc_columns_kernels)

#endif
