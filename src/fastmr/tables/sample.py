"""The head of a file, cut into rows and fields under any separator that is worth a try."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from fastmr.errors import BINARY, UNDECODABLE, InputError
from fastmr.tables.layout import NO_QUOTES, RFC_4180, WHITE_SPACE, WHOLE_FIELD
from fastmr.tuples import NamedTuple

LINE_END = r"\r\n?|\n"
LINE = rf"([^\r\n]*)(?:{LINE_END})?"
IN_QUOTES = r'[^"]*(?:""[^"]*)*'
SEP_LINE = rf'(?i)"?sep=([^\r\n])"?(?:\1|[ ,;])*(?:{LINE_END}|\Z)'
CSV_NAME = r"(?i)\.csv(?:\.(?:gz|bz2|xz|zst))?\Z"


class Row(NamedTuple):
    fields: list[str]
    start: int
    end: int  # Past the line end. Both count characters.
    is_cut: bool  # The row may go on beyond the sample.

    def field(self, column: int) -> str | None:
        return self.fields[column].strip() if column < len(self.fields) else None


class Sample:
    """A file's first bytes as text. Unless `whole`, the last row may be cut short."""

    def __init__(self, head: bytes, whole: bool, path: str, other_quoting: int) -> None:
        self.text = head.decode("utf-8", "surrogateescape")
        self.size, self.whole = len(head), whole
        self.path = path
        self._other_quoting = other_quoting
        sep_line = re.match(SEP_LINE, self.text)
        self.declared_sep = sep_line[1] if sep_line else None
        self.start = sep_line.end() if sep_line else 0

    @property
    def is_csv(self) -> bool:
        return bool(re.search(CSV_NAME, self.path))

    def quoting(self, sep: str) -> int:
        return quoting_for(sep, self.path, self._other_quoting)

    def rows(self, sep: str) -> Iterator[Row]:
        """Yield the rows that are not blank. One that is cut short loses its last field."""
        text, quoting, start = self.text, self.quoting(sep), self.start
        for line in re.compile(LINE).finditer(text, start):
            if line.start() < start:
                continue
            end = line.end()
            if quoting == RFC_4180 and '"' in line[1]:
                fields, end = _split_quoted(text, start, sep)
            else:
                fields = split_line(line[1], sep, quoting)
            is_cut = end == len(text) and not self.whole
            if is_cut:
                del fields[-1:]
            if "".join(fields).strip():
                yield Row(fields, start, end, is_cut)
            start = end

    def column(self, sep: str, column: int, start: int) -> list[str]:
        """Return one field of each row from `start` on, much faster than `rows` would."""
        found: list[str] = _column_pattern(sep, self.quoting(sep), column).findall(self.text, start)
        if not self.whole:
            del found[-1:]
        if self.quoting(sep) != NO_QUOTES and '"' in self.text:
            return [_unquote(field) if '"' in field else field for field in found]
        return found

    def source(self, row: Row) -> str:
        return self.text[row.start : row.end].rstrip("\r\n")

    def byte_offset(self, position: int) -> int:
        """Say where a character stands in the file. No scan checks what comes before it."""
        self.check_encoding(position)
        return len(self.text[:position].encode())

    def check_encoding(self, end: int) -> None:
        if invalid := re.search("[\udc80-\udcff]", self.text[:end]):
            problem = BINARY if "\0" in self.text else UNDECODABLE
            raise InputError(problem, self.path, self._line_number(invalid.start()))

    def error(self, problem: str, row: Row) -> InputError:
        """Make the error for a row, unless a wrong encoding is the likelier cause."""
        self.check_encoding(row.start if row.is_cut else row.end)
        return InputError(problem, self.path, self._line_number(row.start))

    def _line_number(self, position: int) -> int:
        return 1 + len(re.findall(LINE_END, self.text[:position]))


def quoting_for(sep: str, path: str, otherwise: int = WHOLE_FIELD) -> int:
    if sep == WHITE_SPACE:
        return NO_QUOTES
    if sep == "\t":
        return NO_QUOTES if is_job_output(path) else WHOLE_FIELD
    return RFC_4180 if sep in (",", ";", "|") else otherwise


def is_job_output(path: str) -> bool:
    return path == "<result>" or path.rpartition("/")[2].lower().startswith("part-")


def split_line(line: str, sep: str, quoting: int) -> list[str]:
    """Cut a row whose quotes hide no separator."""
    fields = line.split(sep or None)
    return list(map(_unquote, fields)) if quoting == WHOLE_FIELD and '"' in line else fields


def _unquote(field: str) -> str:
    quoted = re.fullmatch(rf' *"({IN_QUOTES})" *', field)
    return quoted[1].replace('""', '"') if quoted else field


def _split_quoted(text: str, position: int, sep: str) -> tuple[list[str], int]:
    """Read the RFC 4180 row at `position`: its fields, and where the next row starts."""
    fields = []
    for field in _field_pattern(sep).finditer(text, position):
        quoted, plain, more = field.groups("")
        fields.append(quoted.replace('""', '"') + plain)
        if not more:
            break
    return fields, field.end()


def _up_to(sep: str) -> str:
    escaped = re.escape(sep)
    return rf"[^{escaped}\r\n]*" if len(sep) == 1 else rf"(?:(?!{escaped})[^\r\n])*"


@lru_cache
def _field_pattern(sep: str) -> re.Pattern[str]:
    return re.compile(rf'(?: *"({IN_QUOTES})"?)?({_up_to(sep)})(?:({re.escape(sep)})|{LINE_END})?')


@lru_cache
def _column_pattern(sep: str, quoting: int, column: int) -> re.Pattern[str]:
    """Match any one row, and capture a column if the row has it."""
    lead, field, gap, rest = "", _up_to(sep), re.escape(sep), r"[^\r\n]*"
    if sep == WHITE_SPACE:
        lead, field, gap = r"[^\S\r\n]*", r"\S+", r"[^\S\r\n]+"
    elif quoting == RFC_4180:
        field = rf'(?>(?: *"{IN_QUOTES}"?|){field})'
        rest = rf"{field}(?:{gap}{field})*"
    return re.compile(rf"(?!\Z){lead}(?:(?:{field}{gap}){{{column}}}({field})|){rest}[\r\n]*")
