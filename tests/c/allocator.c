/* The functions of base/memory.h for the tests, so the linker leaves the library's own out. These count, fail on
 * request, fill new memory with NaN, and add no slack that would hide an overrun from a sanitizer. */
#define _POSIX_C_SOURCE 200112L
#include <stdatomic.h>
#include <stdlib.h>

#include "support.h"

#ifdef _WIN32
#include <malloc.h>
static void *allocate(size_t bytes) { return _aligned_malloc(bytes, KFC_ALIGNMENT); }
static void release(void *memory) { _aligned_free(memory); }
#else
static void *allocate(size_t bytes) {
    void *memory;
    return posix_memalign(&memory, KFC_ALIGNMENT, bytes) == 0 ? memory : NULL;
}
static void release(void *memory) { free(memory); }
#endif

static atomic_size_t allocations, live_blocks, doomed = SIZE_MAX;

size_t num_allocations(void) { return allocations; }
size_t num_live_blocks(void) { return live_blocks; }
void fail_allocation(size_t number) { doomed = number; }

static void *filled(size_t count, size_t size, int byte) {
    size_t bytes;
    if (allocations++ == doomed || __builtin_mul_overflow(count, size, &bytes) || bytes > INT32_MAX) return NULL;
    void *memory = allocate(KFC_MAX(bytes, 1));
    CHECK(memory);
    live_blocks++;
    return memset(memory, byte, bytes);
}

void *kfc_malloc(size_t count, size_t size) { return filled(count, size, 0xff); }
void *kfc_calloc(size_t count, size_t size) { return filled(count, size, 0); }

void kfc_free(void *memory) {
    live_blocks -= memory != NULL;
    release(memory);
}

void kfc_prefer_huge_pages(void *memory, size_t size) { (void)memory, (void)size; }
