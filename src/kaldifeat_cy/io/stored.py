"""A kind of table value for passing matrices on as they are stored: a compressed one stays compressed."""

from typing import Any

import numpy as np

from .._core import codec
from ..arrays import Floats
from .kinds import Kind, Pieces, find_encoder
from .objects import COMPRESSED_HEADER, COMPRESSED_TOKENS, ObjectReader

_encode_matrix = find_encoder("matrix", False)


class _Compressed:
    """A compressed matrix that is decoded only for text or for a range."""

    def __init__(self, token: str, header: Any, payload: Any) -> None:
        self.token, self.header, self.payload = token, header, payload

    def __array__(self, *_: object, **__: object) -> Floats:
        matrix = np.empty(self.header[3:], np.float32)
        codec.decompress(self.header, self.payload, matrix)
        return matrix


def _read(reader: ObjectReader) -> Any:
    reader.read_header()
    if not reader.binary or (token := reader.peek_token()) not in COMPRESSED_TOKENS:
        return reader.read_matrix()
    shape, dtype, header = reader.read_binary_layout()
    return _Compressed(token, header, reader.read_values(shape, dtype))


def _encode(value: Any, binary: bool) -> Pieces:
    if binary and type(value) is _Compressed:
        return b"\0B%b %b" % (value.token.encode(), COMPRESSED_HEADER.pack(*value.header[1:])), value.payload
    return _encode_matrix(value, binary)


STORED_MATRIX = Kind(_read, _encode)
