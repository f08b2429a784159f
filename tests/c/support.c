#include "support.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"

_Thread_local kfc_error *err;
static void *buffers[4096];
static size_t num_buffers;

void check_status(const char *file, int line, const char *call, kfc_status actual, kfc_status expected) {
    if (actual != expected) {
        printf("status %d, expected %d\n", (int)actual, (int)expected);
        fail(file, line, call);
    }
    if (actual != KFC_OK && err && !err->message[0]) fail(file, line, "a failure without a message");
}

void check_no_leak(const char *test) {
    while (num_buffers) free(buffers[--num_buffers]);
    if (num_live_blocks()) fail(test, 0, "memory leaked");
}

kfc_status make_options(const kfc_option_table *table, const char *settings, kfc_options **options) {
    KFC_TRY(kfc_options_create(table, options, err));
    char name[64], value[64], *end;
    for (int used; sscanf(settings, " %63[^=]=%63s%n", name, value, &used) == 2; settings += used) {
        double number = strtod(value, &end);
        OK(*end ? kfc_options_set_text(*options, name, value, err) : kfc_options_set(*options, name, number, err));
    }
    return KFC_OK;
}

kfc_status make_plan(const kfc_option_table *table, const char *settings, kfc_plan **plan) {
    OWNED(options, options);
    KFC_TRY(make_options(table, settings, &options));
    return kfc_plan_create(options, 1, plan, err);
}

void *test_buffer(size_t count, size_t size) {
    CHECK(num_buffers < KFC_COUNT(buffers) && (buffers[num_buffers] = calloc(KFC_MAX(count, 1), size)));
    return buffers[num_buffers++];
}

float *noise(size_t count, uint64_t seed) {
    float *values = BUFFER(float, count);
    for (size_t i = 0; i < count; i++) values[i] = (float)(kfc_random(seed, i) >> 48) / 32768 - 1;
    return values;
}

kfc_wave voice(size_t count) {
    int16_t *samples = BUFFER(int16_t, count);
    const float *hiss = noise(count, 0);
    for (size_t i = 0; i < count; i++) samples[i] = (int16_t)(((int)(i % 80) - 40) * 200 + (int)(512 * hiss[i]));
    return (kfc_wave){samples, count, KFC_INT16};
}

kfc_wave as_floats(kfc_wave wave) {
    float *samples = BUFFER(float, wave.count);
    for (size_t i = 0; i < wave.count; i++) samples[i] = ((const int16_t *)wave.samples)[i] / 32768.f;
    return (kfc_wave){samples, wave.count, KFC_FLOAT32};
}

kfc_wave slice(kfc_wave wave, size_t first, size_t count) {
    size_t size = wave.type == KFC_INT16 ? sizeof(int16_t) : sizeof(float);
    return (kfc_wave){(const char *)wave.samples + first * size, KFC_MIN(count, wave.count - first), wave.type};
}

double *unit_stats(size_t dim) {
    double *stats = BUFFER(double, 2 * (dim + 1));
    for (size_t i = dim; i <= 2 * dim; i++) stats[i] = 100;
    return stats;
}

kfc_ivector_arrays ivector_arrays(size_t dim) {
    enum { TRIANGLE = LDA_DIM * (LDA_DIM + 1) / 2, MEANS = GAUSSIANS * LDA_DIM };
    float *lda = noise(LDA_DIM * 9 * dim, 1), *ones = BUFFER(float, MEANS), *weights = BUFFER(float, GAUSSIANS);
    const float *random = noise(MEANS * IVECTOR_DIM, 2);
    double *projections = BUFFER(double, MEANS *IVECTOR_DIM), *identities = BUFFER(double, GAUSSIANS *TRIANGLE);
    for (size_t i = 0; i < LDA_DIM * 9 * dim; i++) lda[i] /= 64;
    for (size_t i = 0; i < MEANS * IVECTOR_DIM; i++) projections[i] = random[i];
    for (size_t g = 0; g < GAUSSIANS; g++) {
        weights[g] = 1.f / GAUSSIANS;
        for (size_t d = 0; d < LDA_DIM; d++) identities[g * TRIANGLE + d * (d + 3) / 2] = ones[g * LDA_DIM + d] = 1;
    }
    return (kfc_ivector_arrays){dim, LDA_DIM, GAUSSIANS,       IVECTOR_DIM, 9 * dim,     unit_stats(dim),
                                lda, weights, noise(MEANS, 3), ones,        projections, identities,
                                2};
}

kfc_status drain(kfc_stream *stream, kfc_wave wave, double rate, size_t piece, float *out, size_t capacity) {
    size_t dim = kfc_stream_dim(stream), written = 0, count;
    for (size_t first = 0; !kfc_stream_is_finished(stream); first += piece) {
        KFC_TRY(first < wave.count ? kfc_stream_accept(stream, slice(wave, first, piece), rate, err)
                                   : kfc_stream_finish(stream, err));
        if (written == capacity) continue;
        KFC_TRY(kfc_stream_read(stream, out + written, capacity - written, &count, err));
        written += count * dim;
    }
    CHECK(written == capacity && (size_t)kfc_stream_num_frames_ready(stream) * dim == capacity);
    return KFC_OK;
}

void check_steady_state(kfc_stream *stream, double rate, size_t warm_up) {
    enum { PIECE = 1601, STEADY_SECONDS = 12 };
    kfc_wave wave = voice(10 * PIECE);
    size_t capacity = 7 * kfc_stream_dim(stream), count, before = 0;
    float *out = BUFFER(float, capacity);
    for (size_t piece = 0; piece < 10 * (warm_up + STEADY_SECONDS); piece++) {
        if (piece == 10 * warm_up) before = num_allocations();
        OK(kfc_stream_accept(stream, slice(wave, piece % 10 * PIECE, PIECE), rate, err));
        do OK(kfc_stream_read(stream, out, capacity, &count, err));
        while (count);
    }
    CHECK(num_allocations() == before);
    CHECK(kfc_stream_num_frames_forgotten(stream) > 10 * STEADY_SECONDS);
}

static void check_audio_is_refused(kfc_stream *stream, kfc_wave wave) {
    REFUSED(kfc_stream_accept(stream, (kfc_wave){NULL, 1, KFC_INT16}, 0, err));
    REFUSED(kfc_stream_accept(stream, (kfc_wave){wave.samples, HUGE_SIZE, KFC_INT16}, 0, err));
    REFUSED(kfc_stream_accept(stream, (kfc_wave){wave.samples, 1, (kfc_sample_type)7}, 0, err));
    FAILS(KFC_ERR_SAMPLE, kfc_stream_accept(stream, (kfc_wave){(float[]){0, NAN}, 2, KFC_FLOAT32}, 0, err));
    FAILS(KFC_ERR_OPTION, kfc_stream_accept(stream, wave, 8000, err));
    FAILS(KFC_ERR_OPTION, kfc_stream_accept(stream, wave, NAN, err));
    OK(kfc_stream_accept(stream, (kfc_wave){0}, 0, err));
    CHECK(kfc_stream_num_frames_ready(stream) == 0);
}

void check_stream_contract(kfc_stream *stream) {
    kfc_wave wave = voice(8000);
    size_t dim = kfc_stream_dim(stream), count;
    float *out = BUFFER(float, 2 * dim);
    check_audio_is_refused(stream, wave);

    OK(kfc_stream_accept(stream, wave, 16000, err));
    FAILS(KFC_ERR_STATE, kfc_stream_accept(stream, wave, 8000, err));
    OK(kfc_stream_finish(stream, err));
    OK(kfc_stream_finish(stream, err));
    FAILS(KFC_ERR_STATE, kfc_stream_accept(stream, wave, 0, err));

    int64_t ready = kfc_stream_num_frames_ready(stream);
    OK(kfc_stream_get_frames(stream, 0, 0, NULL, 0, err));
    REFUSED(kfc_stream_get_frames(stream, 0, 2, out, 2 * dim - 1, err));
    REFUSED(kfc_stream_get_frames(stream, 0, 2, NULL, 2 * dim, err));
    FAILS(KFC_ERR_RANGE, kfc_stream_get_frames(stream, INT64_MIN, 1, out, dim, err));
    FAILS(KFC_ERR_RANGE, kfc_stream_get_frames(stream, INT64_MAX, 2, out, 2 * dim, err));
    FAILS(KFC_ERR_RANGE, kfc_stream_get_frames(stream, ready - 1, 2, out, 2 * dim, err));
    FAILS(KFC_ERR_RANGE, kfc_stream_get_frames(stream, 1, SIZE_MAX, out, SIZE_MAX, err));
    REFUSED(kfc_stream_read(stream, out, dim - 1, &count, err));
    REFUSED(kfc_stream_read(stream, NULL, dim, &count, err));
    REFUSED(kfc_stream_read(stream, out, dim, NULL, err));

    kfc_stream_forget(stream, INT64_MIN);
    OK(kfc_stream_read(stream, out, 2 * dim, &count, err));
    CHECK(count == 2 && kfc_stream_num_frames_forgotten(stream) == 2);
    FAILS(KFC_ERR_RANGE, kfc_stream_get_frames(stream, 1, 1, out, dim, err));
    kfc_stream_forget(stream, INT64_MAX);
    CHECK(kfc_stream_num_frames_forgotten(stream) == ready && kfc_stream_num_frames_ready(stream) == ready);
}
