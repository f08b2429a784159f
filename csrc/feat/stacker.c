/* Low frame rate: neighbouring frames joined into wide rows, offline and in a stream. */
#include "base/cpu.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/status.h"
#include "feat/plan.h"
#include "feat/rows.h"
#include "kaldifeat_cy/frontends.h"
#include "kernels/normalize.h"
#include "online/stream.h"

enum { BLOCK = 64 }; /* frames computed at a time: whole groups of lanes, and few enough to stay in the cache */

typedef struct {
    int32_t lfr_m, lfr_n;
} stacker_config;

static const kfc_option_row stacker_rows[] = {
    KFC_INT(stacker_config, lfr_m, 7, 1, 1000, "Frames joined into one row"),
    KFC_INT(stacker_config, lfr_n, 6, 1, 1000, "Frames from one row to the next"),
    {0},
};
static const kfc_option_table stacker_table = {"stacker", sizeof(stacker_config), {{stacker_rows, 0}}};
const kfc_option_table *kfc_stacker_options(void) { return &stacker_table; }

/* Row i holds frames [i * step - left, i * step + right]. */
struct kfc_stacker {
    const kfc_plan *plan;
    const kfc_normalize_kernels *kernels;
    int64_t left, right, step;
    size_t dim;
    float *mean, *scale, *zeros; /* as scale_columns takes them, in one allocation */
};

kfc_status kfc_stacker_create(const kfc_plan *plan, const kfc_options *options, const float *shift, const float *scale,
                              size_t size, kfc_stacker **stacker, kfc_error *err) {
    KFC_REQUIRE(plan && stacker && (!size || (shift && scale)));
    *stacker = NULL;
    stacker_config config;
    kfc_level level;
    KFC_TRY(kfc_options_read(options, &stacker_table, &config, err));
    KFC_TRY(kfc_choose_level(&level, err));
    size_t dim = (size_t)config.lfr_m * plan->recipe.dim, padded = dim + KFC_MAX_LANES;
    if (size && size != dim)
        return kfc_fail(err, KFC_ERR_ARGUMENT,
                        "the shift and scale have %zu values, but lfr_m=%d frames of %zu make %zu", size,
                        (int)config.lfr_m, plan->recipe.dim, dim);
    KFC_TRY(kfc_check_row_values((kfc_features){shift, 1, size}, 0, size > 0, "shift", err));
    KFC_TRY(kfc_check_row_values((kfc_features){scale, 1, size}, 0, size > 0, "scale", err));

    kfc_stacker *self = KFC_NEW(kfc_stacker, 1);
    float *mean = KFC_NEW(float, 3 * padded);
    if (!self || !mean) {
        kfc_free(self);
        kfc_free(mean);
        return kfc_out_of_memory(err);
    }
    *self = (kfc_stacker){plan,
                          kfc_normalize_kernels_for(level),
                          (config.lfr_m - 1) / 2,
                          config.lfr_m / 2,
                          config.lfr_n,
                          dim,
                          mean,
                          mean + padded,
                          mean + 2 * padded};
    for (size_t i = 0; i < dim; i++) self->mean[i] = size ? -shift[i] : 0, self->scale[i] = size ? scale[i] : 1;
    *stacker = self;
    return KFC_OK;
}

void kfc_stacker_destroy(kfc_stacker *stacker) {
    if (stacker) kfc_free(stacker->mean);
    kfc_free(stacker);
}

static int64_t count_rows(const kfc_stacker *self, int64_t frames, bool ended) {
    return KFC_MAX(frames - (ended ? 0 : self->right) + self->step - 1, 0) / self->step;
}

size_t kfc_stacker_dim(const kfc_stacker *stacker) { return stacker ? stacker->dim : 0; }

size_t kfc_stacker_num_rows(const kfc_stacker *stacker, size_t num_samples) {
    return stacker ? (size_t)count_rows(stacker, (int64_t)kfc_plan_num_frames(stacker->plan, num_samples), true) : 0;
}

/* Rows [first, end) of a recording of `frames` frames, on their way to `out`. */
typedef struct {
    int64_t first, end, frames;
    float *out;
    size_t stride;
} target;

static int64_t first_frame(const kfc_stacker *self, int64_t row) { return KFC_MAX(row * self->step - self->left, 0); }

/* Write frames [begin, end), which `block` holds, to every place that they have in the target. */
static void spread(const kfc_stacker *self, const float *block, int64_t begin, int64_t end, const target *to) {
    size_t dim = self->plan->recipe.dim;
    uint64_t mode = kfc_flush_denormals();
    int64_t row = KFC_MAX(to->first, (begin - self->right) / self->step);
    for (; row < to->end && first_frame(self, row) < end; row++) {
        int64_t start = row * self->step - self->left, stop = row * self->step + self->right + 1;
        for (int64_t wanted = start, run; wanted < stop; wanted += run) {
            int64_t frame = KFC_MIN(KFC_MAX(wanted, 0), to->frames - 1);
            run = 1;
            if (frame < begin || frame >= end) continue;
            if (frame == wanted) run = KFC_MIN(stop, end) - frame;
            size_t column = (size_t)(wanted - start) * dim;
            self->kernels->scale_columns(block + (size_t)(frame - begin) * dim, 1, (size_t)run * dim,
                                         self->mean + column, self->scale + column, self->zeros,
                                         to->out + (size_t)(row - to->first) * to->stride + column);
        }
    }
    kfc_restore_denormals(mode);
}

static kfc_status compute_rows(const kfc_stacker *self, kfc_workspace *work, float *block, const kfc_job *job,
                               kfc_error *err) {
    target to = {(int64_t)job->first, (int64_t)(job->first + job->count),
                 (int64_t)kfc_plan_num_frames(self->plan, job->wave.count), job->out, self->dim};
    /* Up to the next row's centre at least: frames in no row are computed too, to have their samples checked. */
    int64_t end = KFC_MIN(KFC_MAX(to.end * self->step, (to.end - 1) * self->step + self->right + 1), to.frames);
    int64_t begin = KFC_MIN(first_frame(self, to.first), end);
    do {
        size_t count = (size_t)KFC_MIN(end - begin, BLOCK);
        kfc_job frames = {job->wave, job->seed, (size_t)begin, count, block, BLOCK * self->plan->recipe.dim};
        KFC_TRY(kfc_compute_jobs(self->plan, work, &frames, 1, NULL, err));
        spread(self, block, begin, begin + (int64_t)count, &to);
    } while ((begin += BLOCK) < end);
    return KFC_OK;
}

kfc_status kfc_stacker_compute(const kfc_stacker *stacker, const kfc_job *job, kfc_error *err) {
    KFC_REQUIRE(stacker && job);
    KFC_TRY(kfc_check_wave(job->wave, err));
    KFC_TRY(kfc_check_range(job->first, job->count, kfc_stacker_num_rows(stacker, job->wave.count), "rows", err));
    KFC_TRY(kfc_check_output(job->out, job->capacity, job->count, stacker->dim, err));
    kfc_workspace *work;
    KFC_TRY(kfc_workspace_create(stacker->plan, &work, err));
    float *block = kfc_malloc(BLOCK * stacker->plan->recipe.dim, sizeof(float));
    kfc_status status = block ? compute_rows(stacker, work, block, job, err) : kfc_out_of_memory(err);
    kfc_free(block);
    kfc_workspace_destroy(work);
    return status;
}

typedef struct {
    kfc_stream base;
    const kfc_stacker *stacker;
    kfc_stream *frames;
    float *block;
} stacked_stream;

static kfc_status accept(kfc_stream *stream, kfc_wave wave, kfc_error *err) {
    kfc_stream *frames = ((stacked_stream *)stream)->frames;
    return frames->ops->accept(frames, wave, err);
}

static kfc_status finish(kfc_stream *stream, kfc_error *err) {
    return kfc_stream_finish(((stacked_stream *)stream)->frames, err);
}

static int64_t num_frames_ready(const kfc_stream *stream) {
    const stacked_stream *self = (const stacked_stream *)stream;
    return count_rows(self->stacker, kfc_stream_num_frames_ready(self->frames), stream->finished);
}

static kfc_status get_frames(kfc_stream *stream, int64_t first, size_t count, float *out, size_t stride,
                             kfc_error *err) {
    stacked_stream *self = (stacked_stream *)stream;
    const kfc_stacker *stacker = self->stacker;
    target to = {first, first + (int64_t)count, kfc_stream_num_frames_ready(self->frames), out, stride};
    int64_t end = KFC_MIN((to.end - 1) * stacker->step + stacker->right + 1, to.frames);
    for (int64_t begin = first_frame(stacker, first); begin < end; begin += BLOCK) {
        size_t taken = (size_t)KFC_MIN(end - begin, BLOCK);
        KFC_TRY(kfc_stream_get_frames(self->frames, begin, taken, self->block, BLOCK * self->frames->dim, err));
        spread(stacker, self->block, begin, begin + (int64_t)taken, &to);
    }
    return KFC_OK;
}

static void forget(kfc_stream *stream, int64_t row) {
    stacked_stream *self = (stacked_stream *)stream;
    kfc_stream_forget(self->frames, first_frame(self->stacker, row));
}

static void release(kfc_stream *stream) {
    stacked_stream *self = (stacked_stream *)stream;
    kfc_stream_destroy(self->frames);
    kfc_free(self->block);
}

kfc_status kfc_stacker_stream(const kfc_stacker *stacker, uint64_t seed, kfc_stream **stream, kfc_error *err) {
    static const kfc_stream_ops ops = {accept, finish, num_frames_ready, get_frames, forget, release};
    KFC_REQUIRE(stacker && stream);
    *stream = NULL;
    stacked_stream *self = KFC_NEW(stacked_stream, 1);
    if (!self) return kfc_out_of_memory(err);
    self->base = (kfc_stream){.ops = &ops, .dim = stacker->dim, .audio = stacker->plan->audio};
    self->stacker = stacker;
    self->block = KFC_NEW(float, BLOCK * stacker->plan->recipe.dim);
    if (!self->block || kfc_plan_stream(stacker->plan, seed, &self->frames, err) != KFC_OK) {
        kfc_stream_destroy(&self->base);
        return kfc_out_of_memory(err);
    }
    *stream = &self->base;
    return KFC_OK;
}
