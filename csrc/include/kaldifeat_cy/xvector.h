/* The parts of x-vector extraction that are arithmetic: where chunks go, affine layers over time, and pooling. */
#ifndef KALDIFEAT_CY_XVECTOR_H
#define KALDIFEAT_CY_XVECTOR_H

#include "base.h"

KFC_BEGIN_DECLS

/* Place chunks of `chunk_size` frames in an utterance as nnet3-xvector-compute-batched does: so many, and so spread,
 * that the mean of their embeddings has the least variance. `context` frames of each chunk are taken not to count.
 * An utterance of at most `chunk_size` frames gets one chunk at frame 0; an empty one gets none.
 * Sets `*count`, and writes that many ascending first frames unless `starts` is NULL and `capacity` is 0.
 * Returns KFC_OK or KFC_ERR_ARGUMENT. Any thread may call it. */
KFC_API kfc_status kfc_xvector_chunks(size_t num_frames, size_t chunk_size, size_t context, int64_t *starts,
                                      size_t capacity, size_t *count, kfc_error *err);

/* A matrix in the caller's memory whose rows are `stride` floats apart. No call keeps the pointer. */
typedef struct kfc_rows {
    const float *data;
    size_t rows, dim, stride;
} kfc_rows;

/* `count` rows of a matrix, from row `first`. */
typedef struct kfc_row_range {
    int64_t first, count;
} kfc_row_range;

#define KFC_AFFINE_MAX_TAPS 5

/* An affine layer that reads `taps` evenly spaced frames, with an optional ReLU. Immutable: threads may share it. */
typedef struct kfc_affine kfc_affine;

/* `weights` is out_dim rows of taps * in_dim, one tap after the other, as Kaldi stores them; `bias` has out_dim values.
 * Both are copied. The caller destroys `*layer`. Returns KFC_OK, KFC_ERR_ARGUMENT, KFC_ERR_MEMORY or KFC_ERR_CPU. */
KFC_API kfc_status kfc_affine_create(const float *weights, const float *bias, size_t in_dim, size_t out_dim,
                                     size_t taps, bool relu, kfc_affine **layer, kfc_error *err);
KFC_API void kfc_affine_destroy(kfc_affine *layer);

/* The floats from one output row to the next: out_dim, rounded up. 0 for NULL. */
KFC_API size_t kfc_affine_stride(const kfc_affine *layer);

/* Write one output row for each row r in each range, in order: bias + the sum over taps k of W_k in[r + k * dilation].
 * `out` has room for `capacity` floats and does not overlap `in`; what follows out_dim in a row is unspecified.
 * Returns KFC_OK, KFC_ERR_ARGUMENT, KFC_ERR_MEMORY, or KFC_ERR_RANGE if a tap would leave `in`. */
KFC_API kfc_status kfc_affine_apply(const kfc_affine *layer, kfc_rows in, const kfc_row_range *ranges,
                                    size_t num_ranges, size_t dilation, float *out, size_t capacity, kfc_error *err);

/* For range i, add the sum of the rows first, first + step, ... (`count` of them) to the in.dim doubles at
 * sums[2 * i * in.dim], and the sum of their squares to the in.dim after those. `sums` holds `capacity` doubles.
 * Returns KFC_OK, KFC_ERR_ARGUMENT, KFC_ERR_CPU, or KFC_ERR_RANGE if a range leaves `in`. Any thread may call it. */
KFC_API kfc_status kfc_add_row_sums(kfc_rows in, const kfc_row_range *ranges, size_t num_ranges, size_t step,
                                    double *sums, size_t capacity, kfc_error *err);

KFC_END_DECLS
#endif
