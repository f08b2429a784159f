"""The plainest WAV files, without Python's cost for each file, which in a corpus of short ones outweighs the reading."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint16_t, uint32_t
from libc.stdio cimport _IONBF, FILE, fclose, fopen, fread, setvbuf
from libc.string cimport memcmp

import numpy as np


cdef extern from "Python.h":
    bytes PyUnicode_EncodeFSDefault(text)

cdef extern from "<sys/stat.h>" nogil:
    struct file_status "stat":
        long long st_size
    int stat(const char *path, file_status *status)


cdef packed struct Header:
    char[4] magic
    uint32_t riff_size
    char[8] format_name
    uint32_t format_size
    uint16_t encoding, channels
    uint32_t rate, byte_rate
    uint16_t block_size, bits
    char[4] data_name
    uint32_t data_size

cdef enum:
    LARGEST = 1 << 30  # bytes of audio that are read in one call

cdef object EMPTY = np.empty, INT16 = np.dtype(np.int16)


cdef bint is_simple(const Header *header, long long size) noexcept nogil:
    return (
        memcmp(header.magic, b"RIFF", 4) == 0 and header.riff_size == size + 36
        and memcmp(header.format_name, b"WAVEfmt ", 8) == 0 and header.format_size == 16
        and header.encoding == 1 and header.channels == 1 and header.block_size == 2 and header.bits == 16
        and 0 < header.rate <= 0x7FFFFFFF
        and memcmp(header.data_name, b"data", 4) == 0 and header.data_size == size and size % 2 == 0
    )


cdef FILE *open_simple(const char *path, Header *header) noexcept nogil:
    """The file, standing at its first sample, or NULL. A named pipe has no size, so it is never opened."""
    cdef file_status status
    if stat(path, &status) != 0:
        return NULL
    cdef long long size = status.st_size - <long long>sizeof(Header)
    cdef FILE *file = fopen(path, "rb") if 0 < size < LARGEST else NULL
    if file == NULL:
        return NULL
    setvbuf(file, NULL, _IONBF, 0)
    if fread(header, sizeof(Header), 1, file) == 1 and is_simple(header, size):
        return file
    fclose(file)
    return NULL


cdef object read_file(str path, bint length_only):
    if not path.endswith(".wav") or "\0" in path:
        return None
    cdef bytes encoded = PyUnicode_EncodeFSDefault(path)
    cdef const char *name = encoded
    cdef Header header
    cdef Py_buffer view
    cdef size_t found
    with nogil:
        file = open_simple(name, &header)
    if file == NULL:
        return None
    try:
        if length_only:
            return header.data_size // 2, header.rate
        samples = EMPTY(header.data_size // 2, INT16)
        PyObject_GetBuffer(samples, &view, PyBUF_WRITABLE)
        with nogil:
            found = fread(view.buf, 1, header.data_size, file)
        PyBuffer_Release(&view)
        return (samples, header.rate) if found == header.data_size else None
    finally:
        fclose(file)


def read_simple(str path not None):
    """(samples, rate) of mono 16-bit PCM with a 44-byte header that is true to the file's size, or else None."""
    return read_file(path, False)


def read_simple_length(str path not None):
    """The same, with the number of samples in their place."""
    return read_file(path, True)


def duration(double count, double rate):
    """Seconds, as Kaldi has them: a quotient in float32."""
    return <float>(<float>count / rate)
