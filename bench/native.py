"""The C library against the Python API and kaldi-native-fbank's C++, and the baseline SIMD level against Kaldi.

It needs a C++ compiler, and the package installed from a wheel.
"""

import ctypes
import os
from collections.abc import Iterator
from ctypes import c_float, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from unittest import mock

import kaldi_native_fbank
import numpy as np

import kaldifeat_cy as kf
from harness import (
    SCALE,
    Row,
    compare,
    compare_tool,
    library_flags,
    process,
    report,
    scratch,
    speech,
    utterances,
    write_corpus,
)


def build_peer(folder: Path) -> ctypes.CDLL:
    """kaldi-native-fbank's wheel has its C++ inside the Python module, so the peer is loaded into this process."""
    theirs, library = Path(kaldi_native_fbank.__file__).parent, folder / "peer.so"
    source = Path(__file__).with_name("native_peer.cc")
    command = ["c++", "-std=c++17", "-O2", "-shared", "-fPIC", source, "-o", library, *library_flags()]
    command.append("-D_GLIBCXX_USE_CXX11_ABI=0")  # as in their wheel, whose options hold strings
    process([*command, f"-I{theirs}/include", *theirs.glob("lib/*.so"), f"-Wl,-rpath,{theirs}/lib"])()
    peer = ctypes.CDLL(library)
    peer.create_plan.restype = c_void_p
    return peer


def drain(fbank: kf.Fbank, pieces: list[np.ndarray]) -> None:
    stream = fbank.stream()
    for piece in pieces:
        stream.accept_waveform(piece)
        stream.read()


def library_rows(peer: ctypes.CDLL, seconds: float, dither: float) -> Iterator[Row]:
    fbank, plan = kf.Fbank(num_mel_bins=80, dither=dither), c_void_p(peer.create_plan(c_float(dither)))
    scaled = speech(seconds).astype(np.float32)
    samples = scaled / 32768
    expected = fbank(samples)
    out, their_out = np.empty_like(expected), np.empty_like(expected)
    wave, room = (samples.ctypes.data_as(c_void_p), c_size_t(len(samples))), c_size_t(out.size)
    clip = partial(peer.our_clip, plan, *wave, out.ctypes.data_as(c_void_p), room)
    stream = partial(peer.our_stream, plan, *wave, c_size_t(1600), out.ctypes.data_as(c_void_p), room)
    theirs = partial(peer.their_clip, c_float(dither), scaled.ctypes, wave[1], their_out.ctypes)

    for ours in (clip, stream):
        out.fill(0)
        ours()
        np.testing.assert_array_equal(out, expected)
    theirs()
    assert np.median(np.abs(their_out - expected)) < (0.1 if dither else 1e-3)

    name = f"fbank 80 from C, {seconds:g} s, dither {dither:g}"
    yield from compare(name, clip, "kaldi-native-fbank C++", theirs, target=15)
    yield from compare(f"{name}, against Python", clip, "our Python", partial(fbank, samples), target=1)
    pieces = list(samples.reshape(-1, 1600))
    yield from compare(f"{name}, 100 ms pieces", stream, "our Python", partial(drain, fbank, pieces), target=1)
    peer.destroy_plan(plan)


def rows() -> Iterator[Row]:
    with scratch() as folder:
        peer = build_peer(folder)
        for seconds, dither in [(1, 0), (10, 0), (10, 1)]:
            yield from library_rows(peer, seconds, dither)

        corpus = f"scp:{write_corpus(folder / 'corpus', utterances(3600 * SCALE))}"
        for tool, flag in [("fbank", "--num-mel-bins=80"), ("mfcc", "--num-ceps=13")]:
            for dither in (0, 1):
                name = f"baseline level: {tool}, dither {dither}, 1 h, less start-up"
                arguments = f"compute-{tool}-feats", flag, f"--dither={dither}", corpus, f"ark:{os.devnull}"
                with mock.patch.dict(os.environ, KALDIFEAT_CY_SIMD="baseline"):
                    measured = list(compare_tool(name, *arguments, target=5, net=True))
                yield from measured


if __name__ == "__main__":
    report(rows())
