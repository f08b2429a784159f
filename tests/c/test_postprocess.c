#include "support.h"

enum { FRAMES = 37, DIM = 19, SIZE = FRAMES * DIM, STATS = 2 * (DIM + 1) };

static kfc_features features(size_t frames, size_t dim) { return (kfc_features){noise(frames * dim, 1), frames, dim}; }

/* Frames past the ends repeat the first and the last. */
static double at(kfc_features x, int frame, size_t column) {
    return x.values[(size_t)KFC_MIN(KFC_MAX(frame, 0), (int)x.frames - 1) * x.dim + column];
}

kfc_status life_cycle(void) {
    OWNED(options, whole);
    OWNED(options, sliding);
    KFC_TRY(make_options(kfc_cmvn_options(), "norm_vars=1", &whole));
    KFC_TRY(make_options(kfc_sliding_cmvn_options(), "norm_vars=1 cmn_window=10 min_cmn_window=5", &sliding));
    kfc_features x = features(FRAMES, DIM);
    double *stats = BUFFER(double, STATS);
    float *out = BUFFER(float, 9 * SIZE);
    KFC_TRY(kfc_cmvn_accumulate(x, NULL, 0, FRAMES, stats, STATS, err));
    KFC_TRY(kfc_cmvn_apply(whole, stats, STATS, x, 0, FRAMES, out, SIZE, NULL, err));
    record("cmvn", out, SIZE);
    KFC_TRY(kfc_cmvn_apply_sliding(sliding, x, 0, FRAMES, out, SIZE, NULL, err));
    record("sliding", out, SIZE);
    KFC_TRY(kfc_add_deltas(NULL, x, 0, FRAMES, out, 3 * SIZE, err));
    record("deltas", out, 3 * SIZE);
    KFC_TRY(kfc_splice_frames(NULL, x, 0, FRAMES, out, 9 * SIZE, err));
    KFC_TRY(kfc_transform_features(noise(5 * (DIM + 1), 2), 5, DIM + 1, x, 0, FRAMES, out, 5 * FRAMES, err));
    record("transform", out, 5 * FRAMES);
    return kfc_compute_vad(NULL, x, out, FRAMES, err);
}

static void check_cmvn(kfc_features x) {
    OWNED(options, one_window);
    OK(make_options(kfc_sliding_cmvn_options(), "center=1", &one_window));
    size_t size = x.frames * x.dim, stats_size = 2 * (x.dim + 1);
    double *stats = BUFFER(double, stats_size);
    float *whole = BUFFER(float, size), *sliding = BUFFER(float, size);
    OK(kfc_cmvn_accumulate(x, NULL, 0, x.frames, stats, stats_size, err));
    OK(kfc_cmvn_skip_column(stats, stats_size, x.dim, 0, err));
    OK(kfc_cmvn_apply(NULL, stats, stats_size, x, 0, x.frames, whole, size, NULL, err));
    OK(kfc_cmvn_apply_sliding(one_window, x, 0, x.frames, sliding, size, NULL, err));
    for (size_t column = 0; column < x.dim; column++) {
        double mean = 0;
        for (size_t i = column; i < size; i += x.dim) mean += (double)x.values[i] / (double)x.frames;
        for (size_t i = column; i < size; i += x.dim) {
            CHECK_NEAR(whole[i], x.values[i] - (column ? mean : 0), 1e-6);
            CHECK_NEAR(sliding[i], x.values[i] - mean, 1e-6);
        }
    }
}

static void check_transforms(kfc_features x) {
    size_t dim = x.dim, size = x.frames * dim;
    float *deltas = BUFFER(float, 3 * size), *spliced = BUFFER(float, 9 * size), *product = BUFFER(float, size);
    const float *matrix = noise(dim * (dim + 1), 2);
    OK(kfc_add_deltas(NULL, x, 0, x.frames, deltas, 3 * size, err));
    OK(kfc_splice_frames(NULL, x, 0, x.frames, spliced, 9 * size, err));
    OK(kfc_transform_features(matrix, dim, dim + 1, x, 0, x.frames, product, size, err));
    for (int t = 0; t < (int)x.frames; t++)
        for (size_t d = 0; d < dim; d++) {
            double slope = 0, sum = matrix[d * (dim + 1) + dim];
            for (int k = -2; k <= 2; k++) slope += k * at(x, t + k, d) / 10;
            CHECK_NEAR(deltas[(3 * t + 1) * dim + d], slope, 1e-6);
            for (int k = 0; k < 9; k++) CHECK(spliced[(9 * t + k) * dim + d] == at(x, t + k - 4, d));
            for (size_t k = 0; k < dim; k++) sum += matrix[d * (dim + 1) + k] * at(x, t, k);
            CHECK_NEAR(product[t * dim + d], sum, 1e-5);
        }
}

static void check_vad(kfc_features x) {
    OWNED(options, options);
    OK(make_options(kfc_vad_options(), "vad_energy_threshold=0.25 vad_energy_mean_scale=0", &options));
    float *out = BUFFER(float, x.frames);
    OK(kfc_compute_vad(options, x, out, x.frames, err));
    for (int t = 0; t < (int)x.frames; t++) CHECK(out[t] == (at(x, t, 0) > 0.25));
}

static void results_follow_the_formulas_at_every_width(void) {
    static const size_t lengths[] = {1, 2, FRAMES};
    for (size_t dim = 1; dim <= 67; dim++)
        for (size_t n = 0; n < KFC_COUNT(lengths); n++) {
            kfc_features x = features(lengths[n], dim);
            check_cmvn(x);
            check_transforms(x);
            check_vad(x);
        }
}

/* The calls that take a range of frames, behind one signature. Each writes widths[call] floats for a value. */
enum { APPLY, SLIDING, DELTAS, SPLICE, TRANSFORM, NUM_CALLS };
static const size_t widths[NUM_CALLS] = {1, 1, 3, 9, 1};

static kfc_status on_range(int call, const kfc_options *options, kfc_features x, size_t first, size_t count, float *out,
                           size_t capacity) {
    static const double stats[STATS] = {[DIM] = 1};
    static const float matrix[DIM * DIM];
    switch (call) {
    case APPLY: return kfc_cmvn_apply(options, stats, STATS, x, first, count, out, capacity, NULL, err);
    case SLIDING: return kfc_cmvn_apply_sliding(options, x, first, count, out, capacity, NULL, err);
    case DELTAS: return kfc_add_deltas(options, x, first, count, out, capacity, err);
    case SPLICE: return kfc_splice_frames(options, x, first, count, out, capacity, err);
    default: return kfc_transform_features(matrix, DIM, DIM, x, first, count, out, capacity, err);
    }
}

static void bad_ranges_and_buffers_are_refused(void) {
    OWNED(options, foreign);
    OK(make_options(kfc_fbank_options(), "", &foreign));
    kfc_features x = features(FRAMES, DIM);
    for (int call = 0; call < NUM_CALLS; call++) {
        size_t size = widths[call] * SIZE;
        float *out = BUFFER(float, size);
        OK(on_range(call, NULL, (kfc_features){NULL, 0, DIM}, 0, 0, NULL, 0));
        REFUSED(on_range(call, NULL, x, 0, FRAMES, NULL, size));
        REFUSED(on_range(call, NULL, x, 0, FRAMES, out, size - 1));
        REFUSED(on_range(call, NULL, (kfc_features){NULL, FRAMES, DIM}, 0, FRAMES, out, size));
        REFUSED(on_range(call, NULL, (kfc_features){x.values, HUGE_SIZE, DIM}, 0, 1, out, size));
        REFUSED(on_range(call, NULL, (kfc_features){x.values, 2, HUGE_SIZE}, 0, 2, out, SIZE_MAX));
        FAILS(KFC_ERR_RANGE, on_range(call, NULL, x, 1, FRAMES, out, size));
        FAILS(KFC_ERR_RANGE, on_range(call, NULL, x, SIZE_MAX, 2, out, size));
        if (call != TRANSFORM) REFUSED(on_range(call, foreign, x, 0, FRAMES, out, size));
        if (call != SPLICE)
            FAILS(KFC_ERR_SAMPLE, on_range(call, NULL, (kfc_features){(float[DIM]){NAN}, 1, DIM}, 0, 1, out, size));
        /* Frames of no width are empty or refused, as the call prefers. */
        CHECK(on_range(call, NULL, (kfc_features){NULL, 3, 0}, 0, 3, out, size) <= KFC_ERR_ARGUMENT);
    }
}

static void bad_statistics_and_matrices_are_refused(void) {
    kfc_features x = features(FRAMES, DIM);
    double *stats = BUFFER(double, STATS);
    float *out = BUFFER(float, SIZE);
    REFUSED(kfc_cmvn_accumulate(x, NULL, 0, FRAMES, NULL, STATS, err));
    REFUSED(kfc_cmvn_accumulate(x, NULL, 0, FRAMES, stats, STATS - 1, err));
    REFUSED(kfc_cmvn_accumulate((kfc_features){NULL, 1, DIM}, NULL, 0, 1, stats, STATS, err));
    REFUSED(kfc_cmvn_accumulate((kfc_features){NULL, 0, HUGE_SIZE + DIM}, NULL, 0, 0, stats, STATS, err));
    FAILS(KFC_ERR_RANGE, kfc_cmvn_accumulate(x, NULL, 1, SIZE_MAX, stats, STATS, err));
    REFUSED(kfc_cmvn_skip_column(NULL, STATS, DIM, 0, err));
    FAILS(KFC_ERR_OPTION, kfc_cmvn_skip_column(stats, STATS, DIM, DIM, err));
    REFUSED(kfc_cmvn_skip_column(stats, STATS, HUGE_SIZE + DIM, STATS, err));
    REFUSED(kfc_cmvn_skip_column(stats, 0, SIZE_MAX, 0, err));
    REFUSED(kfc_cmvn_apply(NULL, NULL, STATS, x, 0, FRAMES, out, SIZE, NULL, err));
    REFUSED(kfc_cmvn_apply(NULL, stats, 0, x, 0, FRAMES, out, SIZE, NULL, err));
    REFUSED(kfc_transform_features(NULL, 1, DIM, x, 0, FRAMES, out, SIZE, err));
    REFUSED(kfc_transform_features(x.values, 1, DIM + 2, x, 0, FRAMES, out, SIZE, err));
    REFUSED(kfc_transform_features(x.values, HUGE_SIZE, DIM + 1, x, 0, 1, out, SIZE_MAX, err));
    OK(kfc_compute_vad(NULL, (kfc_features){NULL, 0, DIM}, NULL, 0, err));
    REFUSED(kfc_compute_vad(NULL, x, NULL, FRAMES, err));
    REFUSED(kfc_compute_vad(NULL, x, out, FRAMES - 1, err));
    REFUSED(kfc_compute_vad(NULL, (kfc_features){NULL, FRAMES, DIM}, out, FRAMES, err));
    REFUSED(kfc_compute_vad(NULL, (kfc_features){x.values, FRAMES, 0}, out, FRAMES, err));
    REFUSED(kfc_compute_vad(NULL, (kfc_features){x.values, HUGE_SIZE, 2}, out, SIZE_MAX, err));
}

static void selection_keeps_the_marked_frames_even_in_place(void) {
    float values[] = {1, 2, 3, 4, 5, 6, 7, 8}, keep[] = {0, 1, 0, 1};
    kfc_features x = {values, 4, 2};
    size_t kept;
    OK(kfc_select_frames((kfc_features){NULL, 0, 2}, NULL, NULL, 0, &kept, err));
    REFUSED(kfc_select_frames((kfc_features){NULL, 4, 2}, keep, values, 8, &kept, err));
    REFUSED(kfc_select_frames((kfc_features){values, HUGE_SIZE, 2}, keep, values, SIZE_MAX, &kept, err));
    REFUSED(kfc_select_frames(x, NULL, values, 8, &kept, err));
    REFUSED(kfc_select_frames(x, keep, NULL, 8, &kept, err));
    REFUSED(kfc_select_frames(x, keep, values, 7, &kept, err));
    REFUSED(kfc_select_frames(x, keep, values, 8, NULL, err));
    OK(kfc_select_frames(x, keep, values, 8, &kept, err));
    CHECK(kept == 2);
    CHECK_SAME(values, ((float[]){3, 4, 7, 8}), 4);
}

void run_tests(void) {
    RUN(selection_keeps_the_marked_frames_even_in_place);
    RUN(results_follow_the_formulas_at_every_width);
    RUN(bad_ranges_and_buffers_are_refused);
    RUN(bad_statistics_and_matrices_are_refused);
}
