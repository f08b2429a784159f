"""MP3 and MP2, decoded by libsndfile.

Such a file is a row of frames with no reliable length, between tags and sometimes junk. libsndfile stops at its guess
of the length, or at the first stray byte. So the frames are found and counted here, and it gets nothing but them.
"""

import dataclasses
import functools
import re
import struct
from collections.abc import Iterator

from ..._core import mpeg_frames
from ..._util.arrays import Waveform
from .decoder import END, Decoder, join
from .formats import FREE_FORMAT
from .sndfile import Sndfile
from .window import Window

_MOST_JUNK = 1 << 16  # bytes that may precede the first frame
_READ = 1 << 18
_DECODER_DELAY = 529  # samples
_TAG = rb"ID3|TAG|APETAGEX|LYRICSBEGIN"


def skip_id3(window: Window, at: int) -> int:
    """The offset behind any ID3v2 tags at `at`."""
    while (tag := bytes(window.read(at, 10))).startswith(b"ID3") and len(tag) == 10 and max(tag[6:]) < 128:
        at += (20 if tag[5] & 0x10 else 10) + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
    return at


def _find_frames(window: Window, at: int, stop: int = END) -> int | None:
    """Where frames next begin."""
    step = 1 << 10
    while at < min(stop, window.size):
        data = window.read(at, step + mpeg_frames.LOOKAHEAD)
        if 0 <= (found := mpeg_frames.find(data, at + len(data) >= window.size)) < step:
            return at + found
        at, step = at + step, min(4 * step, _MOST_JUNK)
    return None


def find_start(window: Window) -> int | None:
    return _find_frames(window, 0, _MOST_JUNK)


@dataclasses.dataclass
class _Part:
    """Frames of one kind. The first may be no audio, but the encoder's note of the length and of what to trim."""

    kind: tuple[int, int, int, int]  # rate, channels, layer, samples in a frame
    runs: list[range] = dataclasses.field(default_factory=list)
    frames: int = 0
    promised: int = 0  # frames
    delay: int = 0  # samples
    padding: int = 0

    def read_note(self, frame: bytes) -> bool:
        """Take in a Xing, Info or VBRI frame, if this is one."""
        rate, channels, layer, _ = self.kind
        at = 4 + ((9, 17), (17, 32))[rate >= 32000][channels - 1]  # behind the side information
        frame = frame.ljust(200, b"\0")
        if layer == 3 and frame[36:40] == b"VBRI":
            (self.promised,) = struct.unpack_from(">I", frame, 50)
            return True
        if layer != 3 or frame[at : at + 4] not in (b"Xing", b"Info"):
            return False
        flags, frames = struct.unpack_from(">II", frame, at + 4)
        self.promised = frames if flags & 1 else 0
        at += 8 + sum(size for bit, size in enumerate((4, 4, 100, 4)) if flags >> bit & 1)
        if frame[at : at + 4] in (b"LAME", b"Lavf", b"Lavc"):
            delay, padding = divmod(int.from_bytes(frame[at + 21 : at + 24]), 1 << 12)
            self.delay, self.padding = delay + _DECODER_DELAY, max(padding - _DECODER_DELAY, 0)
        return True


def _scan(window: Window, at: int) -> list[_Part]:
    """`at` is the first frame."""
    parts: list[_Part] = []
    while header := mpeg_frames.header(window.read(at, 4)):
        size, kind = header
        if not parts or parts[-1].kind != kind:
            parts.append(_Part(kind))
        part = parts[-1]
        if not part.frames and part.read_note(bytes(window.read(at, size))):
            at += size
        else:
            most = part.promised - part.frames if window.open_ended and part.promised else END
            frames, size = mpeg_frames.run(window.read(at, _READ), most)
            start = part.runs.pop().start if part.runs and part.runs[-1].stop == at else at
            at, part.frames = at + size, part.frames + frames
            part.runs.append(range(start, at))
        if (header := mpeg_frames.header(window.read(at, 4))) and header[1] == kind:
            if at + header[0] > window.size:
                window.warn("the file ends inside a frame, so it was cut short")
                break
            if not (window.open_ended and 0 < part.promised <= part.frames):
                continue
        if window.open_ended or (following := _find_frames(window, skip_id3(window, at))) is None:
            break
        if following > at and not window.warnings and not re.match(_TAG, window.read(at, 16)):
            seconds = sum(part.frames * part.kind[3] / part.kind[0] for part in parts)
            window.warn(f"damaged bytes were left out, the first at {seconds:.2f} s")
        at = following
    return parts


class _Frames(Decoder):
    def __init__(self, window: Window, part: _Part) -> None:
        rate, channels, _, samples = part.kind
        super().__init__(window, rate, channels)
        window.warn_if_short((part.promised - 1) * samples, part.frames * samples)  # some count the note's frame too
        self._part = part
        self._stop = part.frames * samples - (part.padding if part.frames == part.promised else 0)

    def count(self) -> int:
        return max(self._stop - self._part.delay, 0)

    def _decode(self, first: int, stop: int) -> Iterator[Waveform]:
        part, found = self._part, 0
        if not (stop := min(stop, self.count())):
            return
        # The library guesses the length from the size of the file. Zeros that it never reaches make the guess ample.
        # It takes a frame for junk unless another follows, so a lone one is given twice.
        runs = part.runs * 2 if part.frames == 1 else part.runs
        frames = self.window.splice(runs, zeros=(part.frames + 1) * mpeg_frames.LONGEST_FRAME)
        for block in Sndfile(frames).blocks(part.delay, part.delay + stop):
            found += len(block)
            yield block
        self.window.warn_if_short(stop, found)


def open_mpeg(window: Window) -> Decoder:
    if (start := find_start(window)) is None:
        raise window.error("cannot decode the audio: there are no MP3 frames")
    first, confirmed = (mpeg_frames.header(window.read(at, 4)) for at in (0, start))
    if first and confirmed and first[1] == confirmed[1] and first[0] <= start:  # damage came before a whole row of them
        start = 0
    return join([functools.partial(_Frames, window, part) for part in _scan(window, start)])


def open_free_format(window: Window) -> Decoder:
    """Its headers give no size, so the library finds the frames. It stops where the encoder's note says that they end,
    and whatever was joined on begins."""
    parts, at = [], 0
    while found := re.search(FREE_FORMAT, window.read(at, _MOST_JUNK), re.DOTALL):
        start = at + found.start()
        note = re.match(rb".{13,36}(?:Xing|Info)...[\x03\x07\x0b\x0f]....(....)", window.read(start, 64), re.DOTALL)
        size = int.from_bytes(note[1]) if note else 0
        at = start + size if size > 64 else window.size
        parts.append(functools.partial(Sndfile, window.part(start, at)))
        if window.open_ended:
            break
        at = skip_id3(window, at)
    return join(parts)
