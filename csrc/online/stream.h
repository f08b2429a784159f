/* What a kind of stream provides. stream.c does the rest for all of them: checks, resampling, reading. */
#ifndef KFC_ONLINE_STREAM_H
#define KFC_ONLINE_STREAM_H

#include "feat/audio.h"
#include "kaldifeat_cy/stream.h"

typedef struct {
    /* The samples are valid and at the configured rate, not yet scaled; there is at least one. */
    kfc_status (*accept)(kfc_stream *stream, kfc_wave wave, kfc_error *err);
    /* Called once, after `finished` is set. */
    kfc_status (*finish)(kfc_stream *stream, kfc_error *err);
    int64_t (*num_frames_ready)(const kfc_stream *stream);
    /* The frames are ready and not forgotten; there is at least one. Rows of `out` are `stride` floats apart. */
    kfc_status (*get_frames)(kfc_stream *stream, int64_t first, size_t count, float *out, size_t stride,
                             kfc_error *err);
    /* Frames before `frame` will not be asked for again. */
    void (*forget)(kfc_stream *stream, int64_t frame);
    /* Free what the stream owns, but not the struct itself. */
    void (*release)(kfc_stream *stream);
} kfc_stream_ops;

/* The first member of each kind's own struct, which comes from kfc_calloc. Its creator sets the first four fields. */
struct kfc_stream {
    const kfc_stream_ops *ops;
    size_t dim;
    kfc_audio_config audio;
    bool online_cutoff; /* resample up to the lower Nyquist frequency, as Kaldi's online code does, not 0.99 of it */

    kfc_keep_going keep_going;
    void *context;
    bool finished, stopped;
    int64_t forgotten;
    double sample_rate; /* of the pieces so far; 0 before the first */
    struct kfc_stream_resampling *resampling;
};

enum { KFC_SAMPLES_BETWEEN_PAUSES = 1 << 20 };

/* Ask `keep_going`, between two parts of a long piece. A no stops the stream for good, which the second call reports.
 */
kfc_status kfc_stream_pause(kfc_stream *stream, kfc_error *err);
kfc_status kfc_check_running(const kfc_stream *stream, kfc_error *err);

/* Make `inner`, which may be NULL, ask `outer`'s keep_going at its pauses. A no stops both. */
void kfc_stream_nest(kfc_stream *inner, kfc_stream *outer);

/* Check that frames [first, first + count) lie in [forgotten, ready). */
kfc_status kfc_check_frames(int64_t first, size_t count, int64_t forgotten, int64_t ready, kfc_error *err);

#endif
