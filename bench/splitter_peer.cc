// Kaldi's UtteranceSplitter on the lengths from standard input, for the benchmark and the tests. It takes the class's
// own flags. It writes the chunks in binary, or with --time prints the seconds that splitting all of them took.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

#include "nnet3/nnet-example-utils.h"
#include "util/parse-options.h"

using kaldi::nnet3::ChunkTimeInfo;

// Six int32 for each chunk: the five of ChunkArrays, then the sum of (place + 1) / weight over its output frames.
static void write(int32_t utterance, const std::vector<ChunkTimeInfo> &chunks) {
    for (const ChunkTimeInfo &chunk : chunks) {
        int32_t record[] = {utterance, chunk.first_frame, chunk.num_frames, chunk.left_context, chunk.right_context, 0};
        for (size_t t = 0; t < chunk.output_weights.size(); t++)
            record[5] += (t + 1) * std::lround(1 / chunk.output_weights[t]);
        std::fwrite(record, sizeof record, 1, stdout);
    }
}

int main(int argc, char **argv) {
    kaldi::ParseOptions flags("Usage: splitter_peer [options] < lengths\n");
    kaldi::nnet3::ExampleGenerationConfig config;
    bool timing = false;
    config.Register(&flags);
    flags.Register("time", &timing, "Print the time taken instead of the chunks");
    flags.Read(argc, argv);
    config.ComputeDerived();
    std::vector<int> lengths;
    for (int length; std::scanf("%d", &length) == 1;) lengths.push_back(length);

    kaldi::nnet3::UtteranceSplitter splitter(config);
    auto started = std::chrono::steady_clock::now();
    for (size_t u = 0; u < lengths.size(); u++) {
        std::vector<ChunkTimeInfo> chunks; // a new one for each utterance, as in Kaldi's tools
        splitter.GetChunksForUtterance(lengths[u], &chunks);
        if (!timing) write(u, chunks);
    }
    if (timing) std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
}
