"""Settle a file's layout from its first bytes, or say why no one layout can be trusted.

Mere bad rows are left for the scan, which knows whether to skip them.
"""

from __future__ import annotations

from fastmr.errors import InputError, excerpt
from fastmr.tables.clean import clean_layout
from fastmr.tables.decimal_mark import find_decimal_mark
from fastmr.tables.header import Table, is_most
from fastmr.tables.layout import NO_COLUMN, RFC_4180, WHOLE_FIELD, Layout, Wanted
from fastmr.tables.sample import Sample
from fastmr.tables.separator import find_csv_table, find_table, fit
from fastmr.tables.values import list_columns, separator_name, surplus
from fastmr.tables.widths import find_widths


def settle(head: bytes, whole: bool, path: str, wanted: Wanted) -> Layout:
    """Find the wanted columns of a table, or raise InputError.

    `head` is the start of the file in UTF-8, without a byte-order mark, and `whole` says that
    nothing follows it.
    """
    return clean_layout(head, path, wanted) or _settle(
        Sample(head, whole, path, WHOLE_FIELD), wanted
    )


def settle_csv(head: bytes, whole: bool, path: str, sep: str | None, header: bool) -> Layout:
    """Settle a table of which every column is wanted, as text."""
    sample = Sample(head, whole, path, RFC_4180)
    return _bare_layout(sample, find_csv_table(sample, sep, header), bool(sep) and not header)


def _settle(sample: Sample, wanted: Wanted) -> Layout:
    table = find_table(sample, wanted)
    key = tuple(_position(sample, table, column) for column in wanted.key)
    value = NO_COLUMN if wanted.value is None else _position(sample, table, wanted.value)
    layout = _bare_layout(sample, table, bool(wanted.sep) and not wanted.names)._replace(
        key=key,
        value=value,
        decimal=wanted.decimal or "",
        widths=find_widths(sample, table, max(key), value, wanted),
        missing=wanted.all_missing,
        numeric=wanted.numeric,
    )
    if wanted.numeric_keys and not wanted.decimal:
        marks = (find_decimal_mark(sample, table, column, (), units=True) for column in key)
        return layout._replace(decimal=next(filter(None, marks), ""))
    if value == NO_COLUMN:
        return layout
    if wanted.numeric:
        _check_for_data(sample, table, value, wanted)
    if wanted.defaults:
        _check_further_columns(sample, table, layout)
    if not wanted.decimal and (wanted.numeric or fit(table, value, wanted).is_clear):
        return layout._replace(decimal=find_decimal_mark(sample, table, value, layout.missing))
    return layout


def _bare_layout(sample: Sample, table: Table, all_given: bool) -> Layout:
    within = f"within the first {sample.size >> 10:,} KB"
    if table.header and table.header.is_cut:
        raise sample.error(
            f"the header does not end {within}; look for an unclosed quote, or turn header off",
            table.header,
        )
    if not (sample.whole or all_given) and all(r.is_cut for r in table.rows):
        raise InputError(
            f"no row ends {within}, so the columns cannot be told; look for an unclosed quote, "
            "or give sep (--sep) and the columns' positions",
            sample.path,
            1,
        )
    above = [table.header] if table.header else table.titles
    return Layout(
        sep=table.sep,
        quoting=sample.quoting(table.sep),
        start=sample.byte_offset(above[-1].end if above else sample.start),
        titles=len(table.titles),
        names=table.names,
    )


def _position(sample: Sample, table: Table, column: int | str) -> int:
    positions = table.positions(column)
    if table.header and len(positions) > 1:
        raise sample.error(
            f"{len(positions)} columns are named {excerpt(column)}: {list_columns(table.names)}; "
            "give a position instead",
            table.header,
        )
    return positions[0] if positions else 0  # A blank file has no names, and no rows to read.


def _check_for_data(sample: Sample, table: Table, column: int, wanted: Wanted) -> None:
    """Refuse a file of several lines in which the value column never holds a value."""
    header_is_certain = bool(wanted.header or wanted.names)
    if len(table.rows) < 2 or (header_is_certain and not table.records):
        return
    first = (table.records or table.rows)[0]
    if first.is_cut:
        return
    for row in sample.rows(table.sep):
        if row.start >= first.start and table.records:
            found = fit(table._replace(records=[row]), column, wanted)
            if found.good or found.empty:
                return
    raise sample.error(
        f"no row has a number as its value. Separated by {separator_name(table.sep)}, this one "
        f"reads {list_columns(first.fields, table.names if table.records else ())}; remove any "
        "units and symbols, or give key, value or sep (-k, -v, --sep)",
        first,
    )


def _check_further_columns(sample: Sample, table: Table, layout: Layout) -> None:
    """Refuse a further column of numbers. A few rows with such a number are mere bad rows."""
    strays = [(text, row) for row in table.records if (text := surplus(row.fields, layout))]
    if is_most(len(strays), len(table.records)):
        raise sample.error(*strays[0])
