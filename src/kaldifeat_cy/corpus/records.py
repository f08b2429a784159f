"""What passes between the coordinator and the workers."""

from typing import NamedTuple

from .inputs import Source


class Utterance(NamedTuple):
    """Work to do."""

    key: str
    source: Source
    size: int  # of the source's file, in bytes
    recording: str
    cut: tuple[float, float, int | None] | None  # the start, end and channel of a segment
    origin: str  # stands for the source and the cut
    stamp: str | None  # stands for the state of the audio
    revision: int  # how often features have been stored for this key before


class Shard(NamedTuple):
    number: int
    utterances: list[Utterance]
    seconds: float  # an estimate


class Entry(NamedTuple):
    """Work that is done: a row of a shard's index."""

    key: str
    origin: str
    stamp: str | None
    revision: int
    position: int  # the offset in the archive, or the size of the .npy file
    frames: int
    seconds: float
    notes: str  # warnings, one on each line


class Result(NamedTuple):
    """A line of each of the final lists."""

    key: str
    shard: str
    position: int
    frames: int
    seconds: float
    notes: str


class Failure(NamedTuple):
    key: str
    reason: str
