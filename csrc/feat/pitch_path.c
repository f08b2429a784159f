#include "feat/pitch_path.h"

#include <string.h>

#include "base/memory.h"

/* Looking for a merge walks the open frames, so it waits for as many new ones, and at least for this many. */
#define FRAMES_BETWEEN_CLOSES 64

typedef struct {
    int64_t row;
    int32_t state; /* on the last traced track; -1 before the first */
} path_step;

static path_step *step_at(const kfc_pitch_path *path, int64_t frame) { return kfc_queue_at(&path->steps, frame); }

static uint16_t *back_pointers(const kfc_pitch_path *path, float *row) {
    return (uint16_t *)(row + path->plan->nccf.padded_lags);
}

bool kfc_path_init(kfc_pitch_path *path, const kfc_pitch_plan *plan) {
    path->plan = plan;
    path->costs = KFC_NEW(float, plan->trellis.padded);
    path->work = KFC_NEW(float, kfc_viterbi_work_size(&plan->trellis));
    path->steps.row_size = sizeof(path_step);
    path->rows.row_size = plan->nccf.padded_lags * sizeof(float) + plan->trellis.padded * sizeof(uint16_t);
    path->pairs.row_size = 2 * sizeof(float);
    if (!path->costs || !path->work) return false;
    kfc_path_rewind(path);
    return true;
}

void kfc_path_release(kfc_pitch_path *path) {
    kfc_free(path->costs);
    kfc_free(path->work);
    kfc_queue_free(&path->steps);
    kfc_queue_free(&path->rows);
    kfc_queue_free(&path->pairs);
}

void kfc_path_rewind(kfc_pitch_path *path) {
    const kfc_trellis *trellis = &path->plan->trellis;
    for (size_t i = 0; i < trellis->padded; i++) path->costs[i] = i < trellis->states ? 0 : KFC_UNREACHABLE;
    path->steps.begin = path->steps.end = path->steps.base = 0;
    path->rows.begin = path->rows.end = path->rows.base = 0;
    path->next_close = FRAMES_BETWEEN_CLOSES;
}

static void close_before(kfc_pitch_path *path, int64_t frame) {
    kfc_queue_forget(&path->steps, frame);
    bool any_open = path->steps.begin < path->steps.end;
    kfc_queue_forget(&path->rows, any_open ? step_at(path, path->steps.begin)->row : path->rows.end);
}

void kfc_path_forget(kfc_pitch_path *path, int64_t frame) {
    kfc_queue_forget(&path->pairs, frame);
    close_before(path, frame);
}

void kfc_path_trace(kfc_pitch_path *path) {
    const kfc_trellis *trellis = &path->plan->trellis;
    size_t state = 0;
    while (state + 1 < trellis->states && path->costs[state] > 0) state++;
    for (int64_t frame = path->steps.end - 1; frame >= path->steps.begin; frame--) {
        path_step *step = step_at(path, frame);
        if (step->state == (int32_t)state) break;
        step->state = (int32_t)state;
        float *row = kfc_queue_at(&path->rows, step->row), *pair = kfc_queue_at(&path->pairs, frame);
        pair[0] = kfc_nccf_at_state(path->plan, row, state);
        pair[1] = 1 / trellis->lags[state];
        state = back_pointers(path, row)[state];
    }
}

/* Tracks never cross, so all have merged where the two outermost have. */
int64_t kfc_path_last_merge(const kfc_pitch_path *path, int64_t earliest) {
    size_t lowest = 0, highest = path->plan->trellis.states - 1;
    for (int64_t frame = path->steps.end - 1; frame >= KFC_MAX(earliest, path->steps.begin); frame--) {
        const uint16_t *back = back_pointers(path, kfc_queue_at(&path->rows, step_at(path, frame)->row));
        lowest = back[lowest], highest = back[highest];
        if (lowest == highest) return frame;
    }
    return earliest - 1;
}

static void close_settled(kfc_pitch_path *path) {
    int64_t merge = kfc_path_last_merge(path, path->steps.begin);
    if (merge > path->steps.begin) {
        kfc_path_trace(path);
        close_before(path, merge);
    }
    path->next_close = path->steps.end + KFC_MAX(path->steps.end - path->steps.begin, FRAMES_BETWEEN_CLOSES);
}

bool kfc_path_extend(kfc_pitch_path *path, const float *plain, const float *damped) {
    const kfc_pitch_plan *plan = path->plan;
    kfc_queue *rows = &path->rows;
    if (path->steps.end == path->pairs.end && !kfc_queue_push(&path->pairs, 1)) return false;
    float *row = kfc_queue_push(rows, 1);
    path_step *step = row ? kfc_queue_push(&path->steps, 1) : NULL;
    if (!step) return false;
    memcpy(row, plain, plan->nccf.padded_lags * sizeof(float));
    plan->viterbi_kernels->step(&plan->trellis, damped, path->costs, back_pointers(path, row), path->work);
    if (rows->end - rows->begin > 1 && !memcmp(row, kfc_queue_at(rows, rows->end - 2), rows->row_size)) rows->end--;
    *step = (path_step){rows->end - 1, -1};

    if (path->steps.begin < path->pairs.begin) close_before(path, path->pairs.begin); /* after a rewind */
    if (path->steps.end >= path->next_close) close_settled(path);
    return true;
}
