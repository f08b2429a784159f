/* All memory comes from here, aligned for the widest vector. */
#ifndef KFC_BASE_MEMORY_H
#define KFC_BASE_MEMORY_H

#include <stddef.h>

#define KFC_ALIGNMENT 64

/* Room for `count` elements, zeroed or not. NULL if memory is short or the size overflows; never for a size of 0. */
void *kfc_calloc(size_t count, size_t size);
void *kfc_malloc(size_t count, size_t size);
void kfc_free(void *memory);

/* A hint for a large block that is about to be filled whole: page faults would cost more than filling it. */
void kfc_prefer_huge_pages(void *memory, size_t size);

#define KFC_NEW(type, count) ((type *)kfc_calloc(count, sizeof(type)))

#define KFC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KFC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KFC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t kfc_round_up(size_t n, size_t multiple) { return (n + multiple - 1) / multiple * multiple; }

#endif
