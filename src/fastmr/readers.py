"""Readers decide what a Python mapper's record is: a line, a CSV row, a JSON value or a file."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import repeat
from typing import TYPE_CHECKING, Any

from fastmr.errors import InputError, excerpt
from fastmr.inputs.splits import Framing, Piece
from fastmr.ledger import Ledger
from fastmr.tuples import NamedTuple
from fastmr.value import Value

if TYPE_CHECKING:
    import msgspec

    from fastmr.tables import Layout

LONGEST_FIELD = 2**31 - 1

_limit_lock = threading.Lock()


class Reading(NamedTuple):
    """The records of one piece. `line` finds where the one at an index starts."""

    name: str
    records: list[Any]
    line: Callable[[int], int | None]

    @classmethod
    def of(cls, piece: Piece, records: list[Any], offset: Callable[[int], int] = int) -> Reading:
        """`offset` gives the number of lines before the record at an index."""
        return cls(piece.name, records, lambda index: piece.line_at() + offset(index))


class Reader(Value):
    """A record is a line, without its line end."""

    def framing(self) -> Framing:
        return Framing(objects=True)

    def read(self, piece: Piece, ledger: Ledger) -> Reading:
        return Reading.of(piece, piece.chunk.lines())


class WholeFiles(Reader):
    """A record is the text of a whole file. Its name is `fastmr.task.file`."""

    def __init__(self) -> None:
        super().__init__()

    def framing(self) -> Framing:
        return Framing(objects=True, whole=True)

    def read(self, piece: Piece, ledger: Ledger) -> Reading:
        text = io.TextIOWrapper(io.BytesIO(piece.chunk), "utf-8").read()
        return Reading(piece.name, [text], lambda index: 1)


class JsonLines(Reader):
    """A record is the JSON value on a line. Blank lines are passed over."""

    def __init__(self) -> None:
        super().__init__()

    def framing(self) -> Framing:
        return Framing()

    def read(self, piece: Piece, ledger: Ledger) -> Reading:
        import msgspec

        return Reading.of(piece, *read_json(msgspec.json.Decoder(), piece, ledger))


def read_json(
    decoder: msgspec.json.Decoder[Any], piece: Piece, ledger: Ledger
) -> tuple[list[Any], Callable[[int], int]]:
    """The values, and the number of lines before the one at an index.

    msgspec's `decode_lines` takes any white space for a line end. But no value can go on from "}"
    to "{", so between such lines it is right if it finds as many values as there are lines.
    """
    import msgspec

    problems = msgspec.DecodeError, RecursionError
    if count := piece.chunk.count_enclosed(b"{}"):
        with suppress(*problems):
            if len(records := decoder.decode_lines(memoryview(piece.chunk))) == count:
                return records, int
    lines = piece.chunk.lines()
    with suppress(*problems):
        return list(map(decoder.decode, lines)), int
    records, numbers = [], []
    for number, line in enumerate(lines):
        try:
            if line.strip():
                records.append(decoder.decode(line))
                numbers.append(number)
        except problems as error:
            fits = isinstance(error, msgspec.ValidationError)
            problem = str(error) if fits else f"{error}; each line must hold one JSON value"
            ledger.bad_record(problem, line, piece.name, partial(_line_after, piece, number))
    return records, numbers.__getitem__


def _line_after(piece: Piece, count: int) -> int:
    return piece.line_at() + count


class Csv(Reader):
    """A record is a row of strings: a dict by column name, or a list with `header=False`.

    The separator is settled for each file unless `sep` gives it.
    """

    sep: str | None
    header: bool

    def __init__(self, sep: str | None = None, *, header: bool = True) -> None:
        if sep is not None and (len(sep) != 1 or sep in '\r\n"'):
            raise ValueError(f"sep must be one character, and no line break or quote: {sep!r}")
        super().__init__(sep=sep, header=header)

    def framing(self) -> Framing:
        from fastmr.tables import settle_csv

        return Framing(settle=partial(settle_csv, sep=self.sep, header=self.header))

    def read(self, piece: Piece, ledger: Ledger) -> Reading:
        assert piece.layout is not None
        names = piece.layout.names
        if repeated := [name for name in names if name and names.count(name) > 1]:
            problem = (
                f"two columns are named {excerpt(repeated[0])}; rename one, or give header=False"
            )
            raise InputError(problem, piece.name)
        rows = _regular_rows(piece, piece.layout)
        numbered = cache(partial(_numbered_rows, piece, piece.layout, ledger))
        if rows is None:
            rows = [row for _, row in numbered()]
        records = list(map(dict, map(zip, repeat(names), rows))) if self.header else rows
        return Reading.of(piece, records, lambda index: numbered()[index][0])


def _split_rows(piece: Piece, layout: Layout) -> Any:
    """An iterator of rows that has a `line_num`, as `csv.reader` does."""
    import csv

    if not layout.spans_lines:
        return _SplitLines(piece.chunk.lines(), layout)
    text = io.StringIO(str(piece.chunk, "utf-8", "replace"), newline="")
    return csv.reader(text, delimiter=layout.sep, skipinitialspace=True, strict=True)


@contextmanager
def _long_fields() -> Iterator[None]:
    """The csv module has one limit for the whole process."""
    import csv

    with _limit_lock:
        earlier = csv.field_size_limit(LONGEST_FIELD)
        try:
            yield
        finally:
            csv.field_size_limit(earlier)


@_long_fields()
def _regular_rows(piece: Piece, layout: Layout) -> list[list[str]] | None:
    import csv

    try:
        rows: list[list[str]] = list(filter(any, _split_rows(piece, layout)))
    except csv.Error:
        return None
    return rows if not layout.names or set(map(len, rows)) <= {len(layout.names)} else None


@_long_fields()
def _numbered_rows(piece: Piece, layout: Layout, ledger: Ledger) -> list[tuple[int, list[str]]]:
    """The sound rows, each after the number of lines before it."""
    import csv

    reader, lines, width = _split_rows(piece, layout), piece.chunk.lines(), len(layout.names)
    rows = []
    while (number := reader.line_num) < len(lines):
        try:
            row = next(reader)
            if width and any(row) and (len(row) < width or any(row[width:])):
                raise csv.Error(f"the header has {width} columns and this row {len(row)}")
        except csv.Error as error:
            problem = f"{error}; check its quotes and separators"
            ledger.bad_record(
                problem, lines[number], piece.name, partial(_line_after, piece, number)
            )
        else:
            rows += [(number, row)] if any(row) else []
    return rows


class _SplitLines:
    """The rows of a table whose quotes hide no separator."""

    def __init__(self, lines: list[str], layout: Layout) -> None:
        self._lines, self._layout, self.line_num = iter(lines), layout, 0

    def __iter__(self) -> Iterator[list[str]]:
        return self

    def __next__(self) -> list[str]:
        from fastmr.tables import split_line

        self.line_num += 1
        return split_line(next(self._lines), self._layout.sep, self._layout.quoting)
