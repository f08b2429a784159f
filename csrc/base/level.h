/* SIMD levels, and how a table of kernels is found for one. Kernel sources include this, and no public header. */
#ifndef KFC_BASE_LEVEL_H
#define KFC_BASE_LEVEL_H

typedef enum { KFC_BASELINE, KFC_AVX2, KFC_AVX512, KFC_LEVEL_WIDE16 } kfc_level;

/* The most lanes at any level: pad arrays to a multiple of it. */
#define KFC_MAX_LANES 16

#if !defined(__x86_64__)
#define KFC_EACH_LEVEL(name) name##_baseline
#elif defined(KFC_WIDE16)
#define KFC_EACH_LEVEL(name) name##_baseline, name##_avx2, name##_avx512, name##_wide16
#else
#define KFC_EACH_LEVEL(name) name##_baseline, name##_avx2, name##_avx512
#endif

/* `name` is a struct of function pointers. A kernel source defines `const name KFC_KERNELS(name) = {...};`, and its
 * header says KFC_DECLARE_KERNELS(name), which gives `const name *name_for(kfc_level)`. */
#define KFC_DECLARE_KERNELS(name)                                                                                      \
    extern const name KFC_EACH_LEVEL(name);                                                                            \
    static inline const name *name##_for(kfc_level level) {                                                            \
        const name *const tables[] = {KFC_EACH_LEVEL(&name)};                                                          \
        return tables[level];                                                                                          \
    }

#define KFC_JOIN_(name, level) name##_##level
#define KFC_JOIN(name, level) KFC_JOIN_(name, level)
#define KFC_KERNELS(name) KFC_JOIN(name, KFC_LEVEL)

#endif
