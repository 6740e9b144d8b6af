"""A section is one range of keys across a set of runs: what one reduce task merges."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, pairwise
from operator import itemgetter

from fastmr import _core
from fastmr.engine.runs import Run
from fastmr.inputs.splits import Objects, Order, Split
from fastmr.reducers import Aggregate
from fastmr.tuples import NamedTuple

PAIRS_AT_ONCE = 1024
LISTED_ROOM = 256 << 10
RESULT_NAME = "<result>"


class Form(NamedTuple):
    """What the records of some runs stand for."""

    typed: bool  # The pairs' keys are typed. If not, they are bare text.
    aggregate: Aggregate | None = None  # The values are summaries for these reducers.
    packed: bool = False  # A record's key only gives its order. Its value holds the pair.
    has_values: bool = True
    lines: bool = False  # The keys are whole lines, to be written as they are.
    raw: bool = False  # The keys may not be UTF-8.

    def combined(self, records: _core.Cursor) -> _core.Cursor:
        return self.aggregate.combined(records) if self.aggregate else records

    def cut_before(self, key: bytes) -> bytes:
        """The nearest place to cut that keeps each key's values together."""
        return _core.group_of(key) if self.typed and not self.packed else key

    def reordered(self) -> Form:
        return self._replace(aggregate=None, packed=True)


class Section(Split):
    """The records from `low` up to, but without, `high`. None is the end."""

    def __init__(
        self,
        form: Form,
        runs: list[Run],
        low: bytes = b"",
        high: bytes | None = None,
        order: Order = (0,),
    ) -> None:
        self.form, self.low, self.high, self.order = form, low, high, order
        self.runs = [run.between(low, high) for run in runs]
        self.size = sum(run.size for run in self.runs)

    def __getstate__(self) -> dict[str, object]:
        """Of runs in memory, only this section's blocks travel."""
        runs = [r.copy() if isinstance(r.store, _core.MemoryStore) else r for r in self.runs]
        return {**vars(self), "runs": runs}

    def records(self) -> _core.Cursor:
        return self._merge()

    def pairs(self) -> _core.Cursor:
        if self.form.aggregate:
            # Below the size of the readers' buffers, reading a list again would cost far more.
            room = max(LISTED_ROOM, sum(run.buffer for run in self.runs) // 4)
            return self.form.aggregate.reduced(self._merge(), room)
        return _core.Unpacked(self.records()) if self.form.packed else self.records()

    def _merge(self) -> _core.Merge:
        readers = [run.reader(self.form.typed) for run in self.runs]
        return _core.Merge(readers, self.low, self.high, self.form.typed)

    def pieces(self) -> Iterator[Objects]:
        cursor = self.pairs()
        while pairs := _core.read_pairs(cursor, PAIRS_AT_ONCE):
            yield Objects(RESULT_NAME, pairs)


def cuts(form: Form, runs: list[Run], size: int, low: bytes, high: bytes | None) -> list[bytes]:
    """Keys between `low` and `high` that lie about `size` bytes apart."""
    steps = sorted(chain.from_iterable(run.steps(low, high) for run in runs), key=itemgetter(0))
    found, passed = [low], 0
    for key, step in steps:
        passed += step
        if passed >= size and (cut := form.cut_before(key)) > found[-1]:
            found.append(cut)
            passed = 0
    return found[1:]


def ranges(low: bytes, inner: list[bytes], high: bytes | None) -> list[tuple[bytes, bytes | None]]:
    return [*pairwise([low, *inner]), (inner[-1] if inner else low, high)]
