"""Tell a table's titles and header from its records."""

from __future__ import annotations

from collections import Counter

from fastmr.tables.layout import WHITE_SPACE, Wanted
from fastmr.tables.numbers import has_digit, is_failed_value, is_number, resembles_number
from fastmr.tables.sample import Row
from fastmr.tables.values import is_missing, opens_quote
from fastmr.tuples import NamedTuple

MAX_TITLES = 10


class Table(NamedTuple):
    """A file's first rows under one separator, each in its role."""

    sep: str
    titles: list[Row]
    header: Row | None
    records: list[Row]

    @property
    def rows(self) -> list[Row]:
        return [*self.titles, *([self.header] if self.header else []), *self.records]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name.strip() for name in self.header.fields) if self.header else ()

    def positions(self, column: int | str) -> list[int]:
        """Return every position that a wanted column may mean."""
        if isinstance(column, int):
            return [column]
        return [at for at, name in enumerate(self.names) if _folded(name) == _folded(column)]


def by_names(sep: str, rows: list[Row], names: list[str]) -> Table:
    """The header is the first line that has all the named columns."""
    needed = set(map(_folded, names))
    for index, row in enumerate(rows[: MAX_TITLES + 1]):
        if needed.issubset(map(_folded, row.fields)):
            return _headed(sep, rows, index)
    return Table(sep, [], None, rows)


def by_numbers(sep: str, rows: list[Row], column: int, wanted: Wanted) -> Table:
    """The header is the first line above the data with words where the numbers go."""
    if wanted.header is not False:
        for index, row in enumerate(rows[: MAX_TITLES + 1]):
            value = row.field(column)
            if not value:
                continue
            if wanted.header:
                return _headed(sep, rows, index)
            if _is_data(value, wanted):
                break
            if not has_digit(value) and not _may_be_shifted_record(sep, row, wanted):
                return _headed(sep, rows, index)
    if wanted.header:
        return by_shape(sep, rows, header=True)
    titles = 0
    while titles < min(len(rows), MAX_TITLES) and _is_bare_title(rows[titles]):
        titles += 1
    return Table(sep, rows[:titles], None, rows[titles:])


def by_shape(sep: str, rows: list[Row], header: bool) -> Table:
    """With nothing to test on, a header is the first line that is more than one lone cell."""
    if not header or not rows:
        return Table(sep, [], None, rows)
    filled = [any(field.strip() for field in row.fields[1:]) for row in rows]
    if sep != WHITE_SPACE and True in filled[: MAX_TITLES + 1]:
        index = filled.index(True)
        if is_most(sum(filled), len(rows) - index) and (index == 0 or len(rows) > index + 1):
            return _headed(sep, rows, index)
    return _headed(sep, rows, 0)


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """Return the commonest number of fields above one, and how many rows have it."""
    widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def is_most(count: int, total: int) -> bool:
    return 2 * count > total


def _headed(sep: str, rows: list[Row], index: int) -> Table:
    return Table(sep, rows[:index], rows[index], rows[index + 1 :])


def _is_data(value: str, wanted: Wanted) -> bool:
    spoilt = resembles_number(value) or is_failed_value(value)
    return is_number(value) or spoilt or is_missing(value, wanted.all_missing)


def _may_be_shifted_record(sep: str, row: Row, wanted: Wanted) -> bool:
    """`ann lee 12` has a word where the number goes, but must not vanish as a header."""
    return (sep == WHITE_SPACE or wanted.defaults) and any(map(is_number, row.fields[1:]))


def _is_bare_title(row: Row) -> bool:
    text, *others = row.fields
    return not (others or row.is_cut or has_digit(text) or opens_quote(text))


def _folded(name: str) -> str:
    if not name.isascii():
        from unicodedata import normalize

        name = normalize("NFC", name)
    return " ".join(name.split()).casefold()
