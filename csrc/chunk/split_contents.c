/* What goes with a chunk: the weights of its output frames, and its input frames. */
#include "base/memory.h"
#include "base/status.h"
#include "feat/rows.h"
#include "kaldifeat_cy/splitter.h"

static int64_t end_of(const int32_t *first_frame, const int32_t *num_frames, size_t index) {
    return (int64_t)first_frame[index] + num_frames[index];
}

/* Neither starts nor ends ever decrease, so the chunks that cover a frame are a run, [oldest, next), which changes only
 * where one starts or ends. */
kfc_status kfc_chunk_weights(const int32_t *first_frame, const int32_t *num_frames, size_t count, size_t index,
                             int32_t frame_subsampling_factor, float *out, size_t capacity, kfc_error *err) {
    KFC_REQUIRE(first_frame && num_frames && index < count);
    KFC_REQUIRE(frame_subsampling_factor > 0 && num_frames[index] >= 0);
    int64_t factor = frame_subsampling_factor, start = first_frame[index], outputs = num_frames[index] / factor;
    KFC_TRY(kfc_check_output(out, capacity, (size_t)outputs, 1, err));
    size_t oldest = index, next = index + 1;
    while (oldest > 0 && end_of(first_frame, num_frames, oldest - 1) > start) oldest--;
    for (int64_t t = 0; t < outputs;) {
        int64_t frame = start + t * factor;
        while (end_of(first_frame, num_frames, oldest) <= frame) oldest++;
        while (next < count && first_frame[next] <= frame) next++;
        int64_t change = end_of(first_frame, num_frames, oldest);
        if (next < count) change = KFC_MIN(change, first_frame[next]);
        float weight = 1.0f / (float)(next - oldest);
        for (int64_t until = KFC_MIN((change - start + factor - 1) / factor, outputs); t < until; t++) out[t] = weight;
    }
    return KFC_OK;
}

kfc_status kfc_cut_frames(kfc_features features, int64_t first, size_t count, float *out, size_t capacity,
                          kfc_error *err) {
    KFC_TRY(kfc_check_rows(features, 0, 0, err));
    if (count && !features.frames) return kfc_fail(err, KFC_ERR_ARGUMENT, "the utterance has no frame to repeat");
    KFC_TRY(kfc_check_output(out, capacity, count, features.dim, err));
    kfc_copy_rows_clamped(features, first, count, out);
    return KFC_OK;
}
