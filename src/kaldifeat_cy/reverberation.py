"""Reverberation and additive noise, as Kaldi's recipes augment their data."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from ._util.arrays import Floats

_EARLY = np.float32(-0.001), np.float32(0.05)  # seconds from the peak of a response to the ends of its early part
_SILENT_NOISE = float(np.finfo(np.float32).eps)  # a floor under the power of noise, in the 16-bit range
_AT_ONCE = 1 << 19  # samples that are transformed in one call


class Noise(NamedTuple):
    samples: Floats
    snr: float  # in dB, of the speech's early reflections over the noise
    start: int  # the sample of the speech at which it begins


def _convolve(samples: Floats, response: Floats) -> Floats:
    """The full convolution, by overlap-add in Kaldi's blocks.

    Kaldi multiplies the two real bins of a block, at 0 Hz and the Nyquist frequency, as if they were one complex
    number. That shows in audio with an offset, so the same is done here, and the size of the blocks matters.
    """
    length = len(samples) + len(response) - 1
    kaldis_size = 1 << (4 * len(response) - 1).bit_length()
    unit = max(1 << length.bit_length() >> 3, 2)
    size = min(-(-length // unit) * unit, kaldis_size)  # a shorter transform will do if there is only one block
    step = size - len(response) + 1
    count = -(-len(samples) // step)
    out = np.zeros((count + 1, step), np.float32)
    batch = max(_AT_ONCE // size, 1)
    for first in range(0, count, batch):
        part = samples[first * step : (first + batch) * step]
        whole, rest = divmod(len(part), step)
        rows = whole + bool(rest)
        blocks = np.zeros((rows + 1, size), np.float32)  # the response rides along, since NumPy plans for each call
        blocks[:whole, :step] = part[: whole * step].reshape(whole, step)
        blocks[whole, :rest] = part[whole * step :]
        blocks[rows, : len(response)] = response
        spectra = np.fft.rfft(blocks, norm="ortho")  # without a factor, NumPy works in double precision
        spectra[rows] *= math.sqrt(size)
        edges = spectra[:, 0].real + 1j * spectra[:, -1].real
        mixed_up = edges[:rows] * edges[rows]
        spectra[:rows] *= spectra[rows]
        for column, wrong in ((0, mixed_up.real), (-1, mixed_up.imag)):
            spectra[:rows, column] += (wrong - spectra[:rows, column]) * (size / kaldis_size)
        filtered = np.fft.irfft(spectra[:rows], norm="ortho")
        if count == 1:
            return cast(Floats, filtered[0, :length].astype(np.float32, copy=False))
        out[first : first + rows] += filtered[:, :step]
        out[first + 1 : first + rows + 1, : size - step] += filtered[:, step:]
    return out.reshape(-1)[:length]


def _power(samples: Floats) -> float:
    return float(samples @ samples) / max(len(samples), 1)


def reverberate(
    samples: Floats,
    response: Floats | None,
    response_rate: float,
    noises: Sequence[Noise] = (),
    *,
    shift: bool = True,
    gain: float | None = None,
) -> Floats:
    """Pass one channel of speech through a room, and add noise.

    Parameters
    ----------
    samples : ndarray of float32
        The speech, in the 16-bit range, as the noises are too.
    response : ndarray of float32, or None
        The room's impulse response, in [-1, 1].
    response_rate : float
        Its sample rate, which says where its early part ends.
    noises : sequence of Noise
        What to add to the reverberated speech. What passes its end is dropped.
    shift : bool, default True
        Take out the delay up to the peak of the response.
    gain : float, optional
        The factor of the result. By default it gets the power that the speech had.

    Returns
    -------
    ndarray of float32
        As many samples as were given, in the same range.
    """
    power = early_power = _power(samples)
    if response is None:
        mixed, peak = samples.copy(), 0
    else:
        peak = int(response.argmax())
        if noises:  # first, so that only one convolution is held at a time
            first, last = (int(np.float32(peak) + seconds * np.float32(response_rate)) for seconds in _EARLY)
            early_power = _power(_convolve(samples, response[max(first, 0) : max(last, peak + 1)]))
        mixed = _convolve(samples, response)
    for noise, snr, start in noises:
        scale = math.sqrt(10 ** (-snr / 10) * early_power / (_power(noise) + _SILENT_NOISE))
        span = mixed[start : start + len(noise)]
        span += np.float32(scale) * noise[: len(span)]
    if gain is None:
        gain = math.sqrt(power / mixed_power) if (mixed_power := _power(mixed)) else 1.0
    mixed = mixed[peak if shift else 0 :][: len(samples)]
    mixed *= np.float32(gain)
    return mixed
