"""Tables as people save them: settle a file's layout once, then read its unusual rows."""

from fastmr.tables.layout import NO_QUOTES, RFC_4180, STANDARD_MISSING, WHOLE_FIELD, Layout, Wanted
from fastmr.tables.numbers import read_number, readings
from fastmr.tables.sample import split_line
from fastmr.tables.settling import settle, settle_csv
from fastmr.tables.values import is_missing, read_row, spell_for_sorting

__all__ = [
    "NO_QUOTES",
    "RFC_4180",
    "STANDARD_MISSING",
    "WHOLE_FIELD",
    "Layout",
    "Wanted",
    "is_missing",
    "read_number",
    "read_row",
    "readings",
    "settle",
    "settle_csv",
    "spell_for_sorting",
    "split_line",
]
