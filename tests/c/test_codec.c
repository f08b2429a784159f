#include <stdio.h>

#include "support.h"

static kfc_status round_trip(const float *matrix, size_t rows, size_t cols, int method, float *out) {
    kfc_compressed_header header;
    size_t size;
    KFC_TRY(kfc_compressed_choose(matrix, rows, cols, method, &header, err));
    KFC_TRY(kfc_compressed_size(&header, &size, err));
    uint8_t *payload = BUFFER(uint8_t, size);
    KFC_TRY(kfc_compress(&header, matrix, payload, size, err));
    return kfc_decompress(&header, payload, size, out, rows * cols, err);
}

kfc_status life_cycle(void) {
    static const char *const names[] = {[2] = "CM", [3] = "CM2", [5] = "CM3"};
    float *out = BUFFER(float, 37 * 19);
    for (int method = 0; method < (int)KFC_COUNT(names); method++) {
        if (!names[method]) continue;
        KFC_TRY(round_trip(noise(37 * 19, 1), 37, 19, method, out));
        record(names[method], out, 37 * 19);
    }
    return KFC_OK;
}

static void compression_loses_at_most_a_step_at_any_shape(void) {
    static const size_t sides[] = {1, 3, 4, 5, 9, 16, 17, 70};
    static const double steps[] = {[2] = 2. / 63, [3] = 2. / 65535, [5] = 2. / 255};
    for (int method = 0; method < (int)KFC_COUNT(steps); method++)
        for (size_t shape = 0; steps[method] && shape < KFC_COUNT(sides) * KFC_COUNT(sides); shape++) {
            size_t rows = sides[shape / KFC_COUNT(sides)], cols = sides[shape % KFC_COUNT(sides)];
            float *matrix = noise(rows * cols, shape), *out = BUFFER(float, rows *cols);
            OK(round_trip(matrix, rows, cols, method, out));
            for (size_t i = 0; i < rows * cols; i++) CHECK_NEAR(out[i], matrix[i], steps[method]);
        }
}

static void text_is_that_of_printf_and_reads_back(void) {
    const float *values = noise(1000, 1);
    for (int i = 0; i < 1000; i++) {
        float value = ldexpf(values[i], i % 200 - 100), parsed;
        char text[KFC_TEXT_MAX_WIDTH], expected[32];
        size_t size;
        kfc_text_shape shape;
        OK(kfc_text_format(&value, KFC_REAL32, 1, 0, text, sizeof text, &size, err));
        CHECK(size == (size_t)snprintf(expected, sizeof expected, "%.7g ", value));
        CHECK_SAME(text, expected, size);
        OK(kfc_text_parse(memcpy(BUFFER(char, size - 1), text, size - 1), size - 1, &parsed, KFC_REAL32, 1, &shape,
                          err));
        CHECK_NEAR(parsed, value, 1e-6 * fabs(value));
    }
    double matrix[4];
    kfc_text_shape shape;
    OK(kfc_text_parse("1 2\r\n3 0.1", 10, matrix, KFC_REAL64, 4, &shape, err));
    CHECK(shape.count == 4 && shape.rows == 2 && shape.cols == 2 && matrix[3] == 0.1);
}

static void bad_compression_calls_are_refused(void) {
    float *matrix = noise(6, 1);
    uint8_t *payload = BUFFER(uint8_t, 6);
    kfc_compressed_header header;
    size_t size;
    OK(kfc_compressed_choose(NULL, 0, 0, 1, &header, err));
    OK(kfc_compress(&header, NULL, NULL, 0, err));
    OK(kfc_decompress(&header, NULL, 0, NULL, 0, err));
    REFUSED(kfc_compressed_choose(NULL, 2, 3, 5, &header, err));
    REFUSED(kfc_compressed_choose(matrix, 2, 3, 5, NULL, err));
    REFUSED(kfc_compressed_choose(matrix, 2, 3, 8, &header, err));
    REFUSED(kfc_compressed_choose(matrix, 2, HUGE_SIZE, 5, &header, err));
    FAILS(KFC_ERR_SAMPLE, kfc_compressed_choose(&(float){NAN}, 1, 1, 5, &header, err));

    OK(kfc_compressed_choose(matrix, 2, 3, 5, &header, err));
    REFUSED(kfc_compressed_size(NULL, &size, err));
    REFUSED(kfc_compressed_size(&header, NULL, err));
    FAILS(KFC_ERR_FORMAT, kfc_compressed_size(&(kfc_compressed_header){KFC_CM, 0, 1, -1, 1}, &size, err));
    REFUSED(kfc_compress(NULL, matrix, payload, 6, err));
    REFUSED(kfc_compress(&header, NULL, payload, 6, err));
    REFUSED(kfc_compress(&header, matrix, NULL, 6, err));
    REFUSED(kfc_compress(&header, matrix, payload, 5, err));
    REFUSED(kfc_decompress(NULL, payload, 6, matrix, 6, err));
    REFUSED(kfc_decompress(&header, NULL, 6, matrix, 6, err));
    REFUSED(kfc_decompress(&header, payload, 6, NULL, 6, err));
    REFUSED(kfc_decompress(&header, payload, 6, matrix, 5, err));
    FAILS(KFC_ERR_FORMAT, kfc_decompress(&header, payload, 5, matrix, 6, err));
}

static void bad_text_calls_are_refused(void) {
    enum { WIDTH = KFC_TEXT_MAX_WIDTH };
    float *value = BUFFER(float, 1);
    char *text = BUFFER(char, WIDTH);
    size_t size;
    kfc_text_shape shape;
    OK(kfc_text_format(NULL, KFC_REAL32, 0, 0, NULL, 0, &size, err));
    REFUSED(kfc_text_format(NULL, KFC_REAL32, 1, 0, text, WIDTH, &size, err));
    REFUSED(kfc_text_format(value, (kfc_real_type)3, 1, 0, text, WIDTH, &size, err));
    REFUSED(kfc_text_format(value, KFC_REAL32, HUGE_SIZE, 0, text, SIZE_MAX, &size, err));
    REFUSED(kfc_text_format(value, KFC_REAL32, 1, 0, NULL, WIDTH, &size, err));
    REFUSED(kfc_text_format(value, KFC_REAL32, 1, 0, text, WIDTH - 1, &size, err));
    REFUSED(kfc_text_format(value, KFC_REAL32, 1, 0, text, WIDTH, NULL, err));
    OK(kfc_text_parse(NULL, 0, NULL, KFC_REAL32, 0, &shape, err));
    REFUSED(kfc_text_parse(NULL, 1, value, KFC_REAL32, 1, &shape, err));
    REFUSED(kfc_text_parse("1", 1, NULL, KFC_REAL32, 1, &shape, err));
    REFUSED(kfc_text_parse("1", 1, value, (kfc_real_type)3, 1, &shape, err));
    REFUSED(kfc_text_parse("1 2", 3, value, KFC_REAL32, 1, &shape, err));
    REFUSED(kfc_text_parse("1", 1, value, KFC_REAL32, 1, NULL, err));
    FAILS(KFC_ERR_FORMAT, kfc_text_parse("1e", 2, value, KFC_REAL32, 1, &shape, err));
}

void run_tests(void) {
    RUN(compression_loses_at_most_a_step_at_any_shape);
    RUN(text_is_that_of_printf_and_reads_back);
    RUN(bad_compression_calls_are_refused);
    RUN(bad_text_calls_are_refused);
}
