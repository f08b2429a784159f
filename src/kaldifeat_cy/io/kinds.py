"""The kinds of value that a table or a single file holds, and how each is read and written."""

import math
import numbers
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._core import codec
from ..arrays import as_array, as_features
from .audio import read_recording, single
from .config import StrPath
from .objects import COMPRESSED_HEADER, COMPRESSED_TOKENS, TRUSTED_SIZE, Array, ObjectReader, skip_byte_order_mark
from .ranges import apply_range, split_range
from .streams import Output, describe, open_input
from .wav import encode_wav, read_simple_file

Pieces = Iterable[Any]  # buffers, to be written one after the other

_SIZED_INT = np.dtype([("width", "i1"), ("value", "<i4")])
_TEXT_BLOCK = 1 << 14  # values formatted at a time
_COMPRESSED_STARTS = {layout: b"\0B%b " % token.encode() for token, layout in COMPRESSED_TOKENS.items()}
_MATRIX_START = struct.Struct("<5sbibi")
_VECTOR_START = struct.Struct("<5sbi")
_TOKEN = re.compile(rb"[^\0- ]+")
_FLOAT = np.dtype(np.float32)
_FLOATS_START = re.compile(rb"\0BF(?:M \x04...[\0-\x7f]|V )\x04...[\0-\x7f]", re.DOTALL)  # with no negative size
_SHAPES = {_MATRIX_START.size: struct.Struct("<6xixi").unpack, _VECTOR_START.size: struct.Struct("<6xi").unpack}


class Kind(NamedTuple):
    """`encode(value, binary)` checks the value before it returns, so that a bad one leaves nothing in the file."""

    read: Callable[[ObjectReader], Any]
    encode: Callable[[Any, bool], Pieces] | None = None
    short_cut: Callable[[str], Any] | None = None  # from a line of an scp to its value, or to None for the long way


def encode_token(token: str, what: str = "a token") -> bytes:
    if not isinstance(token, str):
        raise TypeError(f"{what} must be a string, not {token!r:.80}")
    data = token.encode(errors="surrogateescape")
    if not _TOKEN.fullmatch(data):
        raise ValueError(f"{what} must not be empty or hold white space or control characters, but it is {token!r:.80}")
    return data


def _format_array(array: Array) -> Iterator[Any]:
    cols = array.shape[1] if array.ndim == 2 and array.size else 0
    yield b" [" if cols else b" [ "
    step = max(_TEXT_BLOCK // (cols or 1), 1)
    for first in range(0, len(array) if array.size else 0, step):
        yield codec.format_text(array[first : first + step], cols)
    yield b"]\n"


def _as_reals(value: Any, dtype: DTypeLike | None) -> Array:
    array = as_array(value)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"expected real numbers, not {array.dtype}")
    return np.asarray(array, dtype or (np.float64 if array.dtype.char == "d" else np.float32), order="C")


def _array_kind(dtype: DTypeLike | None, ndim: int | None) -> Kind:
    takes_floats = dtype in (None, np.float32)
    takes_matrix, takes_vector = takes_floats and ndim != 1, takes_floats and ndim != 2

    def read(reader: ObjectReader) -> Array:
        """Nearly every entry is plain floats, with its whole header in the buffer. That case is kept short."""
        file = reader.file
        match = _FLOATS_START.match(file.peek(1))
        if match and (takes_matrix if (end := match.end()) == _MATRIX_START.size else takes_vector):
            shape = _SHAPES[end](file.read(end))
            if not 0 < (size := 4 * math.prod(shape)) <= TRUSTED_SIZE:
                return reader.read_values(shape if size else (0,) * len(shape), _FLOAT)
            array = np.empty(shape, _FLOAT)
            if (found := file.readinto(array)) < size:  # type: ignore[arg-type, unused-ignore]
                raise reader.cut_short(size, found)
            return array
        reader.read_header()
        return reader.read_array(dtype, ndim)

    def encode(value: Any, binary: bool) -> Pieces:
        array = value
        if not (takes_floats and type(array) is np.ndarray and array.dtype is _FLOAT and array.flags.c_contiguous):
            array = _as_reals(value, dtype)
        if not (array.ndim == ndim or (ndim is None and 1 <= array.ndim <= 2)):
            wanted = {None: "a matrix or a vector", 1: "a vector", 2: "a matrix"}[ndim]
            raise ValueError(f"expected {wanted}, not an array of shape {array.shape}")
        if not binary:
            return _format_array(np.require(array, requirements="A"))
        if array.size >= 2**31 and max(array.shape) >= 2**31:
            raise ValueError(f"Kaldi's formats cannot hold an array of shape {array.shape}")
        if array.ndim == 1:
            return _VECTOR_START.pack(b"\0BFV " if array.itemsize == 4 else b"\0BDV ", 4, len(array)), array
        rows, cols = array.shape if array.size else (0, 0)  # Kaldi's matrices have no other empty shape
        return _MATRIX_START.pack(b"\0BFM " if array.itemsize == 4 else b"\0BDM ", 4, rows, 4, cols), array

    return Kind(read, encode)


def compressing(method: int) -> Callable[[Any, bool], Pieces]:
    """The encoder of matrices for one of Kaldi's compression methods."""
    if not isinstance(method, numbers.Integral) or not 1 <= method <= 7:
        raise ValueError(f"compress={method!r} is not valid; use True, False or one of Kaldi's methods, 1 to 7")

    def encode(value: Any, binary: bool) -> Pieces:
        header, payload = codec.compress(as_features(value, "a compressed value"), method)
        if binary:
            return _COMPRESSED_STARTS[header[0]] + COMPRESSED_HEADER.pack(*header[1:]), payload
        rounded = np.empty(header[3:], np.float32)
        codec.decompress(header, payload, rounded)
        return _format_array(rounded)

    return encode


def _read_tokens(reader: ObjectReader) -> list[str]:
    line = reader.read_line().encode(errors="surrogateescape")
    return [word.decode(errors="surrogateescape") for word in line.split()]


def _read_token(reader: ObjectReader) -> str:
    if len(tokens := _read_tokens(reader)) != 1:
        raise reader.error(f"expected one word after the key, but found {len(tokens)}")
    return tokens[0]


def _encode_tokens(tokens: Iterable[str], binary: bool) -> Pieces:
    if isinstance(tokens, str):
        raise TypeError(f"expected a list of strings, not the string {tokens!r:.80}")
    return (b"".join(encode_token(token) + b" " for token in tokens) + b"\n",)


def _read_int(reader: ObjectReader) -> int:
    reader.read_header()
    return reader.read_int() if reader.binary else int(reader.parse_number(_read_token(reader), int))


def _read_float(reader: ObjectReader) -> float:
    reader.read_header()
    return reader.read_float() if reader.binary else float(reader.parse_number(_read_token(reader), float))


def _encode_int(value: Any, binary: bool) -> Pieces:
    if not isinstance(value, int | np.integer) or not -(2**31) <= int(value) < 2**31:
        raise ValueError(f"expected a whole number that fits 32 bits, not {value!r:.80}")
    return (struct.pack("<2sbi", b"\0B", 4, value) if binary else b"%d \n" % int(value),)


def _encode_float(value: Any, binary: bool) -> Pieces:
    return (struct.pack("<2sbf", b"\0B", 4, single(value)) if binary else b"%.7g \n" % single(value),)


def _encode_double(value: Any, binary: bool) -> Pieces:
    return (struct.pack("<2sbd", b"\0B", 8, float(value)) if binary else b"%.7g \n" % float(value),)


def _read_ints(reader: ObjectReader) -> Array:
    reader.read_header()
    if not reader.binary:
        return reader.parse_ints(reader.read_line())
    items = reader.read_values((reader.read_size(),), _SIZED_INT)
    if (items["width"] != 4).any():
        raise reader.error("expected a list of 32-bit integers")
    return items["value"].copy()


def _encode_ints(value: Any, binary: bool) -> Pieces:
    array = as_array(value)
    if array.ndim != 1 or (array.size and (array.dtype.kind not in "iu" or (array.astype(np.int32) != array).any())):
        raise ValueError(f"expected a list of integers that fit 32 bits, not {value!r:.80}")
    if not binary:
        return (b"%d " * len(array) % tuple(array.tolist()) + b"\n",)
    items = np.empty(len(array), _SIZED_INT)
    items["width"], items["value"] = 4, array
    return struct.pack("<2sbi", b"\0B", 4, len(array)), items.tobytes()


def _encode_wav(audio: Any, binary: bool) -> Pieces:
    if not binary:
        raise ValueError("audio has no text form; leave the 't' out of the specifier")
    if not isinstance(audio, tuple) or len(audio) != 2:
        raise TypeError(f"expected audio as (samples, rate), not {audio!r:.80}")
    return encode_wav(*audio)


SHAPE = Kind(ObjectReader.read_stored_shape)
KINDS = {
    "array": _array_kind(None, None),
    "matrix": _array_kind(np.float32, 2),
    "vector": _array_kind(np.float32, 1),
    "double_matrix": _array_kind(np.float64, 2),
    "double_vector": _array_kind(np.float64, 1),
    "int_vector": Kind(_read_ints, _encode_ints),
    "int": Kind(_read_int, _encode_int),
    "float": Kind(_read_float, _encode_float),
    "double": Kind(_read_float, _encode_double),
    "token": Kind(_read_token, lambda token, binary: (encode_token(token) + b"\n",)),
    "tokens": Kind(_read_tokens, _encode_tokens),
    "wav": Kind(read_recording, _encode_wav, read_simple_file),
}


def find_kind(kind: str | Kind) -> Kind:
    if isinstance(kind, Kind):
        return kind
    if kind not in KINDS:
        raise ValueError(f"kind={kind!r} is not known; use one of: {', '.join(KINDS)}")
    return KINDS[kind]


def find_encoder(kind: str | Kind, compress: int) -> Callable[[Any, bool], Pieces]:
    encode = find_kind(kind).encode
    if encode is None or (compress and kind not in ("array", "matrix", "double_matrix")):
        raise ValueError(f"values of kind {kind!r} cannot be {'compressed' if compress else 'written'}")
    return compressing(compress) if compress else encode


def read_object(name: StrPath, kind: str | Kind = "array", *, allow_pipes: bool = False) -> Any:
    """The one value in an rxfilename, such as `final.mat`, `feats.ark:123` or `feats.ark:123[0:9]`."""
    read = find_kind(kind).read
    source, span = split_range(name) if isinstance(name, str) else (name, None)
    with open_input(source, allow_pipes=allow_pipes) as file:
        skip_byte_order_mark(file)
        reader = ObjectReader(file, describe(name))
        return apply_range(read(reader), span, reader.name)


def write_object(
    name: StrPath,
    value: Any,
    kind: str | Kind = "array",
    *,
    binary: bool = True,
    compress: int = False,
    allow_pipes: bool = False,
) -> None:
    """Write one value to a wxfilename."""
    pieces = find_encoder(kind, compress)(value, binary)
    with Output(name, allow_pipes=allow_pipes) as output:
        output.write_all(pieces)
