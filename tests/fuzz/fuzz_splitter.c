/* Splitters for any sizes, and the placement of x-vector chunks. Every chunk lies in its utterance. */
#include <stdio.h>

#include "input.h"

enum { MAX_CHUNKS = 4096 };

static void place_xvector_chunks(void) {
    size_t frames = (size_t)take_index(65536), size = (size_t)take_index(1000), count;
    int64_t *starts = BUFFER(int64_t, MAX_CHUNKS);
    UNLESS_REFUSED(kfc_xvector_chunks(frames, size, (size_t)take_index(256), starts, MAX_CHUNKS, &count, err));
    for (size_t i = 0; i < count; i++) CHECK(starts[i] >= 0 && (size_t)starts[i] + size <= KFC_MAX(frames, size));
}

static void take_sizes(kfc_options *options) {
    char text[64];
    int used = 0;
    for (size_t count = take(6); count; count--)
        used += snprintf(text + used, sizeof text - (size_t)used, ",%zu", take(take(8) == 7 ? 65536 : 256));
    if (used) OK(kfc_options_set_text(options, "num_frames", text + 1, err));
}

void fuzz(void) {
    OWNED(options, options);
    OWNED(splitter, splitter);
    options = take_options(kfc_splitter_options());
    take_sizes(options);
    int32_t factor = 1 + (int32_t)take(8);
    OK(kfc_options_set(options, "frame_subsampling_factor", factor, err));
    int64_t length = take_index(take(2) ? 65536 : 1000);
    place_xvector_chunks();
    UNLESS_REFUSED(kfc_splitter_create(options, &splitter, err));

    kfc_utterances utterances = {&length, 1, take(256), 0};
    size_t count;
    UNLESS_REFUSED(kfc_splitter_count(splitter, &utterances, &count, err));
    if (count > MAX_CHUNKS) return;
    int32_t *first = BUFFER(int32_t, count), *size = BUFFER(int32_t, count);
    kfc_chunks chunks = {first, size, BUFFER(int32_t, count), BUFFER(int32_t, count), BUFFER(int32_t, count), 0, count};
    kfc_split_stats stats = {0};
    OK(kfc_splitter_split(splitter, &utterances, &chunks, &stats, err));
    CHECK(stats.num_chunks == count);
    for (size_t i = 0; i < count; i++) CHECK(first[i] >= 0 && first[i] + size[i] < length + factor);
    if (!count) return;
    size_t index = take(count), outputs = (size_t)(size[index] / factor);
    float *weights = BUFFER(float, outputs);
    UNLESS_REFUSED(kfc_chunk_weights(first, size, count, index, factor, weights, outputs, err));
    for (size_t i = 0; i < outputs; i++) CHECK(weights[i] > 0 && weights[i] <= 1);
}
