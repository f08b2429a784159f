"""The audio in tar files, such as WebDataset's and WeNet's shards. It is read where it lies, not unpacked."""

import io
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from typing import BinaryIO

from ..errors import explain
from .records import NO_KEY, Clip, Failure
from .sources import Source, regular_file

_BLOCK = tarfile.BLOCKSIZE
_READ_AHEAD = 8 * _BLOCK  # a transcript with its headers, and those of the next recording
_LONGEST_HEADER = 1 << 24
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
# A short name with no prefix, size and checksum in octal, and the type of a regular file or of extended attributes.
_PLAIN_HEADER = re.compile(rb"(.{100}).{24}([0-7]{11})[\0 ].{12}([0-7]{6})\0 ([0x]).{100}ustar.{83}\0", re.DOTALL)
_IDLE_ATTRIBUTES = re.compile(rb"(?:[0-9]+ [acm]time=[0-9.]+\n)+")
_CHECKSUM = slice(148, 156)


class _Headers(io.BufferedReader):
    """A file of which only headers are read. tarfile would allocate whatever size a damaged one claims for itself."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > _LONGEST_HEADER:
            raise tarfile.ReadError(f"the header before byte {self.tell()} is damaged: it claims {size} bytes")
        return super().read(size)


def read_tar(path: str, is_wanted: Callable[[str], bool]) -> Iterator[Clip | Failure]:
    """The members of which `is_wanted` approves. Damage ends them with a failure, since it hides what follows."""
    places: dict[str, tuple[int, int]] = {}
    folder = os.path.splitext(os.path.basename(path))[0]
    try:
        if os.path.exists(path) and not regular_file(path):
            raise tarfile.ReadError("this is not a regular file")
        with _Headers(io.FileIO(path), _READ_AHEAD) as file:
            for name, place in _members(file):
                if not is_wanted(name):
                    continue
                if found := places.get(place) if isinstance(place, str) else place:
                    places[name] = found
                    yield Clip("", Source(path, found[0], False, found[1], name), None, f"{folder}/{name}")
                else:
                    yield Failure(NO_KEY, f"{path}: {name} is a link or a sparse file; pack the audio itself (tar -h)")
    except OSError as error:
        yield Failure(NO_KEY, explain(error) if error.filename else f"{path}: {explain(error)}")
    except (tarfile.TarError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        yield Failure(NO_KEY, f"{path}: cannot list all of this tar file: {error}")


def _members(file: BinaryIO) -> Iterator[tuple[str, tuple[int, int] | str | None]]:
    """Each file's name, and where its bytes are: (offset, size), the name of an earlier member, or nowhere."""
    if file.read(8).startswith(_COMPRESSED) and file.seek(257) and file.read(5) != b"ustar":
        raise tarfile.ReadError("it is compressed, so it cannot be read in place; unpack it, or run gunzip on it")
    end, position = file.seek(0, os.SEEK_END), file.seek(0)
    with tarfile.TarFile(fileobj=file) as archive:
        while True:
            if plain := None if archive.pax_headers else _plain_member(file, position):
                name, start, size = plain
                position = start + size + -size % _BLOCK
                place: tuple[int, int] | str | None = start, size
            else:
                file.seek(position)
                if (block := file.read(_BLOCK)) == bytes(_BLOCK):  # the end, or the joint of two archives
                    if (position := _after_zeros(file)) == end:
                        return
                    continue
                if len(block) < _BLOCK:
                    raise tarfile.ReadError("it is cut short")
                file.seek(position)
                member = tarfile.TarInfo.fromtarfile(archive)
                if archive.offset <= position or member.size < 0:
                    raise tarfile.ReadError(f"the header at byte {position} is damaged")
                name, position = member.name, archive.offset
                if member.isdir():
                    continue
                is_whole = member.isreg() and not member.issparse()
                place = (member.offset_data, member.size) if is_whole else member.linkname if member.islnk() else None
            if position > end:
                raise tarfile.ReadError(f"it is cut short inside {name}")
            yield name, place


def _after_zeros(file: BinaryIO) -> int:
    while (data := file.read(1 << 16)) and not data.strip(b"\0"):
        pass
    rest = len(data.lstrip(b"\0"))
    return (file.tell() - rest) // _BLOCK * _BLOCK if rest else file.tell()


def _plain_member(file: BinaryIO, position: int) -> tuple[str, int, int] | None:
    """The name, offset and size of a member of the commonest kind, ten times as fast as tarfile finds them."""
    file.seek(position)
    data = file.read(3 * _BLOCK)
    for start in (0, 2 * _BLOCK):
        header = data[start : start + _BLOCK]
        if not (match := _PLAIN_HEADER.match(header)):
            break
        name, size, checksum, kind = match.groups()
        total = (zlib.adler32(header) & 0xFFFF) - 1  # the sum of the bytes, where that is below 65521
        if total - sum(header[_CHECKSUM]) + 8 * ord(" ") != int(checksum, 8):
            break
        if kind == tarfile.REGTYPE:
            return os.fsdecode(name.partition(b"\0")[0]), position + start + _BLOCK, int(size, 8)
        if not _IDLE_ATTRIBUTES.fullmatch(data, _BLOCK, _BLOCK + min(int(size, 8), _BLOCK + 1)):
            break
    return None
