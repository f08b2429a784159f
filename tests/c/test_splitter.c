#include "support.h"

static kfc_status make_splitter(kfc_splitter **splitter) {
    OWNED(options, options);
    KFC_TRY(make_options(kfc_splitter_options(), "num_frames=150,110,100 frame_subsampling_factor=3", &options));
    return kfc_splitter_create(options, splitter, err);
}

static kfc_chunks room_for(size_t count) {
    return (kfc_chunks){.first_frame = BUFFER(int32_t, count),
                        .num_frames = BUFFER(int32_t, count),
                        .left_context = BUFFER(int32_t, count),
                        .right_context = BUFFER(int32_t, count),
                        .utterance = BUFFER(int32_t, count),
                        .capacity = count};
}

kfc_status life_cycle(void) {
    OWNED(splitter, splitter);
    KFC_TRY(make_splitter(&splitter));
    kfc_utterances utterances = {(int64_t[]){1234, 0, 99, 150, 777, 5000}, 6, 7, 0};
    size_t count;
    KFC_TRY(kfc_splitter_count(splitter, &utterances, &count, err));
    kfc_chunks chunks = room_for(count);
    kfc_split_stats stats = {0};
    KFC_TRY(kfc_splitter_split(splitter, &utterances, &chunks, &stats, err));
    CHECK(stats.num_utterances == 6 && stats.num_too_short == 2 && stats.num_chunks == count);
    float *starts = BUFFER(float, count);
    for (size_t i = 0; i < count; i++) starts[i] = (float)chunks.first_frame[i];
    record("starts", starts, count);
    return KFC_OK;
}

static void chunks_lie_in_the_utterance_and_their_weights_add_up_to_one(void) {
    OWNED(splitter, splitter);
    OK(make_splitter(&splitter));
    CHECK(kfc_splitter_size_at(splitter, 0) == 150 && kfc_splitter_size_at(splitter, 3) == 0);
    for (int64_t length = 102; length < 9000; length += 1 + length / 40) {
        kfc_utterances utterance = {&length, 1, 0, (uint64_t)length};
        size_t count;
        OK(kfc_splitter_count(splitter, &utterance, &count, err));
        kfc_chunks chunks = room_for(count);
        OK(kfc_splitter_split(splitter, &utterance, &chunks, NULL, err));
        float *sums = BUFFER(float, (size_t)(length + 2) / 3), weights[50];
        for (size_t i = 0; i < count; i++) {
            int32_t first = chunks.first_frame[i], size = chunks.num_frames[i];
            CHECK(first >= 0 && first % 3 == 0 && first + size <= length + 2);
            CHECK(size == 150 || size == 111 || size == 102);
            OK(kfc_chunk_weights(chunks.first_frame, chunks.num_frames, count, i, 3, weights, 50, err));
            for (int32_t t = 0; t < size / 3; t++) sums[first / 3 + t] += weights[t];
        }
        for (int64_t t = 0; t < length / 3; t++) CHECK(sums[t] == 0 || fabs(sums[t] - 1) < 1e-6);
    }
}

static void a_cut_repeats_the_edges_however_far_out(void) {
    kfc_features x = {(float[]){1, 2, 3}, 3, 1};
    float *out = BUFFER(float, 6);
    OK(kfc_cut_frames(x, -2, 6, out, 6, err));
    CHECK_SAME(out, ((float[]){1, 1, 1, 2, 3, 3}), 6);
    OK(kfc_cut_frames(x, INT64_MIN, 2, out, 2, err));
    OK(kfc_cut_frames(x, INT64_MAX, 2, out + 2, 2, err));
    CHECK_SAME(out, ((float[]){1, 1, 3, 3}), 4);
}

static void bad_splits_are_refused(void) {
    OWNED(options, foreign);
    OWNED(splitter, splitter);
    OK(make_options(kfc_fbank_options(), "", &foreign));
    REFUSED(kfc_splitter_create(foreign, &splitter, err));
    REFUSED(kfc_splitter_create(NULL, NULL, err));
    OK(make_splitter(&splitter));
    CHECK(!kfc_splitter_size_at(NULL, 0) && !kfc_splitter_size_at(splitter, SIZE_MAX));
    kfc_splitter_destroy(NULL);

    size_t count;
    kfc_utterances good = {&(int64_t){1500}, 1, 0, 0};
    OK(kfc_splitter_count(splitter, &good, &count, err));
    kfc_chunks chunks = room_for(count), too_few = room_for(count - 1);
    REFUSED(kfc_splitter_count(NULL, &good, &count, err));
    REFUSED(kfc_splitter_count(splitter, NULL, &count, err));
    REFUSED(kfc_splitter_count(splitter, &good, NULL, err));
    REFUSED(kfc_splitter_split(NULL, &good, &chunks, NULL, err));
    REFUSED(kfc_splitter_split(splitter, NULL, &chunks, NULL, err));
    REFUSED(kfc_splitter_split(splitter, &good, NULL, NULL, err));
    REFUSED(kfc_splitter_split(splitter, &good, &too_few, NULL, err));
    REFUSED(kfc_splitter_split(splitter, &good, &(kfc_chunks){.capacity = 100}, NULL, err));
    OK(kfc_splitter_split(splitter, &(kfc_utterances){0}, &(kfc_chunks){0}, NULL, err));

    const struct {
        kfc_status status;
        kfc_utterances utterances;
    } bad[] = {{KFC_ERR_ARGUMENT, {NULL, 1, 0, 0}},
               {KFC_ERR_ARGUMENT, {good.lengths, SIZE_MAX, 0, 0}},
               {KFC_ERR_OPTION, {&(int64_t){-1}, 1, 0, 0}},
               {KFC_ERR_OPTION, {&(int64_t){INT64_MAX}, 1, 0, 0}}};
    for (size_t i = 0; i < KFC_COUNT(bad); i++) {
        FAILS(bad[i].status, kfc_splitter_count(splitter, &bad[i].utterances, &count, err));
        FAILS(bad[i].status, kfc_splitter_split(splitter, &bad[i].utterances, &chunks, NULL, err));
    }
}

static void bad_weights_and_cuts_are_refused(void) {
    int32_t first = 0, size = 6;
    float *out = BUFFER(float, 2);
    REFUSED(kfc_chunk_weights(NULL, &size, 1, 0, 3, out, 2, err));
    REFUSED(kfc_chunk_weights(&first, NULL, 1, 0, 3, out, 2, err));
    REFUSED(kfc_chunk_weights(&first, &size, 0, 0, 3, out, 2, err));
    REFUSED(kfc_chunk_weights(&first, &size, 1, SIZE_MAX, 3, out, 2, err));
    REFUSED(kfc_chunk_weights(&first, &size, 1, 0, 0, out, 2, err));
    REFUSED(kfc_chunk_weights(&first, &size, 1, 0, 3, NULL, 2, err));
    REFUSED(kfc_chunk_weights(&first, &size, 1, 0, 3, out, 1, err));
    REFUSED(kfc_chunk_weights(&first, &(int32_t){INT32_MIN}, 1, 0, 3, out, 2, err));

    kfc_features x = {noise(2, 0), 1, 2};
    REFUSED(kfc_cut_frames((kfc_features){NULL, 1, 2}, 0, 1, out, 2, err));
    REFUSED(kfc_cut_frames((kfc_features){x.values, 0, 2}, 0, 1, out, 2, err));
    REFUSED(kfc_cut_frames((kfc_features){x.values, HUGE_SIZE, 2}, 0, 1, out, 2, err));
    REFUSED(kfc_cut_frames(x, 0, 1, NULL, 2, err));
    REFUSED(kfc_cut_frames(x, 0, 1, out, 1, err));
    REFUSED(kfc_cut_frames(x, 0, HUGE_SIZE, out, SIZE_MAX, err));
}

void run_tests(void) {
    RUN(chunks_lie_in_the_utterance_and_their_weights_add_up_to_one);
    RUN(a_cut_repeats_the_edges_however_far_out);
    RUN(bad_splits_are_refused);
    RUN(bad_weights_and_cuts_are_refused);
}
