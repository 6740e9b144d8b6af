"""What the engine asks of a mapper."""

from __future__ import annotations

from fastmr import _core
from fastmr.inputs.splits import Framing, Objects, Piece
from fastmr.ledger import Ledger
from fastmr.reducers import Aggregate
from fastmr.tuples import NamedTuple
from fastmr.value import Value


class Demand(NamedTuple):
    """What comes after the mapper."""

    aggregate: Aggregate | None = None  # The native reducers.
    reduced: bool = False  # There is a reducer of any kind.
    sort_values: bool = False

    @property
    def numbers(self) -> bool:
        return self.aggregate is not None and self.aggregate.needs_numbers

    def emitter(self, sink: _core.Sink) -> _core.Emitter:
        return _core.Emitter(sink, self.aggregate.needs if self.aggregate else -1, self.sort_values)


class Mapping:
    """A mapper at work in one task. It sends on all of a piece's pairs before it returns."""

    def __init__(self, stage: _core.Stage, ledger: Ledger, last: _core.Stage | None = None) -> None:
        """Pairs start at `stage`, and leave the mapper from its `last` one."""
        self.stage, self.ledger, self._last = stage, ledger, last or stage

    def map(self, piece: Piece) -> None:
        raise NotImplementedError

    def map_objects(self, objects: Objects) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Bring the ledger up to date."""
        self.ledger.counters["MAP_OUTPUT_RECORDS"] += self._last.out.sent


class Mapper(Value):
    """Native mappers release the GIL and give text keys. The others give typed keys."""

    @property
    def native(self) -> bool:
        return False

    def framing(self, demand: Demand) -> Framing:
        return Framing()

    def gives_lines(self, demand: Demand) -> bool:
        """Whether the pairs are whole lines and nothing else."""
        return False

    def has_values(self, demand: Demand) -> bool:
        """If not, a Result's lines hold its keys alone."""
        return not self.gives_lines(demand)

    def respeller(self, sink: _core.Sink, summaries: bool) -> _core.Respeller | None:
        """The stage that gives keys their final spelling, if that can wait for combining."""
        return None

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        raise NotImplementedError


class Scanning(Mapping):
    """The mapping of a scanner that needs nothing but the bytes."""

    stage: _core.LineScanner | _core.WordScanner

    def map(self, piece: Piece) -> None:
        self.stage.scan(piece.chunk)
