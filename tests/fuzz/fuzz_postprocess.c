/* CMVN of each kind, deltas, splicing, transforms and VAD, on any matrix and any range of it. */
#include "input.h"

static kfc_features features;
static size_t first, count, capacity;
static float *out;

/* Exactly the room that `width` floats a frame need, if that is not much. */
static void make_room(size_t width) { out = BUFFER(float, capacity = KFC_MIN(count, 100) * width); }

static void check_result(kfc_status status) {
    if (accepted(status)) check_finite(out, capacity);
}

static double *take_stats(size_t size) {
    double *stats = take(2) ? BUFFER(double, size) : unit_stats(features.dim);
    const float *weights = take(2) ? take_floats(features.frames) : NULL;
    accepted(kfc_cmvn_accumulate(features, weights, first, count, stats, size, err));
    if (take(2)) take_bytes(stats + take(size), sizeof *stats);
    return stats;
}

static void cmvn(void) {
    OWNED(options, options);
    options = take_options(kfc_cmvn_options());
    size_t size = 2 * (features.dim + 1);
    double *stats = take_stats(size);
    if (take(2)) accepted(kfc_cmvn_skip_column(stats, size, features.dim, (size_t)take_index(size), err));
    accepted(kfc_cmvn_apply(options, stats, size, features, first, count, out, capacity, NULL, err));
}

static void sliding_cmvn(void) {
    OWNED(options, options);
    options = take_options(kfc_sliding_cmvn_options());
    check_result(kfc_cmvn_apply_sliding(options, features, first, count, out, capacity, NULL, err));
}

static void online_cmvn(void) {
    OWNED(options, options);
    OWNED(online_cmvn, online);
    options = take_options(kfc_online_cmvn_options());
    UNLESS_REFUSED(kfc_online_cmvn_create(options, take_stats(2 * (features.dim + 1)), features.dim, &online, err));
    out = BUFFER(float, capacity = features.frames * features.dim);
    for (size_t calls = 1 + take(4); calls; calls--) {
        accepted(kfc_online_cmvn_apply(online, features, out, capacity, err));
        if (take(4) == 1) accepted(kfc_online_cmvn_freeze(online, err));
    }
}

static void deltas(void) {
    OWNED(options, options);
    options = take_options(kfc_delta_options());
    make_room(features.dim * (1 + take(17)));
    check_result(kfc_add_deltas(options, features, first, count, out, capacity, err));
}

static void splice(void) {
    OWNED(options, options);
    options = take_options(kfc_splice_options());
    make_room(features.dim * take(64));
    accepted(kfc_splice_frames(options, features, first, count, out, capacity, err));
}

static void transform(void) {
    size_t rows = take(40), columns = features.dim + take(3);
    make_room(rows);
    check_result(
        kfc_transform_features(take_floats(rows * columns), rows, columns, features, first, count, out, capacity, err));
}

static void vad(void) {
    OWNED(options, options);
    options = take_options(kfc_vad_options());
    float *voiced = BUFFER(float, features.frames);
    UNLESS_REFUSED(kfc_compute_vad(options, features, voiced, features.frames, err));
    size_t size = features.frames * features.dim, kept;
    OK(kfc_select_frames(features, voiced, BUFFER(float, size), size, &kept, err));
    for (size_t t = 0; t < features.frames; t++) kept -= (size_t)voiced[t];
    CHECK(kept == 0);
}

static void cut(void) {
    accepted(kfc_cut_frames(features, take(2) ? -(int64_t)take(256) : (int64_t)first, count, out, capacity, err));
}

void fuzz(void) {
    static void (*const steps[])(void) = {cmvn, sliding_cmvn, online_cmvn, deltas, splice, transform, vad, cut};
    void (*step)(void) = steps[take(KFC_COUNT(steps))];
    features.frames = take(100), features.dim = take(70);
    features.values = take_floats(features.frames * features.dim);
    first = (size_t)take_index(features.frames + 2);
    count = take(2) ? (size_t)take_index(100) : features.frames - first;
    make_room(features.dim);
    step();
}
