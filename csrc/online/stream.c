#include "online/stream.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/status.h"
#include "feat/resample.h"

struct kfc_stream_resampling {
    kfc_resampler *resampler;
    kfc_resampling state;
    kfc_queue piece; /* empty between calls */
};

static void stop_resampling(struct kfc_stream_resampling *resampling) {
    if (!resampling) return;
    kfc_resampling_release(&resampling->state);
    kfc_resampler_destroy(resampling->resampler);
    kfc_queue_free(&resampling->piece);
    kfc_free(resampling);
}

static kfc_status start_resampling(kfc_stream *stream, float rate, kfc_error *err) {
    float wanted = stream->audio.sample_frequency, cutoff = kfc_resample_cutoff(rate, wanted, stream->online_cutoff);
    kfc_resampler *resampler;
    KFC_TRY(kfc_resampler_design(rate, wanted, cutoff, KFC_RESAMPLE_ZEROS, &resampler, err));
    if (!(stream->resampling = KFC_NEW(struct kfc_stream_resampling, 1))) {
        kfc_resampler_destroy(resampler);
        return kfc_out_of_memory(err);
    }
    *stream->resampling =
        (struct kfc_stream_resampling){resampler, {.resampler = resampler}, {.row_size = sizeof(float)}};
    return KFC_OK;
}

/* A piece stays one piece, since pitch depends on how the audio is cut. The `last` is empty. */
static kfc_status resample_piece(kfc_stream *stream, kfc_wave wave, bool last, kfc_error *err) {
    struct kfc_stream_resampling *resampling = stream->resampling;
    size_t count = kfc_resampling_due(&resampling->state, wave.count, last);
    float *samples = kfc_queue_push(&resampling->piece, count);
    if (!samples) return kfc_out_of_memory(err);
    kfc_queue_forget(&resampling->piece, resampling->piece.end);
    for (float *out = samples;;) {
        kfc_wave some = kfc_wave_take(&wave, KFC_SAMPLES_BETWEEN_PAUSES);
        size_t due = kfc_resampling_due(&resampling->state, some.count, last);
        KFC_TRY(kfc_resampling_feed(&resampling->state, some, last, out, err));
        if (!wave.count) break;
        out += due;
        KFC_TRY(kfc_stream_pause(stream, err));
    }
    return count ? stream->ops->accept(stream, (kfc_wave){samples, count, KFC_FLOAT32}, err) : KFC_OK;
}

void kfc_stream_destroy(kfc_stream *stream) {
    if (!stream) return;
    stream->ops->release(stream);
    stop_resampling(stream->resampling);
    kfc_free(stream);
}

size_t kfc_stream_dim(const kfc_stream *stream) { return stream ? stream->dim : 0; }
int64_t kfc_stream_num_frames_ready(const kfc_stream *stream) {
    return stream ? stream->ops->num_frames_ready(stream) : 0;
}
int64_t kfc_stream_num_frames_forgotten(const kfc_stream *stream) { return stream ? stream->forgotten : 0; }
bool kfc_stream_is_finished(const kfc_stream *stream) { return stream && stream->finished; }

void kfc_stream_set_keep_going(kfc_stream *stream, kfc_keep_going keep_going, void *context) {
    if (stream) stream->keep_going = keep_going, stream->context = context;
}

kfc_status kfc_check_running(const kfc_stream *stream, kfc_error *err) {
    return stream->stopped ? kfc_fail(err, KFC_ERR_STATE, "the work was stopped within a piece of audio; start anew")
                           : KFC_OK;
}

kfc_status kfc_stream_pause(kfc_stream *stream, kfc_error *err) {
    stream->stopped = stream->keep_going && !stream->keep_going(stream->context);
    return kfc_check_running(stream, err);
}

static bool outer_keeps_going(void *outer) { return kfc_stream_pause(outer, NULL) == KFC_OK; }

void kfc_stream_nest(kfc_stream *inner, kfc_stream *outer) {
    kfc_stream_set_keep_going(inner, outer_keeps_going, outer);
}

kfc_status kfc_stream_accept(kfc_stream *stream, kfc_wave wave, double sample_rate, kfc_error *err) {
    KFC_REQUIRE(stream);
    KFC_TRY(kfc_check_running(stream, err));
    if (stream->finished)
        return kfc_fail(err, KFC_ERR_STATE, "audio arrived after input_finished; start a new stream for it");
    if (sample_rate == 0) sample_rate = stream->sample_rate ? stream->sample_rate : stream->audio.sample_frequency;
    if (stream->sample_rate && (float)sample_rate != (float)stream->sample_rate)
        return kfc_fail(err, KFC_ERR_STATE, "the sample rate changed from %.9g to %.9g Hz; start a new stream for it",
                        stream->sample_rate, sample_rate);
    KFC_TRY(kfc_check_rate(&stream->audio, sample_rate, err));
    KFC_TRY(kfc_check_samples(&stream->audio, wave, err));
    if (wave.count == 0) return KFC_OK;
    if (!stream->sample_rate && (float)sample_rate != stream->audio.sample_frequency)
        KFC_TRY(start_resampling(stream, (float)sample_rate, err));
    stream->sample_rate = sample_rate;
    return stream->resampling ? resample_piece(stream, wave, false, err) : stream->ops->accept(stream, wave, err);
}

kfc_status kfc_stream_finish(kfc_stream *stream, kfc_error *err) {
    KFC_REQUIRE(stream);
    KFC_TRY(kfc_check_running(stream, err));
    if (stream->finished) return KFC_OK;
    if (stream->resampling) KFC_TRY(resample_piece(stream, (kfc_wave){0}, true, err));
    stream->finished = true;
    return stream->ops->finish(stream, err);
}

kfc_status kfc_check_frames(int64_t first, size_t count, int64_t forgotten, int64_t ready, kfc_error *err) {
    if (count == 0) return KFC_OK;
    if (first < 0) return kfc_fail(err, KFC_ERR_RANGE, "frame %" PRId64 " does not exist; frames count from 0", first);
    if (first < forgotten)
        return kfc_fail(err, KFC_ERR_RANGE,
                        "frame %" PRId64 " was already dropped: read() has forgotten the frames before %" PRId64, first,
                        forgotten);
    if (first >= ready || count > (uint64_t)(ready - first))
        return kfc_fail(err, KFC_ERR_RANGE, "frame %" PRId64 " is not ready; num_frames_ready is %" PRId64,
                        KFC_MAX(first, ready), ready);
    return KFC_OK;
}

kfc_status kfc_stream_get_frames(kfc_stream *stream, int64_t first, size_t count, float *out, size_t capacity,
                                 kfc_error *err) {
    KFC_REQUIRE(stream);
    KFC_TRY(kfc_check_running(stream, err));
    KFC_TRY(kfc_check_frames(first, count, stream->forgotten, kfc_stream_num_frames_ready(stream), err));
    KFC_TRY(kfc_check_output(out, capacity, count, stream->dim, err));
    return count ? stream->ops->get_frames(stream, first, count, out, stream->dim, err) : KFC_OK;
}

void kfc_stream_forget(kfc_stream *stream, int64_t frame) {
    int64_t ready = kfc_stream_num_frames_ready(stream);
    frame = KFC_MIN(frame, ready);
    if (!stream || stream->stopped || frame <= stream->forgotten) return;
    stream->forgotten = frame;
    stream->ops->forget(stream, frame);
}

kfc_status kfc_stream_read(kfc_stream *stream, float *out, size_t capacity, size_t *count, kfc_error *err) {
    KFC_REQUIRE(stream && count);
    *count = 0;
    KFC_TRY(kfc_check_output(out, capacity, 1, stream->dim, err));
    size_t fresh = (size_t)(kfc_stream_num_frames_ready(stream) - stream->forgotten);
    size_t taken = KFC_MIN(fresh, capacity / stream->dim);
    KFC_TRY(kfc_stream_get_frames(stream, stream->forgotten, taken, out, capacity, err));
    kfc_stream_forget(stream, stream->forgotten + (int64_t)taken);
    *count = taken;
    return KFC_OK;
}
