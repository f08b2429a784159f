#include "kernels/butterflies.h"

/* The real DFTs down the columns. Only the first `live` rows are read. */
KFC_INLINE void real_pass(vf *data, size_t filled, int rows, int live, size_t columns) {
    memset(data + filled, 0, ((size_t)live * columns - filled) * sizeof(vf));
    for (vf *column = data; column < data + columns; column++) {
        const series in = {.re = column, .stride = columns, .live = live};
        const series out = {.re = column, .im = column + columns, .stride = 2 * columns};
        switch (rows) {
        case 32: real_dft32(in, 0, 1, out); break;
        case 16: real_dft16(in, 0, 1, out); break;
        case 8: real_dft8(in, 0, 1, out); break;
        case 4: real_dft4(in, 0, 1, out); break;
        case 2: real_dft2(in, 0, 1, out); break;
        default: real_dft1(in, 0, 1, out);
        }
    }
}

/* 25 ms at 8 or 16 kHz fills 25 rows of 32, and at 22.05 to 48 kHz no more than 19. */
KFC_INLINE void real_pass_of_32(vf *data, size_t filled, size_t columns) {
    if (filled <= 20 * columns)
        real_pass(data, filled, 32, 20, columns);
    else if (filled <= 25 * columns)
        real_pass(data, filled, 32, 25, columns);
    else
        real_pass(data, filled, 32, 32, columns);
}

static __attribute__((noinline)) void first_pass(vf *data, size_t filled, size_t rows, size_t columns) {
    switch (rows) {
    case 32:
        if (columns == 16) /* constant offsets leave the address registers free */
            real_pass_of_32(data, filled, 16);
        else
            real_pass_of_32(data, filled, columns);
        break;
    case 16: real_pass(data, filled, 16, 16, columns); break;
    case 8: real_pass(data, filled, 8, 8, columns); break;
    case 4: real_pass(data, filled, 4, 4, columns); break;
    case 2: real_pass(data, filled, 2, 2, columns); break;
    default: real_pass(data, filled, 1, 1, columns);
    }
}

/* Any odd radix, by the definition. Inputs j and radix - j meet the same cosine and opposite sines, so they are
 * folded first. Sums are taken in blocks, so that rounding errors stay small for a large prime. */
static __attribute__((noinline)) void odd_dft(const kfc_fft_pass *pass, series in, series out, vc *folded) {
    enum { BLOCK = 16 };
    size_t radix = pass->radix, half = radix / 2;
    folded[0] = get(in, 0);
    for (size_t j = 1; j <= half; j++) {
        vc a = get_twiddled(in, j), b = get_twiddled(in, radix - j);
        folded[2 * j - 1] = vc_add(a, b);
        folded[2 * j] = vc_sub(a, b);
    }
    for (size_t k = 0; k <= half; k++) {
        vc even = folded[0], odd = {{0}, {0}};
        for (size_t j = 1, turn = 0; j <= half;) {
            vc cosines = {{0}, {0}}, sines = {{0}, {0}};
            for (size_t end = j + BLOCK; j < end && j <= half; j++) {
                turn += turn + k < radix ? k : k - radix;
                vf re = vf_splat(pass->roots[turn].re), im = vf_splat(pass->roots[turn].im);
                vc sum = folded[2 * j - 1], difference = folded[2 * j];
                cosines = (vc){vf_fma(re, sum.re, cosines.re), vf_fma(re, sum.im, cosines.im)};
                sines = (vc){vf_fma(im, difference.re, sines.re), vf_fma(im, difference.im, sines.im)};
            }
            even = vc_add(even, cosines);
            odd = vc_add(odd, sines);
        }
        put(out, k, vc_plus_i(even, 1, odd));
        if (k) put(out, radix - k, vc_minus_i(even, 1, odd));
    }
}

KFC_INLINE void butterflies(const kfc_fft_pass *pass, size_t radix, size_t stride, bool power, vf *re, size_t columns,
                            const kfc_complex *twiddles, vc *scratch) {
    for (vf *block = re; block < re + columns; block += radix * stride, twiddles += radix - 1)
        for (vf *first = block; first < block + stride; first++) {
            const series data = {first, first + columns, stride, twiddles, 0, power};
            switch (scratch ? 0 : radix) {
            case 16: dft16(data, 0, 1, data); break;
            case 8: dft8(data, 0, 1, data); break;
            case 4: dft4(data, 0, 1, data); break;
            case 2: dft2(data, 0, 1, data); break;
            case 1: dft1(data, 0, 1, data); break;
            case 5: dft5(data, data); break;
            case 3: dft3(data, data); break;
            default: odd_dft(pass, data, data, scratch);
            }
        }
}

/* One function for each radix, with a variant for the last pass, whose stride is 1, when it gives the power. */
#define PASS(n)                                                                                                        \
    static __attribute__((noinline)) void pass_##n(size_t stride, bool power, vf *re, size_t columns,                  \
                                                   const kfc_complex *twiddles) {                                      \
        if (power)                                                                                                     \
            butterflies(NULL, n, 1, true, re, columns, twiddles, NULL);                                                \
        else                                                                                                           \
            butterflies(NULL, n, stride, false, re, columns, twiddles, NULL);                                          \
    }
PASS(16)
PASS(8)
PASS(5)
PASS(4)
PASS(3)
PASS(2)
PASS(1)

static void transform(const kfc_fft *fft, void *work, size_t filled, bool power) {
    vf *data = work;
    size_t columns = fft->columns;
    vc *scratch = (vc *)(data + fft->length + 2 * columns);
    const kfc_complex *twiddles = fft->twiddles;
    first_pass(data, filled, fft->rows, columns);
    for (vf *re = data; re <= data + fft->rows / 2 * 2 * columns; re += 2 * columns)
        for (const kfc_fft_pass *pass = fft->passes; pass < fft->passes + fft->num_passes; pass++) {
            bool squares = power && pass->stride == 1;
            switch (pass->radix) {
            case 16: pass_16(pass->stride, squares, re, columns, twiddles); break;
            case 8: pass_8(pass->stride, squares, re, columns, twiddles); break;
            case 5: pass_5(pass->stride, squares, re, columns, twiddles); break;
            case 4: pass_4(pass->stride, squares, re, columns, twiddles); break;
            case 3: pass_3(pass->stride, squares, re, columns, twiddles); break;
            case 2: pass_2(pass->stride, squares, re, columns, twiddles); break;
            case 1: pass_1(pass->stride, squares, re, columns, twiddles); break;
            default: butterflies(pass, pass->radix, pass->stride, squares, re, columns, twiddles, scratch);
            }
            twiddles += pass->num_twiddles;
        }
}

const kfc_fft_kernels KFC_KERNELS(kfc_fft_kernels) = {transform};
