/* A stream of spectral features keeps samples, not frames: they are computed when asked for, straight into the
 * caller's memory, and as many at a time as the caller takes. */
#include "base/memory.h"
#include "base/queue.h"
#include "base/status.h"
#include "feat/plan.h"
#include "online/stream.h"

#include <string.h>

typedef struct {
    kfc_stream base;
    const kfc_plan *plan;
    kfc_workspace *work;
    uint64_t seed;
    kfc_queue samples; /* floats in [-1, 1] */
    /* If the dither would drown audio in [-1, 1]: the samples that have looked like it, or -1 once some did not. */
    int64_t doubtful;
} spectral_stream;

static kfc_status accept(kfc_stream *stream, kfc_wave wave, kfc_error *err) {
    spectral_stream *self = (spectral_stream *)stream;
    if (self->plan->drowns && self->doubtful >= 0) { /* floats in the 16-bit range get a second to show it */
        kfc_scale scale = kfc_scale_of(wave);
        int64_t doubtful = self->doubtful + (int64_t)wave.count;
        if (scale == KFC_UNIT_SCALE && (wave.type == KFC_INT16 || (float)doubtful >= stream->audio.sample_frequency))
            return kfc_refuse_dither(self->plan, err);
        if (scale != KFC_ANY_SCALE) self->doubtful = scale == KFC_UNIT_SCALE ? doubtful : -1;
    }
    float *room = kfc_queue_push(&self->samples, wave.count);
    if (!room) return kfc_out_of_memory(err);
    for (;; room += KFC_SAMPLES_BETWEEN_PAUSES) { /* hours of audio take seconds to find fresh pages */
        kfc_wave some = kfc_wave_take(&wave, KFC_SAMPLES_BETWEEN_PAUSES);
        if (wave.type == KFC_INT16)
            self->plan->kernels->widen(some.samples, some.count, room);
        else
            memcpy(room, some.samples, some.count * sizeof(float));
        if (!wave.count) return KFC_OK;
        KFC_TRY(kfc_stream_pause(stream, err));
    }
}

static kfc_status finish(kfc_stream *stream, kfc_error *err) {
    spectral_stream *self = (spectral_stream *)stream;
    return self->doubtful > 0 ? kfc_refuse_dither(self->plan, err) : KFC_OK;
}

static int64_t num_frames_ready(const kfc_stream *stream) {
    const spectral_stream *self = (const spectral_stream *)stream;
    return kfc_count_frames(&self->plan->framing, self->samples.end, stream->finished);
}

static kfc_status get_frames(kfc_stream *stream, int64_t first, size_t count, float *out, size_t stride,
                             kfc_error *err) {
    (void)err;
    spectral_stream *self = (spectral_stream *)stream;
    const kfc_queue *held = &self->samples;
    kfc_wave wave = {kfc_queue_at(held, held->begin), (size_t)(held->end - held->begin), KFC_FLOAT32};
    kfc_compute_excerpt(self->plan, self->work, (kfc_excerpt){wave, held->begin, 0}, self->seed, first, count, out,
                        stride);
    return KFC_OK;
}

/* The reflection at the end may reach back past the start of the frame that it fills, and the signal's
 * pre-emphasis takes one sample more. */
static void forget(kfc_stream *stream, int64_t frame) {
    spectral_stream *self = (spectral_stream *)stream;
    const kfc_framing *framing = &self->plan->framing;
    int64_t reflected = self->samples.end - KFC_MAX(kfc_right_padding(framing), 0) - 1;
    kfc_queue_forget(&self->samples, KFC_MIN(kfc_frame_start(framing, frame), reflected) - 1);
}

static void release(kfc_stream *stream) {
    spectral_stream *self = (spectral_stream *)stream;
    kfc_workspace_destroy(self->work);
    kfc_queue_free(&self->samples);
}

kfc_status kfc_plan_stream(const kfc_plan *plan, uint64_t seed, kfc_stream **stream, kfc_error *err) {
    static const kfc_stream_ops ops = {accept, finish, num_frames_ready, get_frames, forget, release};
    KFC_REQUIRE(plan && stream);
    *stream = NULL;
    spectral_stream *self = KFC_NEW(spectral_stream, 1);
    if (!self || kfc_workspace_create(plan, &self->work, err) != KFC_OK) {
        kfc_free(self);
        return kfc_out_of_memory(err);
    }
    self->base = (kfc_stream){.ops = &ops, .dim = plan->recipe.dim, .audio = plan->audio};
    self->plan = plan;
    self->seed = seed;
    self->samples.row_size = sizeof(float);
    *stream = &self->base;
    return KFC_OK;
}
