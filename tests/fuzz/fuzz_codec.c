/* Compressed and text matrices, in both directions. Text agrees with the C library's. */
#include <stdio.h>
#include <stdlib.h>

#include "input.h"

enum { MAX_VALUES = 1 << 16 };

static void expand(const kfc_compressed_header *header, const uint8_t *payload, size_t size) {
    size_t count = KFC_MIN((size_t)header->rows * (size_t)header->cols, MAX_VALUES);
    accepted(kfc_decompress(header, payload, size, BUFFER(float, count), count, err));
}

static void decompress(void) {
    kfc_compressed_header header = {.format = (kfc_compressed_format)take(5)};
    take_bytes(&header.min, sizeof header.min), take_bytes(&header.range, sizeof header.range);
    header.rows = (int32_t)take_index(100), header.cols = (int32_t)take_index(100);
    size_t size;
    const uint8_t *payload = take_rest(&size);
    expand(&header, payload, size);
}

static void compress(void) {
    size_t rows = take(100), cols = take(40), size;
    const float *matrix = take_floats(rows * cols);
    kfc_compressed_header header;
    UNLESS_REFUSED(kfc_compressed_choose(matrix, rows, cols, (int)take(9), &header, err));
    OK(kfc_compressed_size(&header, &size, err));
    uint8_t *payload = BUFFER(uint8_t, size);
    OK(kfc_compress(&header, matrix, payload, size, err));
    expand(&header, payload, size);
}

static void format(void) {
    double wide;
    float narrow;
    take_bytes(&wide, sizeof wide), take_bytes(&narrow, sizeof narrow);
    bool is_wide = take(2);
    char *text = BUFFER(char, KFC_TEXT_MAX_WIDTH), expected[KFC_TEXT_MAX_WIDTH];
    size_t size;
    OK(kfc_text_format(is_wide ? (void *)&wide : &narrow, is_wide ? KFC_REAL64 : KFC_REAL32, 1, 0, text,
                       KFC_TEXT_MAX_WIDTH, &size, err));
    CHECK(size == (size_t)snprintf(expected, sizeof expected, "%.7g ", is_wide ? wide : narrow));
    CHECK_SAME(text, expected, size);
}

static void parse(void) {
    size_t size;
    const char *text = take_rest(&size);
    float *narrow = BUFFER(float, size / 2 + 1);
    double *wide = BUFFER(double, size / 2 + 1);
    kfc_text_shape shape;
    UNLESS_REFUSED(kfc_text_parse(text, size, narrow, KFC_REAL32, size / 2 + 1, &shape, err));
    OK(kfc_text_parse(text, size, wide, KFC_REAL64, size / 2 + 1, &shape, err));
    if (!shape.count || isnan(wide[0])) return;
    char *first = memcpy(BUFFER(char, size + 1), text, size);
    first += strspn(first, " \t\r\n\v\f;");
    CHECK(narrow[0] == strtof(first, NULL) && wide[0] == strtod(first, NULL));
}

void fuzz(void) {
    static void (*const steps[])(void) = {parse, format, compress, decompress};
    steps[take(KFC_COUNT(steps))]();
}
