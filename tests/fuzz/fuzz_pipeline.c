/* The online pipeline from any options, or from the bytes of an exported model, under any order of calls. */
#include "input.h"

enum { HEADER_WORDS = 4, MAX_FRAMES = 30, MAX_DIM = 1000 };

static const kfc_pipeline_model *current;

static void pass_state_on(kfc_stream *stream, kfc_pipeline_part part) {
    size_t size = kfc_pipeline_state_size(current, part);
    double *state = BUFFER(double, size);
    UNLESS_REFUSED(kfc_pipeline_get_state(stream, part, state, size, err));
    OWNED(stream, later);
    OK(kfc_pipeline_stream(current, 0, &later, err));
    OK(kfc_pipeline_set_state(later, part, state, size, err));
    if (take(2)) take_bytes(state + take(KFC_MIN(size, 65536)), sizeof *state);
    accepted(kfc_pipeline_set_state(stream, part, state, size, err));
}

static void make_any_call(kfc_stream *stream) {
    kfc_pipeline_part part = (kfc_pipeline_part)take(4);
    int64_t frame = take_index(MAX_FRAMES + 2);
    size_t dim = kfc_pipeline_dim(current, part), way = take(6);
    bool done;
    if (way == 1) accepted(kfc_pipeline_get_frames(stream, part, frame, 1, BUFFER(float, dim), dim, err));
    if (way == 2) accepted(kfc_pipeline_catch_up(stream, part, frame, take(8), &done, err));
    if (way == 3) accepted(kfc_pipeline_update_weights(stream, &frame, take_floats(1), 1, err));
    if (way == 4) accepted(kfc_pipeline_freeze_cmvn(stream, err));
    if (way == 5) pass_state_on(stream, part);
}

static void run(const kfc_pipeline_model *model) {
    if (kfc_pipeline_dim(model, KFC_WHOLE_FRAME) > MAX_DIM) return;
    OWNED(stream, stream);
    OK(kfc_pipeline_stream(current = model, 1, &stream, err));
    make_any_call(stream);
    run_stream(stream, take_wave(KFC_MIN(MAX_FRAMES * kfc_pipeline_frame_shift(model), 5000)), NULL, 0, make_any_call);
}

/* The size and the checksum are put right, or nothing would get past them. */
static void from_bytes(void) {
    size_t size;
    uint64_t *words = take_rest(&size);
    if (size >= HEADER_WORDS * sizeof *words) {
        words[2] = size -= size % sizeof *words, words[3] = 0;
        for (size_t i = HEADER_WORDS; i < size / sizeof *words; i++) words[3] += words[i];
    }
    OWNED(pipeline_model, model);
    UNLESS_REFUSED(kfc_pipeline_model_load(words, size, &model, err));
    run(model);
}

static void from_options(void) {
    OWNED(options, features);
    OWNED(options, pitch);
    OWNED(options, processing);
    OWNED(options, cmvn);
    OWNED(options, extraction);
    OWNED(ivector_model, ivectors);
    OWNED(pipeline_model, model);
    features = take_options(take(2) ? kfc_plp_options() : kfc_mfcc_options());
    if (take(2)) pitch = take_options(kfc_pitch_options()), processing = take_options(kfc_process_pitch_options());
    if (take(2)) cmvn = take_options(kfc_online_cmvn_options());
    extraction = take_options(kfc_ivector_options());
    kfc_ivector_arrays arrays = ivector_arrays(13);
    accepted(kfc_ivector_model_create(extraction, &arrays, &ivectors, err));
    size_t dim = !cmvn ? 0 : pitch ? 16 : 13;
    kfc_pipeline_parts parts = {features, pitch, processing, cmvn, cmvn ? unit_stats(dim) : NULL, dim, ivectors};
    UNLESS_REFUSED(kfc_pipeline_model_create(&parts, &model, err));
    run(model);
}

void fuzz(void) { take(2) ? from_bytes() : from_options(); }
