"""libsndfile, as the soundfile package carries it.

It is called directly, since soundfile's own class reads either a whole file or through Python code; see `Cursor`.
Of soundfile this takes only the two objects that cffi makes of sndfile.h.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._core.cursor import SNDFILE_CALLBACKS, Cursor
from ..._core.quiet import Quiet
from ..._util.arrays import Waveform
from .decoder import END, REMEDY, Decoder
from .window import Window

# From sndfile.h.
ENCODINGS = {"i1": 1, "i2": 2, "i3": 3, "i4": 4, "u1": 5, "f4": 6, "f8": 7, "ulaw": 0x10, "alaw": 0x11}
_RAW, _ORDERS, _ENCODING_MASK, _READ = 0x040000, {"<": 0x10000000, ">": 0x20000000}, 0xFFFF, 0x10

_SIXTEEN_BITS = [ENCODINGS[name] for name in ("i1", "i2", "u1", "ulaw", "alaw")]  # which int16 holds exactly


class Layout(NamedTuple):
    """How samples of a fixed size are stored, with their channels interleaved."""

    encoding: str  # a key of ENCODINGS: a kind and a number of bytes as NumPy spells them, or a law
    order: str  # of bytes, as `struct` spells it
    rate: int
    channels: int

    @property
    def block_size(self) -> int:
        return self.channels * (1 if self.encoding.endswith("law") else int(self.encoding[1]))


@functools.cache
def _library() -> tuple[Any, Any]:
    import soundfile

    return soundfile._ffi, soundfile._snd


def _close(cursor: Cursor, handle: Any) -> None:
    """Holding the cursor keeps it alive for as long as the library may call it."""
    _library()[1].sf_close(handle)


class Sndfile(Decoder):
    """A file in one of the library's formats, or with a `layout` bare samples."""

    def __init__(self, window: Window, layout: Layout | None = None) -> None:
        ffi, self._lib = self._ffi, _ = _library()
        info = ffi.new("SF_INFO *")
        if layout:
            info.samplerate, info.channels = layout.rate, layout.channels
            info.format = _RAW | _ORDERS[layout.order] | ENCODINGS[layout.encoding]
        self.window, self._cursor, self._quiet = window, window.cursor(), Quiet()
        callbacks, user_data = ffi.cast("SF_VIRTUAL_IO *", SNDFILE_CALLBACKS), ffi.cast("void *", self._cursor.address)
        with self._cursor, Quiet():  # what it says of the file's size is no damage to a frame
            handle = self._lib.sf_open_virtual(callbacks, _READ, info, user_data)
            self._handle = ffi.gc(handle, functools.partial(_close, self._cursor)) if handle else ffi.NULL
        if not handle:
            raise self._failure()
        super().__init__(window, info.samplerate, info.channels)
        encoding = info.format & _ENCODING_MASK
        self._length = info.frames if info.frames < END else None
        self.seeks = bool(info.seekable) and self._length is not None and encoding in ENCODINGS.values()
        self._dtype, self._type = ("int16", "short") if encoding in _SIXTEEN_BITS else ("float32", "float")

    def _failure(self) -> Exception:
        code = self._lib.sf_error(self._handle)  # without a handle it is global, and another thread may have cleared it
        reason = self._ffi.string(self._lib.sf_error_number(code)).decode() if code else "it is malformed"
        return self.window.error(f"cannot decode the audio ({reason.strip(' .')}); {REMEDY}")

    def _decode(self, first: int, stop: int) -> Iterator[Waveform]:
        read = getattr(self._lib, f"sf_readf_{self._type}")
        stop = stop if self._length is None else min(stop, self._length)
        if self.seeks and first < stop:
            with self._cursor, self._quiet:
                if self._lib.sf_seek(self._handle, first, 0) != first:
                    raise self._failure()
        while first < stop:
            block = self._empty(min(stop - first, self.step), self._dtype)
            with self._cursor, self._quiet:
                found = read(self._handle, self._ffi.from_buffer(f"{self._type}[]", block), len(block))
            if self._lib.sf_error(self._handle):
                raise self._failure()
            if self._quiet.dropped and not self.window.warnings:
                self.window.warn("some frames are damaged, and were decoded as far as they could be")
            if found <= 0:
                self.window.warn_if_short(self._length or 0, first)
                return
            first += found
            yield block[:found]

    def count(self) -> int:
        return super().count() if self._length is None else int(self._length)
