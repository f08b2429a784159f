/* The normalised cross-correlation of a frame with its own later samples, and the signal statistics that damp it.
 * A lane is a lag, so one frame alone runs at full speed. */
#ifndef KFC_KERNELS_NCCF_H
#define KFC_KERNELS_NCCF_H

#include <stddef.h>

#include "base/level.h"

/* Lags are computed this many vectors at a time. */
#define KFC_NCCF_VECTORS 5

typedef struct {
    size_t window;          /* samples that are compared */
    size_t first_lag, lags; /* the lags that count */
    size_t padded_lags;     /* those that are computed: a multiple of KFC_NCCF_VECTORS * lanes */
} kfc_nccf_shape;

/* Floats in a frame's buffer: its window + first_lag + lags - 1 samples, then zeros. */
static inline size_t kfc_nccf_frame_size(const kfc_nccf_shape *shape) {
    size_t unit = KFC_NCCF_VECTORS * KFC_MAX_LANES;
    return ((shape->first_lag + shape->padded_lags + shape->window + 2 * KFC_MAX_LANES) / unit + 2) * unit;
}

/* The work space is this many frame buffers, zeroed once. */
#define KFC_NCCF_WORK_FRAMES 5

enum { KFC_SQUARE_PARTS = 32 };

/* The sums over the part of a piece of signal that has been seen. It starts zeroed. */
typedef struct {
    float squares[KFC_SQUARE_PARTS];
    double sum;
} kfc_piece_sums;

typedef struct {
    /* Add values to `piece`. If `sums` is NULL more will follow, and `count` is a multiple of KFC_SQUARE_PARTS.
     * Otherwise the piece ends: sums[0] += all its values, sums[1] += their squares. */
    void (*accumulate)(const float *values, size_t count, kfc_piece_sums *piece, double sums[2]);
    /* Write padded_lags values to each of `plain` and `damped`; the second has `ballast` added under its root. If
     * `later_ballast` differs, `damped` is then scaled as a lag of average energy would be by that change.
     * `frame` has kfc_nccf_frame_size floats, but those past the frame's own may be anything finite. */
    void (*correlate)(const kfc_nccf_shape *shape, const float *frame, double ballast, double later_ballast,
                      float *work, float *plain, float *damped);
} kfc_nccf_kernels;

KFC_DECLARE_KERNELS(kfc_nccf_kernels)

#endif
