"""Reading Kaldi's objects, binary or text: the pieces from which tables and models are made."""

import contextlib
import io
import math
import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core import codec
from ..errors import FormatError
from .config import StrPath
from .streams import bytes_left, describe, open_input
from .text import MAX_LINE

Array = NDArray[Any]

MAX_TOKEN = 1 << 16
TRUSTED_SIZE = 1 << 24  # bytes that are allocated on a header's word alone
COMPRESSED_TOKENS = {"CM": 1, "CM2": 2, "CM3": 3}
COMPRESSED_HEADER = struct.Struct("<ffii")

_REALS: dict[str, np.dtype[Any]] = {"F": np.dtype("<f4"), "D": np.dtype("<f8")}
_BYTE = np.dtype(np.uint8)
_MATRIX_SIZE = struct.Struct("<bibi")
_SHORT_TOKEN = re.compile(rb"\s*([!-~]{1,100})\s")
_BLANK = re.compile(rb"\s")
_LINE_END = re.compile(rb"[\r\n\0]")
_NOT_BLANK = re.compile(rb"\S")


class ObjectReader:
    """Reads Kaldi's tokens, numbers and arrays from a buffered file. Malformed input raises FormatError.

    `name` and `key` say in messages where the reader stands. `binary` is set by `read_header`.
    """

    def __init__(self, file: io.BufferedReader, name: str, key: str | None = None, in_archive: bool = False) -> None:
        self.file = file
        self.name = name
        self.key = key
        self.in_archive = in_archive  # other entries may follow this one
        self.binary = False
        self._ahead: str | None = None  # a token that has been looked at but not taken

    @property
    def where(self) -> str:
        return self.name if self.key is None else f"{self.name}, key {self.key}"

    def error(self, problem: object) -> FormatError:
        """An exception that says where the problem is."""
        return FormatError(f"{self.where}: {problem}")

    def cut_short(self, size: int, found: object) -> FormatError:
        return self.error(f"the data end too early: the header promises {size} bytes, and {found} follow")

    # Bytes

    def read(self, size: int) -> bytes:
        """Exactly `size` bytes of a short field."""
        data = self.file.read(size)
        if len(data) < size:
            raise self.error("the data end too early")
        return data

    def read_up_to(self, size: int) -> NDArray[np.uint8]:
        """`size` bytes, or all that remain. Memory follows the bytes that exist, whatever `size` claims."""
        room = size if size <= TRUSTED_SIZE else min(size, max(TRUSTED_SIZE, (bytes_left(self.file) or 0) + 1))
        data = np.empty(room, _BYTE)
        filled = self.file.readinto(data.data)
        while filled == len(data) < size:
            data.resize(min(size, filled + max(filled // 4, TRUSTED_SIZE)), refcheck=False)
            filled += self.file.readinto(data[filled:].data)
        if filled < len(data):
            data.resize(filled, refcheck=False)
        return data

    def read_values(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """An array of raw values."""
        size = math.prod(shape) * dtype.itemsize
        if min(shape) < 0:
            raise self.error(f"the header gives a negative size, {' x '.join(map(str, shape))}")
        if size <= TRUSTED_SIZE:
            array = np.empty(shape, dtype)
            if (found := self.file.readinto(array)) == size:  # type: ignore[arg-type, unused-ignore]
                return array
        elif (left := bytes_left(self.file)) is not None and left < size:
            found = max(left, 0)
        elif (found := len(data := self.read_up_to(size))) == size:
            return data.view(dtype).reshape(shape)
        raise self.cut_short(size, found)

    def skip(self, size: int) -> bool:
        """Step over `size` bytes, and tell whether there were that many."""
        if size > 1 and self.file.seekable():
            if size > TRUSTED_SIZE and (left := bytes_left(self.file)) is not None and left < size:
                return False
            self.file.seek(size - 1, io.SEEK_CUR)
            size = 1
        while size and (piece := self.file.read(min(size, 1 << 16))):
            size -= len(piece)
        return not size

    def skip_blanks(self) -> bytes:
        """Step over white space, and return the next byte without taking it. At the end that is b""."""
        while buffered := self.file.peek(1):
            if match := _NOT_BLANK.search(buffered):
                self.file.read(match.start())
                return match[0]
            self.file.read(len(buffered))
        return b""

    def _read_until(self, end: re.Pattern[bytes], limit: int) -> bytes:
        data = bytearray()
        while buffered := self.file.peek(1):
            match = end.search(buffered)
            data += self.file.read(match.start() if match else len(buffered))
            if len(data) > limit:
                raise self.error(f"found over {limit} bytes without a break; this is not Kaldi's format")
            if match:
                break
        return bytes(data)

    def read_word(self) -> bytes:
        """The bytes up to the next white space, which is left in the file."""
        return self._read_until(_BLANK, MAX_TOKEN)

    def read_line(self) -> str:
        """The rest of the line, without its end."""
        line = self._read_until(_LINE_END, MAX_LINE)
        if (end := self.file.read(1)) == b"\0":
            raise self.error("expected a line of text, but found binary data")
        if end == b"\r" and self.file.peek(1)[:1] == b"\n":
            self.file.read(1)
        return line.decode(errors="surrogateescape")

    # Tokens and scalars

    def read_header(self) -> None:
        """Take the mark with which a binary object starts, if it is there, and set `binary`."""
        self.binary = self.file.peek(1)[:1] == b"\0"
        if self.binary and self.read(2) != b"\0B":
            raise self.error("this is neither a binary nor a text object of Kaldi's")

    def peek(self) -> str:
        """The next character, after any white space in text. At the end that is ""."""
        if self._ahead is not None:
            return self._ahead[0]
        return (self.file.peek(1)[:1] if self.binary else self.skip_blanks()).decode("latin-1")

    def read_token(self) -> str:
        """A word such as `<Dim>`, and the space after it."""
        token, self._ahead = self._ahead, None
        if token is None and (match := _SHORT_TOKEN.match(self.file.peek(1))):
            self.file.read(match.end())
            return match[1].decode()
        if token is None:
            if not self.skip_blanks():
                raise self.error("the data end too early")
            token = self.read_word().decode(errors="surrogateescape")
            self.file.read(1)
        return token

    def peek_token(self) -> str:
        """The next token, which the next call of `read_token`, `accept` or `expect` sees again."""
        self._ahead = self.read_token()
        return self._ahead

    def accept(self, token: str) -> bool:
        """Take `token` if it comes next."""
        if self.peek() != token[0] or self.peek_token() != token:
            return False
        self._ahead = None
        return True

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if (found := self.read_token()) != token:
                raise self.error(f"expected {token}, but found {found[:40]!r}")

    def parse_number(self, word: str, kind: type[int] | type[float]) -> Any:
        """A word of text as an int or a float."""
        if word.isascii() and "_" not in word:
            with contextlib.suppress(ValueError):
                return kind(word)
        raise self.error(f"expected {'a whole number' if kind is int else 'a number'}, but found {word[:40]!r}")

    def read_int(self) -> int:
        if not self.binary:
            return int(self.parse_number(self.read_token(), int))
        (width,) = struct.unpack("b", self.read(1))  # negative for an unsigned type
        if abs(width) not in (1, 2, 4, 8):
            raise self.error("expected a whole number")
        return int.from_bytes(self.read(abs(width)), "little", signed=width > 0)

    def read_float(self) -> float:
        """A float or a double."""
        if not self.binary:
            return float(self.parse_number(self.read_token(), float))
        if (width := self.read(1)[0]) not in (4, 8):
            raise self.error("expected a number")
        return float(struct.unpack("<f" if width == 4 else "<d", self.read(width))[0])

    def read_bool(self) -> bool:
        if (letter := self.peek()) not in ("T", "F"):
            raise self.error(f"expected T or F, but found {letter!r}")
        self.file.read(1)
        return letter == "T"

    # Arrays

    def parse_ints(self, text: str) -> NDArray[np.int32]:
        numbers = [self.parse_number(word, int) for word in text.split()]
        if numbers and not -(2**31) <= min(numbers) <= max(numbers) < 2**31:
            raise self.error("a whole number does not fit 32 bits")
        return np.array(numbers, np.int32)

    def read_int_vector(self) -> NDArray[np.int32]:
        """A list of 32-bit integers, in the form that models hold. Tables use another."""
        if not self.binary:
            return self.parse_ints(self._read_bracketed().decode("latin-1"))
        return self.read_values((self.read_int(),), np.dtype("<i4"))

    def _read_bracketed(self) -> bytearray:
        if (first := self.skip_blanks()) != b"[":
            found = self.file.peek(1)[:20].decode(errors="replace")
            raise self.error(f"expected '[' and numbers, but found {found!r}" if first else "the data end too early")
        self.file.read(1)
        text = bytearray()
        while buffered := self.file.peek(1):
            end = buffered.find(b"]")
            piece = self.file.read(end + 1 if end >= 0 else len(buffered))
            if b"[" in piece or b"\0" in piece:
                break
            text += piece
            if end >= 0:
                del text[-1]
                return text
        raise self.error("the numbers have no closing ']'")

    def _read_text(self, dtype: DTypeLike | None) -> tuple[Array, int, int, bool]:
        """The values, their rows and columns, and whether they are laid out as a matrix."""
        text = self._read_bracketed()
        values = np.empty(len(text) // 2 + 1, np.float32 if dtype is None else dtype)
        try:
            count, rows, cols = codec.parse_text(text, values)
        except FormatError as error:
            raise self.error(error) from None
        values.resize(count, refcheck=False)
        return values, rows, cols, rows != 1 or b"\n" in text

    def read_binary_layout(self) -> tuple[tuple[int, ...], np.dtype[Any], Any]:
        """The shape and type of the raw values that follow and, if they are a compressed matrix, its header."""
        token = self.read_token()
        if token in ("FM", "DM"):
            width, rows, other_width, cols = _MATRIX_SIZE.unpack(self.read(_MATRIX_SIZE.size))
            if width != 4 or other_width != 4 or rows < 0 or cols < 0:
                raise self.error(f"the header is corrupt: it gives {rows} rows and {cols} columns")
            return (rows, cols) if rows and cols else (0, 0), _REALS[token[0]], None
        if token in ("FV", "DV"):
            return (self.read_size(),), _REALS[token[0]], None
        if token not in COMPRESSED_TOKENS:
            raise self.error(f"expected a matrix or a vector, but found {token[:20]!r}")
        header: Any = (COMPRESSED_TOKENS[token], *COMPRESSED_HEADER.unpack(self.read(COMPRESSED_HEADER.size)))
        if header == (1, 0, 0, 0, 0) and self.file.peek(1)[:1] == b"\0":
            self.read(4)  # Kaldi writes the header of an empty matrix one field too long
        try:
            size = codec.compressed_size(header)
            return (size,), _BYTE, header if all(header[3:]) else (1, 0, 0, 0, 0)
        except FormatError as error:
            raise self.error(error) from None

    def _read_binary(self) -> Array:
        shape, dtype, compressed = self.read_binary_layout()
        values = self.read_values(shape, dtype)
        if compressed is None:
            return values
        matrix = np.empty(compressed[3:], np.float32)
        codec.decompress(compressed, values, matrix)
        return matrix

    def read_size(self) -> int:
        if not 0 <= (size := self.read_int()) < 2**31:
            raise self.error(f"the header gives an impossible size, {size}")
        return size

    def read_array(self, dtype: DTypeLike | None = None, ndim: int | None = None) -> Array:
        """A matrix or a vector, plain or compressed, as `dtype`. With None it stays as stored, and text is float32."""
        if self.binary:
            array = self._read_binary()
        else:
            array, rows, cols, is_matrix = self._read_text(dtype)
            if ndim == 2 or rows > 1 or (is_matrix and ndim is None):
                if rows and not cols:
                    raise self.error("the rows of the matrix differ in length")
                array = array.reshape(rows, cols)
        if ndim is not None and array.ndim != ndim:
            raise self.error("expected a matrix, not a vector" if ndim == 2 else "expected a vector, not a matrix")
        return array if dtype is None else array.astype(dtype, copy=False)

    def read_stored_shape(self) -> tuple[int, ...]:
        """The shape of a matrix in a table. In a file, binary values are stepped over."""
        self.read_header()
        if not self.binary or not self.file.seekable():
            return self.read_matrix(None).shape
        shape, dtype, compressed = self.read_binary_layout()
        if len(shape) == 1 and not compressed:
            raise self.error("expected a matrix, not a vector")
        if not self.skip(size := math.prod(shape) * dtype.itemsize):
            raise self.cut_short(size, "fewer")
        return tuple(compressed[3:]) if compressed else shape

    def read_matrix(self, dtype: DTypeLike | None = np.float32) -> Array:
        return self.read_array(dtype, 2)

    def read_vector(self, dtype: DTypeLike | None = np.float32) -> Array:
        return self.read_array(dtype, 1)

    def read_packed(self, dtype: DTypeLike = np.float32) -> Array:
        """The lower triangle of a symmetric matrix, row after row, as a 1-D array."""
        if not self.binary:
            values = self._read_text(dtype)[0]
            if math.isqrt(8 * len(values) + 1) ** 2 != 8 * len(values) + 1:
                raise self.error(f"{len(values)} numbers do not make a triangle")
            return values
        if (token := self.read_token()) not in ("FP", "DP"):
            raise self.error(f"expected a packed matrix, but found {token[:20]!r}")
        size = self.read_size()
        return self.read_values((size * (size + 1) // 2,), _REALS[token[0]]).astype(dtype, copy=False)

    def read_symmetric(self, dtype: DTypeLike = np.float32) -> Array:
        """The same as a full square matrix."""
        packed = self.read_packed(dtype)
        size = math.isqrt(2 * len(packed))
        lower = np.tri(size, dtype=bool)
        matrix = np.empty((size, size), packed.dtype)
        matrix[lower] = matrix.T[lower] = packed
        return matrix


def skip_byte_order_mark(file: io.BufferedReader) -> None:
    if file.peek(3).startswith(b"\xef\xbb\xbf"):
        file.read(3)


@contextlib.contextmanager
def open_object(name: StrPath, *, allow_pipes: bool = False) -> Iterator[ObjectReader]:
    """A reader that stands at the start of the object in an rxfilename, such as a model, and knows if it is binary."""
    with open_input(name, allow_pipes=allow_pipes) as file:
        skip_byte_order_mark(file)
        reader = ObjectReader(file, describe(name))
        reader.read_header()
        yield reader
