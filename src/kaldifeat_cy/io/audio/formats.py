"""The one table from a file's first bytes to its decoder. A file's name plays no part."""

import functools
import importlib
import re
from typing import Any, NamedTuple

from .decoder import Decoder
from .window import Window, in_memory

HEAD = 1 << 14  # bytes that the patterns may look at

_SNDFILE = "sndfile.Sndfile"
_LAYER_3 = rb"(\xff[\xe2\xe3\xf2\xf3\xfa\xfb])"
FREE_FORMAT = _LAYER_3 + rb"[\0-\x0b](.{10,33}(Xing|Info)|(?>.{20,2900}?\1[\0-\x0b]){4})"  # an MP3 with no bit rate


class Format(NamedTuple):
    name: str
    pattern: bytes  # a regular expression
    opener: str  # a module of this package, which loads on first use, and its function from a window to a decoder
    suffixes: str = ""  # by which its files are found in a folder
    arguments: tuple[str, ...] = ()  # for the opener


def _ffmpeg(name: str, pattern: bytes, demuxer: str, suffixes: str) -> Format:
    return Format(name, pattern, "ffmpeg.open_with_ffmpeg", suffixes, (demuxer, name))


def _refused(name: str, pattern: bytes, remedy: str) -> Format:
    return Format("", pattern, "formats.refuse", "", (f"this is {name}, not audio; {remedy}",))


def refuse(window: Window, problem: str) -> Decoder:
    raise window.error(problem)


# Most begin with the encoder's note of their length. Others have no mark, and are known by a row of frames.
_MPEG = Format("MP3", _LAYER_3 + rb"[\x10-\xef].{10,33}(Xing|Info)", "mpeg.open_mpeg", "mp3 mp2 mpa mpga")

FORMATS = (
    Format("WAV", rb"(RIF[FX]|RF64|BW64)....WAVE", "riff.open_wav", "wav wave rf64 bwf"),
    Format("FLAC", rb"fLaC", "flac.Flac", "flac"),
    _MPEG,
    Format("Ogg", rb"OggS", "ogg.open_ogg", "ogg oga opus ogv spx"),
    Format("SPHERE", rb"NIST_1A", "containers.open_sphere", "sph nist wv1 wv2"),
    _ffmpeg("MP4 or M4A", rb"....(ftyp|styp|moov|mdat|wide|free|skip)", "mov", "m4a m4b mp4 m4v mov 3gp 3g2"),
    _ffmpeg("WebM or Matroska", rb"\x1a\x45\xdf\xa3", "matroska", "webm weba mkv mka"),
    Format("AIFF", rb"FORM....AIF[FC]", "containers.open_aiff", "aif aiff aifc"),
    Format("AU", rb"\.snd|dns\.", "containers.open_au", "au snd"),
    Format("CAF", rb"caff\0", "containers.open_caf", "caf"),
    Format("Wave64", rb"riff\x2e\x91\xcf\x11", "containers.open_wave64", "w64"),
    Format("AVI", rb"RIFF....AVI ", "containers.open_avi", "avi"),
    Format("AAC", rb"\xff[\xf0\xf1\xf8\xf9]", "containers.open_aac", "aac"),
    _ffmpeg("AMR", rb"#!AMR", "amr", "amr awb"),
    _ffmpeg("WMA or WMV", rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "asf", "wma wmv asf"),
    _ffmpeg("WavPack", rb"wvpk", "wv", "wv"),
    _ffmpeg("Monkey's Audio", rb"MAC .[\x0e\x0f]", "ape", "ape"),
    _ffmpeg("TTA", rb"TTA1", "tta", "tta"),
    _ffmpeg("Shorten", rb"ajkg", "shn", "shn"),
    _ffmpeg("AC-3", rb"\x0b\x77...[\x00-\x57]", "ac3", "ac3"),
    _ffmpeg("E-AC-3", rb"\x0b\x77...[\x58-\x87]", "eac3", "eac3"),
    _ffmpeg("FLV", rb"FLV\x01", "flv", "flv"),
    _ffmpeg("MPEG video", rb"\0\0\x01\xba", "mpeg", "mpg mpeg vob"),
    _ffmpeg("MPEG-TS", rb"(G.{187}){4}|(....G.{187}){4}", "mpegts", "ts mts m2ts"),
    Format("free-format MP3", FREE_FORMAT, "mpeg.open_free_format"),
    Format("VOC", rb"Creative Voice", "containers.open_voc", "voc"),
    Format("IRCAM", rb"\x64\xa3[\0-\x07]\0|\0[\0-\x07]\xa3\x64", _SNDFILE),
    Format("MATLAB", rb"MATLAB 5|\0\0\x03\xe8(\0\0\0\x01){2}|\0{4}(\x01\0\0\0){2}", _SNDFILE),
    Format("Amiga IFF", rb"FORM....(8SVX|16SV)", _SNDFILE),
    Format("a sampler's format", rb"fap | paf|PVF1|Extended Ins|ALawSoundFil|2BIT|\xf0\x7e.\x01", _SNDFILE),
    Format("Akai MPC", rb"\x01\x04[ -~]{17}", _SNDFILE),
    Format("HTK", rb"....\0\0..\0\x02\0\0", _SNDFILE),
    _refused("a tar archive", rb".{257}ustar", "give one of its members, or 'NAME:OFFSET'"),
    _refused("a compressed archive", rb"PK\x03\x04|\x1f\x8b\x08", "unpack it"),
    _refused("a playlist", rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat|\[playlist\])", "give the files that it lists"),
    _refused("a Git LFS pointer", rb"version \S+git-lfs", "run 'git lfs pull'"),
)  # fmt: skip

SUFFIXES = tuple(f".{suffix}" for row in FORMATS for suffix in row.suffixes.split())


@functools.cache
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern, re.DOTALL)


@functools.cache
def _load(name: str) -> Any:
    module, function = name.split(".")
    return getattr(importlib.import_module(f".{module}", __package__), function)


def identify(window: Window) -> tuple[Format, Window] | None:
    """The format of some bytes, and those of them that follow any ID3 tag."""
    if bytes((head := window.read(0, HEAD))[:3]) == b"ID3":
        window = window.part(_load("mpeg.skip_id3")(window, 0))
        head = window.read(0, HEAD)
    for row in FORMATS:
        if _compiled(row.pattern).match(head):
            return row, window
    return None if _load("mpeg.find_start")(window) is None else (_MPEG, window)


def format_of(start: bytes) -> str | None:
    if start.startswith(b"ID3"):
        return _MPEG.name
    return (found[0].name or None) if (found := identify(in_memory(start, ""))) else None


def choose(window: Window) -> tuple[Format, Window]:
    if not window.size:
        raise window.error("there is no audio: the input is empty")
    if not (found := identify(window)):
        raise window.error(
            f"cannot decode the audio: no known format begins with {bytes(window.read(0, 12))!r}. "
            "If it is audio, convert it with 'ffmpeg -i FILE out.wav'. "
            "For bare 16-bit samples, pass np.frombuffer(data, np.int16) or give them a WAV header"
        )
    return found


def open_decoder(window: Window) -> Decoder:
    row, window = choose(window)
    decoder: Decoder = _load(row.opener)(window, *row.arguments)
    return decoder
