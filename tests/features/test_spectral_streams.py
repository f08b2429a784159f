"""Streams of spectral features."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import kaldifeat_cy as kf
from support import tone
from support.spectral_cases import KINDS

X = tone()
F = X / np.float32(32768)


def streamed(computer, pieces, rate=None, **arguments):
    stream, frames = computer.stream(**arguments), []
    for piece in pieces:
        stream.accept_waveform(piece, rate)
        frames.append(stream.read())
    stream.input_finished()
    return np.vstack([*frames, stream.read()])


@pytest.mark.parametrize("size", [1, 159, 160, 401, 16000])
@pytest.mark.parametrize("snip_edges", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stream_equals_the_call_for_any_piece_size(simd, kind, snip_edges, size):
    computer, samples = KINDS[kind](snip_edges=snip_edges), F[: 1500 * size]
    pieces = np.split(samples, range(size, len(samples), size))
    warp = 1 if kind == "spectrogram" else 0.9
    assert_array_equal(streamed(computer, pieces, vtln_warp=warp), computer(samples, vtln_warp=warp), strict=True)


SIZES = st.lists(st.integers(0, 500), max_size=15)


@given(SIZES, st.booleans(), st.integers(3, 500), st.integers(1, 500))
def test_a_stream_equals_the_call_for_any_framing(sizes, snip_edges, length, shift):
    computer = kf.Spectrogram(snip_edges=snip_edges, frame_length=length / 16, frame_shift=shift / 16)
    ends = np.cumsum([0, *sizes])
    pieces = [(X if size % 2 else F)[end - size : end] for size, end in zip(sizes, ends[1:], strict=True)]
    assert_array_equal(streamed(computer, pieces), computer(X[: ends[-1]]))


@pytest.mark.parametrize("length", [0, 1, 160, 200, 201, 999, 1120])
def test_whispers_edges_stream_too(length):
    assert_array_equal(
        streamed(kf.preset("whisper").spectral, X[:length, None]), kf.preset("whisper").spectral(X[:length])
    )


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_resampling_stream_equals_the_call(simd, rate):
    mfcc, samples = kf.Mfcc(allow_downsample=True, allow_upsample=True), tone(1, rate)
    features = streamed(mfcc, np.array_split(samples, 137), rate)
    assert len(features) == 98
    assert_array_equal(features, mfcc(samples, rate))


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_piece_of_minutes_equals_the_call(rate):
    mfcc, samples = kf.Mfcc(allow_downsample=True), np.resize(X, 2_500_001)
    assert_array_equal(streamed(mfcc, [samples], rate), mfcc(samples, rate))


def test_frames_count_from_the_start_and_read_forgets_them():
    stream, expected = kf.Fbank().stream(), kf.Fbank()(F)
    stream.accept_waveform(F[:8000])
    assert (stream.dim, stream.num_frames_ready) == (23, 48)
    assert_array_equal(stream.get_frames([7, 8, 9, 3, 47, 47]), expected[[7, 8, 9, 3, 47, 47]])
    assert_array_equal(stream.read(), expected[:48])
    assert stream.read().shape == stream.get_frames([]).shape == (0, 23)
    stream.accept_waveform(F[8000:])
    assert_array_equal(stream.get_frames(range(50, 60)), expected[50:60])
    assert_array_equal(stream.get_frame(97), expected[97])
    assert not stream.is_last_frame(97)
    stream.input_finished()
    assert stream.is_last_frame(97)
    for frame, cause in [(47, "dropped"), (98, "not ready"), (-1, "does not exist"), (10**30, "out of range")]:
        with pytest.raises(IndexError, match=cause):
            stream.get_frame(frame)
    for step in (1, 2):
        with pytest.raises(IndexError, match="not ready"):
            stream.get_frames(range(48, 10**15, step))


@pytest.mark.parametrize(
    ("piece", "rate", "cause"),
    [
        (np.r_[F[:500], np.nan], None, "NaN"),
        (np.r_[F[:500], -np.inf], None, "inf"),
        (X.astype(np.float32), None, "waveform_scale"),
        (np.c_[F, F], None, "one channel"),
        (F, 44100, "changed from 16000 to 44100"),
        (F, 0, "sample_rate=0"),
    ],
)
def test_a_refused_piece_changes_nothing(piece, rate, cause):
    fbank = kf.Fbank(allow_downsample=True)
    stream = fbank.stream()
    stream.accept_waveform(F[:1000])
    with pytest.raises(ValueError, match=cause):
        stream.accept_waveform(piece, rate)
    stream.accept_waveform(F[1000:])
    assert_array_equal(stream.read(), fbank(F))


def test_a_wrong_rate_or_late_audio_is_refused():
    stream = kf.Fbank().stream()
    with pytest.raises(ValueError, match=r"8000 Hz.*16000.*allow_upsample"):
        stream.accept_waveform(F, 8000)
    stream.accept_waveform(F, 16000)
    stream.input_finished()
    with pytest.raises(ValueError, match="after input_finished"):
        stream.accept_waveform(F)
    assert len(stream.read()) == 98
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(stream)


def test_one_thread_may_feed_while_another_reads():
    fbank, samples = kf.Fbank(), np.tile(F, 20)
    stream, frames = fbank.stream(), []
    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(lambda: [stream.accept_waveform(piece) for piece in np.split(samples, 2000)])
        while not feeding.done():
            frames.append(stream.read())
    assert_array_equal(np.vstack([*frames, stream.read()]), fbank(samples))


def test_a_stream_runs_past_two_to_the_31_samples():
    fbank, block = kf.Fbank(dither=0), np.tile(X, 10)
    stream, total = fbank.stream(), 2**31 + 16000
    for start in range(0, total, len(block)):
        stream.accept_waveform(block[: total - start])
        last = stream.read()
    assert stream.num_frames_ready == 13421871
    assert_array_equal(last[2:], fbank(block[: total - start]))
