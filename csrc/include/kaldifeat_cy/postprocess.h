/* What is done to features once they are computed: CMVN, deltas, splicing, affine transforms and energy VAD.
 *
 * These functions keep no state and no pointer, so any number of threads may call them, on shared input and options.
 * `options` come from the table named with the function, or are NULL for the defaults. `out` belongs to the caller, has
 * room for `capacity` floats and does not overlap the input, unless the function allows it.
 * `first` and `count` select the frames to work on, so that a long utterance can be done in pieces; the other frames
 * still serve as context. For all of them pass 0 and features.frames.
 *
 * Each returns KFC_OK or one of these, after which `out` is unspecified:
 *   KFC_ERR_ARGUMENT  NULL, a short buffer, dimensions that disagree, options from another table
 *   KFC_ERR_RANGE     frames past the end of the utterance
 *   KFC_ERR_SAMPLE    NaN, infinity or a magnitude above 1e18 in a value that enters a sum or product
 *   KFC_ERR_OPTION, KFC_ERR_CPU, KFC_ERR_MEMORY */
#ifndef KALDIFEAT_CY_POSTPROCESS_H
#define KALDIFEAT_CY_POSTPROCESS_H

#include "options.h"

KFC_BEGIN_DECLS

/* A matrix in the caller's memory, one frame a row. `values` may be NULL if it is empty. */
typedef struct kfc_features {
    const float *values;
    size_t frames, dim;
} kfc_features;

KFC_API const kfc_option_table *kfc_cmvn_options(void);
KFC_API const kfc_option_table *kfc_sliding_cmvn_options(void);
KFC_API const kfc_option_table *kfc_delta_options(void);
KFC_API const kfc_option_table *kfc_splice_options(void);
KFC_API const kfc_option_table *kfc_vad_options(void);

/* Add frames to `stats`: exactly `stats_size` = 2 * (dim + 1) doubles that start as zeros. As in Kaldi, the first row
 * holds the sums and then the count, and the second the sums of squares and then 0. `weights` has a value for every
 * frame of `features`, or is NULL for ones; a frame of weight 0 may hold anything. After an error `stats` is unchanged.
 */
KFC_API kfc_status kfc_cmvn_accumulate(kfc_features features, const float *weights, size_t first, size_t count,
                                       double *stats, size_t stats_size, kfc_error *err);

/* Make `stats` say mean 0 and variance 1 for one column, so that kfc_cmvn_apply leaves it as it is. */
KFC_API kfc_status kfc_cmvn_skip_column(double *stats, size_t stats_size, size_t dim, size_t column, kfc_error *err);

/* Normalise by `stats`, whose count must be at least 1 and whose second row may be missing unless norm_vars is set.
 * Options: kfc_cmvn_options. `out` takes count * dim floats, and may be the selected rows themselves.
 * With norm_vars a column without variance becomes 0; `num_constant`, unless NULL, receives the number of those. */
KFC_API kfc_status kfc_cmvn_apply(const kfc_options *options, const double *stats, size_t stats_size,
                                  kfc_features features, size_t first, size_t count, float *out, size_t capacity,
                                  size_t *num_constant, kfc_error *err);

/* Normalise each frame by a window around or before it. Options: kfc_sliding_cmvn_options. `out` takes count * dim
 * floats. `num_floored`, unless NULL, receives the number of values whose variance was raised to the floor of 1e-10.
 * Each call sums its first window anew, so ranges should not be much shorter than the window. */
KFC_API kfc_status kfc_cmvn_apply_sliding(const kfc_options *options, kfc_features features, size_t first, size_t count,
                                          float *out, size_t capacity, size_t *num_floored, kfc_error *err);

/* Each frame followed by its derivatives. Options: kfc_delta_options. A row has dim * (delta_order + 1) floats. */
KFC_API kfc_status kfc_add_deltas(const kfc_options *options, kfc_features features, size_t first, size_t count,
                                  float *out, size_t capacity, kfc_error *err);

/* Each frame between its neighbours, with the first and last frame repeated past the ends.
 * Options: kfc_splice_options. A row has dim * (left_context + 1 + right_context) floats. */
KFC_API kfc_status kfc_splice_frames(const kfc_options *options, kfc_features features, size_t first, size_t count,
                                     float *out, size_t capacity, kfc_error *err);

/* Multiply each frame by `matrix`, of `rows` by `columns`. `columns` is dim, or dim + 1 if the last column is an
 * offset. `out` takes count * rows floats. */
KFC_API kfc_status kfc_transform_features(const float *matrix, size_t rows, size_t columns, kfc_features features,
                                          size_t first, size_t count, float *out, size_t capacity, kfc_error *err);

/* 1 for each voiced frame and 0 for the others, judged by the log energy in column 0. Options: kfc_vad_options.
 * `out` takes one float a frame. */
KFC_API kfc_status kfc_compute_vad(const kfc_options *options, kfc_features features, float *out, size_t capacity,
                                   kfc_error *err);

/* Copy the frames whose value in `keep`, one for each frame, is not 0; `num_kept` receives their number. `out` has room
 * for all the frames, and may be features.values itself. */
KFC_API kfc_status kfc_select_frames(kfc_features features, const float *keep, float *out, size_t capacity,
                                     size_t *num_kept, kfc_error *err);

KFC_END_DECLS
#endif
