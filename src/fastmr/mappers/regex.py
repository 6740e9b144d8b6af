"""The mapper that takes a key and a value from a pattern's groups."""

from __future__ import annotations

import re
from functools import cache
from itertools import compress, count

from fastmr import _core
from fastmr.errors import BadRecord, excerpt
from fastmr.inputs.splits import Piece
from fastmr.ledger import Ledger
from fastmr.mappers.base import Demand, Mapper, Mapping
from fastmr.mappers.extracting import Extracting, Found
from fastmr.mappers.fields import check_decimal
from fastmr.readers import Reading


class Regex(Mapper):
    """Gives two groups, by number or name, of the first match of `pattern` in each line.

    The key is group 1, or the whole match if there are no groups. With no `value`, it is 1; a
    value that reads as a number is one. Lines that do not match are counted and passed over.
    A number whose comma may be its decimal mark is a bad record unless `decimal` is given.
    """

    pattern: re.Pattern[str]
    key: int | str
    value: int | str | None
    decimal: str | None

    def __init__(
        self,
        pattern: str | re.Pattern[str],
        key: int | str | None = None,
        value: int | str | None = None,
        *,
        decimal: str | None = None,
    ) -> None:
        check_decimal(decimal)
        pattern = re.compile(pattern)
        if not isinstance(pattern.pattern, str):
            raise TypeError("lines are text, so the pattern must be a str, not bytes")
        key = min(1, pattern.groups) if key is None else key
        for group in (key, value):
            if group not in (None, *range(pattern.groups + 1), *pattern.groupindex):
                raise ValueError(f"the pattern {pattern.pattern!r} has no group {group!r}")
        super().__init__(pattern=pattern, key=key, value=value, decimal=decimal)

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _Matching(self, sink, demand, ledger)


class _Matching(Extracting):
    def __init__(self, regex: Regex, sink: _core.Sink, demand: Demand, ledger: Ledger) -> None:
        super().__init__(sink, demand, ledger)
        self._regex, self._decimal = regex, regex.decimal or "."

    def find(self, piece: Piece) -> Found:
        regex = self._regex
        keys, self._texts, matched = _core.search_lines(
            piece.chunk, regex.pattern.search, regex.key, regex.value
        )
        indexes = cache(lambda: list(compress(count(), matched)))
        self.ledger.counters["UNMATCHED_LINES"] += len(matched) - len(keys)
        return keys, lambda index: indexes()[index]

    def call(self, reading: Reading) -> None:
        texts, self._texts = self._texts, []
        if self._regex.value is None:
            self.stage.add_columns(reading.records, None)
        else:
            self.add_texts(reading.records, texts, self._read, self._decimal)

    def _read(self, text: str | None) -> object:
        from fastmr.tables import STANDARD_MISSING, is_missing, read_number, readings

        if text is not None and not self._demand.numbers:
            return int(text) if text.isdecimal() and len(text) < 300 else text
        if text is None or is_missing(text, STANDARD_MISSING):
            return None
        if not self._regex.decimal and ("," in text or "，" in text) and "," in readings(text):
            raise BadRecord(
                f'the comma in {excerpt(text)} may be a decimal mark: give Regex decimal="," '
                'if it is, or decimal="." if it sets off thousands'
            )
        return read_number(text, self._decimal)
