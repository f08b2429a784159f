/* Planning a real FFT. kernels/fft.h describes the transform. */
#ifndef KFC_FEAT_FFT_H
#define KFC_FEAT_FFT_H

#include "kernels/fft.h"

/* Fill a zeroed struct. Returns false if memory is short; release it either way. */
bool kfc_fft_init(kfc_fft *fft, size_t length);
void kfc_fft_release(kfc_fft *fft);

#endif
