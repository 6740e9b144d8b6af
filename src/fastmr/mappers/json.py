"""The mapper that takes a key and a value from each line's JSON object."""

from __future__ import annotations

from functools import partial
from sys import intern
from typing import Any

from fastmr import _core
from fastmr.errors import BadRecord, excerpt
from fastmr.inputs.splits import Piece
from fastmr.ledger import Ledger
from fastmr.mappers.base import Demand, Mapper, Mapping
from fastmr.mappers.extracting import Extracting, Found
from fastmr.mappers.fields import as_value
from fastmr.readers import Reading, read_json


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


class _Picking(Extracting):
    def __init__(self, json: Json, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        import msgspec

        super().__init__(sink, demand, ledger)
        self._json = json
        # Numbers stay text for the kernels to read, so that decimals add up exactly.
        needs = demand.aggregate.needs if demand.aggregate else 0
        self._as_text = needs & _core.NEEDS_SUM and json.value not in (None, json.key)
        fields: dict[str, Any] = {}
        if json.value:
            fields[json.value] = msgspec.Raw if self._as_text else Any
        fields[json.key] = str | int | float | bool | None
        compared = needs & (_core.NEEDS_DISTINCT | _core.NEEDS_LISTED)
        hook = partial(_told_apart, demand) if compared else None
        self._decoder = msgspec.json.Decoder(_struct_for(fields), float_hook=hook)

    def find(self, piece: Piece) -> Found:
        return read_json(self._decoder, piece, self.ledger)

    def call(self, reading: Reading) -> None:
        keys, value = _column(reading.records, self._json.key), self._json.value
        values = _column(reading.records, value) if value else None
        if values is None or not self._as_text:
            self.stage.add_columns(keys, values)
        else:
            self.add_texts(keys, values, _read_json_number)


def _attribute(name: str) -> str:
    return intern("field_" + name.encode().hex())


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
    return _core.pluck(objects, tuple(map(_attribute, path.split("."))))


def _told_apart(demand: Demand, text: str) -> object:
    """A decimal as the float that prints as it, if there is one. Otherwise it keeps its digits."""
    nearest = float(text)
    if (len(text) <= 16 and 1e-300 < abs(nearest) < 1e300) or repr(nearest) == text:
        return nearest
    from fastmr.tables import read_number

    try:
        exact = as_value(read_number(text, "."), demand)
    except BadRecord as problem:
        raise ValueError(problem) from None  # The decoder makes this a bad record.
    return nearest if exact == read_number(repr(nearest), ".") else exact


def _read_json_number(raw: Any) -> object:
    """Exporters write money as "12.50", to keep it exact, so a string may hold the number."""
    from fastmr.tables import STANDARD_MISSING, is_missing, read_number

    text = "null" if raw is None else str(raw, "utf-8").strip('"')
    if "," in text:
        raise BadRecord(f"{excerpt(text)} is not a number in JSON, where none has a comma")
    return None if is_missing(text, STANDARD_MISSING) else read_number(text, ".")
