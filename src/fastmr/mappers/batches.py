"""Mappers that take a block of lines at once: `Batch`, and `Regex` and `Json` on top of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sized
from functools import cache
from itertools import compress, count, repeat
from operator import attrgetter
from typing import Any, TypeVar

from fastmr import _core
from fastmr.errors import BadRecord, excerpt, place
from fastmr.inputs.splits import Framing, Piece
from fastmr.ledger import Ledger
from fastmr.mappers.arrays import as_list, as_vector
from fastmr.mappers.base import Demand, Mapper, Mapping
from fastmr.mappers.fields import as_value
from fastmr.mappers.functions import Calling
from fastmr.readers import Reader, Reading, read_json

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


class _Extracting(Calling):
    """Takes keys and values out of lines. A value that is no number can be a bad record."""

    def __init__(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        super().__init__(demand.emitter(sink), ledger, Reader(), "the mapper")
        self._demand = demand

    def map_found(self, piece: Piece, records: list[Any], offset: Callable[[int], int]) -> None:
        """`offset` gives the number of lines before the record at an index."""
        lines = cache(piece.chunk.lines)
        self._text: Callable[[], str] = lambda: lines()[offset(self.position())]
        self.map_reading(Reading.of(piece, records, offset))
        del self._text

    def add_texts(self, keys: list[Any], texts: list[Any], read: Callable[[Any], object]) -> None:
        def checked(text: Any) -> object:
            try:
                return as_value(read(text), self._demand)
            except BadRecord as error:
                problem = str(error).partition("; ")[0]  # The advice is about options of Fields.
                self.ledger.bad_record(problem, self._text(), self.file(), self.line)  # type: ignore[arg-type]
                return NotImplemented

        self.stage.add_texts(keys, texts, checked)


class Regex(Mapper):
    """Gives two groups, by number or name, of the first match of `pattern` in each line.

    The key is group 1, or the whole match if there are no groups. With no `value`, it is 1; a
    value that reads as a number is one. Lines that do not match are counted and passed over.
    """

    pattern: re.Pattern[str]
    key: int | str
    value: int | str | None

    def __init__(
        self,
        pattern: str | re.Pattern[str],
        key: int | str | None = None,
        value: int | str | None = None,
    ) -> None:
        pattern = re.compile(pattern)
        if not isinstance(pattern.pattern, str):
            raise TypeError("lines are text, so the pattern must be a str, not bytes")
        key = min(1, pattern.groups) if key is None else key
        for group in (key, value):
            if group not in (None, *range(pattern.groups + 1), *pattern.groupindex):
                raise ValueError(f"the pattern {pattern.pattern!r} has no group {group!r}")
        super().__init__(pattern=pattern, key=key, value=value)

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _Matching(self, sink, demand, ledger)


class _Matching(_Extracting):
    def __init__(self, regex: Regex, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        super().__init__(sink, demand, ledger)
        self._regex = regex

    def map(self, piece: Piece) -> None:
        found = list(map(self._regex.pattern.search, piece.chunk.lines()))
        matches = list(filter(None, found))
        indexes = cache(lambda: list(compress(count(), found)))
        self.ledger.counters["UNMATCHED_LINES"] += len(found) - len(matches)
        self.map_found(piece, matches, lambda index: indexes()[index])

    def call(self, reading: Reading) -> None:
        def column(group: int | str) -> list[str | None]:
            return list(map(re.Match.group, reading.records, repeat(group)))

        if self._regex.value is None:
            self.stage.add_columns(column(self._regex.key), None)
        else:
            self.add_texts(column(self._regex.key), column(self._regex.value), self._read)

    def _read(self, text: str | None) -> object:
        from fastmr.tables import STANDARD_MISSING, is_missing, read_number

        if text is not None and not self._demand.numbers:
            return int(text) if text.isascii() and text.isdigit() and len(text) < 300 else text
        return (
            None if text is None or is_missing(text, STANDARD_MISSING) else read_number(text, ".")
        )


class Json(Mapper):
    """Gives two fields of the JSON object on each line, by dotted paths such as "user.id".

    With no `value`, it is 1. A field that is absent is None. Only these fields are decoded.
    """

    key: str
    value: str | None

    def __init__(self, key: str, value: str | None = None) -> None:
        paths = [key] if value is None else [key, value]
        if not all(isinstance(path, str) and path for path in paths):
            raise ValueError('key and value are field names or dotted paths, such as "user.id"')
        if value and (key.startswith(f"{value}.") or value.startswith(f"{key}.")):
            raise ValueError("one path lies inside the other: use a function with JsonLines()")
        super().__init__(key=key, value=value)

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _Picking(self, sink, demand, ledger)


class _Picking(_Extracting):
    def __init__(self, json: Json, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        import msgspec

        super().__init__(sink, demand, ledger)
        self._json = json
        # Numbers stay text for the kernels to read, so that decimals add up exactly.
        adds = demand.aggregate is not None and demand.aggregate.needs & _core.NEEDS_SUM
        self._as_text = adds and json.value not in (None, json.key)
        fields: dict[str, Any] = {}
        if json.value:
            fields[json.value] = msgspec.Raw if self._as_text else Any
        fields[json.key] = str | int | float | bool | None
        self._decoder = msgspec.json.Decoder(_struct_for(fields))

    def map(self, piece: Piece) -> None:
        self.map_found(piece, *read_json(self._decoder, piece, self.ledger))

    def call(self, reading: Reading) -> None:
        keys, value = _column(reading.records, self._json.key), self._json.value
        values = _column(reading.records, value) if value else None
        if values is None or not self._as_text:
            self.stage.add_columns(keys, values)
        else:
            self.add_texts(keys, values, _read_json_number)


def _attribute(name: str) -> str:
    return "field_" + name.encode().hex()


def _struct_for(fields: dict[str, Any]) -> Any:
    """A msgspec type that has an optional field of the given type at each dotted path."""
    import msgspec

    members = {path: field for path, field in fields.items() if "." not in path}
    for name in {path.partition(".")[0] for path in fields.keys() - members.keys()}:
        inside = {p.partition(".")[2]: f for p, f in fields.items() if p.startswith(f"{name}.")}
        members[name] = _struct_for(inside) | None
    return msgspec.defstruct(
        "object",
        [(_attribute(name), field, None) for name, field in members.items()],
        rename={_attribute(name): name for name in members},
        gc=False,
    )


def _column(objects: list[Any], path: str) -> list[Any]:
    first, *rest = map(_attribute, path.split("."))
    column = list(map(attrgetter(first), objects))
    for attribute in rest:
        column = list(map(getattr, column, repeat(attribute), repeat(None)))
    return column


def _read_json_number(raw: Any) -> object:
    """Exporters write money as "12.50", to keep it exact, so a string may hold the number."""
    from fastmr.tables import STANDARD_MISSING, is_missing, read_number

    text = "null" if raw is None else str(raw, "utf-8").strip('"')
    if "," in text:
        raise BadRecord(f"{excerpt(text)} is not a number in JSON, where none has a comma")
    return None if is_missing(text, STANDARD_MISSING) else read_number(text, ".")
