"""Line-based text files, as any editor saves them."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from ..errors import FormatError

MAX_LINE = 1 << 28  # characters; a spk2utt line for a million utterances is a tenth of it
BLANKS = " \t\r\n\v\f"  # Kaldi's white space: a no-break space, say, is part of a key


def read_lines(file: IO[bytes], name: str) -> Iterator[tuple[int, str]]:
    """Yield (line number, stripped text) for each line that is not blank. `name` is for messages.

    The text is UTF-8. Other bytes pass through as surrogates, as in Python's file names, so keys keep their bytes.
    """
    text = io.TextIOWrapper(file, encoding="utf-8", errors="surrogateescape")
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if "\0" in line:
                raise FormatError(f"{name}, line {number}: this is binary data or UTF-16; save it as UTF-8 text")
            if len(line) == MAX_LINE:
                raise FormatError(f"{name}, line {number}: longer than the limit of {MAX_LINE} characters")
            # Files joined with `cat` carry a byte-order mark in front of later lines too.
            if line := line.removeprefix(codecs.BOM_UTF8.decode()).strip(BLANKS):
                yield number, line
    finally:
        if not file.closed:
            text.detach()
