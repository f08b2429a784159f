#include "input.h"

#include <stdio.h>
#include <stdlib.h>

static const uint8_t *next;
static size_t left;

_Noreturn void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: failed: %s\nlast message: %s\n", file, line, what, err->message);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    err = &(kfc_error){{0}};
    next = data, left = size;
    fuzz();
    check_no_leak("fuzz");
    return 0;
}

bool accepted(kfc_status status) {
    CHECK(status == KFC_OK || err->message[0]);
    CHECK(status != KFC_ERR_MEMORY); /* the limits must come first */
    return status == KFC_OK;
}

void take_bytes(void *out, size_t size) {
    size_t count = KFC_MIN(size, left);
    memset(out, 0, size);
    memcpy(out, next, count);
    next += count, left -= count;
}

void *take_rest(size_t *size) {
    void *rest = BUFFER(char, *size = left);
    take_bytes(rest, left);
    return rest;
}

size_t take(size_t count) {
    uint16_t bits = 0;
    take_bytes(&bits, count > 256 ? 2 : 1);
    return bits % count;
}

int64_t take_index(size_t count) {
    static const int64_t edges[] = {-1, INT64_MIN, INT64_MAX, INT64_MAX / 2 + 1, INT32_MAX, INT32_MAX + (int64_t)1};
    return take(16) == 15 ? edges[take(KFC_COUNT(edges))] : (int64_t)take(KFC_MIN(count, 65536));
}

static float take_any_float(void) {
    float value;
    take_bytes(&value, sizeof value);
    return value;
}

static double take_number(const kfc_option *option) {
    size_t way = take(8);
    if (way == 7) return take_any_float();
    if (way == 6 || option->type == KFC_OPTION_BOOL) return take(2) ? option->max : option->min;
    double value = way < 2    ? (double)take(256)
                   : way == 2 ? -(double)take(1024)
                   : way == 3 ? option->number * (double)take(256) / 32
                              : exp2((double)take(65536) / 1024 - 32);
    return option->type == KFC_OPTION_INT ? round(value) : value;
}

static void take_text(const kfc_option *option, char *text, size_t capacity) {
    if (!option->choices) {
        size_t size = take(capacity);
        take_bytes(text, size);
        text[size] = 0;
        return;
    }
    const char *word = option->choices;
    for (size_t skip = take(8); skip && strchr(word, ' '); skip--) word = strchr(word, ' ') + 1;
    snprintf(text, capacity, "%.*s", (int)strcspn(word, " "), word);
}

kfc_options *take_options(const kfc_option_table *table) {
    kfc_options *options;
    OK(kfc_options_create(table, &options, err));
    size_t num_options = 0;
    while (kfc_option_at(table, num_options)) num_options++;
    for (size_t count = take(8); count; count--) {
        const kfc_option *option = kfc_option_at(table, take(num_options));
        char text[32];
        if (option->type == KFC_OPTION_TEXT) take_text(option, text, sizeof text);
        accepted(option->type == KFC_OPTION_TEXT ? kfc_options_set_text(options, option->name, text, err)
                                                 : kfc_options_set(options, option->name, take_number(option), err));
    }
    return options;
}

float *take_floats(size_t count) {
    float *values = noise(count, take(4)), scale = ldexpf(1, take(2) ? (int)take(256) - 140 : 0);
    for (size_t i = 0; i < count; i++) values[i] *= scale;
    for (size_t changes = take(4); changes && count; changes--) values[take(KFC_MIN(count, 65536))] = take_any_float();
    return values;
}

kfc_wave take_wave(size_t max_count) {
    size_t count = max_count - take(max_count + 1), way = take(4);
    if (way == 0) return voice(count);
    if (way == 1) return (kfc_wave){take_floats(count), count, KFC_FLOAT32};
    int16_t *samples = BUFFER(int16_t, count), level = (int16_t)take(65536);
    size_t half_period = way == 2 ? SIZE_MAX : 1 + take(256);
    for (size_t i = 0; i < count; i++) samples[i] = i / half_period % 2 ? (int16_t)~level : level;
    return (kfc_wave){samples, count, KFC_INT16};
}

void check_finite(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) CHECK(isfinite(values[i]));
}

static void ask_for_any_frames(kfc_stream *stream, float *out, size_t capacity) {
    size_t beyond = (size_t)kfc_stream_num_frames_ready(stream) + 2, count = take(4);
    if (accepted(kfc_stream_get_frames(stream, take_index(beyond), count, out, capacity, err)))
        check_finite(out, count * kfc_stream_dim(stream));
    if (take(4) == 1) kfc_stream_forget(stream, take_index(beyond));
}

void run_stream(kfc_stream *stream, kfc_wave wave, const float *expected, size_t frames,
                void (*between)(kfc_stream *)) {
    size_t dim = kfc_stream_dim(stream), capacity = (dim == 1 ? 999 : 19) * dim, done = 0;
    float *out = BUFFER(float, capacity);
    for (size_t first = 0, piece; !kfc_stream_is_finished(stream); first += piece) {
        piece = 1 + (take(4096) ^ 1023);
        UNLESS_REFUSED(first < wave.count ? kfc_stream_accept(stream, slice(wave, first, piece), 0, err)
                                          : kfc_stream_finish(stream, err));
        if (between) between(stream);
        if (!expected) ask_for_any_frames(stream, out, capacity);
        for (size_t count = !take(2) || kfc_stream_is_finished(stream); count; done += count) {
            UNLESS_REFUSED(kfc_stream_read(stream, out, capacity, &count, err));
            check_finite(out, count * dim);
            if (expected) CHECK(done + count <= frames), CHECK_SAME(out, expected + done * dim, count * dim);
        }
    }
    CHECK(!expected || done == frames);
}
