/* Audio in, a piece at a time; frames out. Spectral features, pitch and the online pipeline are all streams.
 *
 * One thread at a time may use a stream. Frames count from the start of the audio, always. A call that fails leaves
 * the stream as it was, except after KFC_ERR_MEMORY, when it can only be destroyed. */
#ifndef KALDIFEAT_CY_STREAM_H
#define KALDIFEAT_CY_STREAM_H

#include "base.h"

KFC_BEGIN_DECLS

typedef struct kfc_stream kfc_stream;

KFC_API void kfc_stream_destroy(kfc_stream *stream);

/* Floats in a frame; frames that can be had, forgotten ones included; frames forgotten; whether the input has ended.
 * All give 0 for NULL. */
KFC_API size_t kfc_stream_dim(const kfc_stream *stream);
KFC_API int64_t kfc_stream_num_frames_ready(const kfc_stream *stream);
KFC_API int64_t kfc_stream_num_frames_forgotten(const kfc_stream *stream);
KFC_API bool kfc_stream_is_finished(const kfc_stream *stream);

/* Asked every few milliseconds of a long computation whether to go on. */
typedef bool (*kfc_keep_going)(void *context);

/* Let the caller stop kfc_stream_accept within a long piece; short ones never ask. `keep_going` may be NULL; it runs on
 * the calling thread, and gets `context`. Once it has said no, calls give KFC_ERR_STATE: destroy the stream. */
KFC_API void kfc_stream_set_keep_going(kfc_stream *stream, kfc_keep_going keep_going, void *context);

/* Append audio of any length. `sample_rate` is in Hz; 0 means that of the earlier pieces, or else the configured one.
 * Returns KFC_OK; KFC_ERR_SAMPLE; KFC_ERR_OPTION for a rate that the options do not allow; KFC_ERR_STATE after
 * kfc_stream_finish or if the rate changes; KFC_ERR_ARGUMENT; or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_stream_accept(kfc_stream *stream, kfc_wave wave, double sample_rate, kfc_error *err);

/* End the audio, which releases the last frames. A second call does nothing.
 * Returns KFC_OK, KFC_ERR_ARGUMENT or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_stream_finish(kfc_stream *stream, kfc_error *err);

/* Write frames [first, first + count) to `out`, which has room for `capacity` floats.
 * Returns KFC_OK; KFC_ERR_RANGE if one is not ready or was forgotten; KFC_ERR_ARGUMENT; or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_stream_get_frames(kfc_stream *stream, int64_t first, size_t count, float *out, size_t capacity,
                                         kfc_error *err);

/* Give up the frames before `frame`, or all that are ready if it lies beyond them. */
KFC_API void kfc_stream_forget(kfc_stream *stream, int64_t frame);

/* Write as many of the new frames as fit in `capacity` floats, set `*count` to their number, and forget them.
 * A stream that is drained in this way stops allocating once it has seen its largest piece.
 * Returns KFC_OK, KFC_ERR_ARGUMENT (also if not even one frame fits) or KFC_ERR_MEMORY. */
KFC_API kfc_status kfc_stream_read(kfc_stream *stream, float *out, size_t capacity, size_t *count, kfc_error *err);

KFC_END_DECLS
#endif
