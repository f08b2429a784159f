/* From (NCCF, Hz) to features for recognition. It keeps no state, since later audio may revise any raw frame. */
#ifndef KFC_FEAT_PITCH_PROCESS_H
#define KFC_FEAT_PITCH_PROCESS_H

#include "kaldifeat_cy/pitch.h"
#include "kernels/voicing.h"

typedef struct {
    float pitch_scale, pov_scale, pov_offset, delta_pitch_scale, delta_pitch_noise_stddev;
    int32_t normalization_left_context, normalization_right_context, delta_window, delay;
    bool add_pov_feature, add_normalized_log_pitch, add_delta_pitch, add_raw_log_pitch;
} kfc_process_pitch_config;

typedef struct {
    kfc_process_pitch_config config;
    size_t dim;
    const kfc_voicing_kernels *kernels;
} kfc_pitch_processor;

/* Raw frames [begin, end), as pairs of NCCF and Hz. */
typedef struct {
    const float *pairs;
    int64_t begin, end;
} kfc_raw_pitch;

kfc_status kfc_pitch_processor_init(kfc_pitch_processor *processor, const kfc_options *options, kfc_error *err);

/* The frames that so many raw ones give. */
int64_t kfc_processed_frames(const kfc_pitch_processor *processor, int64_t raw_frames, bool finished);

/* The first raw frame that `frame` and later ones draw on. */
int64_t kfc_first_raw_frame(const kfc_pitch_processor *processor, int64_t frame);

/* Write frames [first, first + count), `stride` floats apart. */
void kfc_process_frames(const kfc_pitch_processor *processor, kfc_raw_pitch raw, uint64_t seed, int64_t first,
                        size_t count, float *out, size_t stride);

#endif
