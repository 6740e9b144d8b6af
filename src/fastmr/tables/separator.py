"""Choose a table's separator: the first that gives the wanted fields, unless that is a guess."""

from __future__ import annotations

import re
from itertools import islice

from fastmr.errors import InputError, excerpt
from fastmr.tables.header import (
    MAX_TITLES,
    Table,
    by_names,
    by_numbers,
    by_shape,
    is_most,
    usual_width,
)
from fastmr.tables.layout import WHITE_SPACE, Wanted
from fastmr.tables.numbers import is_number, resembles_number
from fastmr.tables.sample import Row, Sample, is_job_output
from fastmr.tables.values import is_missing, list_columns, separator_name
from fastmr.tuples import NamedTuple

MARKS = ("\t", ";", "|", ",")  # In the order tried. White space comes last.
FEW_ROWS = 32  # Enough for the titles, a header and a majority that a few bad rows cannot sway.


class Fit(NamedTuple):
    """What a table's value column holds, counted in records."""

    table: Table
    good: list[Row]  # A number or a written missing mark.
    empty: int  # No evidence either way: any trailing separator makes an empty field.
    spoilt: int  # Such as $12.

    @property
    def is_clear(self) -> bool:
        return is_most(len(self.good), len(self.table.records) - self.empty)

    @property
    def is_plausible(self) -> bool:
        return is_most(len(self.good) + self.empty + self.spoilt, len(self.table.records))


def fit(table: Table, column: int, wanted: Wanted) -> Fit:
    good, empty, spoilt, marks = [], 0, 0, wanted.all_missing
    for row in table.records:
        value = row.field(column)
        if value == "":
            empty += 1
        elif value and (is_number(value) or is_missing(value, marks)):
            good.append(row)
        elif value and resembles_number(value):
            spoilt += 1
    return Fit(table, good, empty, spoilt)


def find_table(sample: Sample, wanted: Wanted) -> Table:
    if wanted.names:
        return _test_on_names(sample, wanted)
    if isinstance(wanted.value, int) and (table := _test_on_numbers(sample, wanted.value, wanted)):
        return table
    sep = _plain_sep(sample, wanted.sep)
    return by_shape(sep, _first_rows(sample, sep), bool(wanted.header))


def find_csv_table(sample: Sample, given: str | None, header: bool) -> Table:
    """With every column wanted, the separator is the one that makes most rows equally wide."""
    seps = _named_sep(sample, given) or [*([_csv_sep(sample)] if sample.is_csv else []), *MARKS]
    rows = {sep: _first_rows(sample, sep) for sep in seps}
    sep = max(seps, key=lambda sep: usual_width(rows[sep])[1] / (len(rows[sep]) or 1))
    table = by_shape(sep, rows[sep], header)
    if len(seps) > 1 and not is_most(
        sum(len(row.fields) > 1 for row in table.rows), len(table.rows) - len(table.titles)
    ):
        return by_shape(",", rows[","], header)
    return table


def _first_rows(sample: Sample, sep: str, limit: int | None = FEW_ROWS) -> list[Row]:
    return list(islice(sample.rows(sep), limit))


def _first_lines(sample: Sample) -> list[str]:
    return [sample.source(row) for row in _first_rows(sample, "\t")]


def _named_sep(sample: Sample, given: str | None) -> list[str]:
    sep = given or sample.declared_sep
    return [] if sep is None else [WHITE_SPACE if sep == " " else sep]


def _candidates(sample: Sample, given: str | None) -> list[str]:
    present = [mark for mark in MARKS if mark in sample.text]
    return _named_sep(sample, given) or [*present, WHITE_SPACE]


def _plain_sep(sample: Sample, given: str | None) -> str:
    """Choose with no number or column name to test on."""
    if named := _named_sep(sample, given):
        return named[0]
    if sample.is_csv:
        return _csv_sep(sample)
    lines = _first_lines(sample)
    without_tab = sum("\t" not in line for line in lines)
    return WHITE_SPACE if is_most(without_tab, len(lines)) else "\t"


def _csv_sep(sample: Sample) -> str:
    """Comma, unless the file plainly has another: where decimals take one, Excel writes `;`."""
    lines = _first_lines(sample)
    for mark in MARKS[:-1]:
        marked = [line for line in lines if mark in line]
        if is_most(len(marked), len(lines)) and not re.search(r"(?<!\d),|,(?!\d)", marked[0]):
            return mark
    return ","


def _test_on_names(sample: Sample, wanted: Wanted) -> Table:
    if wanted.header is False:
        raise InputError(
            f"column {excerpt(wanted.names[0])} cannot be found by name without a header; "
            "give its position, or allow a header",
            sample.path,
        )
    tried = []
    for sep in _candidates(sample, wanted.sep):
        table = by_names(sep, _first_rows(sample, sep), wanted.names)
        if len(table.names) > 1 and not _is_cut_wrongly(sample, table, wanted):
            return table
        if table.rows:
            tried.append(table)
    # A table of one column, whose fields may hold spaces.
    sep = (_named_sep(sample, wanted.sep) or ["," if sample.is_csv else "\t"])[0]
    table = by_names(sep, _first_rows(sample, sep), wanted.names)
    if table.header or not table.records:
        return table
    raise _unknown_column(sample, tried or [table], wanted.names)


def _is_cut_wrongly(sample: Sample, table: Table, wanted: Wanted) -> bool:
    """`first name,age` has no column called `first`."""
    if table.sep != WHITE_SPACE or not table.header or _named_sep(sample, wanted.sep):
        return False
    return any(mark in sample.source(table.header) for mark in MARKS)


def _likeliest(tables: list[Table]) -> Table:
    """Pick the reading to show in a message, when none gives the wanted fields."""
    for table in tables:
        if 2 * usual_width(table.rows)[1] >= len(table.rows):
            return table
    return tables[-1]


def _unknown_column(sample: Sample, tried: list[Table], names: list[str]) -> InputError:
    likeliest = _likeliest(tried)
    rows = likeliest.rows[: MAX_TITLES + 1]
    row = by_shape(likeliest.sep, rows, header=True).header or rows[0]
    absent = [name for name in names if not by_names(likeliest.sep, [row], [name]).header]
    return sample.error(
        f"no column is named {' or '.join(map(excerpt, absent or names))}; the columns are "
        f"{list_columns(row.fields)}. Give one of these or a position, or give sep (--sep)",
        row,
    )


def _fit_under(
    sample: Sample, sep: str, column: int, wanted: Wanted, limit: int | None = FEW_ROWS
) -> Fit:
    return fit(by_numbers(sep, _first_rows(sample, sep, limit), column, wanted), column, wanted)


def _test_on_numbers(sample: Sample, column: int, wanted: Wanted) -> Table | None:
    """Return None if the value column may hold text and does."""
    seps = _candidates(sample, wanted.sep)
    if not wanted.numeric:
        seps = _up_to_plain_sep(sample, seps, column, wanted)
    for limit in (FEW_ROWS, None) if wanted.numeric else (FEW_ROWS,):
        fits: list[Fit] = []
        for sep in seps:
            fits.append(_fit_under(sample, sep, column, wanted, limit))
            # A likely separator gets all the rows to prove itself before a later one may win.
            if fits[-1].is_clear or (limit and wanted.numeric and fits[-1].is_plausible):
                break
        if fits[-1].is_clear:
            return _unless_ambiguous(sample, fits[-1], fits[:-1], column, wanted)
    if not wanted.numeric:
        return None
    best = max(fits, key=lambda found: (len(found.good), found.is_plausible))
    if best.good or best.is_plausible:
        return best.table
    return _likeliest([found.table for found in fits])


def _up_to_plain_sep(sample: Sample, seps: list[str], column: int, wanted: Wanted) -> list[str]:
    """Where text will do, look no further than a usual separator that gives the column."""
    plain = _plain_sep(sample, wanted.sep)
    rows = _first_rows(sample, plain)
    if plain in seps and is_most(sum(len(row.fields) > column for row in rows), len(rows)):
        return seps[: seps.index(plain) + 1]
    return seps


def _unless_ambiguous(
    sample: Sample, chosen: Fit, passed_over: list[Fit], column: int, wanted: Wanted
) -> Table:
    table = chosen.table
    for rival in passed_over:
        if rival.is_plausible:  # As in `team 1<TAB>$12`, or `team 1<TAB>` with no value.
            if rival.table.header or (rival.table.sep == "\t" and is_job_output(sample.path)):
                return rival.table
            raise _ambiguous(sample, chosen.good[0], rival.table.sep, table.sep)
    if table.header or _named_sep(sample, wanted.sep):
        return table
    if table.sep == "," and not sample.is_csv:  # As in `ann 12,5`.
        spaced = _fit_under(sample, WHITE_SPACE, column, wanted)
        whole = [row for row in spaced.good if len(row.fields) > int(max(wanted.key))]
        with_comma = [row for row in whole if "," in row.fields[column]]
        if spaced.is_clear and with_comma:
            raise _ambiguous(sample, with_comma[0], ",", WHITE_SPACE)
    if table.sep in (";", "|") and "," in sample.text:  # As in `ann,5,shelf;2`.
        commas = _fit_under(sample, ",", column, wanted)
        ahead = [row for row in commas.good if table.sep not in "".join(row.fields[:column])]
        if commas.is_clear and ahead and commas.table.header:
            return commas.table
        if commas.is_clear and ahead and sample.is_csv:
            raise _ambiguous(sample, ahead[0], table.sep, ",")
    return table


def _ambiguous(sample: Sample, row: Row, one: str, other: str) -> InputError:
    return sample.error(
        f"the fields of {excerpt(sample.source(row))} may be separated by {separator_name(one)} "
        f"or by {separator_name(other)}; give sep (--sep)",
        row,
    )
