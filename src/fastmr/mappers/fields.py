"""The mapper that takes a key and a value from each row of a table."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from types import EllipsisType
from typing import TYPE_CHECKING

from fastmr import _core
from fastmr.errors import BadRecord
from fastmr.inputs.splits import Framing, Piece
from fastmr.ledger import Ledger
from fastmr.mappers import spelling
from fastmr.mappers.base import Demand, Mapper, Mapping

if TYPE_CHECKING:
    from fastmr.tables import Layout

Column = int | str
LAST_COLUMN = 999_999


class Fields(Mapper):
    """Gives `(key, value)` from two columns, each a name or a position from 0.

    Unless given, the key is column 0 and the value column 1; a job that only counts needs no
    value column. `sep` (" " for any white space), `header` and `decimal` ("." or ",") are settled
    for each file unless given. `missing` adds marks for missing values.
    """

    key: Column | EllipsisType
    value: Column | EllipsisType | None
    sep: str | None
    header: bool | None
    decimal: str | None
    missing: tuple[str, ...]

    def __init__(
        self,
        key: Column | EllipsisType = ...,
        value: Column | EllipsisType | None = ...,
        *,
        sep: str | None = None,
        header: bool | None = None,
        decimal: str | None = None,
        missing: str | Iterable[str] = (),
    ) -> None:
        for column in (key, ... if value is None else value):
            _check_column(column)
            if header is False and isinstance(column, str):
                raise ValueError(f"a file with no header has no column {column!r}: give a position")
        if sep is not None and (not sep or any(char in sep for char in '\r\n"')):
            raise ValueError(f"sep must be text with no line break or quote, not {sep!r}")
        check_decimal(decimal)
        marks = (missing,) if isinstance(missing, str) else tuple(map(str, missing))
        spelling.require_text(sep, *marks)
        super().__init__(
            key=key, value=value, sep=sep, header=header, decimal=decimal, missing=marks
        )

    @property
    def native(self) -> bool:
        return True

    def framing(self, demand: Demand) -> Framing:
        from fastmr.tables import Wanted, settle

        wanted = Wanted(
            key=(0 if self.key is ... else self.key,),
            value=self._value_column(demand),
            sep=self.sep,
            header=self.header,
            decimal=self.decimal,
            missing=self.missing,
            numeric=demand.numbers,
            defaults=self.key is ... and self.value is ... and demand.numbers,
        )
        return Framing(settle=partial(settle, wanted=wanted))

    def has_values(self, demand: Demand) -> bool:
        return demand.reduced or self.value is not None

    def _value_column(self, demand: Demand) -> Column | None:
        key = 0 if self.key is ... else self.key
        if self.value is not ...:
            if self.key is ... and self.value == key:
                raise ValueError("the value is in the first column, so give the key (-k) too")
            return self.value
        if demand.aggregate and not demand.aggregate.needs:
            return None
        if key == 1:
            raise ValueError("the key is in the second column, so give the value (-v) too")
        return 1

    def respeller(self, sink: _core.Sink, summaries: bool) -> _core.Respeller:
        return _core.Respeller(
            sink,
            _clean_key,
            special=spelling.LEADS_FOR_NFC,
            strip=spelling.ASCII_SPACES,
            lower=False,
            drop_empty=False,
            summaries=summaries,
        )

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _Rows(sink, demand, ledger)


def check_decimal(decimal: object) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')


def _check_column(column: object) -> None:
    if column is ... or (isinstance(column, str) and column.strip()):
        return
    if type(column) is not int or not 0 <= column <= LAST_COLUMN:
        raise ValueError(f"a column is a name, or a position from 0 to {LAST_COLUMN}: {column!r}")


def _clean_key(key: str) -> str:
    # Where files were joined, a byte-order mark starts a row.
    return spelling.composed(key.removeprefix("\ufeff").strip())


def as_value(number: object, demand: Demand) -> object:
    """A number read from text, as the kernels take it. Sums and orders need every digit."""
    if number is None or isinstance(number, int | str):
        return number
    exact = _core.Unrounded(number)  # type: ignore[call-overload]
    try:
        nearest = float(exact)
    except OverflowError:
        raise BadRecord("the number is too large for floating point") from None
    needs = demand.aggregate.needs if demand.aggregate else 0
    return exact if needs & (_core.NEEDS_SUM | _core.NEEDS_DISTINCT) else nearest


class _Rows(Mapping):
    stage: _core.RowScanner

    def __init__(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        super().__init__(_core.RowScanner(sink, demand.reduced), ledger)
        self._demand = demand
        self._layout: Layout | None = None

    def map(self, piece: Piece) -> None:
        if piece.layout and piece.layout != self._layout:
            self._layout = piece.layout
            self.stage.use(piece.layout, spelling.SPACE_SEQUENCES)
        self.stage.scan(piece.chunk, partial(self._read_odd_row, piece))

    def _read_odd_row(self, piece: Piece, fields: list[bytes] | str, row: bytes, at: int) -> object:
        from fastmr.tables import read_row

        assert piece.layout is not None
        try:
            if isinstance(fields, str):
                raise BadRecord(fields)
            texts = [field.decode(errors="replace") for field in fields]
            if not any(text.strip() for text in texts):
                return NotImplemented
            value = as_value(read_row(texts, piece.layout), self._demand)
        except BadRecord as problem:
            text = row.decode(errors="replace")
            lines = len(row.splitlines())
            told = f"{problem}; the row takes {lines:,} lines" if lines > 1 else str(problem)
            self.ledger.bad_record(told, text, piece.name, lambda: piece.line_at(at))
            return NotImplemented
        return 1 if piece.layout.value < 0 and self._demand.reduced else value

    def close(self) -> None:
        super().close()
        self.ledger.counters["MISSING_VALUES"] += self.stage.missing
