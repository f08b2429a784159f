"""Copying an archive a block at a time, where decoding and encoding would give the same bytes."""

import os
import re
import struct

from .table_writer import TableWriter

_BLOCK = 1 << 20
_ENTRY_STARTS = {
    "matrix": (re.compile(rb"[!-~]+ \0BFM \x04....\x04....", re.DOTALL), struct.Struct("<IxI")),
    "vector": (re.compile(rb"[!-~]+ \0BFV \x04....", re.DOTALL), struct.Struct("<I")),
}


def copy_plain_entries(path: str, kind: str, writer: TableWriter) -> tuple[int, int]:
    """Copy the leading entries of an archive that are whole binary floats of `kind`. Returns their count and bytes.

    It stops at anything else, even a large or empty entry: the ordinary reader takes over from there.
    """
    pattern, sizes = _ENTRY_STARTS[kind]
    find, unpack, back = pattern.match, sizes.unpack_from, sizes.size
    block = memoryview(bytearray(min(_BLOCK, os.path.getsize(path))))
    count = total = kept = last = 0
    with open(path, "rb", buffering=0) as file:
        while True:
            filled, end = kept + file.readinto(block[kept:]), 0
            while match := find(block, end, filled):
                shape = unpack(block, (start := match.end()) - back)
                if not start < (stop := start + 4 * (shape[0] * shape[1] if back > 4 else shape[0])) <= filled:
                    break
                last, end = end, stop
                count += 1
            if not end:
                return count, total
            writer.write_encoded(bytes(block[last : last + 256]).split()[0].decode(), block[:end])
            total += end
            kept = filled - end
            block[:kept] = block[end:filled]
