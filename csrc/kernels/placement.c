#include "kernels/placement.h"

#include "kernels/simd.h"

/* Unsigned, since the lanes past the last chunk may wrap. */
KFC_INLINE vu splat(int32_t x) { return (uint32_t)x + (vu){0}; }
KFC_INLINE vu where(vi mask, int32_t x) { return (vu)mask & splat(x); }

/* One chunk in each lane, so that most utterances take one or two steps and no branch depends on a chunk. */
KFC_INLINE void place_some(const kfc_chunk_layout *layout, vi i, vu *values) {
    vu closer = where(i >= layout->num_closer, layout->num_closer) | ((vu)(i < layout->num_closer) & (vu)i);
    vu first = splat(layout->start) + (vu)i * splat(layout->stride) - closer * splat(layout->unit);
    vu size = splat(layout->size);
    KFC_UNROLL for (int k = 0; k < 2; k++) {
        size += where(i == layout->others[k].place, layout->others[k].extra_size);
        first += where(i > layout->others[k].place, layout->others[k].extra_size);
        first -= where(i > layout->others[k].join, layout->others[k].extra_overlap);
    }
    values[KFC_FIRST_FRAME] = first;
    values[KFC_NUM_FRAMES] = size;
    values[KFC_LEFT_CONTEXT] = where(i == 0, layout->left_context_initial) | where(i != 0, layout->left_context);
    vi last = i == layout->count - 1;
    values[KFC_RIGHT_CONTEXT] = where(last, layout->right_context_final) | where(~last, layout->right_context);
    values[KFC_UTTERANCE] = splat(layout->utterance);
}

static __attribute__((noinline)) void place_last(const kfc_chunk_layout *layout, int32_t done, int32_t *const *fields,
                                                 size_t at) {
    vu values[KFC_CHUNK_FIELDS];
    place_some(layout, vi_lane_numbers() + done, values);
    for (int f = 0; f < KFC_CHUNK_FIELDS; f++)
        if (fields[f]) memcpy(fields[f] + at, &values[f], (size_t)(layout->count - done) * sizeof(int32_t));
}

static void place(const kfc_chunk_layout *layout, int32_t *const *fields, size_t at, size_t capacity) {
    for (int32_t done = 0; done < layout->count; done += KFC_LANES, at += KFC_LANES) {
        if (capacity - at < KFC_LANES) {
            place_last(layout, done, fields, at);
            return;
        }
        vu values[KFC_CHUNK_FIELDS];
        place_some(layout, vi_lane_numbers() + done, values);
        KFC_UNROLL for (int f = 0; f < KFC_CHUNK_FIELDS; f++) if (fields[f])
            vf_store((float *)(fields[f] + at), (vf)values[f]);
    }
}

const kfc_placement_kernels KFC_KERNELS(kfc_placement_kernels) = {place};
