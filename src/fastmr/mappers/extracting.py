"""What `Regex` and `Json` share: columns of keys and values, found in a block of lines."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from fastmr import _core
from fastmr.errors import BadRecord
from fastmr.inputs.splits import Piece
from fastmr.ledger import Ledger
from fastmr.mappers.base import Demand
from fastmr.mappers.fields import as_value
from fastmr.mappers.functions import Calling
from fastmr.readers import Reader, Reading

BLOCK = 64 << 10  # The objects of a larger one make Python take memory and give it back each time.

Found = tuple[list[Any], Callable[[int], int]]  # Records, and the lines before the one at an index.


class Extracting(Calling):
    """Takes keys and values out of lines. A value that is no number can be a bad record."""

    def __init__(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        super().__init__(demand.emitter(sink), ledger, Reader(), "the mapper")
        self._demand = demand

    def find(self, piece: Piece) -> Found:
        raise NotImplementedError

    def map(self, piece: Piece) -> None:
        for part in piece.parts(BLOCK):
            self._map_found(part, *self.find(part))

    def _map_found(self, piece: Piece, records: list[Any], offset: Callable[[int], int]) -> None:
        lines = cache(piece.chunk.lines)
        self._text: Callable[[], str] = lambda: lines()[offset(self.position())]
        self.map_reading(Reading.of(piece, records, offset))
        del self._text

    def add_texts(
        self, keys: list[Any], texts: list[Any], read: Callable[[Any], object], decimal: str = "."
    ) -> None:
        def checked(text: Any) -> object:
            try:
                return as_value(read(text), self._demand)
            except BadRecord as error:
                problem = str(error).partition("; ")[0]  # The advice is about options of Fields.
                self.ledger.bad_record(problem, self._text(), self.file(), self.line)  # type: ignore[arg-type]
                return NotImplemented

        self.stage.add_texts(keys, texts, checked, decimal)
