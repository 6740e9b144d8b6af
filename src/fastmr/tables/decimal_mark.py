"""Learn from a table's value column whether its decimal mark is a point or a comma."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse, islice

from fastmr.tables.header import Table
from fastmr.tables.numbers import ambiguity, is_ambiguous, readings, without_unit
from fastmr.tables.sample import Sample
from fastmr.tables.values import is_missing

CONVINCING = 3  # This many values with one mark, and none with the other, end the search.
MAX_VOTES = 64
TWO_READINGS = r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*"


def find_decimal_mark(
    sample: Sample, table: Table, column: int, missing: tuple[str, ...], units: bool = False
) -> str:
    """Return the mark that most values need, or "" if none needs one."""
    bare = without_unit if units else str
    votes = _votes((bare(row.field(column) or "") for row in table.records), missing)
    if len(votes) == 1 and votes.total() >= CONVINCING:
        return next(iter(votes))
    if not table.records or not _may_be_in_doubt(sample.text, table.sep):
        return "." if votes else ""
    values = sample.column(table.sep, column, table.records[0].start)
    marked = list(map(bare, filterfalse(str.isdecimal, values)))
    votes = _votes(filterfalse(re.compile(TWO_READINGS).fullmatch, marked), missing)
    if votes:
        return votes.most_common(1)[0][0]
    suspects = marked if table.sep == ";" else [value for value in marked if "," in value]
    for value in dict.fromkeys(suspects):
        if is_ambiguous(value, table.sep) and not is_missing(value, missing):
            rows = (
                row
                for row in sample.rows(table.sep)
                if bare(row.field(column) or "") == value.strip()
            )
            raise sample.error(ambiguity(value), next(rows, table.records[0]))
    return ""


def _may_be_in_doubt(text: str, sep: str) -> bool:
    """Tell cheaply whether the text has a comma, or in a semicolon file a point, in a number."""
    comma = r',\d[^",\r\n]*"' if sep == "," else r",\d"
    return bool(re.search(comma, text) or "，" in text or (sep == ";" and re.search(r"\.\d", text)))


def _votes(values: Iterable[str], missing: tuple[str, ...]) -> Counter[str]:
    marked = filter(re.compile("[.,．，]").search, values)
    found = (readings(value) for value in marked if not is_missing(value, missing))
    return Counter(islice((next(iter(marks)) for marks in found if len(marks) == 1), MAX_VOTES))
