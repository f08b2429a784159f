#include "support.h"

/* With NULL `processing` the plan gives raw pitch. */
static kfc_status make_pitch(const char *settings, const char *processing, kfc_pitch_plan **plan) {
    OWNED(options, options);
    OWNED(options, processing_options);
    KFC_TRY(make_options(kfc_pitch_options(), settings, &options));
    if (processing) KFC_TRY(make_options(kfc_process_pitch_options(), processing, &processing_options));
    return kfc_pitch_plan_create(options, processing_options, plan, err);
}

kfc_status life_cycle(void) {
    kfc_wave wave = voice(4000);
    for (int processed = 0; processed < 2; processed++) {
        OWNED(pitch_plan, plan);
        OWNED(stream, stream);
        KFC_TRY(make_pitch("recompute_frame=10", processed ? "" : NULL, &plan));
        size_t frames = kfc_pitch_num_frames(plan, wave.count), size = frames * kfc_pitch_dim(plan);
        float *out = BUFFER(float, size), *features = BUFFER(float, frames * 3);
        KFC_TRY(kfc_pitch_compute(plan, wave, 7, out, size, NULL, NULL, err));
        record(processed ? "processed" : "raw", out, size);
        if (!processed) KFC_TRY(kfc_process_pitch(NULL, out, frames, 7, features, frames * 3, err));
        KFC_TRY(kfc_pitch_stream(plan, 7, &stream, err));
        KFC_TRY(drain(stream, wave, 0, 777, out, size));
        record(processed ? "processed-stream" : "raw-stream", out, size);
    }
    return KFC_OK;
}

static void a_steady_voice_has_its_pitch_at_any_length(void) {
    static const size_t lengths[] = {0, 1, 399, 400, 1000, 3121, 16000};
    OWNED(pitch_plan, plan);
    OK(make_pitch("", NULL, &plan));
    for (size_t n = 0; n < KFC_COUNT(lengths); n++) {
        size_t frames = kfc_pitch_num_frames(plan, lengths[n]);
        float *out = BUFFER(float, 2 * frames);
        OK(kfc_pitch_compute(plan, as_floats(voice(lengths[n])), 0, out, 2 * frames, NULL, NULL, err));
        for (size_t i = 0; i + 3 < frames; i++) {
            CHECK_NEAR(out[2 * i], 1, 0.05);
            CHECK_NEAR(out[2 * i + 1], 200, 2);
        }
    }
    CHECK(kfc_pitch_num_frames(plan, 16000) == 98);
}

static void processing_in_the_plan_equals_processing_afterwards(void) {
    OWNED(pitch_plan, raw_plan);
    OWNED(pitch_plan, plan);
    OK(make_pitch("", NULL, &raw_plan));
    OK(make_pitch("", "", &plan));
    size_t rows, dim;
    OK(kfc_process_pitch_shape(NULL, 98, &rows, &dim, err));
    CHECK(rows == 98 && dim == 3);
    float *raw = BUFFER(float, 98 * 2), *afterwards = BUFFER(float, 98 * 3), *at_once = BUFFER(float, 98 * 3);
    OK(kfc_pitch_compute(raw_plan, voice(16000), 0, raw, 98 * 2, NULL, NULL, err));
    OK(kfc_process_pitch(NULL, raw, 98, 5, afterwards, 98 * 3, err));
    OK(kfc_pitch_compute(plan, voice(16000), 5, at_once, 98 * 3, NULL, NULL, err));
    CHECK_SAME(at_once, afterwards, 98 * 3);
}

static bool count_and_stop(void *calls) { return ++*(int *)calls == 0; }

static void a_long_computation_can_be_stopped(void) {
    OWNED(pitch_plan, plan);
    OK(make_pitch("delta_pitch=0.0005", NULL, &plan));
    kfc_wave wave = voice(30 * 16000);
    size_t size = 2 * kfc_pitch_num_frames(plan, wave.count);
    int calls = 0;
    CHECK(kfc_pitch_compute(plan, wave, 0, BUFFER(float, size), size, count_and_stop, &calls, err) == KFC_ERR_STATE);
    CHECK(calls == 1);

    OWNED(stream, stream);
    OK(kfc_pitch_stream(plan, 0, &stream, err));
    kfc_stream_set_keep_going(NULL, count_and_stop, &calls);
    kfc_stream_set_keep_going(stream, count_and_stop, &calls);
    FAILS(KFC_ERR_STATE, kfc_stream_accept(stream, wave, 0, err));
    CHECK(calls == 2);
}

static void streams_keep_the_contract_and_stop_allocating(void) {
    for (int processed = 0; processed < 2; processed++) {
        OWNED(pitch_plan, plan);
        OWNED(stream, stream);
        OWNED(stream, steady);
        OK(make_pitch("", processed ? "" : NULL, &plan));
        OK(kfc_pitch_stream(plan, 0, &stream, err));
        OK(kfc_pitch_stream(plan, 0, &steady, err));
        check_stream_contract(stream);
        check_steady_state(steady, 16000, 7);
    }
}

static void bad_calls_are_refused(void) {
    OWNED(options, foreign);
    OWNED(pitch_plan, plan);
    OK(make_options(kfc_fbank_options(), "", &foreign));
    REFUSED(kfc_pitch_plan_create(foreign, NULL, &plan, err));
    REFUSED(kfc_pitch_plan_create(NULL, foreign, &plan, err));
    REFUSED(kfc_pitch_plan_create(NULL, NULL, NULL, err));
    FAILS(KFC_ERR_OPTION, make_pitch("min_f0=500", NULL, &plan));
    FAILS(KFC_ERR_OPTION, make_pitch("delta_pitch=1e-30", NULL, &plan));
    OK(make_pitch("", NULL, &plan));
    CHECK(!kfc_pitch_dim(NULL) && !kfc_pitch_num_frames(NULL, 400));
    CHECK(kfc_pitch_num_frames(plan, SIZE_MAX) >= SIZE_MAX / 161);

    kfc_wave wave = voice(400), endless = {wave.samples, SIZE_MAX, KFC_INT16};
    float *out = BUFFER(float, 3), raw[] = {0.5f, 100};
    OK(kfc_pitch_compute(plan, (kfc_wave){0}, 0, NULL, 0, NULL, NULL, err));
    REFUSED(kfc_pitch_compute(NULL, wave, 0, out, 2, NULL, NULL, err));
    REFUSED(kfc_pitch_compute(plan, wave, 0, NULL, 2, NULL, NULL, err));
    REFUSED(kfc_pitch_compute(plan, wave, 0, out, 1, NULL, NULL, err));
    REFUSED(kfc_pitch_compute(plan, (kfc_wave){NULL, 400, KFC_INT16}, 0, out, 2, NULL, NULL, err));
    REFUSED(kfc_pitch_compute(plan, endless, 0, out, SIZE_MAX, NULL, NULL, err));
    FAILS(KFC_ERR_SAMPLE, kfc_pitch_compute(plan, (kfc_wave){(float[400]){NAN}, 400, 0}, 0, out, 2, NULL, NULL, err));
    kfc_stream *stream;
    REFUSED(kfc_pitch_stream(NULL, 0, &stream, err));
    REFUSED(kfc_pitch_stream(plan, 0, NULL, err));
    kfc_pitch_plan_destroy(NULL);

    size_t rows, dim;
    REFUSED(kfc_process_pitch_shape(foreign, 1, &rows, &dim, err));
    REFUSED(kfc_process_pitch_shape(NULL, 1, NULL, &dim, err));
    REFUSED(kfc_process_pitch_shape(NULL, 1, &rows, NULL, err));
    OK(kfc_process_pitch(NULL, NULL, 0, 0, NULL, 0, err));
    REFUSED(kfc_process_pitch(NULL, NULL, 1, 0, out, 3, err));
    REFUSED(kfc_process_pitch(NULL, raw, 1, 0, NULL, 3, err));
    REFUSED(kfc_process_pitch(NULL, raw, 1, 0, out, 2, err));
    REFUSED(kfc_process_pitch(NULL, raw, HUGE_SIZE, 0, out, SIZE_MAX, err));
    FAILS(KFC_ERR_SAMPLE, kfc_process_pitch(NULL, (float[]){0.5f, 0}, 1, 0, out, 3, err));
}

void run_tests(void) {
    RUN(a_steady_voice_has_its_pitch_at_any_length);
    RUN(processing_in_the_plan_equals_processing_afterwards);
    RUN(a_long_computation_can_be_stopped);
    RUN(streams_keep_the_contract_and_stop_allocating);
    RUN(bad_calls_are_refused);
}
