"""Cut files into map tasks as Hadoop does, and read each as the lines that a mapper gets."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from collections.abc import Iterator

from fastmr import _core
from fastmr.engine.settings import KB, MB
from fastmr.errors import InputError
from fastmr.inputs.decoding import Read
from fastmr.inputs.local import Device, LocalFile
from fastmr.inputs.splits import SLACK, Split
from fastmr.streaming.properties import Properties

BLOCK_SIZE = 32 * MB  # Hadoop's, on a local disk.
LAST_SPLIT = 1.1  # times the size of the others, at most
WINDOW = 1024 * KB
DEFLATE = ".deflate"

Chunks = Iterator[_core.Chunk]


class FileSplit(Split):
    """The lines that start behind `start`, up to and at `start + size`; and a file's first."""

    number = 0  # The task's. Hadoop gives the largest split the first.

    def __init__(self, file: LocalFile | Device, index: int, start: int, size: int) -> None:
        self.file, self.order, self.start, self.size = file, (index,), start, size
        self.records = 0

    @property
    def name(self) -> str:
        return f"{self.file.name} from byte {self.start:,}" if self.start else self.file.name

    @property
    def properties(self) -> dict[str, object]:
        return {
            "mapreduce.map.input.file": f"file:{os.path.abspath(self.file.name)}",
            "mapreduce.map.input.start": self.start,
            "mapreduce.map.input.length": self.size,
        }

    def lines(self, delimiter: bytes) -> Chunks:
        """The records, each ended by LF. A chunk may end anywhere."""
        chunks = self._chunks() if self.start else _without_mark(self._chunks())
        return self._delimited(chunks, delimiter) if delimiter else self._lines(chunks)

    def _chunks(self) -> Chunks:
        file = self.file
        if isinstance(file, LocalFile) and not _is_compressed(file):
            start = self.start and _next_line(file, self.start)
            stop = _next_line(file, self.start + self.size)
            for at in range(start, stop, WINDOW):
                window = file.window(at, min(at + WINDOW, stop))
                yield window
                file.verify(window)
            return
        with file.reading() as read:
            if file.name.lower().endswith(DEFLATE):
                yield from map(_core.Chunk.of, _inflated(read, file.name))
            else:
                yield from map(_core.Chunk.of, iter(lambda: read(WINDOW), b""))

    def _lines(self, chunks: Chunks) -> Chunks:
        last = b"\n"
        for chunk in filter(len, chunks):
            skipped = last == b"\r" and bytes(chunk.cut(0, 1)) == b"\n"
            last = bytes(chunk.cut(len(chunk) - 1, len(chunk)))
            chunk = chunk.cut(skipped, len(chunk))
            if _core.has_returns(chunk):
                chunk = _core.Chunk.of(bytes(chunk).replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
            self.records += chunk.count_lines(True)
            yield chunk
        if last not in b"\r\n":
            self.records += 1
            yield _core.Chunk.of(b"\n")

    def _delimited(self, chunks: Chunks, delimiter: bytes) -> Chunks:
        """`held` is the end of the open record, which may yet turn out to start a delimiter."""
        held = b""
        for chunk in chunks:
            *records, rest = (held + bytes(chunk)).split(delimiter)
            self.records += len(records)
            rest, held = rest[: -len(delimiter)], rest[-len(delimiter) :]
            yield _core.Chunk.of(b"\n".join([*records, rest]))
        if held:
            self.records += 1
            yield _core.Chunk.of(held + b"\n")


def cut_files(
    files: list[LocalFile | Device], properties: Properties, whole: bool
) -> list[FileSplit]:
    """The splits in input order. None spans files, and with `whole` each is a file."""
    size = _split_size(sum(file.size or 0 for file in files), properties)
    splits: list[FileSplit] = []
    for file in files:
        start, end = 0, file.size or 0
        while end - start > LAST_SPLIT * size and not (whole or _is_compressed(file)):
            splits.append(FileSplit(file, len(splits), start, size))
            start += size
        splits.append(FileSplit(file, len(splits), start, end - start))
    for number, split in enumerate(sorted(splits, key=lambda split: -split.size)):
        split.number = number
    return splits


def _split_size(total: int, properties: Properties) -> int:
    limits = "mapreduce.input.fileinputformat.split"
    block = properties.number("fs.local.block.size", BLOCK_SIZE, 1)
    goal = total // max(1, properties.number("mapreduce.job.maps", 1))
    largest = properties.number(f"{limits}.maxsize", block, 1)
    return max(1, properties.number(f"{limits}.minsize", 1), min(goal, block, largest))


def _is_compressed(file: LocalFile | Device) -> bool:
    return bool(file.compression) or file.name.lower().endswith(DEFLATE)


def _next_line(file: LocalFile, position: int) -> int:
    """The start of the first line that starts behind `position`, else the file's size."""
    for at in range(position, file.size, SLACK):
        _core.check_stop()
        window = file.window(at, min(at + SLACK + 1, file.size))  # An LF may follow a last CR.
        if end := _core.Boundaries(window).following(1):
            return at + end
    return file.size


def _without_mark(chunks: Chunks) -> Chunks:
    for index, chunk in enumerate(chunks):
        marked = index == 0 and bytes(chunk.cut(0, len(BOM_UTF8))) == BOM_UTF8
        yield chunk.cut(len(BOM_UTF8), len(chunk)) if marked else chunk


def _inflated(read: Read, name: str) -> Iterator[bytes]:
    """Hadoop's default codec: zlib streams, one after another."""
    import zlib

    stream = zlib.decompressobj()
    try:
        while data := (stream.unused_data if stream.eof else stream.unconsumed_tail) or read(
            WINDOW
        ):
            stream = zlib.decompressobj() if stream.eof else stream
            yield stream.decompress(data, WINDOW)
        yield stream.flush()
        if not stream.eof:
            raise zlib.error("it ends early")
    except zlib.error as error:
        raise InputError(f"this {DEFLATE} file is cut short or damaged ({error})", name) from None
