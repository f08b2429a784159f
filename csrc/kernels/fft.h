/* The real FFT, with one transform in each SIMD lane.
 *
 * N = R * M samples are seen as R rows of M. The first pass takes a real DFT of size R down each column, and leaves
 * its output k in rows 2k (real part) and 2k + 1 (imaginary part). Each of these R/2 + 1 pairs of rows is then a
 * complex DFT of size M that gives bins k, k + R, k + 2R and so on; a bin past N/2 is the conjugate of one below it.
 * So N = 512 takes two passes, 32 by 16, and no pass untangles a half-length complex transform.
 *
 * Nothing is ever reordered: `slots` says where each bin ends up. */
#ifndef KFC_KERNELS_FFT_H
#define KFC_KERNELS_FFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/level.h"
#include "kernels/prefetch.h"

enum { KFC_FFT_GAP = 2 }; /* vectors between rows whose length is a multiple of 32 */

typedef struct {
    float re, im;
} kfc_complex;

/* One pass over a pair of rows, in blocks of radix * stride. Each block has radix - 1 twiddles of its own. */
typedef struct {
    size_t radix, stride, num_twiddles;
    kfc_complex *roots; /* all radix-th roots of unity, for a radix that has no butterfly of its own */
} kfc_fft_pass;

typedef struct {
    size_t length, rows, columns; /* N, R, M */
    /* Where the first pass puts its rows, and how far apart: 0 and M, unless rows that far apart would compete for a
     * few sets of the cache. */
    size_t offset, pitch;
    size_t num_passes;
    kfc_fft_pass passes[16];
    kfc_complex *twiddles; /* in the order of use */
    uint32_t *slots;     /* for bins 0 to N/2: the vector with the power or real part; the imaginary is `pitch` later */
    bool *conjugated;    /* whether that imaginary part has the wrong sign */
    size_t work_vectors; /* up to the last row, then scratch for the largest radix; a multiple of 4 */
} kfc_fft;

typedef struct {
    /* `data` holds `filled` vectors of samples, which zeros follow in principle. It has room for work_vectors.
     * `ahead` is prefetched meanwhile. */
    void (*transform)(const kfc_fft *fft, void *data, size_t filled, bool power, kfc_ahead ahead);
} kfc_fft_kernels;

KFC_DECLARE_KERNELS(kfc_fft_kernels)

#endif
