"""Long runs, hard signals and Ctrl-C. They are slow or timed, so pytest takes them only by name: see release-check."""

import functools
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kaldifeat_cy as kf
from support import voice, write_archive
from support.reference_online import random_features, random_model, write_model
from support.xvector_networks import FOLDER, features

RATE = 16000
SPEECH = voice(10)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"), random_model())


@pytest.fixture(scope="module")
def info(folder):
    """MFCC, pitch, CMVN and i-vectors."""
    return kf.OnlinePipelineInfo.from_config(folder / "conf" / "everything.conf")


def resident_kilobytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024


def through_a_pipeline(info, samples):
    pipeline = kf.OnlineFeaturePipeline(info)
    pipeline.accept_waveform(samples)
    pipeline.input_finished()
    return pipeline.read()


def test_38_hours_through_one_pipeline_keep_memory_flat_and_frames_right(info):
    """That is past 2^31 samples. Every other minute is silence or faint noise, in which pitch tracks merge late."""
    faint = np.random.RandomState(0).randint(-1, 2, 60 * RATE).astype(np.int16)
    minutes = [np.tile(SPEECH, 6), np.zeros_like(faint), np.tile(SPEECH, 6), faint]
    pipeline, first_hour = kf.OnlineFeaturePipeline(info), None
    for minute in range(38 * 60 - 1):
        for piece in minutes[minute % 4].reshape(120, -1):
            pipeline.accept_waveform(piece)
            frames = pipeline.read()
            assert np.isfinite(frames).all()
        if minute == 58:
            first_hour = resident_kilobytes(), frames
    assert resident_kilobytes() - first_hour[0] < 1000  # one byte for each frame would be 13,000
    np.testing.assert_allclose(frames[:, :16], first_hour[1][:, :16], atol=1e-3)
    np.testing.assert_allclose(frames[:, 16:], first_hour[1][:, 16:], atol=0.05)
    pipeline.input_finished()
    assert pipeline.num_frames_ready == (38 * 60 - 1) * 6000 - 2


def test_a_resampling_stream_runs_past_two_to_the_31_samples():
    stream, piece = kf.Resampler(44100, RATE).stream(), np.tile(SPEECH[:44100], 10)
    for index in range(2**31 // len(piece) + 2):
        stream.accept_waveform(piece)
        if index == 1:
            early = stream.read()
        else:
            late = stream.read()
    assert_array_equal(late, early)


COMPUTERS = {
    **{cls.__name__: functools.partial(cls, dither=0) for cls in (kf.Fbank, kf.Mfcc, kf.Plp, kf.Spectrogram)},
    "dithered": kf.Mfcc,
    "magnitudes": lambda: kf.Fbank(dither=0, use_power=False, use_log_fbank=False),
    "Pitch": kf.Pitch,
    "processed pitch": lambda: kf.Pitch(process=True),
    "Resampler": lambda: kf.Resampler(RATE, 22050),
    **{name: functools.partial(kf.preset, name) for name in kf.list_presets()},
}
STEPS = {
    "CMVN": lambda: kf.Cmvn(norm_vars=True),
    "sliding CMVN": lambda: kf.SlidingCmvn(norm_vars=True),
    "deltas": kf.Deltas,
    "VAD": kf.EnergyVad,
    "transform": lambda: functools.partial(kf.transform_feats, transform=features(40)),
    "x-vector": lambda: kf.XvectorComputer(FOLDER / "recipe.raw", chunk_size=300),
}


@pytest.fixture(params=[*COMPUTERS, "pipeline"])
def computer(request, info):
    return functools.partial(through_a_pipeline, info) if request.param == "pipeline" else COMPUTERS[request.param]()


def test_eight_threads_on_one_computer_give_the_bits_of_one(computer):
    recordings = [voice(0.3 + 0.1 * seed, seed=seed) for seed in range(7)]
    expected = [computer(samples) for samples in recordings]
    with ThreadPoolExecutor(8) as pool:
        for index, result in enumerate(pool.map(computer, recordings * 30)):
            assert_array_equal(result, expected[index % 7])


def cpu_seconds(function, data):
    start = time.process_time()
    result = function(data)
    seconds = time.process_time() - start
    assert np.isfinite(result).all()
    return seconds


def assert_finite_at_normal_speed(function, normal):
    """Each is timed right beside the normal input, since a machine's speed drifts."""
    hard = {"silence": 0 * normal, "DC": 0 * normal + 1, "clipped": np.sign(normal)}
    hard |= {f"times {scale}": normal * np.float32(scale) for scale in (1e-15, 1e-20, 1e-25, 1e-39, 1e-43)}
    for name, data in hard.items():
        assert np.median([cpu_seconds(function, data) / cpu_seconds(function, normal) for _ in range(7)]) < 2, name


def test_silence_dc_clipping_and_denormals_give_finite_features_at_normal_speed(computer):
    assert_finite_at_normal_speed(computer, np.tile(SPEECH, 2) / np.float32(32768))


@pytest.mark.filterwarnings("ignore:.*varian")
@pytest.mark.parametrize("name", STEPS)
def test_the_same_values_as_features_give_finite_results_at_normal_speed(name):
    assert_finite_at_normal_speed(STEPS[name](), features(30000))


@functools.cache
def hours_of_speech():
    return np.tile(SPEECH, 4 * 360)


def extract_ivectors(info):
    return functools.partial(info.ivector_extractor, np.tile(random_features(1000), (2000, 1)), repeat=True)


# Each makes a call that would take seconds.
LONG_CALLS = {
    "call": lambda _: functools.partial(kf.Plp(frame_shift=2), hours_of_speech()),
    "threads": lambda _: functools.partial(kf.Mfcc(frame_shift=2), hours_of_speech(), threads=2),
    "long frames": lambda _: functools.partial(kf.Mfcc(frame_length=4096), hours_of_speech()),
    "prime frames": lambda _: functools.partial(
        kf.Mfcc(frame_length=4001 / 16, round_to_power_of_two=False), hours_of_speech()
    ),
    "fftw": lambda _: functools.partial(kf.Mfcc(fft="fftw"), hours_of_speech()),
    "batch": lambda _: functools.partial(kf.Mfcc(frame_shift=1).batch, [SPEECH] * 1000),
    "stacked": lambda _: functools.partial(kf.preset("sensevoice", frame_length=2000), hours_of_speech()),
    "whisper": lambda _: functools.partial(kf.preset("whisper", pad=False), hours_of_speech()),
    "pitch": lambda _: functools.partial(kf.Pitch(process=True), hours_of_speech()),
    "pitch batch": lambda _: functools.partial(kf.Pitch().batch, [hours_of_speech()] * 2, threads=2),
    "resampling": lambda _: functools.partial(kf.Resampler(RATE, 8000, num_zeros=1000), hours_of_speech()),
    "spectral stream": lambda _: functools.partial(kf.Plp(frame_shift=2).stream().accept_waveform, hours_of_speech()),
    "stream at another rate": lambda _: functools.partial(
        kf.Fbank(allow_upsample=True).stream().accept_waveform, hours_of_speech(), 7999
    ),
    "pitch stream": lambda _: functools.partial(kf.Pitch().stream().accept_waveform, hours_of_speech()),
    "resampling stream": lambda _: functools.partial(
        kf.Resampler(RATE, 8000, num_zeros=300).stream().accept_waveform, hours_of_speech()
    ),
    "pipeline": lambda info: functools.partial(through_a_pipeline, info, hours_of_speech()),
    "i-vectors": extract_ivectors,
    "deltas": lambda _: functools.partial(kf.Deltas(delta_order=16, delta_window=200), features(300000)),
    "x-vectors": lambda _: functools.partial(STEPS["x-vector"](), np.tile(features(1000), (20000, 1))),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call_within_a_second(name, info):
    """Both the signal and the second are counted in CPU time, so a busy machine changes nothing."""
    call = LONG_CALLS[name](info)
    delay = 0.02 if name == "spectral stream" else 0.3  # it only copies, which may take a tenth of a second
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            start = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, delay)
            call()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert time.process_time() - start < delay + 1


@pytest.fixture(scope="module")
def long_inputs(folder):
    write_archive(folder / "wav.ark", {"u": (hours_of_speech()[: 7200 * RATE], RATE)}, kind="wav")
    write_archive(folder / "mfcc.ark", {"u": np.tile(random_features(1000), (2000, 1))})
    write_archive(folder / "input.ark", {"u": np.tile(features(1000), (9000, 1))})
    (folder / "spk2utt").write_text("s u\n")
    (folder / "wav.scp").write_text("u wav.ark:2\n")
    yield folder
    for path in folder.glob("*.ark"):
        path.unlink()


@pytest.mark.parametrize(
    "command",
    [
        "compute-plp-feats --frame-shift=1 scp:wav.scp ark:out.ark",
        "compute-and-process-kaldi-pitch-feats --delta-pitch=0.001 scp:wav.scp ark:out.ark",
        "online2-wav-dump-features --config=conf/everything.conf ark:spk2utt scp:wav.scp ark:out.ark",
        "ivector-extract-online2 --config=conf/ivector_extractor.conf --repeat ark:spk2utt ark:mfcc.ark ark,t:-",
        "add-deltas --delta-order=3 --delta-window=200 ark:mfcc.ark ark,t:-",
        "splice-feats --left-context=1 --right-context=1 ark:mfcc.ark ark,t:-",
        f"nnet3-xvector-compute-batched --chunk-size=20 {FOLDER}/recipe.raw ark:input.ark ark:-",
        "extract --feature=pitch --delta-pitch=0.001 --jobs=1 wav.scp corpus",
    ],
    ids=lambda command: command.split()[0],
)
def test_ctrl_c_stops_a_tool_within_a_second(long_inputs, command):
    def cpu_time():
        fields = Path(f"/proc/{tool.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    arguments = [sys.executable, "-m", "kaldifeat_cy", *command.split()]
    with subprocess.Popen(arguments, cwd=long_inputs, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tool:
        while tool.poll() is None and cpu_time() < 0.8:
            time.sleep(0.02)
        assert tool.returncode is None, tool.stderr.read()
        tool.send_signal(signal.SIGINT)
        os.waitid(os.P_PID, tool.pid, os.WEXITED | os.WNOWAIT)
        assert cpu_time() < 1.8
        assert tool.wait() in (130, -signal.SIGINT)
        assert b"Traceback" not in tool.stderr.read()
