#include "feat/rows.h"

#include <math.h>
#include <string.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/status.h"

kfc_status kfc_check_rows(kfc_features features, size_t first, size_t count, kfc_error *err) {
    size_t frames = features.frames, dim = features.dim, size;
    if (dim > INT32_MAX || __builtin_mul_overflow(frames, dim, &size) || size > PTRDIFF_MAX / 8)
        return kfc_fail(err, KFC_ERR_ARGUMENT, "%zu rows of %zu values are more than memory can hold", frames, dim);
    if (frames && !dim) return kfc_fail(err, KFC_ERR_ARGUMENT, "the matrix has %zu rows but no columns", frames);
    if (size && !features.values) return kfc_fail(err, KFC_ERR_ARGUMENT, "the matrix is NULL");
    return kfc_check_range(first, count, frames, "frames", err);
}

kfc_status kfc_check_row_values(kfc_features features, size_t begin, size_t end, const char *name, kfc_error *err) {
    size_t dim = features.dim, i = begin * dim;
    if (begin >= end || !kfc_exceeds(features.values + i, (end - begin) * dim, KFC_MAX_FEATURE)) return KFC_OK;
    while (i + 1 < end * dim && fabsf(features.values[i]) <= KFC_MAX_FEATURE) i++;
    float value = features.values[i];
    return kfc_fail(err, KFC_ERR_SAMPLE,
                    "row %zu, column %zu of the %s is %g; values must be finite and within %g of 0", i / dim, i % dim,
                    name, isnan(value) ? NAN : value, KFC_MAX_FEATURE);
}

void kfc_copy_rows_clamped(kfc_features features, int64_t first, size_t count, float *out) {
    size_t dim = features.dim, row_size = dim * sizeof(float);
    for (; count && first < 0; first++, count--, out += dim) memcpy(out, features.values, row_size);
    if (count && (uint64_t)first < features.frames) {
        size_t inside = KFC_MIN(count, features.frames - (size_t)first);
        memcpy(out, features.values + (size_t)first * dim, inside * row_size);
        count -= inside;
        out += inside * dim;
    }
    for (; count; count--, out += dim) memcpy(out, features.values + (features.frames - 1) * dim, row_size);
}
