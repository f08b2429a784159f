/* The affine layers and the pooling of x-vector networks, on any rows of a matrix. */
#include "input.h"

enum { MAX_ROWS = 80, NUM_RANGES = 3 };

void fuzz(void) {
    size_t rows = take(MAX_ROWS), dim = take(70), stride = dim + take(4), step = (size_t)take_index(5), total = 0;
    kfc_rows in = {take_floats(rows ? (rows - 1) * stride + dim : 0), rows, dim, stride};
    kfc_row_range ranges[NUM_RANGES];
    for (size_t i = 0; i < NUM_RANGES; i++) {
        ranges[i] = (kfc_row_range){take_index(MAX_ROWS), take_index(MAX_ROWS)};
        total += KFC_MIN((size_t)ranges[i].count, MAX_ROWS);
    }
    size_t capacity = 2 * NUM_RANGES * dim;
    accepted(kfc_add_row_sums(in, ranges, NUM_RANGES, step, BUFFER(double, capacity), capacity, err));

    size_t outputs = take(140), taps = take(KFC_AFFINE_MAX_TAPS + 2);
    const float *weights = take_floats(outputs * taps * dim), *bias = take_floats(outputs);
    kfc_affine *layer;
    UNLESS_REFUSED(kfc_affine_create(weights, bias, dim, outputs, taps, take(2), &layer, err));
    capacity = total * kfc_affine_stride(layer);
    accepted(kfc_affine_apply(layer, in, ranges, NUM_RANGES, step, BUFFER(float, capacity), capacity, err));
    kfc_affine_destroy(layer);
}
