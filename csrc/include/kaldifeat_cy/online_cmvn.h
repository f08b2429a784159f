/* Online CMVN: each frame is normalised by a window that ends with it. While the window is short, statistics of the
 * speaker's earlier utterances fill it up, and then global ones.
 *
 * Statistics are 2 x (dim + 1) doubles, as in Kaldi: the sums and the count, then the sums of squares and a zero. */
#ifndef KALDIFEAT_CY_ONLINE_CMVN_H
#define KALDIFEAT_CY_ONLINE_CMVN_H

#include "options.h"
#include "postprocess.h"

KFC_BEGIN_DECLS

KFC_API const kfc_option_table *kfc_online_cmvn_options(void);

/* One utterance on its way through. One thread at a time may use it. It holds one window of frames.
 * A call that fails leaves it as it was, except after KFC_ERR_MEMORY, when it can only be destroyed. */
typedef struct kfc_online_cmvn kfc_online_cmvn;

/* `options` may be NULL for the defaults. `global_stats` are copied. The caller destroys the result.
 * Returns KFC_OK, KFC_ERR_OPTION, KFC_ERR_ARGUMENT, KFC_ERR_SAMPLE, KFC_ERR_CPU or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_online_cmvn_create(const kfc_options *options, const double *global_stats, size_t dim,
                                          kfc_online_cmvn **cmvn, kfc_error *err);
KFC_API void kfc_online_cmvn_destroy(kfc_online_cmvn *cmvn);

/* Normalise the utterance's next frames into `out`, which has room for `capacity` floats and may be the input itself.
 * Returns KFC_OK, KFC_ERR_SAMPLE, KFC_ERR_ARGUMENT or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_online_cmvn_apply(kfc_online_cmvn *cmvn, kfc_features features, float *out, size_t capacity,
                                         kfc_error *err);

/* From now on use the statistics of the latest frame. They travel in the state, so later utterances use them too.
 * Returns KFC_OK, KFC_ERR_ARGUMENT, or KFC_ERR_STATE if they amount to less than one frame. */
KFC_API kfc_status kfc_online_cmvn_freeze(kfc_online_cmvn *cmvn, kfc_error *err);

/* A state is what one utterance hands to the speaker's next, as this many doubles (0 for NULL):
 *
 *     a tag of the model, or 0 for any model | the speaker's statistics | the frozen ones, with count 0 if none */
KFC_API size_t kfc_online_cmvn_state_size(const kfc_online_cmvn *cmvn);

/* Write the state, with all frames so far, to `state`. Returns KFC_OK or KFC_ERR_ARGUMENT. */
KFC_API kfc_status kfc_online_cmvn_get_state(const kfc_online_cmvn *cmvn, double *state, size_t capacity,
                                             kfc_error *err);

/* Start from a state, which is copied. Returns KFC_OK; KFC_ERR_STATE after the first frame; KFC_ERR_ARGUMENT, also for
 * a state from another model; or KFC_ERR_SAMPLE. */
KFC_API kfc_status kfc_online_cmvn_set_state(kfc_online_cmvn *cmvn, const double *state, size_t size, kfc_error *err);

KFC_END_DECLS
#endif
