#include "support.h"

enum { SAMPLES = 4000, FRAMES = 23, INPUT_DIM = 13 + 3, DIM = INPUT_DIM + IVECTOR_DIM, SIZE = FRAMES * DIM };

/* MFCC, pitch, CMVN and i-vectors. */
static kfc_status make_model(kfc_ivector_model **ivectors, kfc_pipeline_model **model) {
    OWNED(options, mfcc);
    OWNED(options, pitch);
    OWNED(options, processing);
    KFC_TRY(make_options(kfc_mfcc_options(), "", &mfcc));
    KFC_TRY(make_options(kfc_pitch_options(), "", &pitch));
    KFC_TRY(make_options(kfc_process_pitch_options(), "", &processing));
    kfc_ivector_arrays arrays = ivector_arrays(13);
    KFC_TRY(kfc_ivector_model_create(NULL, &arrays, ivectors, err));
    kfc_pipeline_parts parts = {mfcc, pitch, processing, NULL, unit_stats(INPUT_DIM), INPUT_DIM, *ivectors};
    return kfc_pipeline_model_create(&parts, model, err);
}

/* Version 1 of the model file, written here so that files already exported keep loading. */
enum { HEADER = 32, BLOB_WORDS = 4096 };
typedef struct {
    uint64_t *words;
    size_t size;
} blob;

static void add_entry(blob *file, const char *section, const char *name, const void *values, size_t value_size,
                      uint32_t matrices, uint32_t rows, uint32_t columns) {
    char *at = (char *)file->words + file->size;
    size_t bytes = value_size * matrices * rows * columns;
    strcpy(at, section);
    strcpy(at + 16, name);
    memcpy(at + 64, (uint32_t[]){1 + (uint32_t)value_size / 4, matrices, rows, columns}, 16);
    memcpy(at + 80, values, bytes);
    file->size += 80 + kfc_round_up(bytes, 8);
}

static void seal(blob file) {
    memcpy(file.words, "KFCMODEL", 8);
    memcpy(file.words + 1, (uint64_t[]){1, file.size, 0}, 24);
    for (size_t i = HEADER / 8; i < file.size / 8; i++) file.words[3] += file.words[i];
}

static blob make_blob(void) {
    blob file = {BUFFER(uint64_t, BLOB_WORDS), HEADER};
    kfc_ivector_arrays a = ivector_arrays(13);
    add_entry(&file, "mfcc", "window_type", "povey", 1, 1, 1, 6);
    add_entry(&file, "pitch", "min_f0", &(double){50}, 8, 1, 1, 1);
    add_entry(&file, "process_pitch", "delay", &(double){0}, 8, 1, 1, 1);
    add_entry(&file, "cmvn", "global_cmvn_stats", unit_stats(INPUT_DIM), 8, 1, 2, INPUT_DIM + 1);
    add_entry(&file, "ivector", "global_cmvn_stats", a.global_cmvn_stats, 8, 1, 2, 13 + 1);
    add_entry(&file, "ivector", "lda", a.lda, 4, 1, LDA_DIM, 9 * 13);
    add_entry(&file, "ivector", "ubm_weights", a.ubm_weights, 4, 1, 1, GAUSSIANS);
    add_entry(&file, "ivector", "ubm_means_invvars", a.ubm_means_invvars, 4, 1, GAUSSIANS, LDA_DIM);
    add_entry(&file, "ivector", "ubm_inv_vars", a.ubm_inv_vars, 4, 1, GAUSSIANS, LDA_DIM);
    add_entry(&file, "ivector", "projections", a.projections, 8, GAUSSIANS, LDA_DIM, IVECTOR_DIM);
    add_entry(&file, "ivector", "inv_covariances", a.inv_covariances, 8, 1, GAUSSIANS, LDA_DIM * (LDA_DIM + 1) / 2);
    add_entry(&file, "ivector", "prior_offset", &a.prior_offset, 8, 1, 1, 1);
    seal(file);
    return file;
}

static kfc_status run(const kfc_pipeline_model *model, float *out) {
    OWNED(stream, stream);
    OWNED(stream, next);
    KFC_TRY(kfc_pipeline_stream(model, 7, &stream, err));
    KFC_TRY(kfc_pipeline_stream(model, 7, &next, err));
    KFC_TRY(drain(stream, voice(SAMPLES), 0, 777, out, SIZE));
    for (kfc_pipeline_part part = KFC_INPUT_FEATURE; part <= KFC_IVECTOR_FEATURE; part++) {
        size_t size = kfc_pipeline_state_size(model, part);
        double *state = BUFFER(double, size);
        KFC_TRY(kfc_pipeline_get_state(stream, part, state, size, err));
        KFC_TRY(kfc_pipeline_set_state(next, part, state, size, err));
    }
    KFC_TRY(kfc_pipeline_update_weights(next, (int64_t[]){0, 5}, (float[]){1, 1}, 2, err));
    KFC_TRY(kfc_stream_accept(next, voice(SAMPLES), 0, err));
    KFC_TRY(kfc_stream_finish(next, err));
    KFC_TRY(kfc_pipeline_freeze_cmvn(next, err));
    return kfc_stream_get_frames(next, 0, FRAMES, out + SIZE, SIZE, err);
}

kfc_status life_cycle(void) {
    OWNED(ivector_model, ivectors);
    OWNED(pipeline_model, made);
    OWNED(pipeline_model, loaded);
    blob file = make_blob();
    const void *misaligned = memcpy(BUFFER(char, file.size + 1) + 1, file.words, file.size);
    float *from_arrays = BUFFER(float, 2 * SIZE), *from_blob = BUFFER(float, 2 * SIZE);
    KFC_TRY(make_model(&ivectors, &made));
    KFC_TRY(kfc_pipeline_model_load(misaligned, file.size, &loaded, err));
    KFC_TRY(run(made, from_arrays));
    KFC_TRY(run(loaded, from_blob));
    CHECK_SAME(from_arrays, from_blob, 2 * SIZE);
    record("frames", from_arrays, 2 * SIZE);
    return KFC_OK;
}

static void a_frame_is_its_two_halves(void) {
    OWNED(ivector_model, ivectors);
    OWNED(pipeline_model, model);
    OWNED(stream, stream);
    OK(make_model(&ivectors, &model));
    CHECK(kfc_pipeline_dim(model, KFC_WHOLE_FRAME) == DIM && kfc_pipeline_dim(model, KFC_INPUT_FEATURE) == INPUT_DIM);
    CHECK(kfc_pipeline_sample_rate(model) == 16000 && kfc_pipeline_frame_shift(model) == 160);
    OK(kfc_pipeline_stream(model, 0, &stream, err));
    OK(kfc_stream_accept(stream, voice(SAMPLES), 0, err));
    OK(kfc_stream_finish(stream, err));
    CHECK(kfc_pipeline_num_frames_ready(stream, KFC_IVECTOR_FEATURE) == FRAMES);
    float whole[DIM], halves[DIM];
    bool done;
    OK(kfc_pipeline_catch_up(stream, KFC_WHOLE_FRAME, 20, 100, &done, err));
    OK(kfc_pipeline_get_frames(stream, KFC_WHOLE_FRAME, 20, 1, whole, DIM, err));
    OK(kfc_pipeline_get_frames(stream, KFC_INPUT_FEATURE, 20, 1, halves, INPUT_DIM, err));
    OK(kfc_pipeline_get_frames(stream, KFC_IVECTOR_FEATURE, 20, 1, halves + INPUT_DIM, IVECTOR_DIM, err));
    CHECK_SAME(whole, halves, DIM);
}

static void streams_keep_the_contract_and_stop_allocating(void) {
    OWNED(ivector_model, ivectors);
    OWNED(pipeline_model, model);
    OWNED(stream, stream);
    OWNED(stream, steady);
    OK(make_model(&ivectors, &model));
    OK(kfc_pipeline_stream(model, 0, &stream, err));
    OK(kfc_pipeline_stream(model, 0, &steady, err));
    check_stream_contract(stream);
    check_steady_state(steady, 16000, 15);
}

static void damaged_files_are_refused(void) {
    OWNED(pipeline_model, model);
    blob file = make_blob();
    REFUSED(kfc_pipeline_model_load(NULL, file.size, &model, err));
    REFUSED(kfc_pipeline_model_load(file.words, file.size, NULL, err));
    FAILS(KFC_ERR_FORMAT, kfc_pipeline_model_load(file.words, SIZE_MAX, &model, err));
    for (size_t size = 0; size < file.size; size += 1 + size / 8) {
        char *bytes = memcpy(BUFFER(char, size), file.words, size);
        FAILS(KFC_ERR_FORMAT, kfc_pipeline_model_load(bytes, size, &model, err));
        ((char *)file.words)[size] ^= 1;
        FAILS(KFC_ERR_FORMAT, kfc_pipeline_model_load(file.words, file.size, &model, err));
        ((char *)file.words)[size] ^= 1;
    }
    /* Cut inside the i-vector arrays, under a header that agrees. */
    for (size_t size = 1024; size < file.size; size += 8 * 9) {
        blob cut = {memcpy(BUFFER(char, size), file.words, size), size};
        seal(cut);
        FAILS(KFC_ERR_FORMAT, kfc_pipeline_model_load(cut.words, size, &model, err));
    }
}

static void check_part_is_refused(kfc_stream *stream, kfc_pipeline_part part) {
    float out[DIM];
    double state[1];
    bool done;
    CHECK(kfc_pipeline_num_frames_ready(stream, part) == 0);
    REFUSED(kfc_pipeline_get_frames(stream, part, 0, 1, out, DIM, err));
    REFUSED(kfc_pipeline_catch_up(stream, part, 0, 1, &done, err));
    REFUSED(kfc_pipeline_get_state(stream, part, state, 1, err));
    REFUSED(kfc_pipeline_set_state(stream, part, state, 1, err));
    REFUSED(kfc_pipeline_update_weights(stream, NULL, NULL, 1, err));
    REFUSED(kfc_pipeline_freeze_cmvn(stream, err));
}

static void missing_parts_and_other_streams_are_refused(void) {
    OWNED(options, mfcc);
    OWNED(plan, plan);
    OWNED(pipeline_model, model);
    OWNED(stream, plain);
    OWNED(stream, other);
    OK(make_options(kfc_mfcc_options(), "", &mfcc));
    REFUSED(kfc_pipeline_model_create(NULL, &model, err));
    REFUSED(kfc_pipeline_model_create(&(kfc_pipeline_parts){0}, &model, err));
    REFUSED(kfc_pipeline_model_create(&(kfc_pipeline_parts){.features = mfcc}, NULL, err));
    kfc_pipeline_parts huge = {.features = mfcc, .global_cmvn_stats = unit_stats(13), .cmvn_dim = HUGE_SIZE};
    REFUSED(kfc_pipeline_model_create(&huge, &model, err));
    OK(kfc_pipeline_model_create(&(kfc_pipeline_parts){.features = mfcc}, &model, err));
    REFUSED(kfc_pipeline_stream(NULL, 0, &plain, err));
    REFUSED(kfc_pipeline_stream(model, 0, NULL, err));
    OK(kfc_pipeline_stream(model, 0, &plain, err));
    OK(kfc_plan_create(mfcc, 1, &plan, err));
    OK(kfc_plan_stream(plan, 0, &other, err));
    check_part_is_refused(NULL, KFC_INPUT_FEATURE);
    check_part_is_refused(other, KFC_INPUT_FEATURE);
    check_part_is_refused(plain, KFC_IVECTOR_FEATURE);
    check_part_is_refused(plain, (kfc_pipeline_part)3);
    CHECK(!kfc_pipeline_dim(NULL, KFC_WHOLE_FRAME) && !kfc_pipeline_state_size(NULL, KFC_INPUT_FEATURE));
    CHECK(!kfc_pipeline_sample_rate(NULL) && !kfc_pipeline_frame_shift(NULL));
    kfc_pipeline_model_destroy(NULL);
}

static void short_buffers_are_refused(void) {
    OWNED(ivector_model, ivectors);
    OWNED(pipeline_model, model);
    OWNED(stream, stream);
    OK(make_model(&ivectors, &model));
    OK(kfc_pipeline_stream(model, 0, &stream, err));
    for (kfc_pipeline_part part = KFC_INPUT_FEATURE; part <= KFC_IVECTOR_FEATURE; part++) {
        size_t size = kfc_pipeline_state_size(model, part);
        REFUSED(kfc_pipeline_get_state(stream, part, NULL, size, err));
        REFUSED(kfc_pipeline_get_state(stream, part, BUFFER(double, size - 1), size - 1, err));
        REFUSED(kfc_pipeline_set_state(stream, part, NULL, size, err));
        REFUSED(kfc_pipeline_set_state(stream, part, BUFFER(double, size - 1), size - 1, err));
    }
    OK(kfc_stream_accept(stream, voice(SAMPLES), 0, err));
    OK(kfc_stream_finish(stream, err));
    for (kfc_pipeline_part part = KFC_WHOLE_FRAME; part <= KFC_IVECTOR_FEATURE; part++) {
        size_t dim = kfc_pipeline_dim(model, part);
        REFUSED(kfc_pipeline_get_frames(stream, part, 0, 1, NULL, dim, err));
        REFUSED(kfc_pipeline_get_frames(stream, part, 0, 1, BUFFER(float, dim - 1), dim - 1, err));
        FAILS(KFC_ERR_RANGE, kfc_pipeline_get_frames(stream, part, 1, SIZE_MAX, BUFFER(float, dim), SIZE_MAX, err));
        REFUSED(kfc_pipeline_catch_up(stream, part, 0, 1, NULL, err));
    }
}

void run_tests(void) {
    RUN(a_frame_is_its_two_halves);
    RUN(streams_keep_the_contract_and_stop_allocating);
    RUN(damaged_files_are_refused);
    RUN(missing_parts_and_other_streams_are_refused);
    RUN(short_buffers_are_refused);
}
