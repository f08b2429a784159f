#include "kernels/linear.h"

#include "kernels/simd.h"

static void filter(const float *in, size_t size, size_t stride, const float *taps, size_t num_taps, float *out) {
    enum { VECTORS = KFC_FILTER_STEP / KFC_LANES < 8 ? KFC_FILTER_STEP / KFC_LANES : 8 };
    for (size_t i = 0; i < size; i += VECTORS * KFC_LANES) {
        vf sums[VECTORS] = {{0}};
        const float *from = in + i;
        for (size_t j = 0; j < num_taps; j++, from += stride)
            KFC_UNROLL for (int v = 0; v < VECTORS; v++) sums[v] =
                vf_fma(vf_splat(taps[j]), vf_load(from + v * KFC_LANES), sums[v]);
        KFC_UNROLL for (int v = 0; v < VECTORS; v++) vf_store(out + i + v * KFC_LANES, sums[v]);
    }
}

/* A tile of the output stays in twelve registers: 4 rows of 3 vectors, or 6 rows of fewer. */
enum { TILE = 12, MAX_VECTORS = 3, MAX_ROWS = 6 };

/* Output columns [begin, end), which fill `vectors` vectors, of every row. A short last tile repeats the last row. */
KFC_INLINE void multiply_strip(const float *in, size_t count, size_t dim, const float *weights, size_t width,
                               float *out, size_t begin, size_t end, int vectors) {
    const float *panels[MAX_VECTORS];
    KFC_UNROLL for (int v = 0; v < vectors; v++) panels[v] = weights + kfc_weight_index(0, begin + v * KFC_LANES, dim);
    const int rows = vectors == MAX_VECTORS ? TILE / MAX_VECTORS : MAX_ROWS;
    for (size_t t = 0; t < count; t += (size_t)rows) {
        const float *frames[MAX_ROWS];
        vf sums[TILE] = {{0}};
        KFC_UNROLL for (int r = 0; r < rows; r++) frames[r] = in + (t + r < count ? t + r : count - 1) * dim;
        for (size_t d = 0; d < dim; d++) {
            vf factors[MAX_VECTORS];
            KFC_UNROLL for (int v = 0; v < vectors; v++) factors[v] = vf_load(panels[v] + d * KFC_MAX_LANES);
            KFC_UNROLL for (int r = 0; r < rows; r++) {
                vf x = vf_splat(frames[r][d]);
                KFC_UNROLL for (int v = 0; v < vectors; v++) sums[r * vectors + v] =
                    vf_fma(x, factors[v], sums[r * vectors + v]);
            }
        }
        /* A partial vector runs on into the next row, whose first columns are written later. */
        bool spills_over = t + rows > count || (count - t - rows) * width < KFC_LANES;
        float tile[TILE * KFC_LANES];
        KFC_UNROLL for (int r = 0; r < rows; r++) {
            float *to = spills_over ? tile + r * vectors * KFC_LANES : out + (t + r) * width + begin;
            KFC_UNROLL for (int v = 0; v < vectors; v++)
                vf_store(to + v * KFC_LANES, sums[r * vectors + v] + vf_load(panels[v] + dim * KFC_MAX_LANES));
        }
        for (int r = 0; spills_over && r < rows && t + r < count; r++)
            memcpy(out + (t + r) * width + begin, tile + r * vectors * KFC_LANES, (end - begin) * sizeof(float));
    }
}

/* The strips go from the last column back, so that each overwrites what the one before it spilled. */
static void multiply(const float *in, size_t count, size_t dim, const float *weights, size_t width, float *out) {
    for (size_t left = (width + KFC_LANES - 1) / KFC_LANES, end = width; left;) {
        size_t vectors = left == 1 ? 1 : left % MAX_VECTORS ? 2 : MAX_VECTORS;
        size_t begin = (left -= vectors) * KFC_LANES;
        if (vectors == 1)
            multiply_strip(in, count, dim, weights, width, out, begin, end, 1);
        else if (vectors == 2)
            multiply_strip(in, count, dim, weights, width, out, begin, end, 2);
        else
            multiply_strip(in, count, dim, weights, width, out, begin, end, 3);
        end = begin;
    }
}

const kfc_linear_kernels KFC_KERNELS(kfc_linear_kernels) = {filter, multiply};
