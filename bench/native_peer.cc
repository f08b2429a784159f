// Fbank with 80 bins from C++, through this library and through kaldi-native-fbank, for native.py to time.
#include <kaldifeat_cy.h>

#include <algorithm>

#include "kaldi-native-fbank/csrc/online-feature.h"

constexpr size_t BINS = 80;

extern "C" {

kfc_plan *create_plan(float dither) {
    kfc_options *options = nullptr;
    kfc_plan *plan = nullptr;
    kfc_options_create(kfc_fbank_options(), &options, nullptr);
    kfc_options_set(options, "num_mel_bins", BINS, nullptr);
    kfc_options_set(options, "dither", dither, nullptr);
    kfc_plan_create(options, 1, &plan, nullptr);
    kfc_options_destroy(options);
    return plan;
}

void destroy_plan(kfc_plan *plan) { kfc_plan_destroy(plan); }

void our_clip(const kfc_plan *plan, const float *samples, size_t count, float *out, size_t capacity) {
    kfc_compute(plan, nullptr, {samples, count, KFC_FLOAT32}, 0, out, capacity, nullptr);
}

void our_stream(const kfc_plan *plan, const float *samples, size_t count, size_t piece, float *out, size_t capacity) {
    kfc_stream *stream = nullptr;
    kfc_plan_stream(plan, 0, &stream, nullptr);
    for (size_t first = 0, written = 0, frames = 0; first < count; first += piece, written += frames * BINS) {
        kfc_stream_accept(stream, {samples + first, std::min(piece, count - first), KFC_FLOAT32}, 0, nullptr);
        kfc_stream_read(stream, out + written, capacity - written, &frames, nullptr);
    }
    kfc_stream_destroy(stream);
}

// `samples` are in the 16-bit range. Its only way to a whole clip is a new stream.
void their_clip(float dither, const float *samples, size_t count, float *out) {
    knf::FbankOptions options;
    options.frame_opts.dither = dither;
    options.mel_opts.num_bins = BINS;
    knf::OnlineFbank fbank(options);
    fbank.AcceptWaveform(16000, samples, static_cast<int32_t>(count));
    fbank.InputFinished();
    for (int32_t frame = 0; frame < fbank.NumFramesReady(); frame++)
        std::copy_n(fbank.GetFrame(frame), BINS, out + frame * BINS);
}
}
