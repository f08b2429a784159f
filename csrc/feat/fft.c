#include "feat/fft.h"

#include <math.h>

#include "base/constants.h"
#include "base/memory.h"

/* exp(-2 pi i k / n) */
static kfc_complex root_of_unity(uint64_t k, size_t n) {
    double angle = -2 * KFC_PI * (double)(k % n) / (double)n;
    return (kfc_complex){(float)cos(angle), (float)sin(angle)};
}

/* Odd primes first, then the power of two in as few passes as possible, ending with the largest. */
static size_t next_radix(size_t n) {
    size_t odd = n / (n & (0 - n));
    for (size_t prime = 3; prime <= odd; prime += 2)
        if (odd % prime == 0) return prime;
    return n <= 16 ? n : n == 32 ? 4 : n <= 128 ? 8 : 16;
}

/* Follow one pair of rows through the passes. `bins[position]` is the lowest bin that the block starting there feeds.
 * Input q of a block that feeds bin f has the twiddle exp(-2 pi i q stride f / N), wherever in the block it lies. */
static kfc_complex *lay_out(kfc_fft *fft, size_t pair, size_t *bins, kfc_complex *twiddles) {
    bins[0] = pair;
    for (const kfc_fft_pass *pass = fft->passes; pass < fft->passes + fft->num_passes; pass++) {
        size_t block = pass->radix * pass->stride;
        for (size_t start = 0; start < fft->columns; start += block)
            for (size_t q = 1; q < pass->radix; q++) {
                *twiddles++ = root_of_unity((uint64_t)q * pass->stride * bins[start], fft->length);
                bins[start + q * pass->stride] = bins[start] + q * (fft->length / block);
            }
    }
    for (size_t position = 0; position < fft->columns; position++) {
        bool mirrored = bins[position] > fft->length / 2;
        size_t bin = mirrored ? fft->length - bins[position] : bins[position];
        fft->slots[bin] = (uint32_t)(fft->offset + 2 * pair * fft->pitch + position);
        fft->conjugated[bin] = mirrored;
    }
    return twiddles;
}

bool kfc_fft_init(kfc_fft *fft, size_t length) {
    fft->length = length;
    fft->rows = KFC_MIN(length & (0 - length), 32);
    fft->pitch = fft->columns = length / fft->rows;
    if (fft->columns % 32 == 0) fft->offset = length, fft->pitch += KFC_FFT_GAP;

    size_t largest = 0, rest = fft->columns;
    do {
        size_t radix = next_radix(rest);
        kfc_fft_pass *pass = &fft->passes[fft->num_passes++];
        *pass = (kfc_fft_pass){radix, rest / radix, fft->columns / rest * (radix - 1), NULL};
        if (radix > 5 && radix % 2) {
            if (!(pass->roots = KFC_NEW(kfc_complex, radix))) return false;
            for (size_t k = 0; k < radix; k++) pass->roots[k] = root_of_unity(k, radix);
            largest = radix;
        }
        rest /= radix;
    } while (rest > 1);
    fft->work_vectors = kfc_round_up(fft->offset + (fft->rows + 2) * fft->pitch + 2 * largest, 4);

    size_t pairs = fft->rows / 2 + 1, *bins = KFC_NEW(size_t, fft->columns);
    kfc_complex *twiddles = fft->twiddles = KFC_NEW(kfc_complex, pairs * fft->columns);
    fft->slots = KFC_NEW(uint32_t, length / 2 + 1);
    fft->conjugated = KFC_NEW(bool, length / 2 + 1);
    bool allocated = bins && twiddles && fft->slots && fft->conjugated;
    for (size_t pair = 0; allocated && pair < pairs; pair++) twiddles = lay_out(fft, pair, bins, twiddles);
    kfc_free(bins);
    return allocated;
}

void kfc_fft_release(kfc_fft *fft) {
    for (size_t i = 0; i < fft->num_passes; i++) kfc_free(fft->passes[i].roots);
    kfc_free(fft->twiddles);
    kfc_free(fft->slots);
    kfc_free(fft->conjugated);
}
