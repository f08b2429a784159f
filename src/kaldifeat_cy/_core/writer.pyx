"""Keys and their values to an archive: the steps that are taken for every entry of a table."""

from cpython.unicode cimport PyUnicode_AsEncodedString
from libc.stdint cimport int64_t

from .reader cimport LONGEST_WORD


cpdef bytes encode_token(token, str what="a token"):
    """The bytes of a key or a word, which must be a string without white space."""
    if not isinstance(token, str):
        raise TypeError(f"{what} must be a string, not {token!r:.80}")
    cdef bytes data = PyUnicode_AsEncodedString(token, "utf-8", "surrogateescape")
    cdef const unsigned char *letters = data
    cdef Py_ssize_t valid = 0
    while letters[valid] > c" ":  # at the latest, the closing 0 stops this
        valid += 1
    if not 0 < valid == len(data):
        raise ValueError(f"{what} must not be empty or hold white space or control characters, but it is {token!r:.80}")
    if valid > LONGEST_WORD:
        raise ValueError(f"{what} has at most {<int>LONGEST_WORD} bytes, but {token!r:.80} has {valid}")
    return data


cdef class Writer:
    """The base of `TableWriter`, which opens the files and supplies `_write_file`, `_index` and `_fail_write`.

    `write` adds a buffer to the archive and returns its size; it is None if each value goes to a file of its own.
    If `indexed`, `_index` hears of each entry once it is written.
    """

    cdef object _encode, _write
    cdef bint _binary, _indexed
    cdef public int64_t _position
    cdef public bint _closed
    cdef public object _last_key

    def __init__(self, encode, bint binary, write, bint indexed):
        self._encode, self._binary, self._write, self._indexed = encode, binary, write, indexed

    def __setitem__(self, key, value):
        if self._closed:
            raise ValueError(f"cannot write the key {key}: the table is closed")
        cdef bytes start = encode_token(key, "a key") + b" "
        try:
            pieces = self._encode(value, self._binary)
        except ValueError as error:
            raise ValueError(f"key {key}: {error}") from None
        if self._write is None:
            self._write_file(key, pieces)
            return
        self._last_key = key
        cdef int64_t offset = self._position + len(start)
        try:
            self._write(start)
            self._position = offset
            for piece in pieces:
                self._position += <int64_t>self._write(piece)
        except OSError as error:
            raise self._fail_write(error) from None
        if self._indexed:
            self._index(start, offset)
