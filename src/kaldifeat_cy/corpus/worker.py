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
from .inputs import Source
from .recordings import open_recording
from .records import Entry, Failure, Shard, Utterance
from .store import stage_index

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
            for source, utterances in itertools.groupby(shard.utterances, lambda utterance: utterance.source):
                outcomes += self._from_source(source, list(utterances), writer)
        entries = [outcome for outcome in outcomes if isinstance(outcome, Entry)]
        stage_index(folder, writer.size, entries, [outcome for outcome in outcomes if isinstance(outcome, Failure)])
        return folder.name

    def _from_source(
        self, source: Source, utterances: list[Utterance], writer: ShardWriter
    ) -> Iterator[Entry | Failure]:
        if source.is_command and self.command_folder:
            source = source._replace(location=f"cd {shlex.quote(self.command_folder)} || exit; {source.location}")
        try:
            recording = open_recording(
                source, utterances[0].size, self.scratch, to_cut=len(utterances) > 1 or bool(utterances[0].cut)
            )
        except (OSError, ValueError) as error:
            yield from (_failure(utterance, error) for utterance in utterances)
            return
        with contextlib.closing(recording):
            for utterance in utterances:
                try:
                    features, frames, seconds, notes = self.front_end(utterance, recording, self.scratch)
                except (OSError, ValueError) as error:
                    yield _failure(utterance, error)
                    continue
                try:
                    position = writer.write(utterance.key, features, self.front_end.computer.bins_first)
                except ValueError as error:  # values that compression cannot hold
                    yield _failure(utterance, error)
                else:
                    key, *_, origin, stamp, revision = utterance
                    yield Entry(key, origin, stamp, revision, position, frames, seconds, "\n".join(notes))
                del features  # so that two long ones are not held at once


def _failure(utterance: Utterance, error: Exception) -> Failure:
    if is_full_disk(error):  # under a temporary file, which is no fault of this utterance
        raise error
    return Failure(utterance.key, explain(error))
