#include "support.h"

enum { FRAMES = 90, DIM = 19, SIZE = FRAMES * DIM };

static kfc_status make_cmvn(const char *settings, kfc_online_cmvn **cmvn) {
    OWNED(options, options);
    KFC_TRY(make_options(kfc_online_cmvn_options(), settings, &options));
    return kfc_online_cmvn_create(options, unit_stats(DIM), DIM, cmvn, err);
}

kfc_status life_cycle(void) {
    OWNED(online_cmvn, first);
    OWNED(online_cmvn, second);
    kfc_features x = {noise(SIZE, 0), FRAMES, DIM};
    float *out = BUFFER(float, SIZE);
    KFC_TRY(make_cmvn("norm_vars=1 skip_dims=3:4", &first));
    KFC_TRY(make_cmvn("norm_vars=1 skip_dims=3:4", &second));
    size_t size = kfc_online_cmvn_state_size(first);
    double *state = BUFFER(double, size);
    KFC_TRY(kfc_online_cmvn_apply(first, x, out, SIZE, err));
    KFC_TRY(kfc_online_cmvn_get_state(first, state, size, err));
    KFC_TRY(kfc_online_cmvn_set_state(second, state, size, err));
    KFC_TRY(kfc_online_cmvn_apply(second, x, out, SIZE, err));
    record("adapted", out, SIZE);
    return kfc_online_cmvn_freeze(second, err);
}

static void the_window_ends_with_the_frame_and_global_frames_fill_it(void) {
    OWNED(online_cmvn, cmvn);
    OK(make_cmvn("cmn_window=20 speaker_frames=20 global_frames=20", &cmvn));
    float *x = noise(SIZE, 0), *out = BUFFER(float, SIZE);
    OK(kfc_online_cmvn_apply(cmvn, (kfc_features){x, FRAMES, DIM}, out, SIZE, err));
    for (int i = 0; i < SIZE; i++) {
        double sum = 0;
        for (int j = i; j >= 0 && j > i - 20 * DIM; j -= DIM) sum += x[j];
        CHECK_NEAR(out[i], x[i] - sum / 20, 1e-6);
    }
    size_t before = num_allocations();
    for (int i = 0; i < 50; i++) OK(kfc_online_cmvn_apply(cmvn, (kfc_features){x, FRAMES, DIM}, out, SIZE, err));
    CHECK(num_allocations() == before);
}

static void bad_calls_are_refused(void) {
    OWNED(online_cmvn, cmvn);
    REFUSED(kfc_online_cmvn_create(NULL, NULL, DIM, &cmvn, err));
    REFUSED(kfc_online_cmvn_create(NULL, unit_stats(0), 0, &cmvn, err));
    REFUSED(kfc_online_cmvn_create(NULL, unit_stats(DIM), HUGE_SIZE + DIM, &cmvn, err));
    REFUSED(kfc_online_cmvn_create(NULL, unit_stats(DIM), DIM, NULL, err));
    OK(make_cmvn("", &cmvn));
    CHECK(!kfc_online_cmvn_state_size(NULL));
    kfc_online_cmvn_destroy(NULL);

    size_t size = kfc_online_cmvn_state_size(cmvn);
    double *state = BUFFER(double, size);
    REFUSED(kfc_online_cmvn_get_state(NULL, state, size, err));
    REFUSED(kfc_online_cmvn_get_state(cmvn, NULL, size, err));
    REFUSED(kfc_online_cmvn_get_state(cmvn, state, size - 1, err));
    REFUSED(kfc_online_cmvn_set_state(NULL, state, size, err));
    REFUSED(kfc_online_cmvn_set_state(cmvn, NULL, size, err));
    REFUSED(kfc_online_cmvn_set_state(cmvn, state, size - 1, err));
    REFUSED(kfc_online_cmvn_freeze(NULL, err));

    kfc_features x = {noise(DIM, 0), 1, DIM};
    float *out = BUFFER(float, DIM);
    OK(kfc_online_cmvn_apply(cmvn, (kfc_features){NULL, 0, DIM}, NULL, 0, err));
    REFUSED(kfc_online_cmvn_apply(NULL, x, out, DIM, err));
    REFUSED(kfc_online_cmvn_apply(cmvn, x, NULL, DIM, err));
    REFUSED(kfc_online_cmvn_apply(cmvn, x, out, DIM - 1, err));
    REFUSED(kfc_online_cmvn_apply(cmvn, (kfc_features){NULL, 1, DIM}, out, DIM, err));
    REFUSED(kfc_online_cmvn_apply(cmvn, (kfc_features){x.values, 1, 0}, out, DIM, err));
    REFUSED(kfc_online_cmvn_apply(cmvn, (kfc_features){x.values, HUGE_SIZE, DIM}, out, SIZE_MAX, err));
    FAILS(KFC_ERR_SAMPLE, kfc_online_cmvn_apply(cmvn, (kfc_features){(float[DIM]){NAN}, 1, DIM}, out, DIM, err));
    OK(kfc_online_cmvn_apply(cmvn, x, out, DIM, err));
    FAILS(KFC_ERR_STATE, kfc_online_cmvn_set_state(cmvn, state, size, err));
}

void run_tests(void) {
    RUN(the_window_ends_with_the_frame_and_global_frames_fill_it);
    RUN(bad_calls_are_refused);
}
