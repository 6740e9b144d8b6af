"""Tables as people save them: settle a file's layout once, then read its unusual rows."""

from fastmr.tables.layout import NO_QUOTES, RFC_4180, WHOLE_FIELD, Layout, Wanted
from fastmr.tables.numbers import read_number
from fastmr.tables.settling import settle, settle_csv
from fastmr.tables.values import read_row

__all__ = [
    "NO_QUOTES",
    "RFC_4180",
    "WHOLE_FIELD",
    "Layout",
    "Wanted",
    "read_number",
    "read_row",
    "settle",
    "settle_csv",
]
