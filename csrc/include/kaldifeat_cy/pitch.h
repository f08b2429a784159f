/* Kaldi's pitch features (Ghahremani et al., 2014): a Viterbi search over normalised cross-correlations (NCCF), and
 * the post-processing that turns its result into features for recognition. */
#ifndef KALDIFEAT_CY_PITCH_H
#define KALDIFEAT_CY_PITCH_H

#include "options.h"
#include "stream.h"

KFC_BEGIN_DECLS

/* The options of the tracker, those of the audio among them; and those of the post-processing. */
KFC_API const kfc_option_table *kfc_pitch_options(void);
KFC_API const kfc_option_table *kfc_process_pitch_options(void);

/* Filters and lags for one set of options. It never changes, so threads may share it. */
typedef struct kfc_pitch_plan kfc_pitch_plan;

/* `options` may be NULL for the defaults. With NULL `processing` a frame is (NCCF, pitch in Hz); with options from
 * kfc_process_pitch_options() it is post-processed. The caller destroys the plan.
 * Returns KFC_OK, KFC_ERR_OPTION, KFC_ERR_ARGUMENT, KFC_ERR_CPU or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_pitch_plan_create(const kfc_options *options, const kfc_options *processing,
                                         kfc_pitch_plan **plan, kfc_error *err);
KFC_API void kfc_pitch_plan_destroy(kfc_pitch_plan *plan);

/* Floats in a frame; frames in a recording at the configured rate, or SIZE_MAX if too many. 0 for NULL. */
KFC_API size_t kfc_pitch_dim(const kfc_pitch_plan *plan);
KFC_API size_t kfc_pitch_num_frames(const kfc_pitch_plan *plan, size_t num_samples);

/* Write all the frames of a recording to `out`, which has room for `capacity` floats. `seed` selects the noise in
 * delta pitch. `keep_going` may be NULL; it runs on the calling thread, and gets `context`.
 * Returns KFC_OK; KFC_ERR_SAMPLE; KFC_ERR_STATE if it was told to stop; KFC_ERR_ARGUMENT; or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_pitch_compute(const kfc_pitch_plan *plan, kfc_wave wave, uint64_t seed, float *out,
                                     size_t capacity, kfc_keep_going keep_going, void *context, kfc_error *err);

/* A stream of this plan's frames. The plan must outlive it. `seed` selects the noise in delta pitch.
 *
 * As in Kaldi, later audio may revise a frame that is ready, and the results depend on the pieces unless
 * nccf_ballast_online is set. frames_per_chunk and simulate_first_pass_online have no effect here.
 * Its steady state begins after recompute_frame.
 * Returns KFC_OK, KFC_ERR_ARGUMENT or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_pitch_stream(const kfc_pitch_plan *plan, uint64_t seed, kfc_stream **stream, kfc_error *err);

/* The shape that post-processing gives `num_frames` raw frames. `options` may be NULL for the defaults. Any thread may
 * call this and the next. Returns KFC_OK, KFC_ERR_OPTION, KFC_ERR_ARGUMENT or KFC_ERR_CPU. */
KFC_API kfc_status kfc_process_pitch_shape(const kfc_options *options, size_t num_frames, size_t *rows, size_t *dim,
                                           kfc_error *err);

/* Post-process `num_frames` pairs of (NCCF, Hz) into `out`, which has room for `capacity` floats and does not overlap
 * `raw`. Returns as above, or KFC_ERR_SAMPLE for a value that is not finite or a pitch that is not positive. */
KFC_API kfc_status kfc_process_pitch(const kfc_options *options, const float *raw, size_t num_frames, uint64_t seed,
                                     float *out, size_t capacity, kfc_error *err);

KFC_END_DECLS
#endif
