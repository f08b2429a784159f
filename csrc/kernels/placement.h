/* Writing out the chunks of one utterance. */
#ifndef KFC_KERNELS_PLACEMENT_H
#define KFC_KERNELS_PLACEMENT_H

#include <stddef.h>
#include <stdint.h>

#include "base/level.h"

enum { KFC_FIRST_FRAME, KFC_NUM_FRAMES, KFC_LEFT_CONTEXT, KFC_RIGHT_CONTEXT, KFC_UTTERANCE, KFC_CHUNK_FIELDS };

/* The chunks in closed form: a regular row of principal ones, and two exceptions. Chunk i starts at
 *     start + i * stride - min(i, num_closer) * unit + the corrections of the exceptions. */
typedef struct {
    int32_t count, size, start, stride, num_closer, unit;
    struct {
        int32_t place, extra_size;   /* this chunk is longer by so much, which moves those after it */
        int32_t join, extra_overlap; /* the chunks after number `join` move back by so much */
    } others[2];
    int32_t left_context, right_context, left_context_initial, right_context_final, utterance;
} kfc_chunk_layout;

typedef struct {
    /* Write from element `at` of each array in `fields` that is not NULL. They have `capacity` elements, enough for the
     * chunks, and those after the last chunk may be overwritten. */
    void (*place)(const kfc_chunk_layout *layout, int32_t *const *fields, size_t at, size_t capacity);
} kfc_placement_kernels;

KFC_DECLARE_KERNELS(kfc_placement_kernels)

#endif
