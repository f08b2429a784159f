#include "kernels/normalize.h"

#include "kernels/simd.h"

enum { HALF = KFC_LANES / 2, GROUP = 4 };

/* A vector's worth of columns in double precision. */
typedef double doubles __attribute__((vector_size(8 * KFC_LANES)));
typedef union {
    doubles all;
    vd half[2];
} wide;

KFC_INLINE wide widen(vf x) { return (wide){.all = __builtin_convertvector(x, doubles)}; }
KFC_INLINE vf narrow(wide x) { return __builtin_convertvector(x.all, vf); }

/* The last vector of a row runs on into the next row, which is harmless; only the end of the matrix needs care. */
static __attribute__((noinline)) vf load_few(const float *from, size_t count) {
    vf x = {0};
    memcpy(&x, from, count * sizeof(float));
    return x;
}

static __attribute__((noinline)) void store_few(float *to, vf x, size_t count) {
    memcpy(to, &x, count * sizeof(float));
}

KFC_INLINE vf load_before(const float *from, const float *end, bool near_end) {
    return near_end && end - from < KFC_LANES ? load_few(from, (size_t)(end - from)) : vf_load(from);
}

KFC_INLINE void store_before(float *to, vf x, const float *end, bool near_end) {
    if (near_end && end - to < KFC_LANES)
        store_few(to, x, (size_t)(end - to));
    else
        vf_store(to, x);
}

KFC_INLINE void add_group(const float *const *rows, const double *weights, bool weighted, size_t dim, const float *end,
                          bool near_end, kfc_moments moments) {
    for (size_t d = 0; d < dim; d += KFC_LANES) {
        double *sums = moments.sums + d, *squares = moments.squares + d;
        vd sum[2] = {vd_load(sums), vd_load(sums + HALF)}, square[2] = {vd_load(squares), vd_load(squares + HALF)};
        KFC_UNROLL for (int r = 0; r < GROUP; r++) {
            wide x = widen(load_before(rows[r] + d, end, near_end));
            KFC_UNROLL for (int h = 0; h < 2; h++) {
                vd term = x.half[h];
                if (weighted) term *= weights[r];
                sum[h] += term;
                square[h] = vd_fma(term, x.half[h], square[h]);
            }
        }
        KFC_UNROLL for (int h = 0; h < 2; h++) {
            vd_store(sums + h * HALF, sum[h]);
            vd_store(squares + h * HALF, square[h]);
        }
    }
}

static void accumulate(const float *rows, const float *weights, size_t count, size_t dim, kfc_moments *moments) {
    const float *end = rows + count * dim, *group[GROUP];
    size_t t = 0;
    for (; !weights && (count - t) * dim >= GROUP * dim + KFC_LANES; t += GROUP) {
        KFC_UNROLL for (int r = 0; r < GROUP; r++) group[r] = rows + (t + r) * dim;
        add_group(group, NULL, false, dim, end, false, *moments);
    }
    double total = (double)t;
    while (t < count) {
        double group_weights[GROUP];
        int filled = 0;
        for (; t < count && filled < GROUP; t++) {
            group[filled] = rows + t * dim;
            total += group_weights[filled] = weights ? weights[t] : 1;
            filled += group_weights[filled] != 0;
        }
        if (!filled) break;
        for (; filled < GROUP; filled++) group[filled] = group[0], group_weights[filled] = 0;
        add_group(group, group_weights, true, dim, end, true, *moments);
    }
    moments->count += total;
}

KFC_INLINE vf scale_lanes(vf x, const float *shift, const float *scale, const float *offset, size_t column) {
    return vf_fma(x - vf_load(shift + column), vf_load(scale + column), vf_load(offset + column));
}

/* The matrix is one long row to this loop, so narrow features fill the lanes too. Columns fall into the same
 * lanes again after `period` values, so several periods share each load of coefficients. */
static void scale_columns(const float *in, size_t count, size_t dim, const float *shift, const float *scale,
                          const float *offset, float *out) {
    size_t size = count * dim, period = dim, i = 0;
    while (period % KFC_LANES) period *= 2;
    size_t step = KFC_LANES % dim;
    for (; size - i >= GROUP * period; i += GROUP * period)
        for (size_t j = i, column = 0; j < i + period; j += KFC_LANES) {
            vf y[GROUP];
            KFC_UNROLL for (int r = 0; r < GROUP; r++) y[r] =
                scale_lanes(vf_load(in + j + r * period), shift, scale, offset, column);
            KFC_UNROLL for (int r = 0; r < GROUP; r++) vf_store(out + j + r * period, y[r]);
            column += column + step < dim ? step : step - dim;
        }
    for (size_t column = 0; i < size; i += KFC_LANES) {
        store_before(out + i, scale_lanes(load_before(in + i, in + size, true), shift, scale, offset, column),
                     out + size, true);
        column += column + step < dim ? step : step - dim;
    }
}

/* With n frames, n x - sum is exact for a constant column, which x - sum / n is not. */
KFC_INLINE size_t slide_with(kfc_moments moments, kfc_window_step step, size_t dim, bool norm_vars, float floor,
                             bool near_end) {
    vi column = vi_lane_numbers(), floored = {0};
    double share = 1 / moments.count;
    vd minus_count = vd_splat(-moments.count);
    for (size_t d = 0; d < dim; d += KFC_LANES, column += KFC_LANES) {
        vf entering = {0}, leaving = {0};
        if (step.entering) entering = load_before(step.entering + d, step.in_end, near_end);
        if (step.leaving) leaving = load_before(step.leaving + d, step.in_end, near_end);
        wide added = widen(entering), removed = widen(leaving);
        wide x = widen(load_before(step.frame + d, step.in_end, near_end)), variance = {.all = {0}};
        KFC_UNROLL for (int h = 0; h < 2; h++) {
            double *sums = moments.sums + d + h * HALF, *squares = moments.squares + d + h * HALF;
            vd change = added.half[h] - removed.half[h], sum = vd_load(sums) + change;
            vd_store(sums, sum);
            x.half[h] = vd_fma(x.half[h], minus_count, sum) * -share;
            if (!norm_vars) continue;
            vd square = vd_fma(change, added.half[h] + removed.half[h], vd_load(squares)), mean = sum * share;
            vd_store(squares, square);
            variance.half[h] = vd_fma(-mean, mean, square * share);
        }
        vf y = narrow(x) + 0.0f; /* no negative zero */
        if (norm_vars) {
            vf spread = narrow(variance);
            floored -= (spread < floor) & (column < (int32_t)dim);
            y /= vf_sqrt(vf_max(spread, vf_splat(floor)));
        }
        store_before(step.out + d, y, step.out_end, near_end);
    }
    return norm_vars ? (size_t)vf_sum(vf_from_ints(floored)) : 0;
}

static size_t slide(kfc_moments *moments, const kfc_window_step *step, size_t dim, bool norm_vars, float floor) {
    moments->count += (step->entering != NULL) - (step->leaving != NULL);
    const float *last = step->entering && step->entering > step->frame ? step->entering : step->frame;
    if ((size_t)(step->in_end - last) < dim + KFC_LANES || (size_t)(step->out_end - step->out) < dim + KFC_LANES)
        return slide_with(*moments, *step, dim, norm_vars, floor, true);
    return norm_vars ? slide_with(*moments, *step, dim, true, floor, false)
                     : slide_with(*moments, *step, dim, false, floor, false);
}

const kfc_normalize_kernels KFC_KERNELS(kfc_normalize_kernels) = {accumulate, scale_columns, slide};
