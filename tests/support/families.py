"""Each family's own front end as a function from samples to the frames that hold audio, for tests and benchmarks."""

import functools
import sys

import numpy as np
import pytest


@functools.cache
def _extractor(name, key="input_features", mask=None, bins_first=False, **arguments):
    from .extractors import make  # which skips without transformers

    extractor = make(name)

    def compute(samples):
        result = extractor([samples], **arguments)
        features = np.asarray(result[key][0])
        if mask is None:
            return features
        length = int(np.asarray(result[mask][0]).sum())
        return features[:, :length] if bins_first else features[:length]

    return compute


def _module(module):
    torch = pytest.importorskip("torch")
    return torch.no_grad()(lambda samples: module(torch.from_numpy(samples)[None])[0].numpy())


def speechbrain():
    fbank = pytest.importorskip("speechbrain.lobes.features").Fbank()
    for name, module in list(sys.modules.items()):  # its lazy modules raise when hypothesis or inspect looks at them
        if type(module).__module__.startswith("speechbrain"):
            del sys.modules[name]
    return _module(fbank)


def vocos():
    """torchaudio's transform with Vocos's settings, which is all that its extractor is."""
    mel = pytest.importorskip("torchaudio").transforms.MelSpectrogram(24000, 1024, None, 256, n_mels=100, power=1)
    return _module(lambda batch: mel(batch).clamp(min=1e-7).log().mT)


def _slaney_log_mel(rate, n_fft, hop, padding, compress, floor, dtype, **filter_options):
    torch, librosa = pytest.importorskip("torch"), pytest.importorskip("librosa")
    dtype = getattr(torch, dtype)
    filters = torch.from_numpy(librosa.filters.mel(sr=rate, n_fft=n_fft, n_mels=80, **filter_options)).to(dtype)
    window = torch.hann_window(n_fft, dtype=dtype)

    def compute(batch):
        padded = torch.nn.functional.pad(batch.to(dtype), (padding, padding), "reflect")
        spectrum = torch.stft(padded, n_fft, hop, window=window, center=False, return_complex=True)
        return (filters @ compress(spectrum.real**2 + spectrum.imag**2)).clamp(min=floor).log().mT

    return _module(compute)


def espnet(dtype="float64"):
    return _slaney_log_mel(16000, 512, 128, 256, lambda power: power, 1e-10, dtype)


def hifigan(dtype="float64"):
    return _slaney_log_mel(22050, 1024, 256, 384, lambda power: (power + 1e-9).sqrt(), 1e-5, dtype, fmax=8000)


_AT_16K = functools.partial(functools.partial, _extractor, sampling_rate=16000)
_GEMMA = {"mask": "input_features_mask", "pad_to_multiple_of": None}

REFERENCES = {
    "parakeet": _AT_16K("Parakeet", mask="attention_mask"),
    "granite": functools.partial(_extractor, "GraniteSpeech"),
    "gemma3n": functools.partial(_extractor, "Gemma3nAudio", **_GEMMA),
    "gemma4": functools.partial(_extractor, "Gemma4Audio", **_GEMMA),
    "qwen3-asr": _AT_16K("Qwen3ASR", mask="attention_mask", bins_first=True, padding=True, return_attention_mask=True),
    "phi4": _AT_16K("Phi4Multimodal", key="audio_input_features"),
    "speech2text": _AT_16K("Speech2Text"),
    "speechbrain": speechbrain,
    "espnet": espnet,
    "hifigan": hifigan,
    "vocos": vocos,
}
