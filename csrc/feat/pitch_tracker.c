/* The NCCF is the same at any scale of the audio, so the signal stays in the resampler's. */
#include "feat/pitch_tracker.h"

#include <math.h>
#include <string.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/status.h"

enum { TILE = KFC_POLYPHASE_TILE }; /* frames that are interpolated together */

/* The parts of the work space. */
typedef struct {
    float *frame, *correlation;
    float *plain, *damped; /* [TILE][padded lags] */
    float *interpolated;   /* [TILE][padded states] */
} buffers;

static size_t work_size(const kfc_pitch_plan *plan) {
    return (1 + KFC_NCCF_WORK_FRAMES) * kfc_nccf_frame_size(&plan->nccf) +
           TILE * (2 * plan->nccf.padded_lags + plan->trellis.padded);
}

static buffers divide_work(const kfc_pitch_plan *plan, float *work) {
    size_t frame = kfc_nccf_frame_size(&plan->nccf), lags = TILE * plan->nccf.padded_lags;
    float *plain = work + (1 + KFC_NCCF_WORK_FRAMES) * frame;
    return (buffers){work, work + frame, plain, plain + lags, plain + 2 * lags};
}

kfc_status kfc_tracker_init(kfc_pitch_tracker *tracker, const kfc_pitch_plan *plan, kfc_error *err) {
    tracker->plan = plan;
    tracker->resampling.resampler = plan->resampler;
    tracker->signal.row_size = sizeof(float);
    tracker->first_variances.row_size = sizeof(double);
    tracker->provisional = !plan->config.nccf_ballast_online;
    tracker->work = KFC_NEW(float, work_size(plan));
    return tracker->work && kfc_path_init(&tracker->path, plan) ? KFC_OK : kfc_out_of_memory(err);
}

void kfc_tracker_release(kfc_pitch_tracker *tracker) {
    kfc_resampling_release(&tracker->resampling);
    kfc_queue_free(&tracker->signal);
    kfc_queue_free(&tracker->first_variances);
    kfc_free(tracker->work);
    kfc_path_release(&tracker->path);
}

static void measure_until(kfc_pitch_tracker *tracker, int64_t end) {
    if (end <= tracker->measured) return;
    tracker->plan->nccf_kernels->accumulate(kfc_queue_at(&tracker->signal, tracker->measured),
                                            (size_t)(end - tracker->measured), &(kfc_piece_sums){0}, tracker->sums);
    tracker->measured = end;
}

static double variance(const kfc_pitch_tracker *tracker) {
    double count = (double)KFC_MAX(tracker->measured, 1), mean = tracker->sums[0] / count;
    return tracker->sums[1] / count - mean * mean;
}

static double ballast_for(const kfc_pitch_plan *plan, double signal_variance) {
    double energy = signal_variance * (double)plan->nccf.window;
    return energy * energy * plan->config.nccf_ballast;
}

kfc_status kfc_tracker_survey(kfc_pitch_tracker *tracker, kfc_wave wave, size_t step, kfc_error *err) {
    kfc_resampling resampling = {.resampler = tracker->plan->resampler};
    kfc_queue signal = {.row_size = sizeof(float)};
    kfc_piece_sums piece = {0};
    kfc_status status = KFC_OK;
    while (wave.count) {
        kfc_wave part = kfc_wave_take(&wave, step);
        float *fresh = kfc_queue_push(&signal, kfc_resampling_due(&resampling, part.count, false));
        status = fresh ? kfc_resampling_feed(&resampling, part, false, fresh, err) : kfc_out_of_memory(err);
        if (status != KFC_OK) break;
        int64_t end = wave.count ? signal.end - signal.end % KFC_SQUARE_PARTS : signal.end;
        tracker->plan->nccf_kernels->accumulate(kfc_queue_at(&signal, signal.begin), (size_t)(end - signal.begin),
                                                &piece, wave.count ? NULL : tracker->sums);
        kfc_queue_forget(&signal, tracker->measured = end);
    }
    kfc_resampling_release(&resampling);
    kfc_queue_free(&signal);
    return status;
}

kfc_status kfc_tracker_take(kfc_pitch_tracker *tracker, kfc_wave wave, bool last, kfc_error *err) {
    float *fresh = kfc_queue_push(&tracker->signal, kfc_resampling_due(&tracker->resampling, wave.count, last));
    if (!fresh) return kfc_out_of_memory(err);
    KFC_TRY(kfc_resampling_feed(&tracker->resampling, wave, last, fresh, err));
    if (!tracker->plan->config.nccf_ballast_online) measure_until(tracker, tracker->signal.end);
    tracker->finished = last;
    tracker->due = kfc_pitch_frames_in(tracker->plan, tracker->signal.end, last);
    return KFC_OK;
}

/* Copy a frame, with zeros beyond the signal. Pre-emphasis starts anew at the first real sample. */
static void cut_frame(const kfc_pitch_tracker *tracker, int64_t start, float *frame) {
    const kfc_pitch_plan *plan = tracker->plan;
    int64_t begin = KFC_MAX(start, 0), end = KFC_MIN(start + plan->length, tracker->signal.end);
    if (end - begin < plan->length) memset(frame, 0, (size_t)plan->length * sizeof(float));
    if (end <= begin) return;
    const float *from = kfc_queue_at(&tracker->signal, begin);
    float *to = frame + (begin - start), coefficient = plan->config.preemphasis_coefficient;
    if (coefficient == 0) {
        memcpy(to, from, (size_t)(end - begin) * sizeof(float));
        return;
    }
    to[0] = (float)(from[0] * (1.0 - coefficient));
    for (int64_t i = 1; i < end - begin; i++) to[i] = from[i] - coefficient * from[i - 1];
}

static bool correlate(kfc_pitch_tracker *tracker, int64_t frame, buffers work, size_t slot) {
    const kfc_pitch_plan *plan = tracker->plan;
    int64_t start = kfc_pitch_frame_start(plan, frame);
    measure_until(tracker, KFC_MIN(start + plan->length, tracker->signal.end));
    double now = variance(tracker), first = now;
    if (frame < tracker->first_variances.end) {
        first = *(double *)kfc_queue_at(&tracker->first_variances, frame);
    } else if (tracker->provisional) {
        double *kept = kfc_queue_push(&tracker->first_variances, 1);
        if (!kept) return false;
        *kept = now;
    }
    cut_frame(tracker, start, work.frame);
    size_t offset = slot * plan->nccf.padded_lags;
    plan->nccf_kernels->correlate(&plan->nccf, work.frame, ballast_for(plan, first), ballast_for(plan, now),
                                  work.correlation, work.plain + offset, work.damped + offset);
    return true;
}

static bool search_tile(kfc_pitch_tracker *tracker, size_t count) {
    const kfc_pitch_plan *plan = tracker->plan;
    buffers work = divide_work(plan, tracker->work);
    size_t lags = plan->nccf.padded_lags, states = plan->trellis.padded;
    for (size_t i = 0; i < count; i++)
        if (!correlate(tracker, kfc_path_length(&tracker->path) + (int64_t)i, work, i)) return false;
    plan->polyphase_kernels->apply(&plan->interpolation, work.damped, 0, 0, count * states, work.interpolated);
    for (size_t i = 0; i < count; i++)
        if (!kfc_path_extend(&tracker->path, work.plain + i * lags, work.interpolated + i * states)) return false;
    return true;
}

/* The first frames were damped by the loudness of what little audio there was. Search them again if that was off. */
static void reconsider_start(kfc_pitch_tracker *tracker) {
    double now = variance(tracker);
    bool moved = false;
    for (int64_t frame = 0; frame < tracker->first_variances.end; frame++) {
        double first = *(double *)kfc_queue_at(&tracker->first_variances, frame);
        moved |= fabs(first - now) > 0.01 * (fabs(first) + fabs(now));
    }
    if (moved) kfc_path_rewind(&tracker->path);
    tracker->provisional = false;
}

/* Trace the track, release the frames that have waited long enough, and drop the signal that is used up. */
static void conclude(kfc_pitch_tracker *tracker) {
    kfc_path_trace(&tracker->path);
    int64_t latency = tracker->finished ? 0 : tracker->plan->config.max_frames_latency;
    tracker->ready = kfc_path_last_merge(&tracker->path, KFC_MAX(tracker->due - latency, tracker->ready)) + 1;
    if (!tracker->provisional)
        kfc_queue_forget(&tracker->signal,
                         KFC_MIN(kfc_pitch_frame_start(tracker->plan, tracker->due), tracker->measured));
}

kfc_status kfc_tracker_search(kfc_pitch_tracker *tracker, int64_t limit, bool *done, kfc_error *err) {
    bool fits = true;
    uint64_t mode = kfc_flush_denormals();
    for (*done = false; fits && !*done && limit > 0; limit -= TILE) {
        int64_t frames = kfc_path_length(&tracker->path), end = tracker->due;
        int64_t checkpoint = tracker->plan->config.recompute_frame;
        if (tracker->provisional) end = KFC_MIN(end, checkpoint);
        if (frames < end) {
            fits = search_tile(tracker, (size_t)KFC_MIN(end - frames, TILE));
        } else if (tracker->provisional && (frames == checkpoint || tracker->finished)) {
            reconsider_start(tracker);
        } else {
            *done = true;
        }
    }
    if (*done) conclude(tracker);
    kfc_restore_denormals(mode);
    return fits ? KFC_OK : kfc_out_of_memory(err);
}
