/* The pipeline is a stream around two others, for the base features and the pitch. It checks and resamples the audio
 * once for both. Apart from the pitch search, nothing is computed until a frame or a state is asked for. */
#include <string.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/status.h"
#include "online/ivector.h"
#include "online/pipeline_model.h"
#include "online/stream.h"

enum { STRETCH = 20, DRIFTING_FRAMES = 30000 };

typedef struct {
    kfc_stream stream;
    const kfc_pipeline_model *model;
    kfc_stream *features, *pitch;
    kfc_queue base; /* the frames taken from `features` */
    kfc_online_cmvn *cmvn;
    kfc_queue norms;                 /* for each frame that the CMVN has seen */
    float *entered, *left, *scratch; /* STRETCH frames of input each, if there is CMVN */
    kfc_ivector_stream *ivectors;
} pipeline;

static kfc_status accept(kfc_stream *stream, kfc_wave wave, kfc_error *err) {
    pipeline *self = (pipeline *)stream;
    KFC_TRY(self->features->ops->accept(self->features, wave, err));
    return self->pitch ? self->pitch->ops->accept(self->pitch, wave, err) : KFC_OK;
}

static kfc_status finish(kfc_stream *stream, kfc_error *err) {
    pipeline *self = (pipeline *)stream;
    KFC_TRY(kfc_stream_finish(self->features, err));
    return self->pitch ? kfc_stream_finish(self->pitch, err) : KFC_OK;
}

static bool has_input(kfc_pipeline_part part) { return part != KFC_IVECTOR_FEATURE; }
static bool has_ivector(const pipeline *self, kfc_pipeline_part part) {
    return self->ivectors && part != KFC_INPUT_FEATURE;
}

static int64_t count_ready(const pipeline *self, kfc_pipeline_part part) {
    int64_t ready = kfc_stream_num_frames_ready(self->features);
    if (has_ivector(self, part)) ready = kfc_ivector_frames_for(self->model->ivectors, ready, self->stream.finished);
    int64_t pitch_ready = self->pitch && has_input(part) ? kfc_stream_num_frames_ready(self->pitch) : ready;
    return KFC_MIN(ready, pitch_ready);
}

static int64_t num_frames_ready(const kfc_stream *stream) {
    return count_ready((const pipeline *)stream, KFC_WHOLE_FRAME);
}

/* Compute all base features that are ready, and hand them to the i-vectors. */
static kfc_status update_base(pipeline *self, kfc_error *err) {
    int64_t first = self->base.end, end = kfc_stream_num_frames_ready(self->features);
    if (self->ivectors) self->ivectors->finished = self->stream.finished;
    if (first == end) return KFC_OK;
    size_t count = (size_t)(end - first);
    float *frames = kfc_queue_push(&self->base, count);
    float *copy = frames && self->ivectors ? kfc_queue_push(&self->ivectors->received, count) : frames;
    if (!copy) return kfc_out_of_memory(err);
    KFC_TRY(self->features->ops->get_frames(self->features, first, count, frames, self->model->base_dim, err));
    kfc_stream_forget(self->features, end);
    if (self->ivectors) memcpy(copy, frames, count * self->base.row_size);
    return KFC_OK;
}

/* Write the pitch columns of some frames of input. */
static kfc_status write_pitch(pipeline *self, int64_t first, int64_t end, float *out, size_t stride, kfc_error *err) {
    if (!self->pitch || first >= end) return KFC_OK;
    return self->pitch->ops->get_frames(self->pitch, first, (size_t)(end - first), out + self->model->base_dim, stride,
                                        err);
}

/* Write frames of input, before CMVN. */
static kfc_status write_raw(pipeline *self, int64_t first, int64_t end, float *out, size_t stride, kfc_error *err) {
    for (int64_t t = first; t < end; t++)
        memcpy(out + (size_t)(t - first) * stride, kfc_queue_at(&self->base, t), self->base.row_size);
    return write_pitch(self, first, end, out, stride, err);
}

/* Later audio revises pitch, so the CMVN depends on when it fetches a frame. Kaldi's does so as the frame enters the
 * window and as it leaves; again for all that did either in a STRETCH, when the next one starts; and for a state.
 * A frame that leaves with another value than it entered with leaves the difference in the sums for good, and these add
 * up. For DRIFTING_FRAMES we drift as Kaldi does; from then on the sums are made anew once in each window. */

/* Bring the window's frames before `end` up to date. */
static kfc_status revise_window(pipeline *self, int64_t end, kfc_error *err) {
    kfc_queue *window = &self->cmvn->frames;
    if (window->begin == window->end) return KFC_OK;
    return write_pitch(self, window->begin, KFC_MIN(end, window->end), kfc_queue_at(window, window->begin),
                       self->model->input_dim, err);
}

/* `counted` holds the STRETCH frames before `end` as the window counted them, with `sign`. The first one stands. */
static kfc_status recount(pipeline *self, const float *counted, int64_t end, double sign, kfc_error *err) {
    int64_t first = KFC_MAX(end - STRETCH + 1, 0);
    if (first >= end) return KFC_OK;
    size_t dim = self->model->input_dim, count = (size_t)(end - first);
    counted += (STRETCH - count) * dim;
    KFC_TRY(write_pitch(self, first, end, memcpy(self->scratch, counted, count * dim * sizeof(float)), dim, err));
    for (size_t i = 0; i < count; i++)
        kfc_online_cmvn_recount(self->cmvn, counted + i * dim, self->scratch + i * dim, sign);
    return KFC_OK;
}

/* Move the CMVN on over frames [first, end), which lie in one stretch. */
static kfc_status advance_cmvn(pipeline *self, int64_t first, int64_t end, kfc_error *err) {
    const kfc_queue *window = &self->cmvn->frames;
    size_t dim = self->model->input_dim, at = (size_t)(first % STRETCH) * dim;
    int64_t length = self->cmvn->config.cmn_window;
    if (self->pitch && at == 0) {
        KFC_TRY(recount(self, self->entered, first, 1, err));
        KFC_TRY(recount(self, self->left, first - length, -1, err));
        if (first >= DRIFTING_FRAMES && (first - DRIFTING_FRAMES) % length < STRETCH) {
            KFC_TRY(revise_window(self, first, err));
            kfc_online_cmvn_resum(self->cmvn);
        }
    }
    KFC_TRY(write_raw(self, first, end, self->entered + at, dim, err));
    KFC_TRY(revise_window(self, end - length, err));
    for (int64_t t = first; t < end; t++, at += dim) {
        if (t >= length) memcpy(self->left + at, kfc_queue_at(window, t - length), window->row_size);
        float *norm = kfc_queue_push(&self->norms, 1);
        if (!norm || !kfc_online_cmvn_advance(self->cmvn, self->entered + at, norm)) return kfc_out_of_memory(err);
    }
    return KFC_OK;
}

/* Move the CMVN on over all frames before `end`. */
static kfc_status update_norms(pipeline *self, int64_t end, kfc_error *err) {
    kfc_status status = KFC_OK;
    uint64_t mode = kfc_flush_denormals();
    for (int64_t first; status == KFC_OK && (first = self->norms.end) < end;)
        status = advance_cmvn(self, first, KFC_MIN(first - first % STRETCH + STRETCH, end), err);
    kfc_restore_denormals(mode);
    return status;
}

static kfc_status write_input(pipeline *self, int64_t first, int64_t end, float *out, size_t stride, kfc_error *err) {
    KFC_TRY(write_raw(self, first, end, out, stride, err));
    if (!self->cmvn) return KFC_OK;
    KFC_TRY(update_norms(self, end, err));
    for (int64_t t = first; t < end; t++, out += stride) {
        const float *norm = kfc_online_cmvn_is_frozen(self->cmvn) ? self->cmvn->norm : kfc_queue_at(&self->norms, t);
        self->cmvn->kernels->apply_norm(norm, self->model->input_dim, out, out);
    }
    return KFC_OK;
}

static kfc_status write_frames(pipeline *self, kfc_pipeline_part part, int64_t first, size_t count, float *out,
                               size_t stride, kfc_error *err) {
    KFC_TRY(update_base(self, err));
    if (has_input(part)) {
        KFC_TRY(write_input(self, first, first + (int64_t)count, out, stride, err));
        out += self->model->input_dim;
    }
    return has_ivector(self, part) ? kfc_ivector_write_frames(self->ivectors, first, count, 1, out, stride, err)
                                   : KFC_OK;
}

static kfc_status get_frames(kfc_stream *stream, int64_t first, size_t count, float *out, size_t stride,
                             kfc_error *err) {
    return write_frames((pipeline *)stream, KFC_WHOLE_FRAME, first, count, out, stride, err);
}

static void forget(kfc_stream *stream, int64_t frame) {
    pipeline *self = (pipeline *)stream;
    kfc_queue_forget(&self->norms, frame);
    kfc_queue_forget(&self->base, self->cmvn ? KFC_MIN(frame, self->norms.end) : frame);
    kfc_stream_forget(self->pitch, self->cmvn ? KFC_MIN(frame, self->cmvn->frames.begin - STRETCH) : frame);
    kfc_ivector_forget(self->ivectors, frame);
}

static void release(kfc_stream *stream) {
    pipeline *self = (pipeline *)stream;
    kfc_stream_destroy(self->features);
    kfc_stream_destroy(self->pitch);
    kfc_online_cmvn_destroy(self->cmvn);
    kfc_ivector_stream_destroy(self->ivectors);
    kfc_queue_free(&self->base);
    kfc_queue_free(&self->norms);
    kfc_free(self->entered);
}

static const kfc_stream_ops ops = {accept, finish, num_frames_ready, get_frames, forget, release};

static kfc_status open_parts(pipeline *self, const kfc_pipeline_model *model, uint64_t seed, kfc_error *err) {
    self->stream = (kfc_stream){.ops = &ops, .dim = kfc_pipeline_dim(model, KFC_WHOLE_FRAME), .online_cutoff = true};
    self->model = model;
    self->base.row_size = model->base_dim * sizeof(float);
    self->norms.row_size = 2 * model->input_dim * sizeof(float);
    KFC_TRY(kfc_plan_stream(model->features, seed, &self->features, err));
    self->stream.audio = self->features->audio;
    if (model->pitch) KFC_TRY(kfc_pitch_stream(model->pitch, seed, &self->pitch, err));
    kfc_stream_nest(self->features, &self->stream);
    kfc_stream_nest(self->pitch, &self->stream);
    if (model->cmvn) {
        size_t size = STRETCH * model->input_dim;
        if (!(self->entered = KFC_NEW(float, 3 * size))) return kfc_out_of_memory(err);
        self->left = self->entered + size;
        self->scratch = self->left + size;
        KFC_TRY(kfc_online_cmvn_open(model->cmvn, &self->cmvn, err));
    }
    return model->ivectors ? kfc_ivector_stream_create(model->ivectors, &self->ivectors, err) : KFC_OK;
}

kfc_status kfc_pipeline_stream(const kfc_pipeline_model *model, uint64_t seed, kfc_stream **stream, kfc_error *err) {
    KFC_REQUIRE(model && stream);
    pipeline *self = KFC_NEW(pipeline, 1);
    if (!(*stream = (kfc_stream *)self)) return kfc_out_of_memory(err);
    kfc_status status = open_parts(self, model, seed, err);
    if (status != KFC_OK) kfc_stream_destroy(*stream), *stream = NULL;
    return status;
}

/* Check that `stream` is a pipeline and has this part. */
static kfc_status check_part(const kfc_stream *stream, kfc_pipeline_part part, kfc_error *err) {
    if (!stream || stream->ops != &ops) return kfc_fail(err, KFC_ERR_ARGUMENT, "the stream is not a pipeline");
    KFC_TRY(kfc_check_running(stream, err));
    if (kfc_pipeline_dim(((const pipeline *)stream)->model, part)) return KFC_OK;
    return kfc_fail(err, KFC_ERR_ARGUMENT, "this pipeline has no %s",
                    part == KFC_IVECTOR_FEATURE ? "i-vector model" : "such part");
}

static kfc_status check_stateful(const kfc_stream *stream, kfc_pipeline_part part, kfc_error *err) {
    KFC_TRY(check_part(stream, part, err));
    if (kfc_pipeline_state_size(((const pipeline *)stream)->model, part)) return KFC_OK;
    return kfc_fail(err, KFC_ERR_ARGUMENT, "%s",
                    part == KFC_INPUT_FEATURE ? "this pipeline has no CMVN on its input"
                                              : "only the halves have states");
}

int64_t kfc_pipeline_num_frames_ready(const kfc_stream *stream, kfc_pipeline_part part) {
    return check_part(stream, part, NULL) == KFC_OK ? count_ready((const pipeline *)stream, part) : 0;
}

kfc_status kfc_pipeline_get_frames(kfc_stream *stream, kfc_pipeline_part part, int64_t first, size_t count, float *out,
                                   size_t capacity, kfc_error *err) {
    KFC_TRY(check_part(stream, part, err));
    pipeline *self = (pipeline *)stream;
    size_t dim = kfc_pipeline_dim(self->model, part);
    KFC_TRY(kfc_check_frames(first, count, stream->forgotten, count_ready(self, part), err));
    KFC_TRY(kfc_check_output(out, capacity, count, dim, err));
    return count ? write_frames(self, part, first, count, out, dim, err) : KFC_OK;
}

kfc_status kfc_pipeline_catch_up(kfc_stream *stream, kfc_pipeline_part part, int64_t frame, size_t max_frames,
                                 bool *done, kfc_error *err) {
    KFC_REQUIRE(done);
    KFC_TRY(check_part(stream, part, err));
    pipeline *self = (pipeline *)stream;
    KFC_TRY(kfc_check_frames(frame, 1, stream->forgotten, count_ready(self, part), err));
    KFC_TRY(update_base(self, err));
    *done = true;
    return has_ivector(self, part) ? kfc_ivector_catch_up(self->ivectors, frame, max_frames, done, err) : KFC_OK;
}

kfc_status kfc_pipeline_update_weights(kfc_stream *stream, const int64_t *frames, const float *deltas, size_t count,
                                       kfc_error *err) {
    KFC_TRY(check_part(stream, KFC_IVECTOR_FEATURE, err));
    return kfc_ivector_update_weights(((pipeline *)stream)->ivectors, frames, deltas, count, err);
}

kfc_status kfc_pipeline_get_state(kfc_stream *stream, kfc_pipeline_part part, double *state, size_t capacity,
                                  kfc_error *err) {
    KFC_TRY(check_stateful(stream, part, err));
    pipeline *self = (pipeline *)stream;
    KFC_TRY(update_base(self, err));
    if (part == KFC_IVECTOR_FEATURE)
        return kfc_ivector_write_state(self->ivectors, stream->finished, state, capacity, err);

    size_t dim = self->model->input_dim;
    KFC_TRY(revise_window(self, INT64_MAX, err));
    KFC_TRY(kfc_online_cmvn_get_state(self->cmvn, state, capacity, err));
    for (int64_t first = self->norms.end, end = count_ready(self, part); first < end; first += STRETCH) {
        int64_t stop = KFC_MIN(first + STRETCH, end);
        KFC_TRY(write_raw(self, first, stop, self->scratch, dim, err));
        kfc_cmvn_state_add(self->cmvn, state, (kfc_features){self->scratch, (size_t)(stop - first), dim});
    }
    return KFC_OK;
}

kfc_status kfc_pipeline_set_state(kfc_stream *stream, kfc_pipeline_part part, const double *state, size_t size,
                                  kfc_error *err) {
    KFC_TRY(check_stateful(stream, part, err));
    pipeline *self = (pipeline *)stream;
    if (part == KFC_IVECTOR_FEATURE) return kfc_ivector_set_state(self->ivectors, state, size, err);
    return kfc_online_cmvn_set_state(self->cmvn, state, size, err);
}

kfc_status kfc_pipeline_freeze_cmvn(kfc_stream *stream, kfc_error *err) {
    KFC_TRY(check_stateful(stream, KFC_INPUT_FEATURE, err));
    pipeline *self = (pipeline *)stream;
    KFC_TRY(update_base(self, err));
    KFC_TRY(update_norms(self, count_ready(self, KFC_INPUT_FEATURE), err));
    return kfc_online_cmvn_freeze(self->cmvn, err);
}
