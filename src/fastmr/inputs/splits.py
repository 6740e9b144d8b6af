"""What every kind of input has in common.

A source is cut into splits, which any worker can load. A split of text loads as pieces.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from fastmr import _core
from fastmr.errors import BINARY, UNDECODABLE, InputError
from fastmr.inputs.turns import wait_for_turn
from fastmr.ledger import Ledger
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.tables import Layout

HEAD_SIZE = 64 << 10  # A file's layout is settled from this much,
LONG_HEAD_SIZE = 1 << 20  # or from this much, if that shows
FEW_LINES = 16  # no more lines than this.
SLACK = 16 << 10  # Read past a split's size, to find the end of its last record at once.
LONG_RECORDS = 32  # A record is long if fewer than this many make up the longest.

Order = tuple[int, ...]


class Framing(NamedTuple):
    """How a mapper wants its input."""

    raw: bool = False  # Lines end at LF alone, and nothing is decoded.
    whole: bool = False  # A file is one record.
    objects: bool = False  # Results and `records` come as they are, not as lines.
    settle: Callable[[bytes, bool, str], Layout] | None = None


class Rules(NamedTuple):
    """How one job cuts its input."""

    framing: Framing
    split_size: int
    longest: int  # The most bytes that a record may have.
    encoding: str | None
    portable: bool  # Splits may be loaded in another process.

    def layout(self, peek: Callable[[int], bytes], name: str) -> Layout | None:
        """`peek(size)` gives at least that much of the text's start, or all of the text."""
        if self.framing.settle is None:
            return None
        size, head = HEAD_SIZE, peek(HEAD_SIZE + 1)
        if len(head) > size and all(head.count(end, 0, size) <= FEW_LINES for end in b"\n\r"):
            size, head = LONG_HEAD_SIZE, peek(LONG_HEAD_SIZE + 1)
        return self.framing.settle(head[:size], len(head) <= size, name)

    def boundaries(self, chunk: _core.Chunk, layout: Layout | None) -> _core.Boundaries:
        return _core.Boundaries(chunk, self.framing.raw, quoting_separator(layout))

    def widened(self, slack: int) -> int:
        """How far past a split to look next, for the end of its last record."""
        if 4 * slack > max(self.split_size, self.longest // LONG_RECORDS):
            wait_for_turn()
        return min(4 * slack, self.longest + SLACK)

    def too_long(self, name: str, line: int, layout: Layout | None = None) -> InputError:
        what = "the file" if self.framing.whole else "this record"
        cause = "an unclosed quote" if quoting_separator(layout) else "missing line ends"
        return InputError(
            f"{what} is longer than {self.longest:,} bytes, the limit of an eighth of memory "
            f"(1 GB at most); raise memory (--memory), or look for {cause}",
            name,
            line,
        )


def quoting_separator(layout: Layout | None) -> bytes | None:
    """The separator of a table whose records may hold line breaks inside quotes."""
    return layout.sep.encode() if layout and layout.spans_lines else None


class Split:
    """A share of the input. `order` is its place there, and `size` its bytes as stored."""

    order: Order
    size: int

    @property
    def weight(self) -> int:
        """About how many bytes its records have once they are loaded."""
        return self.size

    def pieces(self) -> Iterator[Piece | Objects]:
        """Each is valid until the next is asked for."""
        raise NotImplementedError


class Source:
    """One input. Its `size` is None where only reading it can tell."""

    name: str
    size: int | None = None

    def splits(self, number: int, rules: Rules) -> Iterator[Split]:
        """Cut the source, which is the job's `number`th."""
        raise NotImplementedError


class Objects(NamedTuple):
    """Records that are Python objects already."""

    name: str
    records: list[Any]
    first: int | None = None  # The number of the first, where they are numbered.


class Piece:
    """Whole records of one source: UTF-8 unless `raw`, though not yet checked."""

    def __init__(
        self,
        name: str,
        chunk: _core.Chunk,
        layout: Layout | None,
        first_line: int | Callable[[], int],
        titles: int = 0,
    ) -> None:
        self.name, self.chunk, self.layout, self.titles = name, chunk, layout, titles
        self._first_line = first_line

    def line_at(self, position: int = 0) -> int:
        if not isinstance(self._first_line, int):
            self._first_line = self._first_line()
        return self._first_line + self.chunk.cut(0, position).count_lines()

    def verify(self) -> None:
        """Raise if the source changed under the piece."""

    def sound_parts(self, ledger: Ledger, framing: Framing) -> Iterator[Piece]:
        """Count the lines, and yield the piece less the records that do not decode."""
        lines, valid = self.chunk.survey(framing.raw)
        ends = b"\n" if framing.raw else b"\r\n"
        unended = len(self.chunk) > 0 and memoryview(self.chunk)[-1] not in ends
        ledger.counters["MAP_INPUT_RECORDS"] += 1 if framing.whole else lines + unended
        if self.titles:
            ledger.counters["TITLE_LINES"] += self.titles
        if valid:
            yield self
        elif framing.whole:
            self._refuse(ledger, *next(self._undecodable_lines()))
        else:
            yield from self._around_faults(ledger)

    def parts(self, size: int) -> Iterator[Piece]:
        """Cut it between lines, about every `size` bytes."""
        boundaries, start = _core.Boundaries(self.chunk), 0
        while start < len(self.chunk):
            stop = boundaries.following(start + size) or len(self.chunk)
            yield self._part(start, stop)
            start = stop

    def _around_faults(self, ledger: Ledger) -> Iterator[Piece]:
        boundaries = _core.Boundaries(self.chunk, False, quoting_separator(self.layout))
        start = 0
        for position, line in self._undecodable_lines():
            if position >= start:
                yield self._part(start, boundaries.preceding(position))
                self._refuse(ledger, position, line)
                start = boundaries.following(position + 1) or len(self.chunk)
        yield self._part(start, len(self.chunk))

    def _undecodable_lines(self) -> Iterator[tuple[int, bytes]]:
        position = 0
        for line in bytes(self.chunk).splitlines(keepends=True):
            try:
                line.decode()
            except UnicodeDecodeError:
                yield position, line
            position += len(line)

    def _part(self, start: int, stop: int) -> Piece:
        chunk = self.chunk.cut(start, stop)
        return Piece(self.name, chunk, self.layout, lambda: self.line_at(start))

    def _refuse(self, ledger: Ledger, position: int, line: bytes) -> None:
        ledger.bad_record(
            BINARY if b"\0" in line else UNDECODABLE,
            line.rstrip(b"\r\n").decode(errors="replace"),
            self.name,
            lambda: self.line_at(position),
        )


class NotText(Piece):
    """Stands for a whole source that is not text, which a job may pass over."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, _core.Chunk.of(b""), None, 1)
        self._problem = problem

    def sound_parts(self, ledger: Ledger, framing: Framing) -> Iterator[Piece]:
        ledger.bad_file(self._problem, self.name)
        return iter(())


class Loaded(Split):
    """A split that is in memory already."""

    def __init__(self, order: Order, size: int, piece: Piece | Objects, weight: int) -> None:
        self.order, self.size, self._piece, self._weight = order, size, piece, weight

    @property
    def weight(self) -> int:
        return self._weight

    def pieces(self) -> Iterator[Piece | Objects]:
        yield self._piece
