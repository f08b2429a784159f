"""Script (scp) files: a key on each line, and where its value is."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ..errors import FormatError, explain
from .kinds import Kind
from .objects import ObjectReader, skip_byte_order_mark
from .ranges import apply_range, split_range
from .streams import describe, naming_key, open_input, split_offset
from .text import read_lines

_LINE = re.compile(r"(\S+)\s+(.+)", re.ASCII | re.DOTALL)


def script_lines(file: io.BufferedReader, name: str) -> Iterator[tuple[str, str]]:
    """Yield (key, location) for each line of an open script."""
    for number, line in read_lines(file, name):
        if not (match := _LINE.match(line)):
            raise FormatError(f"{name}, line {number}: expected a key and a file or command, but found {line[:80]!r}")
        yield match[1], match[2]


def read_script(name: str, *, allow_pipes: bool = False) -> dict[str, str]:
    """The location of each key of a script, in order. A repeated key is an error."""
    locations: dict[str, str] = {}
    with open_input(name, allow_pipes=allow_pipes) as file:
        for key, location in script_lines(file, describe(name)):
            if key in locations:
                raise FormatError(f"{describe(name)}: the key {key} appears twice")
            locations[key] = location
    return locations


class Loader:
    """Reads the values that scp lines point to. The last archive stays open, as the next line may use it."""

    def __init__(self, kind: Kind, allow_pipes: bool) -> None:
        self._read, self._short_cut = kind.read, kind.short_cut
        self._allow_pipes = allow_pipes
        self._archive: ObjectReader | None = None
        self._whole: tuple[str, Any] | None = None  # the value from which the last range was cut

    def load(self, key: str, location: str, permissive: bool = False) -> Any:
        """The value at `location`. An error names the key; if `permissive`, it is a warning and the value is None."""
        try:
            return self._load(key, location)
        except (FormatError, OSError) as error:
            if not permissive:
                raise
            warnings.warn(f"{explain(error)}; skipped", stacklevel=2)
            return None

    def _load(self, key: str, location: str) -> Any:
        try:
            if self._short_cut and (value := self._short_cut(location)) is not None:
                return value
            if location[-1] != "]":
                return self._load_whole(key, location)
            source, span = split_range(location)
            if self._whole is None or self._whole[0] != source:
                self._whole = source, self._load_whole(key, source)
            return apply_range(self._whole[1], span, f"{source}, key {key}")
        except FormatError:
            raise
        except OSError as error:
            raise naming_key(error, key) from None
        except ValueError as error:
            raise ValueError(f"key {key}: {error}") from None

    def _load_whole(self, key: str, source: str) -> Any:
        path, offset = split_offset(source)
        if offset is None or source[0] == "|":
            with open_input(source, allow_pipes=self._allow_pipes) as file:
                skip_byte_order_mark(file)
                return self._read(ObjectReader(file, describe(source), key))
        if self._archive is None or self._archive.name != path:
            self.close()
            self._archive = ObjectReader(open(path, "rb"), path, in_archive=True)  # noqa: SIM115
        self._archive.key = key
        self._archive.file.seek(offset)
        return self._read(self._archive)

    def close(self) -> None:
        if self._archive:
            self._archive.file.close()
        self._archive = None
