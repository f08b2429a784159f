/* Memory that will be needed soon. A kernel asks for a few lines at each turn of its loops, since asking for many at
 * once stalls it. The addresses are only ever prefetched, so they need not be valid. */
#ifndef KFC_KERNELS_PREFETCH_H
#define KFC_KERNELS_PREFETCH_H

#include <stdint.h>

enum { KFC_CACHE_LINE = 64 };

typedef struct {
    uintptr_t next, end;
} kfc_ahead;

static inline void kfc_prefetch(kfc_ahead *ahead, int lines) {
    if (ahead->next >= ahead->end) return;
    for (int i = 0; i < lines; i++, ahead->next += KFC_CACHE_LINE) __builtin_prefetch((void *)ahead->next, 0, 2);
}

#endif
