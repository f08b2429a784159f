/* Kaldi's two encodings of a matrix, compressed and text, from buffer to buffer.
 *
 * The caller owns every buffer, no call keeps a pointer, and any thread may make any call. */
#ifndef KALDIFEAT_CY_CODEC_H
#define KALDIFEAT_CY_CODEC_H

#include "kaldifeat_cy/base.h"

KFC_BEGIN_DECLS

typedef enum kfc_compressed_format {
    KFC_CM = 1,  /* a byte a value, column by column, after four 16-bit marks for each column */
    KFC_CM2 = 2, /* two bytes a value, row by row */
    KFC_CM3 = 3  /* a byte a value, row by row */
} kfc_compressed_format;

/* A file holds the format as a token ("CM ", "CM2 ", "CM3 "), then the other four fields, then the payload. */
typedef struct kfc_compressed_header {
    kfc_compressed_format format;
    float min, range;
    int32_t rows, cols;
} kfc_compressed_header;

/* Choose the header for `matrix`. `method` is Kaldi's: 1 is 2 above 8 rows and else 3; 2 is CM; 3 and 5 are CM2 and CM3
 * over the matrix's own range; 4 is CM2 over the 16-bit integers; 6 and 7 are CM3 over 0 to 255 and 0 to 1.
 * Returns KFC_OK, KFC_ERR_ARGUMENT, KFC_ERR_CPU, or KFC_ERR_SAMPLE if a value or the range is not finite. */
KFC_API kfc_status kfc_compressed_choose(const float *matrix, size_t rows, size_t cols, int method,
                                         kfc_compressed_header *header, kfc_error *err);

/* The bytes in the payload. Returns KFC_OK, KFC_ERR_ARGUMENT, or KFC_ERR_FORMAT for a header that cannot be right. */
KFC_API kfc_status kfc_compressed_size(const kfc_compressed_header *header, size_t *size, kfc_error *err);

/* Write the payload of the matrix for which `header` was chosen. `payload` has room for `capacity` bytes.
 * Returns what kfc_compressed_size does, KFC_ERR_CPU or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_compress(const kfc_compressed_header *header, const float *matrix, uint8_t *payload,
                                size_t capacity, kfc_error *err);

/* Expand `size` bytes of payload into `matrix`, which has room for `capacity` floats.
 * Returns what kfc_compressed_size does, KFC_ERR_CPU, or KFC_ERR_FORMAT if the payload is too short. */
KFC_API kfc_status kfc_decompress(const kfc_compressed_header *header, const uint8_t *payload, size_t size,
                                  float *matrix, size_t capacity, kfc_error *err);

typedef enum kfc_real_type { KFC_REAL32 = 4, KFC_REAL64 = 8 } kfc_real_type;

/* No value takes more bytes than this in kfc_text_format. */
#define KFC_TEXT_MAX_WIDTH 24

/* Write `count` values as "%.7g ", whatever the locale. Unless `cols` is 0, "\n  " starts each row of that many.
 * `capacity` must be at least count * KFC_TEXT_MAX_WIDTH; `*size` becomes the bytes written, with no terminator.
 * Returns KFC_OK or KFC_ERR_ARGUMENT. */
KFC_API kfc_status kfc_text_format(const void *values, kfc_real_type type, size_t count, size_t cols, char *text,
                                   size_t capacity, size_t *size, kfc_error *err);

typedef struct kfc_text_shape {
    size_t count; /* of values */
    size_t rows;  /* that are not empty */
    size_t cols;  /* 0 if the rows differ in length */
} kfc_text_shape;

/* Read the numbers between a matrix's brackets, correctly rounded, into `values`, which has room for `capacity`;
 * size / 2 + 1 is always enough. A line end or ';' ends a row.
 * Returns KFC_OK, KFC_ERR_ARGUMENT, or KFC_ERR_FORMAT for a word that is not a number. */
KFC_API kfc_status kfc_text_parse(const char *text, size_t size, void *values, kfc_real_type type, size_t capacity,
                                  kfc_text_shape *shape, kfc_error *err);

KFC_END_DECLS
#endif
