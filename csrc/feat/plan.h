/* The inside of a plan, and computing from audio that is only partly in memory. */
#ifndef KFC_FEAT_PLAN_H
#define KFC_FEAT_PLAN_H

#include "feat/audio.h"
#include "feat/framing.h"
#include "kaldifeat_cy/spectral.h"
#include "kernels/spectral.h"

struct kfc_plan {
    kfc_audio_config audio;
    kfc_framing framing;
    kfc_recipe recipe;
    const kfc_spectral_kernels *kernels;
};

/* The samples of a recording from number `offset` to its present end. */
typedef struct {
    kfc_wave wave;
    int64_t offset;
} kfc_excerpt;

/* Frames [first, first + count) to rows `stride` apart. The excerpt holds all that they need, and has been checked. */
void kfc_compute_excerpt(const kfc_plan *plan, kfc_workspace *work, kfc_excerpt excerpt, uint64_t seed, int64_t first,
                         size_t count, float *out, size_t stride);

#endif
