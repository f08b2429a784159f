/* A resampler as a stream whose frames are single samples. */
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "feat/resample.h"
#include "online/stream.h"

typedef struct {
    kfc_stream stream;
    kfc_resampling state;
    kfc_queue samples;
} resample_stream;

static kfc_status feed(kfc_stream *stream, kfc_wave wave, kfc_error *err) {
    resample_stream *self = (resample_stream *)stream;
    float *out = kfc_queue_push(&self->samples, kfc_resampling_due(&self->state, wave.count, stream->finished));
    return out ? kfc_resampling_feed(&self->state, wave, stream->finished, out, err) : kfc_out_of_memory(err);
}

static kfc_status accept(kfc_stream *stream, kfc_wave wave, kfc_error *err) {
    for (;;) {
        KFC_TRY(feed(stream, kfc_wave_take(&wave, KFC_SAMPLES_BETWEEN_PAUSES), err));
        if (!wave.count) return KFC_OK;
        KFC_TRY(kfc_stream_pause(stream, err));
    }
}

static kfc_status finish(kfc_stream *stream, kfc_error *err) { return feed(stream, (kfc_wave){0}, err); }

static int64_t num_frames_ready(const kfc_stream *stream) { return ((const resample_stream *)stream)->state.produced; }

static kfc_status get_frames(kfc_stream *stream, int64_t first, size_t count, float *out, size_t stride,
                             kfc_error *err) {
    (void)err;
    const float *samples = kfc_queue_at(&((resample_stream *)stream)->samples, first);
    if (stride == 1)
        memcpy(out, samples, count * sizeof(float));
    else
        for (size_t i = 0; i < count; i++) out[i * stride] = samples[i];
    return KFC_OK;
}

static void forget(kfc_stream *stream, int64_t frame) {
    kfc_queue_forget(&((resample_stream *)stream)->samples, frame);
}

static void release(kfc_stream *stream) {
    kfc_resampling_release(&((resample_stream *)stream)->state);
    kfc_queue_free(&((resample_stream *)stream)->samples);
}

kfc_status kfc_resampler_stream(const kfc_resampler *resampler, kfc_stream **stream, kfc_error *err) {
    static const kfc_stream_ops ops = {accept, finish, num_frames_ready, get_frames, forget, release};
    KFC_REQUIRE(resampler && stream);
    resample_stream *self = KFC_NEW(resample_stream, 1);
    if (!(*stream = (kfc_stream *)self)) return kfc_out_of_memory(err);
    self->stream = (kfc_stream){.ops = &ops, .dim = 1, .audio = kfc_resampler_audio(resampler)};
    self->state.resampler = resampler;
    self->samples.row_size = sizeof(float);
    return KFC_OK;
}
