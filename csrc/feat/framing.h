/* Where frames lie in a recording, and the window over each. */
#ifndef KFC_FEAT_FRAMING_H
#define KFC_FEAT_FRAMING_H

#include "base/options.h"

#define KFC_MAX_FRAME_LENGTH 65536

typedef struct {
    float frame_length, frame_shift, dither, preemphasis_coefficient, blackman_coeff;
    bool remove_dc_offset, round_to_power_of_two, snip_edges;
    int32_t max_feature_vectors;
    kfc_text window_type;
} kfc_frame_config;

extern const kfc_option_row kfc_frame_rows[];

/* Frame t covers samples [start + t * shift, ... + length), and N samples hold (N + slack) / shift frames.
 * Samples outside the recording are reflected into it, with the edge sample repeated or not. */
typedef struct {
    int64_t length, shift, start, slack;
    bool repeat_edge;
} kfc_framing;

kfc_status kfc_framing_init(kfc_framing *framing, const kfc_frame_config *config, float rate, kfc_error *err);

static inline int64_t kfc_frame_start(const kfc_framing *framing, int64_t frame) {
    return framing->start + frame * framing->shift;
}

/* Until the recording has ended, frames that reach past its end do not count. */
int64_t kfc_count_frames(const kfc_framing *framing, int64_t num_samples, bool ended);

/* The sample that stands at `index`, which may lie outside the recording. */
int64_t kfc_reflect(const kfc_framing *framing, int64_t index, int64_t num_samples);

/* `length` values of the window, times `scale`. Its cosines repeat after `period`: length - 1 for a symmetric one. */
void kfc_fill_window(const kfc_frame_config *config, size_t length, size_t period, float scale, float *window);

#endif
