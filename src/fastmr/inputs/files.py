"""Cut files into byte ranges that workers read for themselves."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fastmr import _core, threads
from fastmr.errors import InputError
from fastmr.inputs.decoding import (
    PLAIN_SEPARATORS,
    codec_of,
    is_splittable,
)
from fastmr.inputs.splits import (
    HEAD_SIZE,
    LONG_HEAD_SIZE,
    SLACK,
    Loaded,
    NotText,
    Objects,
    Piece,
    Rules,
    Split,
    quoting_separator,
)
from fastmr.inputs.streams import Stream, to_utf8

if TYPE_CHECKING:
    from fastmr.tables import Layout

SMALL = 256 << 10  # Up to here a read is cheaper than a mapping.
COUNTING_WINDOW = 4 << 20
LONGEST_MARK = 4

# How far lines were counted in the last file asked about, so that asking again goes on from there.
_counted = threading.local()
_transcoding = threading.local()  # Holds the buffer that one range after another is decoded into.


class File(Stream):
    """A source of known size, any range of which can be read."""

    size: int
    identity: object  # Differs between files, and between versions of one.
    read_at_once = 1  # How many small files like this one, to hide the wait for each.

    def window(self, start: int, stop: int) -> _core.Chunk:
        """These bytes, or an InputError if the file is no longer the one that was listed."""
        raise NotImplementedError

    def verify(self, window: _core.Chunk) -> None:
        """Raise if the file changed while `window` was in use."""

    def splits(self, number: int, rules: Rules) -> Iterator[Split]:
        if self.compression or rules.framing.whole:
            yield from super().splits(number, rules)
            return
        window = self.window(0, min(self.size, LONGEST_MARK + HEAD_SIZE + 1))
        head, codec, start = bytes(window), "utf-8", 0
        if not rules.framing.raw:
            try:
                codec, start = codec_of(head, self.name, rules.encoding)
            except InputError as error:
                yield Loaded((number, 0), self.size, NotText(self.name, error.problem), 0)
                return
        if codec != "utf-8":
            yield from self._transcoded_splits(number, rules, codec)
            return

        def peek(size: int) -> bytes:
            stop = min(start + size, self.size)
            return head[start:] if stop <= len(head) else bytes(self.window(start, stop))

        layout = rules.layout(peek, self.name)
        start += layout.start if layout else 0
        if len(head) == self.size <= rules.split_size:
            line = 1 + window.cut(0, start).count_lines() if start else 1
            text, titles = window.cut(start, self.size), layout.titles if layout else 0
            piece = Piece(self.name, text, layout, line, titles)
            yield Loaded((number, 0), self.size, piece, self.size)
            return
        yield from self._ranges(number, start, rules._replace(encoding=None), layout)

    def _transcoded_splits(self, number: int, rules: Rules, codec: str) -> Iterator[Split]:
        """Codecs hold the GIL, so only worker processes gain from ranges of their own."""
        if rules.portable and is_splittable(codec) and self.size > 4 * LONG_HEAD_SIZE:

            def peek(size: int) -> bytes:  # UTF-8 is at least half as long.
                return bytes(to_utf8(self.window(0, 2 * size + SLACK), codec, self.name))

            layout = rules.layout(peek, self.name)
            if quoting_separator(layout) in PLAIN_SEPARATORS:
                size = layout.start if layout else 0
                lines = bytes(self.window(0, 2 * size + SLACK)).splitlines(keepends=True)
                start = sum(map(len, lines[: len(peek(size)[:size].splitlines())]))
                return self._ranges(number, start, rules, layout)
        return super().splits(number, rules)

    def _ranges(
        self, number: int, start: int, rules: Rules, layout: Layout | None
    ) -> Iterator[Split]:
        previous = None
        for index, offset in enumerate(range(start, max(self.size, start + 1), rules.split_size)):
            kind = QuotedRange if quoting_separator(layout) else Range
            split = kind(self, (number, index), offset, rules, layout, previous)
            previous = split if isinstance(split, QuotedRange) else None
            if previous and rules.portable:
                previous.settle()
            yield split

    def lines_before(self, offset: int, raw: bool) -> int:
        identity, start, lines = getattr(_counted, "state", (None, 0, 0))
        if identity != (self.identity, raw) or start > offset:
            start = lines = 0
        for at in range(start, offset, COUNTING_WINDOW):
            _core.check_stop()
            stop = min(at + COUNTING_WINDOW, offset)
            window = self.window(at, min(stop + 1, self.size))  # An LF may follow a last CR.
            lines += window.count_lines(raw) - window.cut(stop - at, len(window)).count_lines(raw)
        _counted.state = (self.identity, raw), offset, lines
        return lines


class _FilePiece(Piece):
    def __init__(
        self, file: File, chunk: _core.Chunk, offset: int, layout: Layout | None, raw: bool
    ) -> None:
        super().__init__(file.name, chunk, layout, lambda: 1 + file.lines_before(offset, raw))
        self._file, self.start, self.end = file, offset, offset + len(chunk)

    def verify(self) -> None:
        self._file.verify(self.chunk)


class Range(Split):
    """The records that start from `offset` up to `stop`. The last may run on beyond."""

    def __init__(
        self,
        file: File,
        order: tuple[int, int],
        offset: int,
        rules: Rules,
        layout: Layout | None,
        previous: QuotedRange | None,
    ) -> None:
        self.file, self.order, self.rules, self.layout = file, order, rules, layout
        self.offset, self.stop = offset, min(offset + rules.split_size, file.size)
        self._first, self._previous = order[1] == 0, previous
        self.size = self.stop - (0 if self._first else offset)

    def pieces(self) -> Iterator[Piece]:
        piece = self._load()
        if piece and self._first and self.layout:
            piece.titles = self.layout.titles
        if piece and self.rules.encoding:
            pool = vars(_transcoding).setdefault("pool", [])
            text = to_utf8(piece.chunk, self.rules.encoding, piece.name, pool)
            piece.verify()
            piece.chunk = text
        if piece:
            yield piece

    def _load(self) -> _FilePiece | None:
        return self._read(self.offset, exact=self._first)

    def _read(self, start: int, exact: bool, may_grow: bool = True) -> _FilePiece | None:
        """Read from a record's start if `exact`, else from the first line that starts there."""
        rules, file, slack = self.rules, self.file, SLACK
        while start < self.stop or self._first:
            before = 0 if exact else 1
            window = file.window(start - before, min(self.stop + slack, file.size))
            if not exact:
                lines = window.cut(0, self.stop - start + 1)
                skipped = rules.boundaries(lines, None).following(1)
                file.verify(window)
                if skipped is None or start + skipped - 1 >= self.stop:
                    return None
                window, start, exact = window.cut(skipped, len(window)), start + skipped - 1, True
            boundaries, size = rules.boundaries(window, self.layout), max(self.stop - start, 1)
            end = boundaries.following(size)
            long_start = boundaries.overlong(size, end or len(window), rules.longest)
            if long_start is None and (end or self.stop + slack >= file.size):
                chunk = window.cut(0, end or len(window))
                return _FilePiece(file, chunk, start, self.layout, rules.framing.raw)
            file.verify(window)
            if not may_grow:
                return None
            if long_start is not None:
                line = 1 + file.lines_before(start + long_start, rules.framing.raw)
                raise rules.too_long(file.name, line, self.layout)
            slack = rules.widened(slack)
        return None


class QuotedRange(Range):
    """A range of a table in which quotes may hide line breaks.

    Only the range before can tell where this one starts. So each guesses that its first line
    starts a record, finds its end meanwhile, and reads again if the guess was wrong.
    """

    _start: int | None = None  # Known once `settle` has run.
    _end: int | None = None  # Stays None if loading failed.

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)  # type: ignore[arg-type]
        self._ended = threading.Event()

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_ended"}

    def settle(self) -> None:
        """Find the start now, so that the range can be loaded anywhere."""
        self._load()

    def _load(self) -> _FilePiece | None:
        if self._start is not None:
            return self._read(self._start, exact=True)
        try:
            previous, self._previous = self._previous, None
            piece, start = None, self.offset
            if previous:
                piece = self._read(self.offset, exact=False, may_grow=False)
                while not previous._ended.wait(threads.POLL_SECONDS):
                    _core.check_stop()
                if previous._end is None:
                    return None
                start = previous._end
            if piece is None or piece.start != start:
                piece = self._read(start, exact=True)
            self._start, self._end = start, piece.end if piece else start
            return piece
        finally:
            self._ended.set()


class Pack(Split):
    """Several small files, which one worker opens and reads."""

    def __init__(self, files: list[File], number: int, rules: Rules) -> None:
        self.files, self.order, self.rules = files, (number, 0), rules
        self.size = sum(file.size for file in files)

    def pieces(self) -> Iterator[Piece | Objects]:
        rules = self.rules._replace(portable=False)
        readers = min(len(self.files), max(file.read_at_once for file in self.files))
        for split in threads.ahead(lambda file: file.splits(0, rules), self.files, readers, 2):
            yield from split.pieces()
