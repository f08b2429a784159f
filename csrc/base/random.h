/* Counter-based random numbers: a function of (seed, counter) alone, the same on every platform and in any order. */
#ifndef KFC_BASE_RANDOM_H
#define KFC_BASE_RANDOM_H

#include <stdint.h>

/* The finaliser of SplitMix64 (Steele, Lea and Flood): a bijection in which every bit affects every other. */
static inline uint64_t kfc_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

/* The seed is mixed first, so that neighbouring seeds do not give shifted copies of one sequence. */
static inline uint64_t kfc_random(uint64_t seed, uint64_t counter) {
    return kfc_mix(kfc_mix(seed) + (counter + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

#endif
