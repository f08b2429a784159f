/* The program around a test file. The fuzz targets, which share support.c, have their own. */
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

static FILE *results;

_Noreturn void fail(const char *file, int line, const char *what) {
    printf("%s:%d: failed: %s\nlast message: %s\n", file, line, what, err ? err->message : "");
    fflush(stdout);
    _Exit(1);
}

void record(const char *name, const float *values, size_t count) {
    if (!results) return;
    fputs(name, results);
    for (size_t i = 0; i < count; i++) fprintf(results, " %.9g", values[i]);
    fputs("\n", results);
}

static void check_life_cycle(kfc_status expected) {
    err->message[0] = 0;
    check_status(__FILE__, __LINE__, "life_cycle()", life_cycle(), expected);
    check_no_leak("life_cycle");
}

int main(int argc, char **argv) {
    err = &(kfc_error){{0}};
    const char *level;
    if (kfc_simd_level(&level, err) == KFC_ERR_CPU) {
        check_life_cycle(KFC_ERR_CPU);
        printf("refused, as it should be: %s\n", err->message);
        return 0;
    }

    CHECK(argc < 2 || (results = fopen(argv[1], "w")));
    check_life_cycle(KFC_OK);
    CHECK(!results || fclose(results) == 0);
    results = NULL;

    size_t total = num_allocations();
    for (size_t i = 0; i < total; i++) {
        fail_allocation(num_allocations() + i);
        check_life_cycle(KFC_ERR_MEMORY);
    }
    fail_allocation(SIZE_MAX);

    run_tests();
    printf("passed at level %s, with each of %zu allocations failing in turn\n", level, total);
    return 0;
}
