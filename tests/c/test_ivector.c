#include "support.h"

enum { FRAMES = 45, DIM = 13, SIZE = FRAMES * IVECTOR_DIM };

static kfc_status make_model(const char *settings, kfc_ivector_model **model) {
    OWNED(options, options);
    KFC_TRY(make_options(kfc_ivector_options(), settings, &options));
    kfc_ivector_arrays arrays = ivector_arrays(DIM);
    return kfc_ivector_model_create(options, &arrays, model, err);
}

kfc_status life_cycle(void) {
    OWNED(ivector_model, model);
    OWNED(ivector_stream, first);
    OWNED(ivector_stream, second);
    KFC_TRY(make_model("use_most_recent_ivector=0", &model));
    KFC_TRY(kfc_ivector_stream_create(model, &first, err));
    KFC_TRY(kfc_ivector_stream_create(model, &second, err));
    kfc_features x = {noise(FRAMES * DIM, 0), FRAMES, DIM};
    size_t size = kfc_ivector_state_size(model);
    double *state = BUFFER(double, size);
    float *out = BUFFER(float, SIZE);
    bool done;
    KFC_TRY(kfc_ivector_accept(first, x, true, err));
    KFC_TRY(kfc_ivector_catch_up(first, 30, 8, &done, err));
    KFC_TRY(kfc_ivector_get_frames(first, 0, FRAMES, 1, out, SIZE, err));
    record("first", out, SIZE);

    KFC_TRY(kfc_ivector_get_state(first, state, size, err));
    KFC_TRY(kfc_ivector_set_state(second, state, size, err));
    KFC_TRY(kfc_ivector_update_weights(second, (int64_t[]){3, 20, 3}, (float[]){1, 1, -0.5f}, 3, err));
    KFC_TRY(kfc_ivector_accept(second, x, true, err));
    KFC_TRY(kfc_ivector_get_frames(second, 0, FRAMES, 1, out, SIZE, err));
    record("weighted", out, SIZE);
    return KFC_OK;
}

/* With one Gaussian and one dimension, the i-vector is (offset + s m sum(x)) / (1 + s m^2 n), less the offset. */
static void the_smallest_model_follows_the_formula(void) {
    OWNED(options, options);
    OWNED(ivector_model, model);
    OWNED(ivector_stream, stream);
    OK(make_options(kfc_ivector_options(), "left_context=0 right_context=0 posterior_scale=0.5", &options));
    const float one = 1;
    kfc_ivector_arrays arrays = {1, 1, 1, 1, 1, unit_stats(1), &one, &one, &one, &one, &(double){3}, &(double){1}, 2};
    OK(kfc_ivector_model_create(options, &arrays, &model, err));
    OK(kfc_ivector_stream_create(model, &stream, err));
    float *x = noise(11, 0), sum = 0, ivector;
    for (int t = 0; t < 11; t++) sum += x[t];
    OK(kfc_ivector_accept(stream, (kfc_features){x, 11, 1}, true, err));
    OK(kfc_ivector_get_frames(stream, 10, 1, 1, &ivector, 1, err));
    CHECK_NEAR(ivector, (2 + 0.5 * 3 * sum) / (1 + 0.5 * 9 * 11) - 2, 1e-5);
}

static void a_stream_that_forgets_stops_allocating_with_or_without_weights(void) {
    for (int weighted = 0; weighted < 2; weighted++) {
        OWNED(ivector_model, model);
        OWNED(ivector_stream, stream);
        OK(make_model("weight_history=100", &model));
        OK(kfc_ivector_stream_create(model, &stream, err));
        kfc_features x = {noise(FRAMES * DIM, 0), FRAMES, DIM};
        float out[IVECTOR_DIM];
        size_t before = 0;
        for (int piece = 0; piece < 120; piece++) {
            if (piece == 40) before = num_allocations();
            OK(kfc_ivector_accept(stream, x, false, err));
            int64_t last = kfc_ivector_num_frames_ready(stream) - 1;
            if (weighted) OK(kfc_ivector_update_weights(stream, &last, &(float){1}, 1, err));
            OK(kfc_ivector_get_frames(stream, last, 1, 1, out, IVECTOR_DIM, err));
            kfc_ivector_forget(stream, last + 1);
        }
        CHECK(num_allocations() == before);
    }
}

static void bad_models_are_refused(void) {
    OWNED(ivector_model, model);
    const kfc_ivector_arrays good = ivector_arrays(DIM);
    kfc_ivector_arrays bad;
    REFUSED(kfc_ivector_model_create(NULL, NULL, &model, err));
    REFUSED(kfc_ivector_model_create(NULL, &good, NULL, err));
#define WITH(field, value) REFUSED(kfc_ivector_model_create(NULL, (bad = good, bad.field = value, &bad), &model, err))
    WITH(global_cmvn_stats, NULL);
    WITH(lda, NULL);
    WITH(ubm_weights, NULL);
    WITH(ubm_means_invvars, NULL);
    WITH(ubm_inv_vars, NULL);
    WITH(projections, NULL);
    WITH(inv_covariances, NULL);
    for (int huge = 0; huge < 2; huge++) {
        WITH(feature_dim, huge * HUGE_SIZE);
        WITH(lda_dim, huge * HUGE_SIZE);
        WITH(num_gaussians, huge * HUGE_SIZE);
        WITH(ivector_dim, huge * HUGE_SIZE);
        WITH(lda_columns, huge * HUGE_SIZE);
    }
    CHECK(!kfc_ivector_dim(NULL) && !kfc_ivector_state_size(NULL) && !kfc_ivector_num_frames_ready(NULL));
    kfc_ivector_forget(NULL, 1);
    kfc_ivector_stream_destroy(NULL);
    kfc_ivector_model_destroy(NULL);
}

static void bad_calls_are_refused(void) {
    OWNED(ivector_model, model);
    OWNED(ivector_stream, stream);
    OK(make_model("", &model));
    REFUSED(kfc_ivector_stream_create(NULL, &stream, err));
    REFUSED(kfc_ivector_stream_create(model, NULL, err));
    OK(kfc_ivector_stream_create(model, &stream, err));

    size_t size = kfc_ivector_state_size(model);
    double *state = BUFFER(double, size);
    REFUSED(kfc_ivector_get_state(NULL, state, size, err));
    REFUSED(kfc_ivector_get_state(stream, NULL, size, err));
    REFUSED(kfc_ivector_get_state(stream, state, size - 1, err));
    REFUSED(kfc_ivector_set_state(NULL, state, size, err));
    REFUSED(kfc_ivector_set_state(stream, NULL, size, err));
    REFUSED(kfc_ivector_set_state(stream, state, size - 1, err));

    int64_t frame = 0;
    float weight = 1;
    REFUSED(kfc_ivector_update_weights(NULL, &frame, &weight, 1, err));
    REFUSED(kfc_ivector_update_weights(stream, NULL, &weight, 1, err));
    REFUSED(kfc_ivector_update_weights(stream, &frame, NULL, 1, err));
    REFUSED(kfc_ivector_update_weights(stream, &frame, &weight, HUGE_SIZE, err));
    FAILS(KFC_ERR_RANGE, kfc_ivector_update_weights(stream, &(int64_t){-1}, &weight, 1, err));
    FAILS(KFC_ERR_SAMPLE, kfc_ivector_update_weights(stream, &frame, &(float){NAN}, 1, err));

    kfc_features x = {noise(FRAMES * DIM, 0), FRAMES, DIM};
    REFUSED(kfc_ivector_accept(NULL, x, false, err));
    REFUSED(kfc_ivector_accept(stream, (kfc_features){NULL, 1, DIM}, false, err));
    REFUSED(kfc_ivector_accept(stream, (kfc_features){x.values, 1, 0}, false, err));
    REFUSED(kfc_ivector_accept(stream, (kfc_features){x.values, HUGE_SIZE, DIM}, false, err));
    OK(kfc_ivector_accept(stream, x, true, err));
    FAILS(KFC_ERR_STATE, kfc_ivector_accept(stream, x, true, err));

    bool done;
    float *out = BUFFER(float, SIZE);
    REFUSED(kfc_ivector_catch_up(NULL, 0, 1, &done, err));
    REFUSED(kfc_ivector_catch_up(stream, 0, 1, NULL, err));
    FAILS(KFC_ERR_RANGE, kfc_ivector_catch_up(stream, INT64_MAX, 1, &done, err));
    OK(kfc_ivector_catch_up(stream, 20, SIZE_MAX, &done, err));
    CHECK(done);
    OK(kfc_ivector_get_frames(stream, 0, 0, 1, NULL, 0, err));
    REFUSED(kfc_ivector_get_frames(NULL, 0, 1, 1, out, SIZE, err));
    REFUSED(kfc_ivector_get_frames(stream, 0, 1, 1, NULL, SIZE, err));
    REFUSED(kfc_ivector_get_frames(stream, 0, 2, 0, out, SIZE, err));
    REFUSED(kfc_ivector_get_frames(stream, 0, FRAMES, 1, out, SIZE - 1, err));
    FAILS(KFC_ERR_RANGE, kfc_ivector_get_frames(stream, 1, FRAMES, 1, out, SIZE, err));
    CHECK(kfc_ivector_get_frames(stream, 0, 3, HUGE_SIZE, out, SIZE, err) != KFC_OK);
}

void run_tests(void) {
    RUN(the_smallest_model_follows_the_formula);
    RUN(a_stream_that_forgets_stops_allocating_with_or_without_weights);
    RUN(bad_models_are_refused);
    RUN(bad_calls_are_refused);
}
