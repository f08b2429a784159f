#include "kernels/codec.h"

#include "kernels/simd.h"

#define BLOCK 256 /* values quantized at a time */

static void extremes(const float *values, size_t count, float *min, float *max) {
    vf low[4], high[4];
    for (int k = 0; k < 4; k++) low[k] = high[k] = vf_splat(values[0]);
    size_t i = 0;
    for (; i + 4 * KFC_LANES <= count; i += 4 * KFC_LANES) KFC_UNROLL for (int k = 0; k < 4; k++) {
            vf x = vf_load(values + i + k * KFC_LANES);
            low[k] = vf_min(low[k], x);
            high[k] = vf_max(high[k], x);
        }
    for (; i < count; i++) {
        low[0] = vf_min(low[0], vf_splat(values[i]));
        high[0] = vf_max(high[0], vf_splat(values[i]));
    }
    vf least = vf_min(vf_min(low[0], low[1]), vf_min(low[2], low[3]));
    vf greatest = vf_max(vf_max(high[0], high[1]), vf_max(high[2], high[3]));
    *min = *max = values[0];
    for (int lane = 0; lane < KFC_LANES; lane++) {
        if (least[lane] < *min) *min = least[lane];
        if (greatest[lane] > *max) *max = greatest[lane];
    }
}

/* x >= 0 rounded up if its fraction is above `limit`. The fraction is exact, so this needs no sum in double. */
KFC_INLINE vi round_above(vf x, float limit) {
    vi whole = __builtin_convertvector(x, vi);
    return whole - (x - vf_from_ints(whole) > limit);
}

/* The last vector of an array may be partial. */
KFC_INLINE vf load_up_to(const float *values, size_t count) {
    if (count >= KFC_LANES) return vf_load(values);
    vf x = {0};
    memcpy(&x, values, count * sizeof(float));
    return x;
}

typedef union {
    vi vectors[BLOCK / KFC_LANES];
    int32_t codes[BLOCK];
} code_block;

KFC_INLINE void narrow(const code_block *block, size_t count, size_t width, uint8_t *restrict codes) {
    if (width == 1)
        for (size_t i = 0; i < count; i++) codes[i] = (uint8_t)block->codes[i];
    else
        for (size_t i = 0; i < count; i++) memcpy(codes + 2 * i, &(uint16_t){(uint16_t)block->codes[i]}, 2);
}

static void quantize(const float *values, size_t count, float min, float range, size_t width, uint8_t *codes) {
    float top = width == 1 ? 255 : 65535;
    for (size_t start = 0; start < count; start += BLOCK) {
        size_t size = count - start < BLOCK ? count - start : BLOCK;
        code_block block;
        for (size_t i = 0; i < size; i += KFC_LANES) {
            vf share = (load_up_to(values + start + i, size - i) - min) / range;
            /* Kaldi adds 0.499 and truncates. */
            block.vectors[i / KFC_LANES] = round_above(vf_min(vf_max(share, vf_splat(0)), vf_splat(1)) * top, 0.501f);
        }
        narrow(&block, size, width, codes + start * width);
    }
}

static void expand(const uint8_t *restrict codes, size_t count, float min, float step, size_t width,
                   float *restrict values) {
    if (width == 1)
        for (size_t i = 0; i < count; i++) values[i] = min + (float)codes[i] * step;
    else
        for (size_t i = 0; i < count; i++) {
            uint16_t code;
            memcpy(&code, codes + 2 * i, 2);
            values[i] = min + (float)code * step;
        }
}

/* The code at position k is the largest that has at most k codes below it. Finding it bit by bit takes 16 passes that
 * only compare and count, which on vectors is far quicker than partitioning. */
static void rank(const uint16_t *codes, size_t count, const size_t positions[4], uint16_t found[4]) {
    uint16_t least = UINT16_MAX, greatest = 0, lower = 0, upper = 0;
    for (size_t i = 0; i < count; i++) {
        least = codes[i] < least ? codes[i] : least;
        greatest = codes[i] > greatest ? codes[i] : greatest;
    }
    for (unsigned bit = 1u << 15; bit; bit >>= 1) {
        uint16_t lower_try = (uint16_t)(lower | bit), upper_try = (uint16_t)(upper | bit);
        size_t below_lower = 0, below_upper = 0;
        for (size_t start = 0; start < count; start += 1u << 15) { /* so that 16-bit counters do */
            size_t end = count - start < 1u << 15 ? count : start + (1u << 15);
            uint16_t a = 0, b = 0;
            for (size_t i = start; i < end; i++) {
                a += codes[i] < lower_try;
                b += codes[i] < upper_try;
            }
            below_lower += a;
            below_upper += b;
        }
        lower = below_lower <= positions[1] ? lower_try : lower;
        upper = below_upper <= positions[2] ? upper_try : upper;
    }
    found[0] = least, found[1] = lower, found[2] = upper, found[3] = greatest;
}

KFC_INLINE vf by_segment(vi first, vi second, float a, float b, float c) {
    return vf_select(first, vf_splat(a), vf_select(second, vf_splat(b), vf_splat(c)));
}

static void quantize_column(const float *values, size_t count, const float marks[4], uint8_t *codes) {
    float p0 = marks[0], p25 = marks[1], p75 = marks[2], p100 = marks[3];
    for (size_t start = 0; start < count; start += BLOCK) {
        size_t size = count - start < BLOCK ? count - start : BLOCK;
        code_block block;
        for (size_t i = 0; i < size; i += KFC_LANES) {
            vf x = load_up_to(values + start + i, size - i);
            vi first = x < p25, second = x < p75;
            vf steps = by_segment(first, second, 64, 128, 63);
            vf span = by_segment(first, second, p25 - p0, p75 - p25, p100 - p75);
            vf place = (x - by_segment(first, second, p0, p25, p75)) / span * steps;
            /* Where two marks round to one float this is NaN or infinite, and Kaldi on x86 takes the first code. */
            place = vf_select((place > 0) & (place < 0x1p31f), vf_min(place, steps), vf_splat(0));
            block.vectors[i / KFC_LANES] = (~first & 64) + (~second & 128) + round_above(place, 0x1.fffffep-2f);
        }
        narrow(&block, size, 1, codes + start);
    }
}

/* Kaldi finishes each value in double. That matters only in the last segment, whose 1/63 is not a power of two. */
KFC_INLINE void fill_table(const float marks[4], float *restrict table) {
    float p0 = marks[0], p25 = marks[1], p75 = marks[2], p100 = marks[3];
    for (int i = 1; i <= 64; i++) table[i] = p0 + (p25 - p0) * (float)i * (1.0f / 64);
    for (int i = 1; i <= 128; i++) table[64 + i] = p25 + (p75 - p25) * (float)i * (1.0f / 128);
    for (int i = 1; i <= 63; i++) table[192 + i] = (float)(p75 + (p100 - p75) * (float)i * (1.0 / 63));
    table[0] = p0 + (p25 - p0) * 0;
}

/* A table look-up is two loads and a store, and transposes for free: less than the arithmetic costs on vectors. */
static void expand_columns(const uint8_t *restrict codes, size_t rows, size_t count, const float *marks,
                           float *restrict values, size_t stride) {
    float tables[KFC_CODEC_COLUMNS][256];
    for (size_t c = 0; c < count; c++) fill_table(marks + 4 * c, tables[c]);
    for (size_t start = 0; start < rows; start += 64) {
        size_t size = rows - start < 64 ? rows - start : 64;
        for (size_t c = 0; c < count; c++) {
            const uint8_t *from = codes + c * rows + start;
            float *to = values + start * stride + c;
            KFC_UNROLL_BY(8)
            for (size_t r = 0; r < size; r++) to[r * stride] = tables[c][from[r]];
        }
    }
}

const kfc_codec_kernels KFC_KERNELS(kfc_codec_kernels) = {extremes, quantize,        expand,
                                                          rank,     quantize_column, expand_columns};
