"""Pairs as lines of TSV, CSV or JSON, formatted by all threads and delivered in order."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fastmr import _core
from fastmr.engine.dataset import BLOCK, Dataset
from fastmr.engine.progress import Progress
from fastmr.engine.sections import Section
from fastmr.errors import FastmrError, excerpt
from fastmr.tuples import NamedTuple

Block = tuple[_core.Bytes, int]  # Lines, and how many pairs they hold.


class Style(NamedTuple):
    name: str  # One of `_core.STYLES`.
    with_key: bool = True
    with_value: bool = True


class Text:
    """The lines of some sections. Each block is valid until the next is asked for."""

    def __init__(
        self,
        data: Dataset,
        sections: Sequence[Section],
        style: Style,
        progress: Progress,
        header: bytes = b"",
    ) -> None:
        self._data, self._sections, self._style, self._progress = data, sections, style, progress
        self._spare: list[_core.Bytes] = []
        self._header, self.pairs = header, 0

    def __iter__(self) -> Iterator[Any]:
        if self._header:
            yield self._header
        for block, count in self._data.stream(self._blocks, self._sections):
            if self._style.name == "jsonl" and self._data.form.raw:
                require_utf8(block)
            self.pairs += count
            yield block
            self._spare.append(block)

    def _blocks(self, section: Section) -> Iterator[Block]:
        yield from filled(formatter(section, self._style).fill, self._spare)
        self._progress.advance(section.size)


def filled(fill: Callable[[_core.Bytes, int], int], spare: list[_core.Bytes]) -> Iterator[Block]:
    """Fill blocks until `fill` has no more pairs. Spare ones are used first."""
    while True:
        try:
            block = spare.pop()
        except IndexError:
            block = _core.Bytes()
        if not (count := fill(block, BLOCK - _core.BLOCK_SIZE)):
            break
        yield block, count
    spare.append(block)


def formatter(section: Section, style: Style) -> _core.Formatter:
    name, with_key, with_value = style
    spell: Callable[[Any], bytes] = _as_json if name == "jsonl" else _as_text
    return _core.Formatter(section.pairs(), _core.STYLES[name], with_key, with_value, spell)


def csv_header(data: Dataset, style: Style) -> bytes:
    if data.form.typed:  # Only typed pairs can differ in shape.
        from fastmr.outputs.columns import table_shape

        table_shape(data)
    first = _core.read_pairs(data.section().pairs(), 1) or [(None, None)]
    keys, values = map(_width, first[0])
    return ",".join(column_names(keys, values * style.with_value)).encode() + b"\n"


def column_names(keys: int, values: int) -> list[str]:
    """`key` and `value`, numbered where a tuple is spread over several columns."""
    return [
        name if count == 1 else f"{name}_{number + 1}"
        for name, count in (("key", keys), ("value", values))
        for number in range(count)
    ]


def require_utf8(data: Any) -> None:
    try:
        str(data, "utf-8")
    except UnicodeDecodeError as error:
        near = excerpt(error.object[max(0, error.start - 20) : error.end + 20])
        raise FastmrError(
            f"this format holds only UTF-8, and a line has the bytes {near}: write plain text"
        ) from None


def _width(item: object) -> int:
    return sum(map(_width, item)) if type(item) is tuple else 1


def _as_text(value: object) -> bytes:
    try:
        return _whole_text(value).encode(errors="surrogateescape")
    except ValueError as error:
        raise FastmrError(f"a value cannot be written as text: {error}") from None


def _whole_text(value: Any) -> str:
    """NumPy's own text leaves out digits, and the middle of a long array."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray):
        return str(value.tolist())
    text = str(value)
    if numpy and "array(" in text:
        with numpy.printoptions(threshold=sys.maxsize, linewidth=sys.maxsize, floatmode="unique"):
            return str(value)
    return text


def _as_json(value: object) -> bytes:
    import json

    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False, default=_plain_json)
        return text.encode()
    except (TypeError, ValueError) as error:
        raise FastmrError(f"JSON cannot hold {excerpt(value)}: {error}; convert it first") from None


def _plain_json(value: Any) -> object:
    import datetime
    import decimal

    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)  # As a number, most readers would round it.
    if type(value).__module__ == "numpy":
        return value.tolist()
    raise TypeError(f"it has no form for {type(value).__name__}")
