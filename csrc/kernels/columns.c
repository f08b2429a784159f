#include "kernels/columns.h"

#include "kernels/transpose.h"

/* The last group of frames, and the last tile of each, overlap the one before. */
static vf transpose_tiles(const float *frames, size_t count, size_t dim, float *out, size_t stride, vf peaks) {
    for (size_t next_bin = 0; next_bin < dim; next_bin += KFC_TILE) {
        size_t bin = next_bin + KFC_TILE <= dim ? next_bin : dim - KFC_TILE;
        for (size_t next = 0; next < count; next += KFC_LANES) {
            size_t first = next + KFC_LANES <= count ? next : count - KFC_LANES;
            const float *rows[KFC_LANES];
            vf tile[KFC_TILE];
            KFC_UNROLL for (int lane = 0; lane < KFC_LANES; lane++) rows[lane] = frames + lane * dim;
            KFC_UNROLL for (int i = 0; i < KFC_TILE; i++) tile[i] = load_halves(rows + i, first * dim + bin);
            transpose_tile(tile);
            vf largest = tile[0];
            KFC_UNROLL for (int i = 0; i < KFC_TILE; i++) {
                vf_store(out + (bin + i) * stride + first, tile[i]);
                largest = vf_max(largest, tile[i]);
            }
            peaks = vf_max(peaks, largest);
        }
    }
    return peaks;
}

static float transpose(const float *frames, size_t count, size_t dim, float *out, size_t stride, float peak) {
    if (count >= KFC_LANES && dim >= KFC_TILE) {
        vf peaks = transpose_tiles(frames, count, dim, out, stride, vf_splat(peak));
        for (int lane = 0; lane < KFC_LANES; lane++) peak = peaks[lane] > peak ? peaks[lane] : peak;
        return peak;
    }
    for (size_t bin = 0; bin < dim; bin++)
        for (size_t frame = 0; frame < count; frame++) {
            float value = out[bin * stride + frame] = frames[frame * dim + bin];
            peak = value > peak ? value : peak;
        }
    return peak;
}

/* Padding is most of a short clip's time, so no store straddles two cache lines. */
static void fill(float *out, size_t count, float value) {
    size_t at = 0;
    for (; at < count && (uintptr_t)(out + at) % sizeof(vf); at++) out[at] = value;
    KFC_UNROLL_BY(4)
    for (; at + KFC_LANES <= count; at += KFC_LANES) vf_store(out + at, vf_splat(value));
    for (; at < count; at++) out[at] = value;
}

static void clamp(float *row, size_t count, float floor, float scale, float offset) {
    size_t at = 0;
    KFC_UNROLL_BY(4)
    for (; at + KFC_LANES <= count; at += KFC_LANES)
        vf_store(row + at, vf_max(vf_load(row + at), vf_splat(floor)) * scale + offset);
    for (; at < count; at++) row[at] = (row[at] > floor ? row[at] : floor) * scale + offset;
}

const kfc_columns_kernels KFC_KERNELS(kfc_columns_kernels) = {transpose, clamp, fill};
