#define _DEFAULT_SOURCE /* for madvise */
#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

/* Windows has no aligned_alloc, so align by hand. The byte before a block says how far it is from malloc's. */
void *kfc_malloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - KFC_ALIGNMENT) return NULL;
    unsigned char *block = malloc(bytes + KFC_ALIGNMENT);
    if (!block) return NULL;
    size_t offset = KFC_ALIGNMENT - (uintptr_t)block % KFC_ALIGNMENT;
    block[offset - 1] = (unsigned char)offset;
    return block + offset;
}

void *kfc_calloc(size_t count, size_t size) {
    void *memory = kfc_malloc(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void kfc_free(void *memory) {
    unsigned char *block = memory;
    if (block) free(block - block[-1]);
}

void kfc_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t page = 1 << 21, before = -(uintptr_t)memory % page;
    if (size >= before + page) madvise((char *)memory + before, (size - before) / page * page, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}
