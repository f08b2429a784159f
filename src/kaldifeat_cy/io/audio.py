"""Audio files. 16-bit PCM in WAV is read directly, and soundfile decodes the rest."""

import contextlib
import io
import numbers
import os
import warnings
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ..arrays import Floats, Waveform
from . import wav
from .config import StrPath
from .objects import ObjectReader
from .streams import bytes_left, describe, open_input
from .wav import Audio

Channel = int | Literal["mean"] | None

_BLOCK = 1 << 20  # samples decoded in one call, so that Ctrl-C is heard and a header's length is not trusted
_UNKNOWN_LENGTH = 2**63 - 1
_SIXTEEN_BITS = ("PCM_16", "PCM_S8", "PCM_U8", "ULAW", "ALAW")  # encodings that int16 holds exactly


@contextlib.contextmanager
def _open_decoder(reader: ObjectReader, source: Any) -> Iterator[Any]:
    """A SoundFile on `source`, a seekable file that stands at the start of the audio."""
    import soundfile

    offset = source.tell()
    start = source.read(1024)
    if start.startswith(b"NIST_1A") and b"shorten" in start:
        raise reader.error("this SPHERE file is compressed with shorten; read it through 'sph2pipe -f wav FILE |'")
    if not start:
        raise reader.error("there is no audio: the input is empty")
    if offset:
        source = io.BytesIO(start + source.read())
    if isinstance(source, io.BytesIO):
        source.seek(0)
    else:  # by descriptor, so that the decoder need not call back into Python
        source = os.dup(source.fileno())
        os.lseek(source, 0, os.SEEK_SET)
    try:
        with soundfile.SoundFile(source) as decoder:
            yield decoder
    except soundfile.LibsndfileError as error:
        raise reader.error(f"cannot decode the audio: {error.error_string}") from None


def _span(rate: int, start: float, end: float | None) -> tuple[int, int | None]:
    """Times as the first sample and a count, rounded to the nearest sample."""
    first = int(start * rate + 0.5)
    return first, None if end is None else int(end * rate + 0.5) - first


def _decode(reader: ObjectReader, source: Any, start: float, end: float | None) -> Audio:
    with _open_decoder(reader, source) as decoder:
        first, count = _span(decoder.samplerate, start, end)
        dtype = "int16" if decoder.subtype in _SIXTEEN_BITS else "float32"
        skip = min(first, decoder.frames)
        left = decoder.frames - skip if count is None else min(count, decoder.frames - skip)
        if skip and left and decoder.seekable():
            decoder.seek(skip)
            skip = 0
        left += skip if left else 0
        blocks = [decoder.read(0, dtype)]
        while left and len(block := decoder.read(min(left, _BLOCK // decoder.channels), dtype)):
            blocks.append(block)
            left -= len(block)
        return Audio((blocks[1] if len(blocks) == 2 else np.concatenate(blocks))[skip:], decoder.samplerate)


def _seekable(reader: ObjectReader) -> Any:
    return reader.file if bytes_left(reader.file) is not None else io.BytesIO(reader.file.read())


def _is_wav(reader: ObjectReader) -> bool:
    start = reader.file.peek(4)[:4]  # a pipe may have delivered less so far
    return bool(start) and any(magic.startswith(start) for magic in wav.MAGICS)


def read_recording(reader: ObjectReader, start: float = 0.0, end: float | None = None) -> Audio:
    """The audio at which `reader` stands, with all its channels. Any format but WAV takes the rest of the stream."""
    if not _is_wav(reader):
        return _decode(reader, _seekable(reader), start, end)
    header = wav.read_wav_header(reader)
    first, count = _span(header.rate, start, end)
    if header.is_pcm16 and (first or count is not None) and (size := wav.size_in_file(reader, header)) is not None:
        skipped = min(first * header.block_size, size)
        reader.file.seek(skipped, os.SEEK_CUR)
        size = size - skipped if count is None else min(size - skipped, count * header.block_size)
        return Audio(wav.pcm16_samples(reader.read_up_to(size), header), header.rate)
    data = wav.read_wav_data(reader, header)
    if isinstance(data, io.BytesIO):
        return _decode(reader, data, start, end)
    return Audio(data[first:][:count], header.rate)


def read_length(reader: ObjectReader) -> tuple[int, int]:
    """The number of samples and the rate of a recording, without decoding it. The reader may stop anywhere in it."""
    source: Any
    if _is_wav(reader):
        header = wav.read_wav_header(reader)
        if header.is_pcm16 and (size := wav.size_in_file(reader, header)) is not None:
            return size // header.block_size, header.rate
        source = wav.read_wav_data(reader, header)
        if not isinstance(source, io.BytesIO):
            return len(source), header.rate
    else:
        source = _seekable(reader)
    with _open_decoder(reader, source) as decoder:
        if decoder.frames < _UNKNOWN_LENGTH:
            return decoder.frames, decoder.samplerate
        return sum(iter(lambda: len(decoder.read(_BLOCK // decoder.channels, "int16")), 0)), decoder.samplerate


def duration(count: int, rate: int) -> Any:
    """Seconds, in float32 as Kaldi has them."""
    return np.float32(count) / np.float32(rate)


def to_floats(samples: Waveform) -> Floats:
    """Samples as contiguous float32 in [-1, 1]."""
    if samples.dtype == np.int16:
        return np.multiply(samples, np.float32(1 / 32768), dtype=np.float32)
    return np.ascontiguousarray(samples, np.float32)


def pick_channel(samples: Waveform, channel: Channel, name: str = "the audio") -> Waveform:
    """One channel of a recording, or their mean. None takes the first, with a warning if there are more."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    if channel is None and channels > 1:
        warnings.warn(f"{name} has {channels} channels; taking channel 0, since none was chosen", stacklevel=3)
    if channel == "mean":
        return samples if samples.ndim == 1 else to_floats(samples).mean(axis=1)
    if channel is not None and not (isinstance(channel, numbers.Integral) and 0 <= channel < channels):
        raise ValueError(f"{name} has {channels} channel(s), counted from 0, so there is no channel {channel!r}")
    return samples if samples.ndim == 1 else samples[:, int(channel or 0)]


def read_audio(
    path: StrPath,
    *,
    channel: Channel = None,
    start: float = 0.0,
    end: float | None = None,
    allow_pipes: bool = False,
) -> tuple[Floats, int]:
    """Read one channel of an audio file: WAV, FLAC, Ogg, MP3, plain SPHERE or anything else that soundfile decodes.

    Parameters
    ----------
    path
        A file. A string may also be `-`, `archive:offset` or `command |`, as in a wav.scp.
    channel
        An index, or "mean". By default channel 0, with a warning if there are more.
    start, end
        In seconds, rounded to the nearest sample. What lies past the end of the file is left out.
    allow_pipes
        Whether `path` may be a shell command.

    Returns
    -------
    The samples, as 1-D float32 in [-1, 1], and the sample rate.
    """
    if not 0 <= start < 1e12 or not (end is None or start <= end):
        raise ValueError(f"start={start} and end={end} are not valid; they are seconds, with 0 <= start <= end")
    name = describe(path)
    with open_input(path, allow_pipes=allow_pipes) as file:
        samples, rate = read_recording(ObjectReader(file, name), start, None if end is None else min(end, 1e12))
    return to_floats(pick_channel(samples, channel, name)), rate
