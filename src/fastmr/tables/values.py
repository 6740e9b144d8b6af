"""Read the value of a row that the native scanner finds unusual, or say what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from fastmr.errors import BadRecord, excerpt
from fastmr.tables.layout import NO_COLUMN, WHITE_SPACE, WHOLE_FIELD, Layout
from fastmr.tables.numbers import (
    MAX_LENGTH,
    is_number,
    read_number,
    readings,
    resembles_number,
    without_unit,
)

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
    try:
        return _read_row(fields, layout)
    except BadRecord as problem:
        raise BadRecord(_likelier_cause(fields, layout) or str(problem)) from None


def _read_row(fields: list[str], layout: Layout) -> int | Decimal | str | None:
    if len(fields) < layout.widths.least:
        raise BadRecord(
            f"expected {layout.widths.least} fields separated by {separator_name(layout.sep)}, "
            f"found {len(fields)}; complete the row, or give sep (--sep)"
        )
    if problem := surplus(fields, layout):
        raise BadRecord(problem)
    if layout.value == NO_COLUMN:
        return None
    text = fields[layout.value].strip()
    if is_missing(text, layout.missing):
        return None
    try:
        number = _read_value(text, layout)
    except BadRecord as problem:
        if not layout.numeric:
            return text
        raise BadRecord(str(problem) + _other_meanings(text, layout)) from None
    return None if number in _numbers_among(layout.missing, layout.decimal) else number


def spell_for_sorting(text: str, layout: Layout) -> str:
    """Spell the number before any unit plainly. Other text stays, to be read as `sort -n` does."""
    if is_number(number := without_unit(text)):
        text = number
    elif not resembles_number(text) or re.match(r"-?\d", text):
        return text.replace(".", " ").replace(",", ".") if layout.decimal == "," else text
    value = _read_value(text, layout)
    return str(value) if isinstance(value, int) else f"{value:f}"


def _other_meanings(text: str, layout: Layout) -> str:
    if is_number(text) or resembles_number(text) or len(text) > MAX_LENGTH:
        return ""
    advice = "; if it means no value, add it to missing (--missing)"
    if not text[0].isalpha():
        return advice
    return f"{advice}, and if it heads the column, give key and value by name (-k, -v)"


def _likelier_cause(fields: list[str], layout: Layout) -> str | None:
    if layout.names and [field.strip(" \ufeff") for field in fields] == list(layout.names):
        return "the header is repeated here, as when files were joined; give each file by itself"
    if layout.quoting == WHOLE_FIELD and any(map(opens_quote, fields)):
        return (
            f"a quote is not closed within its field: between {separator_name(layout.sep)}, quotes "
            "hide no separator or line break; take those out, or save the file as CSV"
        )
    return None


def opens_quote(field: str) -> bool:
    return field.lstrip().startswith('"') and field.count('"') % 2 == 1


def is_missing(text: str, marks: tuple[str, ...]) -> bool:
    return text.strip().casefold() in _folded(marks)


def surplus(fields: list[str], layout: Layout) -> str | None:
    """Describe the field that makes a row too wide, if there is one."""
    _, most, first, notes = layout.widths
    if most == NO_COLUMN or len(fields) <= most:
        return None
    # Of the header's own columns, only the one behind the numbers is sure to have none.
    for field in fields[first : first + 1 if first < most else None]:
        if (is_number(field) or not notes) and not is_missing(field, layout.missing):
            found = f"found a further {'number' if notes else 'field'}, {excerpt(field)}"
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
def _numbers_among(marks: tuple[str, ...], decimal: str) -> frozenset[int | Decimal]:
    """The mark -999 stands for -999.0 too."""
    numbers = set()
    for mark in marks:
        with suppress(BadRecord):
            numbers.add(read_number(mark, decimal if decimal in readings(mark) else "."))
    return frozenset(numbers)


@lru_cache
def _folded(marks: tuple[str, ...]) -> frozenset[str]:
    return frozenset(mark.strip().casefold() for mark in marks)
