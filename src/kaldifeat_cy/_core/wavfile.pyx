"""The plainest WAV files, without Python's cost for each file, which in a corpus of short ones outweighs the reading.

They hold mono 16-bit PCM, with sizes that are true to the file's. Any other file gives None.
"""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.limits cimport LLONG_MAX, LONG_MAX
from libc.stdint cimport uint16_t, uint32_t
from libc.stdio cimport _IONBF, FILE, SEEK_SET, fclose, fopen, fread, fseek, setvbuf
from libc.string cimport memcmp, memcpy

from .base cimport Floats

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

cdef packed struct Chunk:
    char[4] name
    uint32_t size

cdef enum:
    LARGEST = 1 << 30  # bytes of audio that are read in one call
    HEAD = 256  # bytes within which the samples must begin; ffmpeg puts its name before them

cdef object EMPTY = np.empty, FROM_BUFFER = np.frombuffer, INT16 = np.dtype(np.int16)


cdef size_t find_samples(const char *head, size_t available, long long size, uint32_t *rate) noexcept nogil:
    """Where the samples begin in a file of `size` bytes, or 0."""
    cdef Header header
    cdef Chunk chunk
    cdef long long at = sizeof(Header)
    if available < sizeof(Header):
        return 0
    memcpy(&header, head, sizeof(Header))
    rate[0] = header.rate
    if not (
        memcmp(header.magic, b"RIFF", 4) == 0 and header.riff_size == size - 8
        and memcmp(header.format_name, b"WAVEfmt ", 8) == 0 and header.format_size == 16
        and header.encoding == 1 and header.channels == 1 and header.block_size == 2 and header.bits == 16
        and 0 < header.rate <= 0x7FFFFFFF
    ):
        return 0
    while at + <long long>sizeof(Chunk) <= <long long>available:
        memcpy(&chunk, head + at, sizeof(Chunk))
        at += sizeof(Chunk)
        if memcmp(chunk.name, b"fmt ", 4) == 0 or chunk.size % 2:
            break
        if memcmp(chunk.name, b"data", 4) == 0:
            return at if 0 < chunk.size == size - at else 0
        at += chunk.size
    return 0


cdef FILE *open_range(const char *path, long long offset, long long *size, long long most) noexcept nogil:
    """The file, standing at `offset`, or NULL. A named pipe has no size, so it is never opened."""
    cdef file_status status
    if stat(path, &status) != 0 or offset > LONG_MAX:
        return NULL
    if size[0] < 0:
        size[0] = status.st_size - offset
    cdef FILE *file = fopen(path, "rb") if 0 < size[0] <= min(status.st_size - offset, most) else NULL
    if file != NULL:
        setvbuf(file, NULL, _IONBF, 0)
        if offset and fseek(file, <long>offset, SEEK_SET) != 0:
            fclose(file)
            return NULL
    return file


cdef object read_file(str path, long long offset, long long size, double wanted_rate, bint length_only):
    if "\0" in path or (size < 0 and not path.endswith(".wav")):
        return None
    cdef bytes encoded = PyUnicode_EncodeFSDefault(path)
    cdef const char *name = encoded
    cdef char[HEAD] head
    cdef Py_buffer view
    cdef size_t found = 0, start = 0
    cdef uint32_t rate = 0
    with nogil:
        file = open_range(name, offset, &size, LLONG_MAX if length_only else LARGEST)
        if file != NULL:
            found = fread(head, 1, min(size, <long long>HEAD), file)
            start = find_samples(head, found, size, &rate)
    if file == NULL:
        return None
    try:
        if not start or 0 != wanted_rate != rate:
            return None
        if length_only:
            return (size - start) // 2, rate
        samples = EMPTY((size - start) // 2, INT16)
        PyObject_GetBuffer(samples, &view, PyBUF_WRITABLE)
        with nogil:
            memcpy(view.buf, head + start, found - start)
            found += fread(<char *>view.buf + (found - start), 1, size - found, file)
        PyBuffer_Release(&view)
        return (samples, rate) if <long long>found == size else None
    finally:
        fclose(file)


def read_simple(str path not None, long long offset=0, size=None, double wanted_rate=0):
    """(samples, rate) of a file whose name ends in .wav, or of `size` bytes at `offset` in any file.

    With a `wanted_rate`, a file at another is not read.
    """
    return read_file(path, offset, -1 if size is None else size, wanted_rate, False)


def read_simple_length(str path not None):
    """The same, with the number of samples in their place."""
    return read_file(path, 0, -1, 0, True)


def view_simple(bytes data not None, double wanted_rate):
    """The same for a file's contents. The samples are a view of them."""
    cdef uint32_t rate = 0
    cdef size_t start = find_samples(data, min(len(data), <Py_ssize_t>HEAD), len(data), &rate)
    return (FROM_BUFFER(data, INT16, -1, start), rate) if start and wanted_rate in (0, rate) else None


def read_small(str path not None, long long most):
    """The contents of any regular file that has from 1 to `most` bytes. Others, and any failure, give None."""
    if "\0" in path:
        return None
    cdef bytes encoded = PyUnicode_EncodeFSDefault(path)
    cdef const char *name = encoded
    cdef char *to
    cdef long long size = -1, found
    with nogil:
        file = open_range(name, 0, &size, most)
    if file == NULL:
        return None
    try:
        data = PyBytes_FromStringAndSize(NULL, size)
        to = data
        with nogil:
            found = fread(to, 1, size, file)
        return data if found == size else None
    finally:
        fclose(file)


def unpack_24_bits(const unsigned char[::1] data not None, bint big_endian):
    """Integers of three bytes, for which NumPy has no type, as float32 in [-1, 1]."""
    cdef size_t count = data.shape[0] // 3, index
    cdef const unsigned char *at = &data[0] if count else NULL
    cdef Floats floats = Floats.allocate((count,))
    cdef float *out = floats.data
    cdef float scale = 1.0 / 0x800000
    cdef int low = 2 * big_endian, high = 2 - low
    with nogil:
        for index in range(count):
            out[index] = scale * <float>(<signed char>at[high] * 0x10000 + at[1] * 0x100 + at[low])
            at += 3
    return floats.array


def duration(double count, double rate):
    """Seconds, as Kaldi has them: a quotient in float32."""
    return <float>(<float>count / rate)
