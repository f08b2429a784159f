"""A worker's job: compute one shard into a scratch folder."""

import contextlib
import dataclasses
import errno
import itertools
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ..errors import explain
from .formats import FORMATS, ShardWriter
from .front_end import FrontEnd
from .recordings import Recording, open_recording
from .records import Entry, Failure, Shard, Utterance
from .store import stage_index

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BATCH_FILES, _BATCH_BYTES = 16, 1 << 21


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _NO_ROOM


@dataclasses.dataclass(frozen=True)
class Job:
    """What all shards of a run have in common."""

    front_end: FrontEnd
    format: str
    compress: bool
    scratch: Path
    command_folder: str | None  # where commands are to run, if the workers were started elsewhere

    def __call__(self, shard: Shard) -> str:
        """Returns the name of the folder with the result. Each attempt has its own, as a cluster may make several."""
        folder = self.scratch / f"{shard.number}-{os.urandom(8).hex()}"
        try:
            folder.mkdir()
        except FileNotFoundError:
            raise FileNotFoundError(f"a worker cannot see {self.scratch}; is the output on shared storage?") from None
        outcomes: list[Entry | Failure] = []
        with contextlib.closing(FORMATS[self.format](folder, self.compress)) as writer:
            for batch in _batches(shard.utterances):
                with contextlib.ExitStack() as stack:
                    for utterances, recording in [(group, self._open(group, stack)) for group in batch]:
                        outcomes += (self._do(utterance, recording, writer) for utterance in utterances)
        entries = [outcome for outcome in outcomes if isinstance(outcome, Entry)]
        stage_index(folder, writer.size, entries, [outcome for outcome in outcomes if isinstance(outcome, Failure)])
        return folder.name

    def _open(self, utterances: list[Utterance], stack: contextlib.ExitStack) -> Recording | Exception:
        first = utterances[0]
        source, to_cut = first.source, len(utterances) > 1 or first.cut is not None
        if source.is_command and self.command_folder:
            source = source._replace(location=f"cd {shlex.quote(self.command_folder)} || exit; {source.location}")
        try:
            recording = open_recording(source, first.size, self.scratch, to_cut=to_cut)
        except (OSError, ValueError) as error:
            return error
        stack.callback(recording.close)
        return recording

    def _do(self, utterance: Utterance, recording: Recording | Exception, writer: ShardWriter) -> Entry | Failure:
        if isinstance(recording, Exception):
            return _failure(utterance, recording)
        try:
            features, frames, seconds, notes = self.front_end(utterance, recording, self.scratch)
        except (OSError, ValueError) as error:
            return _failure(utterance, error)
        try:
            position = writer.write(utterance.key, features, self.front_end.computer.bins_first)
        except ValueError as error:  # values that compression cannot hold
            return _failure(utterance, error)
        key, *_, origin, stamp, revision = utterance
        return Entry(key, origin, stamp, revision, position, frames, seconds, "\n".join(notes))


def _batches(utterances: list[Utterance]) -> Iterator[list[list[Utterance]]]:
    """The utterances of each source, for several small files at a time.

    Decoding a file drives the interpreter out of the caches, so opening files in a row is quicker.
    """
    batch: list[list[Utterance]] = []
    size = 0
    for source, group in itertools.groupby(utterances, lambda utterance: utterance.source):
        batch.append(list(group))
        size += _BATCH_BYTES if source.is_command else batch[-1][0].size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = [], 0
    yield batch


def _failure(utterance: Utterance, error: Exception) -> Failure:
    if is_full_disk(error):  # under a temporary file, which is no fault of this utterance
        raise error
    return Failure(utterance.key, explain(error))
