// Seconds that one call takes from C or C++: ours, or Kaldi's class with the same flags.
//     sweep_timer ours|kaldi FEATURE FLOAT32_FILE [--name=value ...]
#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <vector>

#include "feat/feature-fbank.h"
#include "feat/feature-mfcc.h"
#include "feat/feature-plp.h"
#include "feat/feature-spectrogram.h"
#include "feat/pitch-functions.h"
#include "util/parse-options.h"

#include "kaldifeat_cy.h"

namespace {

using Flags = std::vector<const char *>;
using Samples = std::vector<float>;

double best_seconds(const std::function<void()> &work) {
    using clock = std::chrono::steady_clock;
    double best = 1e9, total = 0;
    while (total < 0.15) {
        auto started = clock::now();
        work();
        double seconds = std::chrono::duration<double>(clock::now() - started).count();
        best = std::min(best, seconds), total += seconds;
    }
    return best;
}

kfc_error err;
void check(kfc_status status) {
    if (status != KFC_OK) throw std::runtime_error(err.message);
}

double time_ours(const std::string &feature, const Samples &samples, const Flags &flags) {
    auto table = feature == "fbank"   ? kfc_fbank_options
                 : feature == "mfcc"  ? kfc_mfcc_options
                 : feature == "plp"   ? kfc_plp_options
                 : feature == "pitch" ? kfc_pitch_options
                                      : kfc_spectrogram_options;
    kfc_options *options;
    check(kfc_options_create(table(), &options, &err));
    for (std::string flag : flags) {
        std::string name = flag.substr(2, flag.find('=') - 2), value = flag.substr(flag.find('=') + 1);
        check(name == "window-type"
                  ? kfc_options_set_text(options, name.c_str(), value.c_str(), &err)
                  : kfc_options_set(options, name.c_str(), value == "true" ? 1 : std::atof(value.c_str()), &err));
    }
    kfc_wave wave = {samples.data(), samples.size(), KFC_FLOAT32};
    if (feature == "pitch") {
        kfc_pitch_plan *plan;
        check(kfc_pitch_plan_create(options, nullptr, &plan, &err));
        Samples out(kfc_pitch_num_frames(plan, wave.count) * kfc_pitch_dim(plan));
        return best_seconds([&] { check(kfc_pitch_compute(plan, wave, 0, out.data(), out.size(), 0, 0, &err)); });
    }
    kfc_plan *plan;
    check(kfc_plan_create(options, 1, &plan, &err));
    Samples out(kfc_plan_num_frames(plan, wave.count) * kfc_plan_dim(plan));
    return best_seconds([&] { check(kfc_compute(plan, nullptr, wave, 0, out.data(), out.size(), &err)); });
}

template <class Options> Options parse(Flags flags) {
    Options options;
    kaldi::ParseOptions parser("");
    options.Register(&parser);
    flags.insert(flags.begin(), {"sweep_timer", "--print-args=false"});
    parser.Read(static_cast<int>(flags.size()), flags.data());
    return options;
}

template <class Computer> double time_kaldi_class(const kaldi::VectorBase<float> &wave, const Flags &flags) {
    Computer computer(parse<typename Computer::Options>(flags));
    kaldi::Matrix<float> out;
    return best_seconds([&] { computer.Compute(wave, 1.0, &out); });
}

double time_kaldi(const std::string &feature, Samples &samples, const Flags &flags) {
    kaldi::SubVector<float> wave(samples.data(), static_cast<int>(samples.size()));
    wave.Scale(32768);
    if (feature == "fbank") return time_kaldi_class<kaldi::Fbank>(wave, flags);
    if (feature == "mfcc") return time_kaldi_class<kaldi::Mfcc>(wave, flags);
    if (feature == "plp") return time_kaldi_class<kaldi::Plp>(wave, flags);
    if (feature == "spectrogram") return time_kaldi_class<kaldi::Spectrogram>(wave, flags);
    auto options = parse<kaldi::PitchExtractionOptions>(flags);
    kaldi::Matrix<float> out;
    return best_seconds([&] { kaldi::ComputeKaldiPitch(options, wave, &out); });
}

} // namespace

int main(int argc, const char **argv) {
    std::ifstream file(argv[3], std::ios::binary | std::ios::ate);
    Samples samples(static_cast<size_t>(file.tellg()) / sizeof(float));
    file.seekg(0).read(reinterpret_cast<char *>(samples.data()), samples.size() * sizeof(float));
    Flags flags(argv + 4, argv + argc);
    bool ours = argv[1] == std::string("ours");
    std::cout << (ours ? time_ours(argv[2], samples, flags) : time_kaldi(argv[2], samples, flags)) << '\n';
}
