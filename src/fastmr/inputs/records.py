"""Input that is in memory already."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from itertools import count, islice

from fastmr.errors import InputError, excerpt
from fastmr.inputs.splits import Loaded, Objects, Rules, Source, Split
from fastmr.inputs.streams import OpenFile

SAMPLE = 16  # The size of a split's records is judged by its first few.
LEAST_RECORD_SIZE = 64


class Records(Source):
    name = "<records>"

    def __init__(self, items: Iterable[object]) -> None:
        self._items = items

    def splits(self, number: int, rules: Rules) -> Iterator[Split]:
        items = iter(self._items)
        if not rules.framing.objects:
            lines = OpenFile(Blocks(self._encoded(items)), self.name)  # type: ignore[arg-type]
            yield from lines.splits(number, rules._replace(encoding="utf-8"))
            return
        first = 1
        for index in count():
            batch = list(islice(items, max(1, min(SAMPLE, rules.split_size // LEAST_RECORD_SIZE))))
            if not batch:
                return
            each = max(LEAST_RECORD_SIZE, sum(map(_size_of, batch)) // len(batch))
            batch += islice(items, max(0, rules.split_size // each - len(batch)))
            yield Loaded((number, index), 0, Objects(self.name, batch, first), each * len(batch))
            first += len(batch)

    def _encoded(self, items: Iterator[object]) -> Iterator[bytes]:
        for line, item in enumerate(items, 1):
            if not isinstance(item, str):
                problem = f"this mapper reads lines of text, not {excerpt(item)}"
                raise InputError(f"{problem}; give strings, or a mapper function", self.name, line)
            yield (item if item.endswith("\n") else item + "\n").encode(errors="surrogatepass")


def _size_of(item: object) -> int:
    parts = item.values() if isinstance(item, dict) else item if type(item) in (tuple, list) else ()
    return sys.getsizeof(item) + sum(map(sys.getsizeof, parts))  # type: ignore[call-overload]


class Blocks(io.RawIOBase):
    """Blocks of bytes as a file. Each is read to its end before the next is asked for."""

    def __init__(self, blocks: Iterator[bytes | memoryview]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def read(self, size: int = -1) -> bytes:
        data = bytearray(self._rest[:size])
        self._rest = self._rest[size:]
        while len(data) < size and (block := next(self._blocks, None)) is not None:
            if len(block) > (room := size - len(data)):
                block, self._rest = memoryview(block)[:room], memoryview(block)[room:]
            data += block
        return bytes(data)


def records(items: Iterable[object]) -> Records:
    """Make an input of any iterable. A function gets each item; a native mapper needs strings."""
    if isinstance(items, str | bytes):
        raise TypeError("records takes a series of records: use text.splitlines()")
    return Records(items)
