/* What the pitch tracker derives from its options. */
#ifndef KFC_FEAT_PITCH_PLAN_H
#define KFC_FEAT_PITCH_PLAN_H

#include "feat/pitch_process.h"
#include "feat/resample.h"
#include "kernels/nccf.h"
#include "kernels/polyphase.h"
#include "kernels/viterbi.h"

typedef struct {
    kfc_audio_config audio;
    float frame_length, frame_shift, preemphasis_coefficient;
    float min_f0, max_f0, soft_min_f0, penalty_factor, delta_pitch;
    float lowpass_cutoff, resample_frequency, nccf_ballast;
    int32_t lowpass_filter_width, upsample_filter_width;
    int32_t max_frames_latency, frames_per_chunk, recompute_frame;
    bool snip_edges, nccf_ballast_online, simulate_first_pass_online;
} kfc_pitch_config;

struct kfc_pitch_plan {
    kfc_pitch_config config;
    bool processed;
    kfc_pitch_processor processor;
    size_t chunk; /* input samples in frames_per_chunk */

    kfc_resampler *resampler;
    int64_t shift, length; /* of a frame in the resampled signal; the length includes the longest lag */
    kfc_nccf_shape nccf;
    kfc_polyphase interpolation; /* from whole lags to the states' lags; a period is a frame */
    kfc_trellis trellis;

    const kfc_nccf_kernels *nccf_kernels;
    const kfc_polyphase_kernels *polyphase_kernels;
    const kfc_viterbi_kernels *viterbi_kernels;
};

/* Where a frame starts in the resampled signal; before 0, for the first ones without snip_edges. */
static inline int64_t kfc_pitch_frame_start(const kfc_pitch_plan *plan, int64_t frame) {
    return frame * plan->shift + (plan->config.snip_edges ? 0 : plan->shift / 2 - plan->length / 2);
}

/* The raw frames in so many resampled samples: those that are whole, or all if the signal is `finished`. */
int64_t kfc_pitch_frames_in(const kfc_pitch_plan *plan, int64_t samples, bool finished);

/* The NCCF at one state's lag, from a frame's values at whole lags. */
float kfc_nccf_at_state(const kfc_pitch_plan *plan, const float *nccf, size_t state);

#endif
