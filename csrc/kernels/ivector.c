#include "kernels/ivector.h"

#include <float.h>
#include <math.h>

#include "kernels/simd.h"

enum { DOUBLES = KFC_LANES / 2, BLOCK = KFC_PANEL_ROWS * DOUBLES };

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

KFC_INLINE pair fold(vd x) {
    union {
        vd all;
        pair part[DOUBLES / 2];
    } lanes = {x};
    KFC_UNROLL for (int n = DOUBLES / 4; n > 0; n /= 2) {
        KFC_UNROLL for (int i = 0; i < n; i++) lanes.part[i] += lanes.part[i + n];
    }
    return lanes.part[0];
}

/* The sum of the lanes of x, and that of y. */
KFC_INLINE pair totals(vd x, vd y) {
    pair a = fold(x), b = fold(y);
    return (pair){a[0], b[0]} + (pair){a[1], b[1]};
}

/* `frames` by `stripes` outputs, held in registers. */
KFC_INLINE void project_tile(const float *weights, size_t rows, const float *in, size_t in_stride, float *out,
                             size_t out_stride, const int frames, const int stripes) {
    size_t stripe_size = (rows + 1) * KFC_LANES;
    vf sums[KFC_PROJECT_ROWS][8];
    KFC_UNROLL for (int t = 0; t < frames; t++) KFC_UNROLL for (int s = 0; s < stripes; s++) sums[t][s] =
        vf_load(weights + s * stripe_size + rows * KFC_LANES);
    for (size_t k = 0; k < rows; k++) {
        KFC_UNROLL for (int t = 0; t < frames; t++) {
            vf x = vf_splat(in[t * in_stride + k]);
            KFC_UNROLL for (int s = 0; s < stripes; s++) sums[t][s] =
                vf_fma(x, vf_load(weights + s * stripe_size + k * KFC_LANES), sums[t][s]);
        }
    }
    KFC_UNROLL for (int t = 0; t < frames; t++) KFC_UNROLL for (int s = 0; s < stripes; s++)
        vf_store(out + t * out_stride + s * KFC_LANES, sums[t][s]);
}

/* Few frames take more stripes at a time, to have enough independent sums for the multipliers. */
KFC_INLINE void project_frames(const kfc_affine *map, const float *in, size_t in_stride, float *out, size_t out_stride,
                               const int frames, const int stripes) {
    size_t column = 0, rows = map->rows, columns = map->columns;
    for (; column + stripes * KFC_LANES <= columns; column += stripes * KFC_LANES)
        project_tile(map->weights + column * (rows + 1), rows, in, in_stride, out + column, out_stride, frames,
                     stripes);
    for (; column < columns; column += KFC_LANES)
        project_tile(map->weights + column * (rows + 1), rows, in, in_stride, out + column, out_stride, frames, 1);
}

static void project(const kfc_affine *map, const float *in, size_t in_stride, size_t count, float *out,
                    size_t out_stride) {
    for (; count >= KFC_PROJECT_ROWS; count -= KFC_PROJECT_ROWS) {
        project_frames(map, in, in_stride, out, out_stride, KFC_PROJECT_ROWS, 2);
        in += KFC_PROJECT_ROWS * in_stride, out += KFC_PROJECT_ROWS * out_stride;
    }
    for (; count >= 2; count -= 2, in += 2 * in_stride, out += 2 * out_stride)
        project_frames(map, in, in_stride, out, out_stride, 2, 5);
    if (count) project_frames(map, in, in_stride, out, out_stride, 1, 5);
}

/* The scores form a table of WIDTH columns. Only the few columns whose maximum is within the beam are searched. */
static void select_best(const float *scores, size_t count, float beam, size_t limit, kfc_candidate *best) {
    enum { VECTORS = 4, WIDTH = VECTORS * KFC_LANES };
    vf peaks[VECTORS];
    KFC_UNROLL for (int v = 0; v < VECTORS; v++) peaks[v] = vf_splat(-FLT_MAX);
    for (size_t i = 0; i < count; i += WIDTH)
        KFC_UNROLL for (int v = 0; v < VECTORS; v++) peaks[v] = vf_max(vf_load(scores + i + v * KFC_LANES), peaks[v]);
    vf overall = vf_max(vf_max(peaks[0], peaks[1]), vf_max(peaks[2], peaks[3]));
    float top = -FLT_MAX;
    KFC_UNROLL for (int lane = 0; lane < KFC_LANES; lane++) top = overall[lane] > top ? overall[lane] : top;

    float cutoff = top - beam > -FLT_MAX ? top - beam : -FLT_MAX, column_peaks[WIDTH];
    memcpy(column_peaks, peaks, sizeof peaks);
    size_t found = 0, columns[WIDTH], num_columns = 0;
    for (size_t column = 0; column < WIDTH; column++) {
        columns[num_columns] = column;
        num_columns += column_peaks[column] >= cutoff;
    }
    for (size_t c = 0; c < num_columns; c++) {
        if (column_peaks[columns[c]] < cutoff) continue;
        for (size_t g = columns[c]; g < count; g += WIDTH) {
            if (!(scores[g] >= cutoff)) continue;
            size_t place = found < limit ? found++ : limit - 1;
            for (; place > 0 && best[place - 1].score < scores[g]; place--) best[place] = best[place - 1];
            best[place] = (kfc_candidate){(int32_t)g, scores[g]};
            if (found == limit) cutoff = best[limit - 1].score;
        }
    }
    if (found < limit) best[found].gaussian = -1;
}

static void accumulate(const kfc_ivector_shape *shape, const kfc_contribution *terms, size_t count, double *quadratic,
                       double *linear) {
    for (size_t i = 0; i < shape->triangle_size; i += 8 * DOUBLES) {
        vd sums[8];
        KFC_UNROLL for (int v = 0; v < 8; v++) sums[v] = vd_load(quadratic + i + v * DOUBLES);
        for (size_t g = 0; g < count; g++) {
            vd weight = vd_splat(terms[g].count);
            KFC_UNROLL for (int v = 0; v < 8; v++) sums[v] =
                vd_fma(weight, vd_load_floats(terms[g].quadratic + i + v * DOUBLES), sums[v]);
        }
        KFC_UNROLL for (int v = 0; v < 8; v++) vd_store(quadratic + i + v * DOUBLES, sums[v]);
    }
    for (size_t column = 0; column < shape->padded_dim; column += KFC_LANES) {
        vd sums[4] = {vd_load(linear + column), vd_load(linear + column + DOUBLES)};
        for (size_t g = 0; g < count; g++) {
            const float *stripe = terms[g].linear + column * shape->depth;
            for (size_t d = 0; d < shape->depth; d += 2)
                KFC_UNROLL for (int v = 0; v < 4; v++) sums[v] =
                    vd_fma(vd_splat(terms[g].features[d + v / 2]), vd_load_floats(stripe + d * KFC_LANES + v * DOUBLES),
                           sums[v]);
        }
        vd_store(linear + column, sums[0] + sums[2]);
        vd_store(linear + column + DOUBLES, sums[1] + sums[3]);
    }
}

static size_t panel_size(size_t row) { return (row + KFC_PANEL_ROWS + DOUBLES - 1) / DOUBLES * BLOCK; }

/* Write a panel's rows of L x to `lower`, and add its part of L' x to `upper`. */
KFC_INLINE void multiply_panel(const double *panel, size_t row, const double *x, double *lower, double *upper) {
    vd along[KFC_PANEL_ROWS] = {0}, own[KFC_PANEL_ROWS];
    KFC_UNROLL for (int r = 0; r < KFC_PANEL_ROWS; r++) own[r] = vd_splat(x[row + r]);
    for (size_t column = 0; column < row + KFC_PANEL_ROWS; column += DOUBLES, panel += BLOCK) {
        vd across = vd_load(x + column), down = vd_load(upper + column);
        KFC_UNROLL for (int r = 0; r < KFC_PANEL_ROWS; r++) {
            vd element = vd_in_register(vd_load(panel + r * DOUBLES));
            along[r] = vd_fma(element, across, along[r]);
            down = vd_fma(element, own[r], down);
        }
        vd_store(upper + column, down);
    }
    KFC_UNROLL for (int r = 0; r < KFC_PANEL_ROWS; r += 2) * (pair *)(lower + row + r) = totals(along[r], along[r + 1]);
}

typedef struct {
    size_t dim, padded_dim;
    const double *edge; /* the end of the triangle at which the last product stopped */
    bool upward;
    double *lower; /* scratch, with zeros as padding */
} symmetric;

/* y = A x. A triangle of the usual size is a little larger than the first cache. Products run down and up it by turns,
 * so that each starts on what the last one left there. */
static void multiply(symmetric *a, const double *x, double *y) {
    size_t panels = (a->dim + KFC_PANEL_ROWS - 1) / KFC_PANEL_ROWS, size = a->padded_dim;
    const double *edge = a->edge;
    double *lower = a->lower;
    bool upward = a->upward;
    memset(y, 0, size * sizeof(double));
    for (size_t i = 0; i < panels; i++) {
        size_t row = (upward ? panels - 1 - i : i) * KFC_PANEL_ROWS;
        const double *panel = upward ? edge - panel_size(row) : edge;
        edge = upward ? panel : panel + panel_size(row);
        multiply_panel(panel, row, x, lower, y);
    }
    for (size_t i = 0; i < size; i += DOUBLES) vd_store(y + i, vd_load(y + i) + vd_load(lower + i));
    a->edge = edge;
    a->upward = !upward;
}

KFC_INLINE double dot(const double *x, const double *y, size_t size) {
    vd sums[2] = {0};
    for (size_t i = 0; i < size; i += KFC_LANES)
        KFC_UNROLL for (int v = 0; v < 2; v++) sums[v] =
            vd_fma(vd_load(x + i + v * DOUBLES), vd_load(y + i + v * DOUBLES), sums[v]);
    pair halves = fold(sums[0] + sums[1]);
    return halves[0] + halves[1];
}

/* out = factor x + y. */
KFC_INLINE void combine(double factor, const double *x, const double *y, double *out, size_t size) {
    for (size_t i = 0; i < size; i += DOUBLES)
        vd_store(out + i, vd_fma(vd_splat(factor), vd_load(x + i), vd_load(y + i)));
}

/* residual = b - A x. Returns its squared norm. */
static double find_residual(symmetric *a, const double *b, const double *x, double *residual) {
    multiply(a, x, residual);
    combine(-1, residual, b, residual, a->padded_dim);
    return dot(residual, residual, a->padded_dim);
}

/* The steps end long before convergence, so the result is Kaldi's only if they are its steps: no preconditioner. */
static bool solve(const kfc_ivector_shape *shape, const double *triangle, const double *b, int steps, double *x,
                  double *scratch) {
    const double drift = 1e4; /* when the squared residual has moved by this factor, it is computed afresh */
    size_t size = shape->padded_dim;
    double *residual = scratch, *direction = residual + size, *image = direction + size;
    symmetric a = {shape->dim, size, triangle, false, image + size};
    double initial = find_residual(&a, b, x, residual), current = initial, fresh = initial;
    memcpy(direction, residual, size * sizeof(double));
    for (int step = 0; step < steps && current > DBL_MIN; step++) {
        multiply(&a, direction, image);
        double length = dot(direction, residual, size) / dot(direction, image, size);
        combine(length, direction, x, x, size);
        combine(-length, image, residual, residual, size);
        double next = dot(residual, residual, size);
        if (next * drift < fresh || next > fresh * drift) next = fresh = find_residual(&a, b, x, residual);
        combine(next / current, direction, residual, direction, size);
        current = next;
    }
    return current <= initial || current <= initial + 1e-10 * dot(b, b, size);
}

/* KFC_PANEL_ROWS by KFC_LANES elements of a' b. */
KFC_INLINE void cross(const double *a, size_t a_stride, const double *b, size_t b_stride, size_t depth,
                      vd sums[KFC_PANEL_ROWS][2]) {
    KFC_UNROLL for (int r = 0; r < KFC_PANEL_ROWS; r++) sums[r][0] = sums[r][1] = (vd){0};
    for (size_t d = 0; d < depth; d++, a += a_stride, b += b_stride) {
        vd left = vd_load(b), right = vd_load(b + DOUBLES);
        KFC_UNROLL for (int r = 0; r < KFC_PANEL_ROWS; r++) {
            sums[r][0] = vd_fma(vd_splat(a[r]), left, sums[r][0]);
            sums[r][1] = vd_fma(vd_splat(a[r]), right, sums[r][1]);
        }
    }
}

static void derive(const kfc_ivector_shape *shape, const double *precision, const double *projection, double *product,
                   float *terms) {
    size_t depth = shape->depth, stride = shape->padded_dim;
    float *linear = terms + shape->triangle_size, *panel = terms;
    vd sums[KFC_PANEL_ROWS][2];
    for (size_t column = 0; column < stride; column += KFC_LANES)
        for (size_t row = 0; row < depth; row += KFC_PANEL_ROWS) {
            cross(precision + row, depth, projection + column, stride, depth, sums);
            KFC_UNROLL for (size_t i = 0; i < 2 * KFC_PANEL_ROWS; i++) {
                vd_store(product + (row + i / 2) * stride + column + i % 2 * DOUBLES, sums[i / 2][i % 2]);
                vd_store_floats(linear + column * depth + row * KFC_LANES + i * DOUBLES, sums[i / 2][i % 2]);
            }
        }
    for (size_t row = 0; row < shape->dim; panel += panel_size(row), row += KFC_PANEL_ROWS) {
        size_t width = panel_size(row) / KFC_PANEL_ROWS;
        for (size_t column = 0; column < width; column += KFC_LANES) {
            cross(projection + row, stride, product + column, stride, depth, sums);
            KFC_UNROLL for (size_t i = 0; i < 2 * KFC_PANEL_ROWS; i++) {
                if (column + i % 2 * DOUBLES < width)
                    vd_store_floats(panel + column * KFC_PANEL_ROWS + i % 2 * BLOCK + i / 2 * DOUBLES,
                                    sums[i / 2][i % 2]);
            }
        }
        for (size_t r = 0; r < KFC_PANEL_ROWS; r++)
            for (size_t column = row + r; column < width; column++)
                panel[column / DOUBLES * BLOCK + r * DOUBLES + column % DOUBLES] *= column == row + r ? 0.5f : 0;
    }
    memset(panel, 0, (size_t)(linear - panel) * sizeof(float));
}

const kfc_ivector_kernels KFC_KERNELS(kfc_ivector_kernels) = {KFC_LANES,  project, select_best,
                                                              accumulate, solve,   derive};
