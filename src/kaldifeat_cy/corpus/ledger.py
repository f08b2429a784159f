"""The coordinator's lists: what the input names, what is stored, and so what is left to do.

They live in a temporary SQLite database, which spills to disk, so that memory does not grow with the corpus.
"""

import contextlib
import math
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..io.segments import read_segments
from .inputs import AUDIO_SUFFIXES, Corpus, Source
from .records import Entry, Failure, Result, Shard, Utterance

# A corpus is cut into about this many shards, within the limits below. The number of jobs has no say in it.
_SHARDS = 128
_SHORTEST_SHARD, _LONGEST_SHARD = 2**6, 2**14  # seconds
_MOST_UTTERANCES = 2**14
_QUICK_TO_ENTER = (".wav", ".flac", ".sph")  # so the segments of one such file may go to several shards
_DUPLICATES_SHOWN = 10
_NO_KEY = "-"
_STEPS_BETWEEN_SIGNALS = 100_000

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -32000;
    CREATE TABLE recordings (id, location, offset, is_command, size, stamp, origin);
    CREATE TABLE utterances (key, recording_id, start, stop, channel, cut);
    CREATE TABLE stored (key PRIMARY KEY, origin, stamp, revision, position, frames, seconds, notes, shard)
        WITHOUT ROWID;
    CREATE TABLE failed (key, reason);
    CREATE VIEW state AS
        SELECT u.rowid AS line, r.rowid AS recording_line, u.key, r.id, location, offset, is_command, size, r.stamp,
            r.stamp IS NULL AND s.stamp IS NOT NULL AS is_gone,
            start, stop, channel, r.origin || cut AS origin, revision, shard, position, frames, seconds, notes,
            s.origin IS r.origin || cut AS is_known,
            s.origin IS r.origin || cut AND (r.stamp IS NULL OR r.stamp IS s.stamp) AS is_done,
            -- Seconds of audio, guessed without opening anything. Even the shortest utterance takes some work.
            max(1, CASE WHEN stop > 0 THEN min(stop - start, 1e6) WHEN is_command OR offset THEN 30
                ELSE size / 32000.0 END) AS weight
        FROM utterances u CROSS JOIN recordings r ON r.id = recording_id LEFT JOIN stored s ON s.key = u.key;
"""


def _blob(text: str) -> bytes:
    """Keys and file names need not be valid UTF-8, which SQLite's text must."""
    return text.encode(errors="surrogateescape")


def _text(blob: bytes) -> str:
    return blob.decode(errors="surrogateescape")


class Standing(NamedTuple):
    """How the input relates to what is stored."""

    stored: int
    known: int  # stored utterances that the input still lists, with the same source
    done: int  # those of them whose audio has not changed
    without_audio: int  # those whose audio is gone
    to_do: int
    seconds_to_do: float


@contextlib.contextmanager
def open_ledger(corpus: Corpus) -> Iterator["Ledger"]:
    try:
        with contextlib.closing(sqlite3.connect("")) as database:
            database.set_progress_handler(lambda: False, _STEPS_BETWEEN_SIGNALS)
            yield Ledger(database, corpus)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:  # how Ctrl-C in that handler comes out
            raise KeyboardInterrupt from None
        raise OSError(f"cannot keep the list of utterances in the temporary folder (TMPDIR): {error}") from None


class Ledger:
    def __init__(self, database: sqlite3.Connection, corpus: Corpus) -> None:
        self._run, self._run_many = database.execute, database.executemany
        database.executescript(_SCHEMA)
        self._add_recordings(corpus)
        if corpus.segments:
            self._add_segments(corpus)
        else:
            order = "id" if corpus.sort_keys else "rowid"
            self._run(f"INSERT INTO utterances SELECT id, id, NULL, NULL, NULL, '' FROM recordings ORDER BY {order}")

    def _count(self, table: str) -> int:
        return int(self._run(f"SELECT count(*) FROM {table}").fetchone()[0])

    def _add_recordings(self, corpus: Corpus) -> None:
        rows = (
            (_blob(key), _blob(source.location), source.offset, source.is_command, *source.inspect(), source.digest())
            for key, source in corpus.recordings
        )
        self._run_many("INSERT INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        if not self._count("recordings"):
            hint = f"; looked for a wav.scp and for {' '.join(AUDIO_SUFFIXES)}" if corpus.sort_keys else ""
            raise ValueError(f"{corpus.name} has no recordings{hint}")
        self._require_unique("recordings", "id", "location", corpus.name)

    def _add_segments(self, corpus: Corpus) -> None:
        assert corpus.segments
        segments = read_segments(corpus.segments, lambda reason: self.add_failures([Failure(_NO_KEY, reason)]))
        rows = ((_blob(key), _blob(recording), *cut, repr(cut)) for key, recording, *cut in segments)
        self._run_many("INSERT INTO utterances VALUES (?, ?, ?, ?, ?, ?)", rows)
        if not self._count("utterances") + self._count("failed"):
            raise ValueError(f"{corpus.segments} is empty; remove it to take whole recordings")
        self._require_unique("utterances", "key", "recording_id", str(corpus.segments))
        orphans = self._run(
            "SELECT key, recording_id FROM utterances WHERE recording_id NOT IN (SELECT id FROM recordings)"
        )
        self.add_failures(Failure(_text(key), f"{corpus.name} has no recording {_text(id)}") for key, id in orphans)

    def _require_unique(self, table: str, key: str, detail: str, name: str) -> None:
        try:
            self._run(f"CREATE UNIQUE INDEX {table}_by_key ON {table} ({key})")
        except sqlite3.IntegrityError:
            self._refuse_repeats(table, key, detail, f"{name}: each key must be unique, but these are not")

    def require_distinct_spelling(self) -> None:
        """For keys that become file names where upper and lower case are the same."""
        problem = "this file system ignores case, so these keys would share a .npy file"
        self._refuse_repeats("utterances", "lower(key)", "key", problem)

    def _refuse_repeats(self, table: str, key: str, detail: str, problem: str) -> None:
        repeats = self._run(
            f"SELECT CAST({key} AS BLOB), count(*), min({detail}), max({detail}), count(*) OVER () FROM {table} "
            f"GROUP BY {key} HAVING count(*) > 1 LIMIT {_DUPLICATES_SHOWN}"
        ).fetchall()
        if repeats:
            lines = [f"  {_text(k)} appears {n} times: {_text(a)}, {_text(b)}" for k, n, a, b, _ in repeats]
            more = repeats[0][-1] - len(repeats)
            raise ValueError("\n".join([f"{problem}:", *lines, *([f"  and {more} more"] if more else [])]))

    def add_entries(self, shard: str, entries: Iterable[Entry]) -> None:
        """Note what a shard holds. For each key, the highest revision counts."""
        self._run_many(
            "INSERT INTO stored VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (key) DO UPDATE SET "
            "(origin, stamp, revision, position, frames, seconds, notes, shard) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) "
            "WHERE revision <= ?4",
            ((_blob(entry.key), *entry[1:], shard) for entry in entries),
        )

    def add_failures(self, failures: Iterable[Failure]) -> None:
        self._run_many("INSERT INTO failed VALUES (?, ?)", ((_blob(key), _blob(why)) for key, why in failures))

    def plan(self) -> Standing:
        """Fix the work of this run, once all that is stored has been added."""
        self._run(
            "CREATE TABLE plan AS SELECT key, id, location, offset, is_command, size, start, stop, channel, origin, "
            "stamp, ifnull(revision + 1, 0) AS revision, is_known, is_gone, is_done, weight "
            "FROM state ORDER BY recording_line, start, line"
        )
        self._seconds, seconds_to_do, *counts = self._run(
            "SELECT total(weight), total(weight * NOT is_done), total(is_known), total(is_done), "
            "total(is_done AND is_gone), total(NOT is_done) FROM plan"
        ).fetchone()
        known, done, without_audio, to_do = map(int, counts)
        return Standing(self._count("stored"), known, done, without_audio, to_do, seconds_to_do)

    def shards(self) -> Iterator[Shard]:
        """What is left of each shard. Finished utterances count in the cutting, so that a resumed run cuts alike."""
        limit = min(2 ** math.ceil(math.log2(max(self._seconds / _SHARDS, _SHORTEST_SHARD))), _LONGEST_SHARD)
        number, count, filled, left, seconds = 0, 0, 0.0, list[Utterance](), 0.0
        previous = None
        for *fields, _, _, is_done, weight in self._run("SELECT * FROM plan ORDER BY rowid"):
            recording, location = fields[1:3]
            may_cut = filled >= limit and (recording != previous or _text(location).lower().endswith(_QUICK_TO_ENTER))
            if may_cut or count == _MOST_UTTERANCES:
                if left:
                    yield Shard(number, left, seconds)
                number, count, filled, left, seconds = number + 1, 0, 0.0, [], 0.0
            count, filled, previous = count + 1, filled + weight, recording
            if not is_done:
                left.append(_utterance(fields))
                seconds += weight
        if left:
            yield Shard(number, left, seconds)

    def results(self) -> Iterator[Result]:
        """The finished utterances, in the order of the input."""
        rows = self._run("SELECT key, shard, position, frames, seconds, notes FROM state WHERE is_done ORDER BY line")
        return (Result(_text(key), *rest) for key, *rest in rows)

    def failures(self) -> Iterator[Failure]:
        rows = self._run("SELECT key, reason FROM failed ORDER BY key, rowid")
        return (Failure(_text(key), _text(reason)) for key, reason in rows)


def _utterance(fields: list[Any]) -> Utterance:
    key, recording, location, offset, is_command, size, start, stop, channel, origin, stamp, revision = fields
    source = Source(_text(location), offset, bool(is_command))
    cut = None if start is None else (start, stop, channel)
    return Utterance(_text(key), source, size, _text(recording), cut, origin, stamp, revision)
