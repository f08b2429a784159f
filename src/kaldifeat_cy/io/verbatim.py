"""Copying a table a block at a time, for as long as decoding and encoding would give the same bytes.

That holds for whole binary entries of floats. At anything else, even a large or empty entry or an untidy line, the copy
stops, and the ordinary reader takes over. So nothing here reports bad input.
"""

import contextlib
import io
import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from .kinds import KINDS
from .specifiers import parse_rspecifier
from .streams import is_command, is_standard
from .table_reader import Entries, open_entries
from .table_writer import TableWriter

_BLOCK = 1 << 20
_SCRIPT_LINE = re.compile(rb"([!-~]+ )([!-{]+):([0-9]{1,18})\n")


class _Layout(NamedTuple):
    start: re.Pattern[bytes]  # of an entry; group 1 is the key and its space
    header_size: int
    sizes: struct.Struct  # within the header


_LAYOUTS = {
    "matrix": _Layout(re.compile(rb"([!-~]+ )\0BFM \x04....\x04....", re.DOTALL), 15, struct.Struct("<6xIxI")),
    "vector": _Layout(re.compile(rb"([!-~]+ )\0BFV \x04....", re.DOTALL), 10, struct.Struct("<6xI")),
}

# The bytes of whole entries, and for each its key, with the space, and where it starts.
_Batch = tuple[memoryview, list[tuple[bytes, int]]]


def _entry_end(layout: _Layout, block: memoryview, start: int, limit: int) -> tuple[bytes, int]:
    """The key and the end of the entry at `start`, whose header lies before `limit`. The end is 0 if it will not do."""
    if not (match := layout.start.match(block, start, limit)):
        return b"", 0
    shape = layout.sizes.unpack_from(block, match.end(1))
    count = shape[0] * shape[1] if len(shape) == 2 else shape[0]
    return match[1], match.end() + 4 * count if count else 0


def _from_archive(path: str, layout: _Layout, block: memoryview) -> Iterator[_Batch]:
    kept = 0
    with io.FileIO(path) as file:
        while True:
            filled, start, index = kept + file.readinto(block[kept:]), 0, []
            while 0 < (entry := _entry_end(layout, block, start, filled))[1] <= filled:
                index.append((entry[0], start))
                start = entry[1]
            if not index:
                return
            yield block[:start], index
            kept = filled - start
            block[:kept] = block[start:filled]


def _from_script(path: str, layout: _Layout, block: memoryview) -> Iterator[_Batch]:
    """Entries are added until the block is half full, so one that is half a block long always fits."""
    start = 0
    index: list[tuple[bytes, int]] = []
    with open(path, "rb") as script, contextlib.ExitStack() as stack:
        name = archive = None
        while match := _SCRIPT_LINE.fullmatch(script.readline(4096)):
            key = match[1]
            values = start + len(key) + layout.header_size
            try:
                if archive is None or name != match[2]:
                    stack.close()
                    name = match[2]
                    archive = stack.enter_context(io.FileIO(name))
                archive.seek(int(match[3]))
                block[start : start + len(key)] = key
                found = archive.readinto(block[start + len(key) : values])
                end = _entry_end(layout, block, start, start + len(key) + found)[1]
                if not end or archive.readinto(block[values:end]) < end - values:
                    break
            except OSError:
                break
            index.append((key, start))
            start = end
            if 2 * start >= len(block):
                yield block[:start], index
                start, index = 0, []
    if index:
        yield block[:start], index


def copy_plain_entries(specifier: str, kind: str, writer: TableWriter, allow_pipes: bool) -> tuple[int, Entries | None]:
    """Copy the leading entries of a table that need no change. Returns their number and, unless it is 0, the rest."""
    parsed = parse_rspecifier(specifier)
    name = parsed.name
    is_file = not is_standard(name) and not is_command(name) and os.path.isfile(name)
    if not is_file or kind not in _LAYOUTS or not writer.takes_encoded:
        return 0, None
    batches, size = (_from_script, 2 * _BLOCK) if parsed.is_script else (_from_archive, _BLOCK)
    count = copied = 0
    for entries, index in batches(name, _LAYOUTS[kind], memoryview(bytearray(size))):
        writer.write_encoded(entries, index)
        count, copied = count + len(index), copied + len(entries)
    rest = parsed._replace(resume_at=count if parsed.is_script else copied)
    return count, open_entries(rest, KINDS[kind], allow_pipes) if count else None
