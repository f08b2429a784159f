/* The inside of a splitter: split_table.c builds it, and split_place.c draws from it. */
#ifndef KFC_CHUNK_SPLITTER_H
#define KFC_CHUNK_SPLITTER_H

#include "base/options.h"
#include "kaldifeat_cy/splitter.h"
#include "kernels/placement.h"

typedef struct {
    kfc_text num_frames;
    int32_t num_frames_overlap, frame_subsampling_factor;
    int32_t left_context, right_context, left_context_initial, right_context_final;
} kfc_splitter_config;

/* Some chunks of the principal size, and up to two of other sizes. */
typedef struct {
    float duration; /* the length that it suits best: the sum of the sizes, less the overlap asked for */
    int32_t num_principal;
    uint8_t num_others;
    uint8_t others[2]; /* indices into `sizes`, the smaller size first; 0 where there is none */
} kfc_split;

typedef struct {
    uint32_t begin, count;
} kfc_split_range;

struct kfc_splitter {
    kfc_splitter_config config; /* with the initial and final context filled in */
    size_t num_sizes;           /* 0 if utterances stay whole */
    int32_t sizes[KFC_MAX_CHUNK_SIZES];
    int32_t units[KFC_MAX_CHUNK_SIZES]; /* the sizes over the subsampling factor */
    int32_t max_tabulated;
    kfc_split_range *for_length; /* for each length up to max_tabulated, the equally good splits in `splits` */
    kfc_split *splits;
    const kfc_placement_kernels *kernels;
};

#endif
