"""Recognise at a glance the commonest table: rows of a key and a plain number, and no header.

This gives what the full rules give, at a small part of their cost, which decides how fast a
folder of many small files is read.
"""

from __future__ import annotations

import re
from functools import cache

from fastmr.tables.layout import Layout, Wanted, Widths
from fastmr.tables.sample import quoting_for
from fastmr.tables.separator import FEW_ROWS

WIDE_COMMA = "，".encode()


def clean_layout(head: bytes, path: str, wanted: Wanted) -> Layout | None:
    if wanted.key != (0,) or wanted.value != 1 or wanted.header or wanted.missing:
        return None
    sep = "\t" if b"\t" in head else ","
    rows = _clean_rows(sep).match(head) if wanted.sep in (None, sep) else None
    if rows is None or head[:4].lower() == b"sep=":
        return None
    if rows.end() < len(head) and head.count(b"\n", 0, rows.end()) < FEW_ROWS:
        return None
    if (b'"' if sep == "," else b",") in head or WIDE_COMMA in head:
        return None  # A value further down may hold a comma.
    decimal = wanted.decimal or ("." if _sure_point().search(head, 0, rows.end()) else "")
    quoting, widths = quoting_for(sep, path), Widths(2, 2, 2) if wanted.defaults else Widths(2)
    missing = wanted.all_missing
    return Layout(sep, quoting, 0, 0, (), (0,), 1, decimal, widths, missing, wanted.numeric)


@cache
def _clean_rows(sep: str) -> re.Pattern[bytes]:
    # In a comma file, a space before a digit could be the separator in `ann 12,5`.
    word = r"[^\x00- \",;|\x7f-\xff]"
    key = r"[^\t\r\n]*" if sep == "\t" else rf"{word}+(?: [A-Za-z]{word}*)*"
    row = rf"{key}{sep}-?\d{{1,18}}(?:\.\d{{1,18}}|)(?:\r?\n|\Z)"
    return re.compile(rf"(?:{row}){{1,{FEW_ROWS}}}".encode())


@cache
def _sure_point() -> re.Pattern[bytes]:
    """Match a last field whose point cannot set off thousands, as that of 1.234 might."""
    return re.compile(rb"\.(?:\d\d?|\d{4,}|(?:(?<=\d{4}\.)|(?<=\D0\.))\d{3})\r?$", re.MULTILINE)
