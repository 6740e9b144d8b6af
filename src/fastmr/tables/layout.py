"""What a job asks of a table, and what one file turns out to look like."""

from __future__ import annotations

from fastmr.tuples import NamedTuple

NO_QUOTES = 0
WHOLE_FIELD = 1  # Only a field wholly in quotes is unquoted; quotes hide no separator.
RFC_4180 = 2  # A quote opens only at a field's start, after optional spaces.

WHITE_SPACE = ""  # The `Layout.sep` of a table whose fields are parted by runs of white space.
NO_COLUMN = -1
STANDARD_MISSING = ("", "NA", "N/A", "null", "NaN")


class Wanted(NamedTuple):
    """What a job asks of a table. None leaves a choice to the file."""

    key: tuple[int | str, ...]  # Positions from 0, or names. Only sorting takes several.
    value: int | str | None  # None for no value column.
    sep: str | None  # " " means runs of white space.
    header: bool | None
    decimal: str | None
    missing: tuple[str, ...]  # Marks besides the standard ones.
    numeric: bool  # The reducer needs numbers.
    defaults: bool  # Key and value were left at their defaults.
    numeric_keys: bool = False  # Rows are sorted by their keys' numbers.

    @property
    def names(self) -> list[str]:
        return [column for column in (*self.key, self.value) if isinstance(column, str)]

    @property
    def all_missing(self) -> tuple[str, ...]:
        return STANDARD_MISSING + self.missing


class Widths(NamedTuple):
    """How many fields a row may have, so that one whose columns have shifted is noticed."""

    least: int
    most: int = NO_COLUMN  # A wider row is checked. Or NO_COLUMN.
    checked_from: int = 0  # From this column on, such a row must have no number,
    notes: bool = True  # and without this, no text either.


class Layout(NamedTuple):
    """How to read the rows of one file."""

    sep: str
    quoting: int
    start: int  # The byte offset of the first row after the sep= line, titles and header.
    titles: int  # How many title lines were passed over.
    names: tuple[str, ...]  # The header's, or ().
    key: tuple[int, ...] = ()
    value: int = NO_COLUMN
    decimal: str = ""  # "." or ",", or "" where the file's head leaves it open.
    widths: Widths = Widths(1)
    missing: tuple[str, ...] = ()
    numeric: bool = False

    @property
    def spans_lines(self) -> bool:
        """Whether a record may hold line breaks."""
        return self.quoting == RFC_4180
