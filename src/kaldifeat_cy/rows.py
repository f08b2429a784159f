"""Handing the rows of a matrix to the core in pieces, between which Ctrl-C takes effect."""

from collections.abc import Iterable

from .arrays import Floats

_WORK = 1 << 25  # values copied or multiplied in one piece: at most a tenth of a second


def rows_per_piece(work_per_row: int) -> int:
    return _WORK // (work_per_row + 1) + 1


def pieces(out: Floats, step: int) -> Iterable[tuple[int, Floats]]:
    """(first row, rows) of `out`, `step` rows at a time. An empty one is a piece too, so that arguments are checked."""
    if len(out) <= step:
        return ((0, out),)
    return ((first, out[first : first + step]) for first in range(0, len(out), step))
