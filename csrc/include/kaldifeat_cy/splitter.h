/* Kaldi's UtteranceSplitter: where to cut utterances into training chunks of a few fixed sizes. */
#ifndef KALDIFEAT_CY_SPLITTER_H
#define KALDIFEAT_CY_SPLITTER_H

#include "postprocess.h"

KFC_BEGIN_DECLS

#define KFC_MAX_CHUNK_SIZES 32

KFC_API const kfc_option_table *kfc_splitter_options(void);

/* The splits that each utterance length allows. It never changes, so threads may share it. */
typedef struct kfc_splitter kfc_splitter;

/* `options` come from kfc_splitter_options, or are NULL. The caller destroys the splitter.
 * Returns KFC_OK, KFC_ERR_OPTION, KFC_ERR_ARGUMENT, KFC_ERR_CPU or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_splitter_create(const kfc_options *options, kfc_splitter **splitter, kfc_error *err);
KFC_API void kfc_splitter_destroy(kfc_splitter *splitter);

/* Distinct chunk size number `index`, rounded up to the subsampling factor; number 0 is the principal size.
 * 0 past the last, for NULL, and for a splitter that keeps utterances whole. */
KFC_API int32_t kfc_splitter_size_at(const kfc_splitter *splitter, size_t index);

/* Utterances to split. The random choices for lengths[i] depend on `seed` and `first_draw` + i alone, so a list gives
 * the same chunks whole or in parts, on any platform. A length is 0 to 1e9 frames, and at most 1e7 chunks long. */
typedef struct kfc_utterances {
    const int64_t *lengths;
    size_t count; /* at most INT32_MAX */
    uint64_t seed, first_draw;
} kfc_utterances;

/* The caller's arrays, with an element for each chunk, in order of utterance and time. All but the first two may be
 * NULL. */
typedef struct kfc_chunks {
    int32_t *first_frame, *num_frames, *left_context, *right_context;
    int32_t *utterance; /* `first_utterance` plus the index in `lengths` */
    int32_t first_utterance;
    size_t capacity;
} kfc_chunks;

/* Running totals, which start as zeros. Lengths are in input frames. */
typedef struct kfc_split_stats {
    uint64_t num_utterances, num_too_short, input_frames;
    uint64_t num_chunks, chunk_frames, overlap_frames;
    uint64_t chunks_of_size[KFC_MAX_CHUNK_SIZES]; /* in the order of kfc_splitter_size_at */
} kfc_split_stats;

/* The number of chunks that kfc_splitter_split would give.
 * Returns KFC_OK, KFC_ERR_ARGUMENT, or KFC_ERR_OPTION for a length out of range. */
KFC_API kfc_status kfc_splitter_count(const kfc_splitter *splitter, const kfc_utterances *utterances,
                                      size_t *num_chunks, kfc_error *err);

/* Write the chunks, and add to `stats` unless it is NULL. Elements after the last chunk are left unspecified.
 * Returns the same statuses; KFC_ERR_ARGUMENT also if the arrays are too short. After an error `stats` covers the
 * utterances before the failure. */
KFC_API kfc_status kfc_splitter_split(const kfc_splitter *splitter, const kfc_utterances *utterances,
                                      const kfc_chunks *chunks, kfc_split_stats *stats, kfc_error *err);

/* The weight of each output frame of chunk `index`: 1 over the number of chunks that cover it. The two arrays hold the
 * `count` chunks of one utterance, from kfc_splitter_split. `out` takes num_frames[index] / frame_subsampling_factor
 * floats. Returns KFC_OK or KFC_ERR_ARGUMENT. Any thread may call it. */
KFC_API kfc_status kfc_chunk_weights(const int32_t *first_frame, const int32_t *num_frames, size_t count, size_t index,
                                     int32_t frame_subsampling_factor, float *out, size_t capacity, kfc_error *err);

/* Copy `count` frames from frame `first` on to `out`, which takes count * dim floats. Frames before or after the
 * utterance, which must not be empty, repeat its first or last frame. A chunk with its context starts at
 * first_frame - left_context. Returns KFC_OK or KFC_ERR_ARGUMENT. Any thread may call it. */
KFC_API kfc_status kfc_cut_frames(kfc_features features, int64_t first, size_t count, float *out, size_t capacity,
                                  kfc_error *err);

KFC_END_DECLS
#endif
