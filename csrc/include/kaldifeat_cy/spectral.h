/* Fbank, MFCC, PLP and spectrogram features.
 *
 * At one SIMD level a frame's bits depend on its samples, its index and the seed alone: not on the range asked for,
 * the batch, the thread or the pieces in which a stream received the audio. */
#ifndef KALDIFEAT_CY_SPECTRAL_H
#define KALDIFEAT_CY_SPECTRAL_H

#include "options.h"
#include "stream.h"

KFC_BEGIN_DECLS

KFC_API const kfc_option_table *kfc_fbank_options(void);
KFC_API const kfc_option_table *kfc_mfcc_options(void);
KFC_API const kfc_option_table *kfc_plp_options(void);
KFC_API const kfc_option_table *kfc_spectrogram_options(void);

/* Window, FFT and filters for one set of options and one VTLN warp. It never changes, so threads may share it. */
typedef struct kfc_plan kfc_plan;

/* `options` come from one of the four tables above. `vtln_warp` is 1 for none. The caller destroys the plan.
 * Returns KFC_OK, KFC_ERR_OPTION, KFC_ERR_ARGUMENT, KFC_ERR_CPU or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_plan_create(const kfc_options *options, float vtln_warp, kfc_plan **plan, kfc_error *err);
KFC_API void kfc_plan_destroy(kfc_plan *plan);

/* Floats in a feature frame; samples in a frame, between frames and in the FFT; frames in a recording. 0 for NULL. */
KFC_API size_t kfc_plan_dim(const kfc_plan *plan);
KFC_API size_t kfc_plan_frame_length(const kfc_plan *plan);
KFC_API size_t kfc_plan_frame_shift(const kfc_plan *plan);
KFC_API size_t kfc_plan_fft_length(const kfc_plan *plan);
KFC_API size_t kfc_plan_num_frames(const kfc_plan *plan, size_t num_samples);

/* A stream of this plan's features. The plan must outlive it. `seed` selects the dither.
 * Returns KFC_OK, KFC_ERR_ARGUMENT or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_plan_stream(const kfc_plan *plan, uint64_t seed, kfc_stream **stream, kfc_error *err);

KFC_END_DECLS
#endif
