/* The fuzzer's bytes as arguments for the C API. A target defines `fuzz`, and takes what it needs from the front of
 * the input. Once that is used up everything is 0, which gives defaults, so targets need no seeds to get going. */
#ifndef KFC_FUZZ_INPUT_H
#define KFC_FUZZ_INPUT_H

#include "support.h"

void fuzz(void);

/* Leave the target if a call refuses its arguments, which it must do with a message. */
bool accepted(kfc_status status);
#define UNLESS_REFUSED(call)                                                                                           \
    do {                                                                                                               \
        if (!accepted(call)) return;                                                                                   \
    } while (0)

size_t take(size_t count); /* a number below `count`, which is at most 65536 */
void take_bytes(void *out, size_t size);
void *take_rest(size_t *size);

/* Mostly below `count`; at times negative, or at the edge of a type. */
int64_t take_index(size_t count);

/* The defaults of `table`, a few of them changed: to the ends of their range, to values near and far, to any bits. */
kfc_options *take_options(const kfc_option_table *table);

/* Noise of any size, with a few values of any bits. Audio may also be a voice, silence, DC or a square wave. */
float *take_floats(size_t count);
kfc_wave take_wave(size_t max_count);

void check_finite(const float *values, size_t count);

/* Feed `wave` in pieces of any size, and finish. `expected`, unless NULL, has the `frames` frames that must come out.
 * Without it the stream also gets requests for any frame, and `between` is called after each piece unless NULL. */
void run_stream(kfc_stream *stream, kfc_wave wave, const float *expected, size_t frames, void (*between)(kfc_stream *));

#endif
