"""Read the value of a row that the native scanner finds unusual, or say what is wrong with it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from fastmr.errors import BadRecord, excerpt
from fastmr.tables.layout import NO_COLUMN, WHITE_SPACE, Layout
from fastmr.tables.numbers import is_number, read_number, readings

if TYPE_CHECKING:
    from decimal import Decimal

MAX_LISTED_COLUMNS = 40
SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    WHITE_SPACE: "white space",
}


def read_row(fields: list[str], layout: Layout) -> int | Decimal | str | None:
    """Return a row's value, None if it is missing or not wanted, or raise BadRecord."""
    needed = max((*layout.key, layout.value)) + 1
    if len(fields) < needed:
        raise BadRecord(
            f"expected {needed} fields separated by {separator_name(layout.sep)}, found "
            f"{len(fields)}; complete the row, or give sep (--sep)"
        )
    if problem := stray_number(fields, layout):
        raise BadRecord(problem)
    if layout.value == NO_COLUMN:
        return None
    text = fields[layout.value].strip()
    if is_missing(text, layout.missing):
        return None
    try:
        return _read_value(text, layout)
    except BadRecord:
        if layout.numeric:
            raise
        return text


def is_missing(text: str, marks: tuple[str, ...]) -> bool:
    return text.strip().casefold() in _folded(marks)


def stray_number(fields: list[str], layout: Layout) -> str | None:
    """Describe a number in a column that should have none, if the row has one."""
    if layout.checked_from == NO_COLUMN:
        return None
    for field in fields[layout.checked_from :]:
        if is_number(field) and not is_missing(field, layout.missing):
            found = f"found a further number, {excerpt(field)}"
            columns = list_columns(fields, layout.names)
            if len(fields) > len(layout.names) > 0:
                return f"{found}, in a row wider than the header: {columns}; {_quote(layout.sep)}"
            return (
                f"{found}, so it is unclear which column is meant: {columns}; "
                f"give key and value (-k, -v), or {_quote(layout.sep)}"
            )
    return None


def list_columns(fields: Sequence[str], names: Sequence[str] = ()) -> str:
    """List a row's fields for a message, each after its column's name if there is one."""
    shown = [
        " = ".join(excerpt(text.strip()) for text in column if text is not None)
        for column in zip_longest(names[:MAX_LISTED_COLUMNS], fields[:MAX_LISTED_COLUMNS])
    ]
    return ", ".join(shown) + (", ..." if len(fields) > MAX_LISTED_COLUMNS else "")


def separator_name(sep: str) -> str:
    return SEPARATOR_NAMES.get(sep) or excerpt(sep)


def _read_value(text: str, layout: Layout) -> int | Decimal:
    # While the mark is open, other rows' 1.234 is read with a decimal point, outside semicolon
    # files. A decimal comma would show that to be wrong, so it cannot be let through.
    comma_allowed = layout.decimal or (layout.sep == ";" and layout.numeric)
    if not comma_allowed and list(readings(text)) == [","]:
        raise BadRecord(
            f"{excerpt(text)} needs a decimal comma, which the start of the file does not show; "
            'give decimal (--decimal) as ","'
        )
    return read_number(text, layout.decimal, layout.sep)


def _quote(sep: str) -> str:
    if sep in (WHITE_SPACE, "\t"):
        return f"make sure that no field holds {separator_name(sep)}"
    return f"put fields that hold {separator_name(sep)} in quotes"


@lru_cache
def _folded(marks: tuple[str, ...]) -> frozenset[str]:
    return frozenset(mark.strip().casefold() for mark in marks)
