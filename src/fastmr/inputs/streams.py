"""Cut input that can only be read from start to end: compressed, transcoded or piped."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from typing import TYPE_CHECKING, BinaryIO

from fastmr import _core
from fastmr.errors import InputError
from fastmr.inputs.decoding import Read, codec_of, compression_of, transcoded
from fastmr.inputs.splits import HEAD_SIZE, SLACK, Loaded, NotText, Piece, Rules, Source, Split
from fastmr.inputs.stored import Inflating, Reader, Stored

if TYPE_CHECKING:
    from fastmr.tables import Layout

MOST_ROOM = 8 << 20  # A buffer for more than a split grows only as the bytes come.

Pool = list[_core.Bytes]


class Stream(Source):
    """A source that is read once, in order."""

    compression: str | None = None

    def open(self) -> AbstractContextManager[BinaryIO]:
        raise NotImplementedError

    def splits(self, number: int, rules: Rules) -> Iterator[Split]:
        with self.open() as file:
            stored = Stored(file, self.name)
            reported = 0
            for index, piece in enumerate(cut_text(self._reader(stored), self.name, rules)):
                yield Loaded((number, index), stored.count - reported, piece, len(piece.chunk))
                reported = stored.count

    @contextmanager
    def reading(self) -> Iterator[Read]:
        """Its bytes, decompressed but neither decoded nor cut."""
        with self.open() as file:
            yield self._reader(Stored(file, self.name)).read

    def _reader(self, stored: Stored) -> Reader:
        return Inflating(stored, self.compression) if self.compression else Reader(stored.read)


class OpenFile(Stream):
    """A binary file that the caller opened, and will close."""

    def __init__(self, file: BinaryIO, name: str | None = None) -> None:
        given = getattr(file, "name", None)
        self._file = file
        self.name = name or (given if isinstance(given, str) else "<stream>")
        # What gzip.open returns has the suffix too, but is decompressed already.
        if type(file).__module__ == "_io":
            self.compression = compression_of(self.name)

    def open(self) -> AbstractContextManager[BinaryIO]:
        return nullcontext(self._file)


class _Buffer:
    """The bytes that were read and not yet handed out."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.chunk = _core.Chunk.of(b"")
        self.ended = False
        self.pool: Pool = []  # For splits of the usual size.

    def fill(self, size: int, pool: Pool | None = None) -> _core.Chunk:
        """Hold at least `size` bytes, unless the input ends first."""
        if len(self.chunk) >= size or self.ended:
            return self.chunk
        held = _room_for(size, [] if pool is None else pool)
        held.write(self.chunk)
        while len(held) < size and not self.ended:
            _core.check_stop()
            before = len(held)
            self._reader.append_to(held, size - before)
            self.ended = len(held) == before
        held.write(bytes(_core.CHUNK_PADDING))
        self.chunk = _core.Chunk(held, 0, len(held) - _core.CHUNK_PADDING)
        return self.chunk

    def take(self, size: int) -> _core.Chunk:
        taken, self.chunk = self.chunk.cut(0, size), self.chunk.cut(size, len(self.chunk))
        return taken

    def read(self, size: int) -> bytes:
        if len(self.chunk):
            return bytes(self.take(len(self.chunk)))
        return b"" if self.ended else self._reader.read(size)


def _room_for(size: int, pool: Pool) -> _core.Bytes:
    """Fresh memory costs several times the copy into it, so a buffer that is free is used again."""
    if size >= MOST_ROOM:
        return _core.Bytes()
    free = [buffer for buffer in pool if not buffer.views]
    room = free[0] if free else _core.Bytes(b"", size + _core.CHUNK_PADDING)
    room.clear()
    pool[:] = [room, *(buffer for buffer in pool if buffer.views)]
    return room


def to_utf8(stored: _core.Chunk, codec: str, name: str, pool: Pool | None = None) -> _core.Chunk:
    """Transcode whole lines."""
    read = transcoded(io.BytesIO(stored).read, codec, name)
    return _Buffer(Reader(read)).fill(4 * len(stored) + 1, pool)


def cut_text(reader: Reader, name: str, rules: Rules) -> Iterator[Piece]:
    """Decode a stream and cut it into pieces. There is at least one."""
    buffer = _Buffer(reader)
    if not rules.framing.raw:
        head = bytes(buffer.fill(HEAD_SIZE))
        try:
            codec, mark = codec_of(head, name, rules.encoding)
        except InputError as error:
            yield NotText(name, error.problem)
            return
        buffer.take(mark)
        if codec != "utf-8":
            buffer = _Buffer(Reader(transcoded(buffer.read, codec, name)))
    if rules.framing.whole:
        if len(buffer.fill(rules.longest + 1)) > rules.longest:
            raise rules.too_long(name, 1)
        yield Piece(name, buffer.chunk, None, 1)
        return
    layout = rules.layout(lambda size: bytes(buffer.fill(size)), name)
    line = 1 + buffer.take(layout.start if layout else 0).count_lines()
    for index in count():
        chunk = buffer.take(_find_cut(buffer, name, line, layout, rules))
        yield Piece(name, chunk, layout, line, layout.titles if layout and not index else 0)
        if not len(buffer.fill(1)):
            return
        line += chunk.count_lines(rules.framing.raw)


def _find_cut(buffer: _Buffer, name: str, line: int, layout: Layout | None, rules: Rules) -> int:
    size, slack = rules.split_size, SLACK
    while True:
        chunk = buffer.fill(size + slack, buffer.pool if slack == SLACK else None)
        if len(chunk) <= size:
            return len(chunk)
        # What was read ahead for one long record may hold another, which must wait for its turn.
        last, chunk = len(chunk) <= size + slack, chunk.cut(0, min(len(chunk), size + slack))
        boundaries = rules.boundaries(chunk, layout)
        end = boundaries.following(size)
        if (start := boundaries.overlong(size, end or len(chunk), rules.longest)) is not None:
            line += chunk.cut(0, start).count_lines(rules.framing.raw)
            raise rules.too_long(name, line, layout)
        if end or (last and buffer.ended):
            return end or len(chunk)
        slack = rules.widened(slack)
