#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

const char *kfc_version(void) { return KFC_VERSION; }

kfc_status kfc_fail(kfc_error *err, kfc_status status, const char *format, ...) {
    if (err) {
        va_list args;
        va_start(args, format);
        vsnprintf(err->message, sizeof err->message, format, args);
        va_end(args);
    }
    return status;
}

kfc_status kfc_check_range(size_t first, size_t count, size_t total, const char *items, kfc_error *err) {
    if (first <= total && count <= total - first) return KFC_OK;
    return kfc_fail(err, KFC_ERR_RANGE, "%zu %s from number %zu pass the end, at %zu", count, items, first, total);
}

kfc_status kfc_check_output(const void *out, size_t capacity, size_t rows, size_t dim, kfc_error *err) {
    size_t needed;
    if (__builtin_mul_overflow(rows, dim, &needed) || needed > capacity)
        return kfc_fail(err, KFC_ERR_ARGUMENT, "the output has room for %zu values, too few for %zu rows of %zu",
                        capacity, rows, dim);
    if (needed && !out) return kfc_fail(err, KFC_ERR_ARGUMENT, "the output is NULL");
    return KFC_OK;
}
