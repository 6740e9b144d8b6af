"""Decide how wide a table's rows may be.

A separator inside a field shifts the columns behind it, and so does an empty cell where white
space parts the fields. Such a row must be a bad record, not a misread one.
"""

from __future__ import annotations

from fastmr.tables.header import Table
from fastmr.tables.layout import WHITE_SPACE, Wanted, Widths
from fastmr.tables.sample import Sample
from fastmr.tables.separator import fit
from fastmr.tables.values import list_columns


def find_widths(sample: Sample, table: Table, key: int, value: int, wanted: Wanted) -> Widths:
    needed, width = max(key, value) + 1, len(table.names)
    if wanted.defaults:
        return Widths(needed, needed, needed)
    if width < needed:
        return Widths(needed)
    if table.sep != WHITE_SPACE:
        # A number in its place shows that nothing before it has shifted.
        vouched = key < value and (wanted.numeric or fit(table, value, wanted).is_clear)
        return Widths(needed, width, width, notes=vouched)
    if wanted.names:
        _check_names_are_words(sample, table)
    # The last column may hold several words, or none. But any shift moves the end of the numbers
    # that follow the wanted columns.
    end = needed
    while end < width and fit(table, end, wanted).is_clear:
        end += 1
    return Widths(end, width, end, notes=key < width - 1)


def _check_names_are_words(sample: Sample, table: Table) -> None:
    """`first name score` is three words above two columns."""
    header = table.header
    if header is None or not table.records:
        return
    rows = (row for row in sample.rows(table.sep) if row.start > header.start)
    if all(len(row.fields) < len(header.fields) for row in rows):
        raise sample.error(
            f"the header has more words than any row has fields: {list_columns(header.fields)}; "
            "give positions in place of names, or a separator (--sep) that no name holds",
            header,
        )
