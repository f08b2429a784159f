/* Checking and copying the rows of a feature matrix. */
#ifndef KFC_FEAT_ROWS_H
#define KFC_FEAT_ROWS_H

#include "kaldifeat_cy/postprocess.h"

/* The square of a value up to this size is finite in single precision. */
#define KFC_MAX_FEATURE 1e18f

/* Check that the matrix can exist and has frames [first, first + count). Returns KFC_OK, KFC_ERR_ARGUMENT or
 * KFC_ERR_RANGE. */
kfc_status kfc_check_rows(kfc_features features, size_t first, size_t count, kfc_error *err);

/* Check the values of rows [begin, end), calling the matrix `name`. Returns KFC_OK or KFC_ERR_SAMPLE. */
kfc_status kfc_check_row_values(kfc_features features, size_t begin, size_t end, const char *name, kfc_error *err);

/* Copy `count` rows from row `first` on. Those outside the matrix, which is not empty, repeat its nearest row. */
void kfc_copy_rows_clamped(kfc_features features, int64_t first, size_t count, float *out);

#endif
