/* Sums over frames, in double precision, and normalising by them.
 * An array called padded has KFC_MAX_LANES initialised elements after its `dim`, which the kernels may read and write.
 */
#ifndef KFC_KERNELS_NORMALIZE_H
#define KFC_KERNELS_NORMALIZE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/level.h"

/* The moments of `count` frames. Both arrays are padded. */
typedef struct {
    double *sums, *squares;
    double count;
} kfc_moments;

/* One frame's normalisation by a window that has just moved. */
typedef struct {
    const float *entering, *leaving; /* rows to add to the moments and to take from them first; either may be NULL */
    const float *frame;
    const float *in_end;  /* the three rows may be read past their `dim` values, up to here */
    float *out, *out_end; /* and `out` written up to here */
} kfc_window_step;

typedef struct {
    /* Add rows to `moments`. `weights` may be NULL; rows of weight 0 do not count, whatever they hold. */
    void (*accumulate)(const float *rows, const float *weights, size_t count, size_t dim, kfc_moments *moments);

    /* out = (in - shift) * scale + offset, by column, on `count` rows; `out` may be `in`. The three arrays are padded,
     * and their padding goes on cyclically from column 0. */
    void (*scale_columns)(const float *in, size_t count, size_t dim, const float *shift, const float *scale,
                          const float *offset, float *out);

    /* Move the window and normalise the frame. With `norm_vars`, returns how many variances were raised to `floor`. */
    size_t (*slide)(kfc_moments *moments, const kfc_window_step *step, size_t dim, bool norm_vars, float floor);
} kfc_normalize_kernels;

KFC_DECLARE_KERNELS(kfc_normalize_kernels)

#endif
