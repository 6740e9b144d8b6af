"""Share a job's input out among map tasks. Workers read it themselves wherever they can."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from distributed import get_worker

from fastmr import threads
from fastmr.chaining import ResultSource
from fastmr.cluster.calls import Cluster
from fastmr.cluster.dataset import ClusterDataset, Share, only
from fastmr.cluster.lines import lines_of
from fastmr.errors import FastmrError, InputError
from fastmr.inputs.files import File, QuotedRange, Range
from fastmr.inputs.local import LocalFile
from fastmr.inputs.remote import Download, RemoteFile
from fastmr.inputs.splits import Objects, Piece, Rules, Source, Split
from fastmr.tuples import NamedTuple

FILE_COST = 64 << 10  # Opening a file takes as long as mapping this many bytes.
INFLATION = 4  # about, of compressed text
FETCHED_AHEAD = 4  # splits, each of a sixteenth of a task's memory at most
SENT_AT_ONCE = 4 << 20

Shares = Generator[tuple[Share, int], None, None]


def weight(source: Source) -> int:
    """About how much work a source is, in bytes of text."""
    if isinstance(source, ResultSource):
        return source.data.size
    inflation = INFLATION if getattr(source, "compression", None) else 1
    return FILE_COST + inflation * (source.size or 0)


def shares_of(
    cluster: Cluster, sources: list[Source], rules: Rules, size: int, most_sent: int
) -> Shares:
    """Each is of about `size` bytes, and they come in input order."""
    sender = _Sender(min(size, SENT_AT_ONCE), most_sent)
    pack: list[tuple[int, Source]] = []
    packed = 0
    for number, source in enumerate(sources):
        work = size if isinstance(source, Download) else weight(source)
        small = isinstance(source, File | Download) and (source.size or 0) <= size
        if pack and (not small or packed + work // 2 > size):
            yield _whole(pack, rules)
            pack, packed = [], 0
        if small:
            pack.append((number, source))
            packed += work
        elif isinstance(source, File):
            yield from _stretches(cluster, source, number, rules, size)
        elif isinstance(source, ResultSource) and isinstance(source.data, ClusterDataset):
            objects = rules.framing.objects
            splits = source.splits(number, rules) if objects else lines_of(source, number, rules)
            yield from map(only, splits)
        else:
            yield from sender.shares(source, number, rules)
    if pack:
        yield _whole(pack, rules)


def _whole(sources: list[tuple[int, Source]], rules: Rules) -> tuple[Share, int]:
    return partial(_read_whole, sources, rules), sum(source.size or 0 for _, source in sources)


def _read_whole(sources: list[tuple[int, Source]], rules: Rules) -> Iterator[Split]:
    def splits(numbered: tuple[int, Source]) -> Iterator[Split]:
        number, source = numbered
        _check_visible(source)
        return source.splits(number, rules)

    small = all(isinstance(s, RemoteFile) and s.size <= rules.split_size for _, s in sources)
    return threads.ahead(splits, sources, FETCHED_AHEAD if small else 1, 2)


def _check_visible(source: Source) -> None:
    try:
        if isinstance(source, LocalFile):
            source.window(0, 0)
    except InputError as error:
        raise InputError(
            f"the worker {get_worker().address} does not see this file as the client did "
            f"({error.problem}). Give a URL, or a path on a file system that all workers share",
            source.name,
        ) from None


class Stretch(NamedTuple):
    """Consecutive ranges of a file. `first` is the file's first, which knows its layout."""

    first: Range
    indexes: range
    start: int | None = None  # Of the first record, where quotes may hide line breaks.

    def ranges(self) -> Iterator[Split]:
        first, previous = self.first, None
        _check_visible(first.file)
        for index in self.indexes:
            order, offset = (first.order[0], index), self._offset(index)
            split = type(first)(first.file, order, offset, first.rules, first.layout, previous)
            if self.start is not None and previous is None:
                split.offset = self.start
            previous = split if isinstance(split, QuotedRange) else None
            yield split

    def splits(self) -> Iterable[Split]:
        if not isinstance(self.first.file, RemoteFile):
            return self.ranges()
        return threads.ahead(lambda split: [_Fetched(split)], self.ranges(), FETCHED_AHEAD, 2)

    @property
    def size(self) -> int:
        stop = min(self._offset(self.indexes.stop), self.first.file.size)
        return stop - (self._offset(self.indexes.start) if self.indexes.start else 0)

    def ends(self) -> tuple[int, int | None]:
        """Where its records start and end. With no `start`, that of the first line is a guess."""
        first, index, start = self.first, self.indexes.start, self.start
        if start is not None:
            return start, max((piece.end for piece in _pieces(self.splits())), default=start)
        try:
            order = first.order[0], index
            lines = Range(first.file, order, self._offset(index), first.rules, None, None)
            for piece in _pieces([lines]):
                return self._replace(start=piece.start).ends()
        except InputError:  # A wrong guess can make anything look like an unclosed quote.
            pass
        return -1, None

    def _offset(self, index: int) -> int:
        return self.first.offset + index * self.first.rules.split_size


def _pieces(splits: Iterable[Split]) -> Iterator[Any]:
    return (piece for split in splits for piece in split.pieces())


class _Fetched(Split):
    """A range that has been read. What went wrong is raised only in its turn."""

    def __init__(self, split: Split) -> None:
        self.order, self.size = split.order, split.size
        self._pieces: list[Piece | Objects] | InputError
        try:
            self._pieces = list(split.pieces())
        except InputError as error:
            self._pieces = error

    def pieces(self) -> Iterator[Piece | Objects]:
        if isinstance(self._pieces, InputError):
            raise self._pieces
        return iter(self._pieces)


def _stretches(cluster: Cluster, file: File, number: int, rules: Rules, size: int) -> Shares:
    first = None if file.compression or rules.framing.whole else _first_split(file, number, rules)
    if not isinstance(first, Range):
        yield _whole([(number, file)], rules)
        return
    ranges = len(range(first.offset, max(file.size, first.offset + 1), rules.split_size))
    tasks = min(ranges, -(-file.size // size))
    stretches = [
        Stretch(first, range(ranges * task // tasks, ranges * (task + 1) // tasks))
        for task in range(tasks)
    ]
    for stretch in _settled(cluster, stretches) if isinstance(first, QuotedRange) else stretches:
        yield stretch.splits, stretch.size


def _first_split(file: File, number: int, rules: Rules) -> Split:
    """A remote file's own `splits` would read it from start to end."""
    return next(File.splits(file, number, rules._replace(portable=True)))


def _settled(cluster: Cluster, stretches: list[Stretch]) -> Iterator[Stretch]:
    """Only the stretch before can tell where one starts. All guess, and wrong ones look again."""
    start: int | None = stretches[0].first.offset
    stretches[0] = stretches[0]._replace(start=start)
    with closing(cluster.results("cut", (stretch.ends for stretch in stretches[:-1]))) as guesses:
        for stretch in stretches[:-1]:
            yield (stretch := stretch._replace(start=start))
            guess, end = next(guesses)
            if guess != start:
                [(_, end)] = cluster.results("cut", [stretch.ends])
            start = end
    yield stretches[-1]._replace(start=start)


class _Sender:
    """Input that only the client can read. The scheduler keeps it, to repeat a lost task."""

    def __init__(self, size: int, most: int) -> None:
        self._size, self._most, self._sent = size, most, 0

    def shares(self, source: Source, number: int, rules: Rules) -> Shares:
        splits: list[Split] = []
        start = self._sent
        for split in source.splits(number, rules._replace(portable=True)):
            splits.append(split)
            self._sent += split.weight
            if self._sent > self._most:
                raise FastmrError(
                    f"more than {self._most:,} bytes of input are in a stream or in memory, from "
                    "where they would go through the scheduler; write them to a shared file or a "
                    "URL first, or raise memory (--memory)"
                )
            if self._sent - start >= self._size:
                yield partial(list, splits), sum(split.size for split in splits)
                splits, start = [], self._sent
        if splits:
            yield partial(list, splits), sum(split.size for split in splits)
