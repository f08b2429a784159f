// resample_peer FROM TO: Kaldi's resampler, from raw floats on standard input to raw floats on standard output.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "feat/resample.h"

int main(int, char **argv) {
    std::vector<float> samples;
    for (float sample; std::fread(&sample, sizeof sample, 1, stdin);) samples.push_back(sample);
    kaldi::Vector<float> result;
    kaldi::ResampleWaveform(std::atof(argv[1]), kaldi::SubVector<float>(samples.data(), samples.size()),
                            std::atof(argv[2]), &result);
    std::fwrite(result.Data(), sizeof(float), result.Dim(), stdout);
}
