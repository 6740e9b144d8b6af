"""The mapper whose function takes a block of lines at once."""

from __future__ import annotations

from collections.abc import Callable, Sized
from typing import Any, TypeVar

from fastmr import _core
from fastmr.errors import excerpt, place
from fastmr.inputs.splits import Framing
from fastmr.ledger import Ledger
from fastmr.mappers.arrays import as_list, as_vector
from fastmr.mappers.base import Demand, Mapper, Mapping
from fastmr.mappers.functions import Calling
from fastmr.readers import Reader, Reading

Column = TypeVar("Column", bound=Sized)


class Batch(Mapper):
    """Calls `function` with a list of records, which are lines unless the job has a reader.

    It returns keys, each counted as 1, or a tuple `(keys, values)`: lists, or NumPy or Arrow
    arrays. How the input is cut into lists must not matter to it.
    """

    function: Callable[[list[Any]], Any]
    reader: Reader

    def __init__(self, function: Callable[[list[Any]], Any]) -> None:
        if not callable(function):
            raise TypeError(f"Batch takes a function, not {function!r}")
        super().__init__(function=function, reader=Reader())

    def framing(self, demand: Demand) -> Framing:
        return self.reader.framing()

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _Batches(self, sink, demand, ledger)


class _Batches(Calling):
    def __init__(self, batch: Batch, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        super().__init__(demand.emitter(sink), ledger, batch.reader, "the mapper")
        self._function = batch.function
        self._needs = demand.aggregate.needs if demand.aggregate else -1

    def position(self) -> int:
        return 0

    def where(self) -> str:
        first = excerpt(self._reading.records[0])
        return f"in the batch that starts at {place(self.file(), self.line())}: {first}"

    def call(self, reading: Reading) -> None:
        columns = self._function(reading.records.copy())
        if type(columns) is not tuple:
            columns = (columns,)
        elif len(columns) != 2:
            raise TypeError("a Batch function returns keys, or a tuple of keys and values")
        if vectors := self._as_vectors(columns):
            missing = _core.add_vectors(self.stage, self._needs, *_side_by_side(vectors))
            self.ledger.counters["MISSING_VALUES"] += missing
        else:
            self.stage.add_columns(*_side_by_side([*map(as_list, columns)]))

    def _as_vectors(self, columns: tuple[Any, ...]) -> list[_core.Vector]:
        """Empty unless the kernel can take all. Lists also give the errors about single items."""
        if list in map(type, columns):
            return []
        vectors = [vector for vector in map(as_vector, columns) if vector is not None]
        adds = self._needs > 0 and self._needs & _core.NEEDS_SUM
        if len(vectors) < len(columns) or (adds and any(v.format in "Uv" for v in vectors[1:])):
            return []
        return vectors


def _side_by_side(columns: list[Column]) -> tuple[Column, Column | None]:
    keys, *values = columns
    if values and len(keys) != len(values[0]):
        raise ValueError(f"the function returned {len(keys)} keys and {len(values[0])} values")
    return keys, values[0] if values else None
