/* The loops of matrix compression. They round as Kaldi does at every level, so all levels give the same bytes. */
#ifndef KFC_KERNELS_CODEC_H
#define KFC_KERNELS_CODEC_H

#include <stddef.h>
#include <stdint.h>

#include "base/level.h"

#define KFC_CODEC_COLUMNS 16 /* expanded together: their tables fill half of a first-level cache */

typedef struct {
    /* The least and greatest of count > 0 finite values. */
    void (*extremes)(const float *values, size_t count, float *min, float *max);
    /* Codes of `width` bytes, 1 or 2, that divide [min, min + range] evenly; and back. */
    void (*quantize)(const float *values, size_t count, float min, float range, size_t width, uint8_t *codes);
    void (*expand)(const uint8_t *codes, size_t count, float min, float step, size_t width, float *values);
    /* The codes that sorting would put at four positions, of which the first is 0 and the last count - 1. */
    void (*rank)(const uint16_t *codes, size_t count, const size_t positions[4], uint16_t found[4]);
    /* One-byte codes of a column, with 0, 64, 192 and 255 at its four marks. */
    void (*quantize_column)(const float *values, size_t count, const float marks[4], uint8_t *codes);
    /* The reverse for `count` <= KFC_CODEC_COLUMNS adjacent columns, into rows that are `stride` apart. */
    void (*expand_columns)(const uint8_t *codes, size_t rows, size_t count, const float *marks, float *values,
                           size_t stride);
} kfc_codec_kernels;

KFC_DECLARE_KERNELS(kfc_codec_kernels)

#endif
