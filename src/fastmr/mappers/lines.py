"""The mapper that makes each line a key."""

from __future__ import annotations

from fastmr import _core
from fastmr.inputs.splits import Framing
from fastmr.ledger import Ledger
from fastmr.mappers.base import Demand, Mapper, Mapping, Scanning


class Lines(Mapper):
    """Gives `(line, 1)` to a reducer. With no reducer the value is None and is not written.

    `raw` lines are those of `sort` and `uniq`: they end at LF alone and may hold any bytes, which
    Python sees through the "surrogateescape" handler.
    """

    raw: bool

    def __init__(self, *, raw: bool = False) -> None:
        super().__init__(raw=raw)

    @property
    def native(self) -> bool:
        return True

    def framing(self, demand: Demand) -> Framing:
        return Framing(raw=self.raw)

    def gives_lines(self, demand: Demand) -> bool:
        return not demand.reduced

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return Scanning(_core.LineScanner(sink, self.raw, demand.reduced), ledger)
