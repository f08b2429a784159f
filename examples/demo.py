"""Compute features for a bundled clip, in one call and as a stream.

speech.wav is two pangrams, synthesized with espeak-ng and resampled to 16 kHz with sox.
"""

import timeit
from pathlib import Path

import numpy as np

import kaldifeat_cy as kf


def main() -> None:
    samples, rate = kf.read_audio(Path(__file__).with_name("speech.wav"))
    seconds = len(samples) / rate
    print(f"speech.wav: {seconds:.2f} s at {rate} Hz; SIMD level {kf.simd_level()}")

    fbank = kf.Fbank(num_mel_bins=80, dither=0)
    for computer in (fbank, kf.Mfcc(), kf.Plp(), kf.Pitch()):
        features = computer(samples, rate)
        elapsed = min(timeit.repeat(lambda run=computer: run(samples), number=1, repeat=5))
        print(f"{computer!r:40} {features.shape!s:10} {seconds / elapsed:7,.0f} times real time")
        print("  frame 50 starts", np.array2string(features[50, :6], precision=3, suppress_small=True))

    stream, frames = fbank.stream(), []
    for start in range(0, len(samples), rate // 10):
        stream.accept_waveform(samples[start : start + rate // 10])
        frames.append(stream.read())
    print("A stream fed 100 ms at a time gives the same bits:", np.array_equal(np.vstack(frames), fbank(samples)))


if __name__ == "__main__":
    main()
