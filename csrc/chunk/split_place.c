/* Drawing a split for an utterance, and placing its chunks. */
#include "base/memory.h"
#include "base/random.h"
#include "base/status.h"
#include "chunk/splitter.h"

enum { MAX_LENGTH = 1000000000, MAX_CHUNKS = 10000000 };

/* A number below `count`, from the top half of `bits`. */
static inline uint32_t below(uint64_t bits, uint32_t count) { return (uint32_t)((bits >> 32) * count >> 32); }

static int64_t max_length(const kfc_splitter *splitter) {
    int64_t step = splitter->sizes[0] - splitter->config.num_frames_overlap;
    return splitter->num_sizes ? KFC_MIN(MAX_LENGTH, step * MAX_CHUNKS) : MAX_LENGTH;
}

static kfc_status refuse_length(const kfc_splitter *splitter, int64_t length, kfc_error *err) {
    return kfc_fail(err, KFC_ERR_OPTION, "utterance_length=%.0f is out of range; with num_frames=%.80s use 0 to %.0f",
                    (double)length, splitter->config.num_frames, (double)max_length(splitter));
}

/* One of the splits that tie, with no chunks if there is none. Past the table, principal chunks take up the excess. */
static inline kfc_split draw_split(const kfc_splitter *splitter, int32_t length, uint64_t bits) {
    uint32_t step = (uint32_t)(splitter->sizes[0] - splitter->config.num_frames_overlap);
    uint32_t repeats = ((uint32_t)KFC_MAX(length - splitter->max_tabulated, 0) + step - 1) / step;
    kfc_split_range ties = splitter->for_length[(uint32_t)length - repeats * step];
    if (!ties.count) return (kfc_split){0};
    kfc_split split = splitter->splits[ties.begin + below(bits, ties.count)];
    split.num_principal += (int32_t)repeats;
    return split;
}

kfc_status kfc_splitter_count(const kfc_splitter *splitter, const kfc_utterances *utterances, size_t *num_chunks,
                              kfc_error *err) {
    KFC_REQUIRE(splitter && utterances && num_chunks);
    KFC_REQUIRE(utterances->count <= INT32_MAX && (utterances->lengths || !utterances->count));
    uint64_t limit = (uint64_t)max_length(splitter);
    size_t total = 0;
    for (size_t u = 0; u < utterances->count; u++) {
        int64_t length = utterances->lengths[u];
        if ((uint64_t)length > limit) return refuse_length(splitter, length, err);
        if (!splitter->num_sizes) continue;
        uint64_t bits = kfc_random(utterances->seed, utterances->first_draw + u);
        kfc_split split = draw_split(splitter, (int32_t)length, bits);
        total += (size_t)(split.num_principal + split.num_others);
    }
    *num_chunks = splitter->num_sizes ? total : utterances->count;
    return KFC_OK;
}

/* Share out `excess` units of overlap among the joins, in proportion to the smaller chunk at each: the principal size,
 * or one of the two other `magnitudes`. Returns what rounding down leaves over. */
static inline int64_t share_overlap(int64_t excess, int64_t total, int32_t joins, const int32_t *magnitudes,
                                    bool exactly, int32_t *shares) {
    for (int k = 0; k < 3; k++)
        shares[k] = exactly ? (int32_t)(excess * magnitudes[k] / total)
                            : (int32_t)((float)excess * (float)magnitudes[k] / (float)total);
    return excess - (int64_t)(joins - 2) * shares[2] - shares[0] - shares[1];
}

/* Every chunk but the largest is the smaller neighbour at one join. What is left over goes to the first joins. */
static inline void lay_out_overlaps(const kfc_splitter *splitter, kfc_split split, int64_t total, int64_t excess,
                                    bool descending, kfc_chunk_layout *layout) {
    int32_t joins = layout->count - 1, principal = splitter->units[0], largest = principal, magnitudes[3], shares[3];
    for (int k = 0; k < 2; k++) {
        int32_t units = splitter->units[split.others[k]];
        bool is_largest = k < split.num_others && layout->others[k].place == (descending ? 0 : joins);
        largest = is_largest ? units : largest;
        magnitudes[k] = is_largest ? principal : units;
    }
    magnitudes[2] = principal;
    /* Kaldi's shares are in single precision. On hours of frames they may no longer add up; then take exact ones. */
    int64_t rest = share_overlap(excess, total - largest, joins, magnitudes, false, shares);
    if (rest < 0 || rest > joins || excess == total - largest)
        rest = share_overlap(excess, total - largest, joins, magnitudes, true, shares);
    layout->stride -= shares[2] * layout->unit;
    layout->num_closer = (int32_t)rest;
    for (int k = 0; k < 2; k++) {
        layout->others[k].join = layout->others[k].place - descending;
        layout->others[k].extra_overlap = (shares[k] - shares[2]) * layout->unit;
    }
}

/* Widen `num_wider` of the count + 1 gaps around the chunks by one unit, every choice being as likely (Knuth's
 * selection sampling). The random numbers are those of his MMIX generator, started from `bits`. */
static void widen_gaps(int32_t *first_frame, int32_t count, uint32_t num_wider, int32_t unit, uint64_t bits) {
    uint32_t left = num_wider;
    for (int32_t i = 0; i < count; i++) {
        bits = bits * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        left -= below(bits, (uint32_t)(count + 1 - i)) < left;
        first_frame[i] += (int32_t)(num_wider - left) * unit;
    }
}

/* Where chunks are written, and what they add up to. */
typedef struct {
    int32_t *fields[KFC_CHUNK_FIELDS];
    size_t used, capacity;
    kfc_chunk_layout layout;
    kfc_split_stats *stats;
} output;

static inline bool write_layout(const kfc_splitter *splitter, output *out) {
    size_t count = (size_t)out->layout.count;
    if (count > out->capacity - out->used) return false;
    splitter->kernels->place(&out->layout, out->fields, out->used, out->capacity);
    out->used += count;
    return true;
}

/* These two return false if there is no room. */
static bool keep_whole(const kfc_splitter *splitter, int32_t length, output *out) {
    out->layout.count = 1;
    out->layout.size = length;
    if (!write_layout(splitter, out)) return false;
    out->stats->chunk_frames += (uint64_t)length;
    return true;
}

/* Chunks are placed in units of the subsampling factor, in ascending or descending order of size. */
static inline bool split_one(const kfc_splitter *splitter, int32_t length, uint64_t bits, output *out) {
    kfc_split split = draw_split(splitter, length, bits);
    kfc_chunk_layout *layout = &out->layout;
    int32_t count = layout->count = split.num_principal + split.num_others, unit = layout->unit;
    out->stats->num_too_short += !count;
    if (!count) return true;

    bool descending = bits & 1;
    int64_t total = (int64_t)(count - 2) * splitter->units[0];
    layout->size = layout->stride = splitter->sizes[0];
    layout->start = layout->num_closer = 0;
    for (int k = 0; k < 2; k++) { /* one that is absent has the principal size, and so changes nothing */
        int32_t extra = splitter->sizes[split.others[k]] - layout->size, place = k + (extra > 0) * split.num_principal;
        layout->others[k].place = descending ? count - 1 - place : place;
        layout->others[k].extra_size = extra;
        layout->others[k].extra_overlap = 0;
        total += splitter->units[split.others[k]];
    }
    int64_t spare = (int64_t)((uint32_t)(length + unit - 1) / (uint32_t)unit) - total;
    uint32_t num_wider = 0;
    if (spare < 0) {
        lay_out_overlaps(splitter, split, total, -spare, descending, layout);
    } else {
        layout->start = (int32_t)((uint32_t)spare / (uint32_t)(count + 1)) * unit;
        layout->stride += layout->start;
        num_wider = (uint32_t)spare % (uint32_t)(count + 1);
    }
    if (!write_layout(splitter, out)) return false;
    if (num_wider) widen_gaps(out->fields[KFC_FIRST_FRAME] + out->used - count, count, num_wider, unit, kfc_mix(bits));

    out->stats->chunk_frames += (uint64_t)(total * unit);
    out->stats->overlap_frames += (uint64_t)(KFC_MAX(-spare, 0) * unit);
    out->stats->chunks_of_size[0] += (uint64_t)(count - 2);
    for (int k = 0; k < 2; k++) out->stats->chunks_of_size[split.others[k]]++;
    return true;
}

kfc_status kfc_splitter_split(const kfc_splitter *splitter, const kfc_utterances *utterances, const kfc_chunks *chunks,
                              kfc_split_stats *stats, kfc_error *err) {
    KFC_REQUIRE(splitter && utterances && chunks);
    KFC_REQUIRE(utterances->count <= INT32_MAX && (utterances->lengths || !utterances->count));
    KFC_REQUIRE(chunks->first_utterance >= 0 && utterances->count <= (size_t)(INT32_MAX - chunks->first_utterance));
    KFC_REQUIRE((chunks->first_frame && chunks->num_frames) || !chunks->capacity);
    const kfc_splitter_config *config = &splitter->config;
    kfc_split_stats unwanted;
    if (!stats) *(stats = &unwanted) = (kfc_split_stats){0};
    output out = {.fields = {chunks->first_frame, chunks->num_frames, chunks->left_context, chunks->right_context,
                             chunks->utterance},
                  .capacity = chunks->capacity,
                  .layout = {.unit = config->frame_subsampling_factor,
                             .left_context = config->left_context,
                             .right_context = config->right_context,
                             .left_context_initial = config->left_context_initial,
                             .right_context_final = config->right_context_final},
                  .stats = stats};
    const kfc_utterances given = *utterances;
    uint64_t limit = (uint64_t)max_length(splitter);
    for (size_t u = 0; u < given.count; u++) {
        int64_t length = given.lengths[u];
        if ((uint64_t)length > limit) return refuse_length(splitter, length, err);
        out.layout.utterance = chunks->first_utterance + (int32_t)u;
        uint64_t bits = kfc_random(given.seed, given.first_draw + u);
        if (!(splitter->num_sizes ? split_one(splitter, (int32_t)length, bits, &out)
                                  : keep_whole(splitter, (int32_t)length, &out)))
            return kfc_fail(err, KFC_ERR_ARGUMENT, "the arrays have room for %zu chunks, too few for utterance %zu",
                            out.capacity, u);
        stats->num_utterances++;
        stats->input_frames += (uint64_t)length;
        stats->num_chunks += (uint64_t)out.layout.count;
    }
    return KFC_OK;
}
