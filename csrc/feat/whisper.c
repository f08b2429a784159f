/* From a Whisper plan's frames to the model's input: zero padding, a column for each frame, and the range. */
#include <math.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/status.h"
#include "feat/plan.h"
#include "kaldifeat_cy/frontends.h"
#include "kernels/columns.h"

enum { BLOCK = 64 }; /* frames computed at a time: whole groups of lanes, and few enough to stay in the cache */

#define SILENCE (-10.0f)   /* the log of the plan's floor on mel energies */
#define DYNAMIC_RANGE 8.0f /* 80 dB */
#define SCALE 0.25f        /* with the offset, (x + 4) / 4 */
#define OFFSET 1.0f

static kfc_status choose_kernels(const kfc_columns_kernels **kernels, kfc_error *err) {
    kfc_level level;
    KFC_TRY(kfc_choose_level(&level, err));
    *kernels = kfc_columns_kernels_for(level);
    return KFC_OK;
}

static kfc_status check_columns(const float *out, size_t capacity, size_t rows, size_t stride, size_t columns,
                                kfc_error *err) {
    if (!rows || !columns) return KFC_OK;
    if (out && columns <= stride && columns <= capacity && rows - 1 <= (capacity - columns) / stride) return KFC_OK;
    return kfc_fail(err, KFC_ERR_ARGUMENT, "%zu rows of %zu values, %zu apart, do not fit an output of %zu", rows,
                    columns, stride, out ? capacity : 0);
}

size_t kfc_whisper_num_audible(const kfc_plan *plan, size_t num_samples, size_t padded_samples) {
    size_t frames = kfc_plan_num_frames(plan, padded_samples);
    if (!frames || num_samples >= padded_samples) return frames;
    int64_t audible = ((int64_t)num_samples - plan->framing.start - 1) / plan->framing.shift + 1;
    return KFC_MIN((size_t)audible, frames);
}

/* The most samples under the frames that hold both audio and padding, with a part of a group of lanes before them. */
static size_t tail_room(const kfc_plan *plan) {
    return (size_t)(2 * plan->framing.length + KFC_MAX_LANES * plan->framing.shift);
}

/* The last frames, from a copy of the audio's end that zeros follow. */
static kfc_status compute_tail(const kfc_plan *plan, kfc_workspace *work, const kfc_job *job, size_t padded_samples,
                               float *tail, kfc_error *err) {
    const kfc_framing *framing = &plan->framing;
    size_t begin = (size_t)KFC_MAX(kfc_frame_start(framing, (int64_t)job->first), 0), kept = job->wave.count - begin;
    size_t length = KFC_MIN(kept + (size_t)framing->length, padded_samples - begin);
    KFC_TRY(kfc_check_some_samples(&plan->audio, job->wave, (int64_t)begin, (int64_t)job->wave.count, err));
    kfc_wave_to_floats(job->wave, begin, kept, tail);
    for (size_t i = kept; i < length; i++) tail[i] = 0;
    kfc_compute_excerpt(plan, work, (kfc_excerpt){{tail, length, KFC_FLOAT32}, (int64_t)begin}, job->seed,
                        (int64_t)job->first, job->count, job->out, plan->recipe.dim);
    return KFC_OK;
}

/* `scratch` has room for a block of features and then for a tail. */
static kfc_status compute_columns(const kfc_plan *plan, kfc_workspace *work, float *scratch, const kfc_job *job,
                                  size_t padded_samples, size_t stride, float *peak, kfc_error *err) {
    const kfc_columns_kernels *kernels;
    KFC_TRY(choose_kernels(&kernels, err));
    size_t dim = plan->recipe.dim, done = 0;
    size_t unpadded =
        (size_t)kfc_count_frames(&plan->framing, (int64_t)job->wave.count, job->wave.count == padded_samples);
    do {
        size_t first = job->first + done, count = KFC_MIN(job->count - done, (size_t)BLOCK);
        size_t inside = KFC_MIN(count, unpadded - KFC_MIN(unpadded, first));
        if (inside < count) inside -= inside % plan->kernels->lanes; /* the rest share a group with the tail */
        kfc_job body = {job->wave, job->seed, KFC_MIN(first, unpadded), inside, scratch, BLOCK * dim};
        kfc_job tail = {job->wave, job->seed, first + inside, count - inside, scratch + inside * dim, 0};
        KFC_TRY(kfc_compute_jobs(plan, work, &body, 1, NULL, err));
        if (tail.count) KFC_TRY(compute_tail(plan, work, &tail, padded_samples, scratch + BLOCK * dim, err));
        if (count) *peak = kernels->transpose(scratch, count, dim, job->out + done, stride, *peak);
    } while ((done += BLOCK) < job->count);
    return KFC_OK;
}

kfc_status kfc_whisper_compute(const kfc_plan *plan, const kfc_job *job, size_t padded_samples, size_t stride,
                               float *peak, kfc_error *err) {
    KFC_REQUIRE(plan && job && peak);
    KFC_REQUIRE(plan->recipe.decimal && padded_samples >= job->wave.count);
    KFC_TRY(kfc_check_wave(job->wave, err));
    size_t audible = kfc_whisper_num_audible(plan, job->wave.count, padded_samples);
    KFC_TRY(kfc_check_range(job->first, job->count, audible, "audible frames", err));
    KFC_TRY(check_columns(job->out, job->capacity, plan->recipe.dim, stride, job->count, err));
    kfc_workspace *work;
    KFC_TRY(kfc_workspace_create(plan, &work, err));
    float *scratch = kfc_malloc(BLOCK * plan->recipe.dim + tail_room(plan), sizeof(float));
    kfc_status status =
        scratch ? compute_columns(plan, work, scratch, job, padded_samples, stride, peak, err) : kfc_out_of_memory(err);
    kfc_free(scratch);
    kfc_workspace_destroy(work);
    return status;
}

kfc_status kfc_whisper_normalize(float *out, size_t capacity, size_t rows, size_t stride, size_t audible, size_t frames,
                                 float peak, kfc_error *err) {
    const kfc_columns_kernels *kernels;
    KFC_REQUIRE(audible <= frames);
    KFC_TRY(check_columns(out, capacity, rows, stride, frames, err));
    KFC_TRY(choose_kernels(&kernels, err));
    float floor = fmaxf(peak - DYNAMIC_RANGE, SILENCE);
    for (size_t row = 0; audible && row < rows; row++)
        kernels->clamp(out + row * stride, audible, floor, SCALE, OFFSET);
    for (size_t row = 0; audible < frames && row < rows; row++)
        kernels->fill(out + row * stride + audible, frames - audible, floor * SCALE + OFFSET);
    return KFC_OK;
}
