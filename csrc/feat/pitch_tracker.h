/* Audio in, raw pitch out. Taking a piece and searching its frames are separate, so that a caller can pause. */
#ifndef KFC_FEAT_PITCH_TRACKER_H
#define KFC_FEAT_PITCH_TRACKER_H

#include "base/memory.h"
#include "feat/pitch_path.h"

typedef struct {
    const kfc_pitch_plan *plan;
    kfc_resampling resampling;
    kfc_queue signal; /* resampled */
    bool finished;
    int64_t due, ready; /* frames in the signal; frames that may be read */

    /* The ballast follows the variance of the first `measured` samples. */
    int64_t measured;
    double sums[2];
    /* Until the start has been reconsidered, its signal is kept, and the variance that each frame was searched with. */
    bool provisional;
    kfc_queue first_variances;

    float *work;
    kfc_pitch_path path;
} kfc_pitch_tracker;

/* `tracker` is zeroed. It must be released even if this fails. All three fail only for lack of memory. */
kfc_status kfc_tracker_init(kfc_pitch_tracker *tracker, const kfc_pitch_plan *plan, kfc_error *err);

/* Before any audio is taken: measure all of `wave`, as taking it in one piece would, but hold only `step` samples at a
 * time. Taken afterwards in pieces of any size, it gives the same frames. Fails only for lack of memory. */
kfc_status kfc_tracker_survey(kfc_pitch_tracker *tracker, kfc_wave wave, size_t step, kfc_error *err);

/* Take a piece of valid audio, once the search of the previous one is done. */
kfc_status kfc_tracker_take(kfc_pitch_tracker *tracker, kfc_wave wave, bool last, kfc_error *err);

/* Search about `limit` frames at most. When none is left, `*done` is set, and `ready` and the raw frames are current.
 */
kfc_status kfc_tracker_search(kfc_pitch_tracker *tracker, int64_t limit, bool *done, kfc_error *err);

void kfc_tracker_release(kfc_pitch_tracker *tracker);

/* The frames that are ready and not forgotten. There must be one. */
static inline kfc_raw_pitch kfc_tracker_frames(const kfc_pitch_tracker *tracker) {
    const kfc_queue *pairs = &tracker->path.pairs;
    return (kfc_raw_pitch){kfc_queue_at(pairs, pairs->begin), pairs->begin, tracker->ready};
}

#endif
