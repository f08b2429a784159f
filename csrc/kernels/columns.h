/* Matrices with a column for each frame, as Whisper takes them. */
#ifndef KFC_KERNELS_COLUMNS_H
#define KFC_KERNELS_COLUMNS_H

#include <stddef.h>

#include "base/level.h"

typedef struct {
    /* Write `count` frames of `dim` values as columns of rows `stride` apart. Returns the largest of them and `peak`.
     */
    float (*transpose)(const float *frames, size_t count, size_t dim, float *out, size_t stride, float peak);

    /* x = max(x, floor) * scale + offset, in place. */
    void (*clamp)(float *row, size_t count, float floor, float scale, float offset);

    void (*fill)(float *out, size_t count, float value);
} kfc_columns_kernels;

KFC_DECLARE_KERNELS(kfc_columns_kernels)

#endif
