"""Where sorted runs are kept: in memory while there is room, then in files that have no name."""

from __future__ import annotations

import errno
import os
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import sub
from typing import ClassVar

from fastmr import _core, system, threads
from fastmr.engine.settings import MB, Settings
from fastmr.errors import FastmrError, harmless
from fastmr.ledger import Ledger
from fastmr.tuples import NamedTuple


class Scratch(_core.FileStore):
    """A spill file. It owns its descriptor, and is gone with the last run that lies in it."""

    def __del__(self, close: object = os.close) -> None:  # `os` may be gone at exit.
        close(self.descriptor)  # type: ignore[operator]

    def is_large(self) -> bool:
        return os.fstat(self.descriptor).st_size > 16 * MB

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)


def free(stores: list[_core.Store], is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
    """Empty the list. Closing a large spill file takes the system long, so threads share that."""
    if is_exiting():  # No thread would start, and this module may be gone.
        return stores.clear()
    held = [[store] for store in stores if isinstance(store, Scratch) and store.is_large()]
    stores.clear()
    if len(held) > 1:
        with suppress(MemoryError):  # If no thread can be started, they go with `held`.
            threads.each(list.clear, held, system.usable_processors())


class Resident(_core.MemoryStore):
    """A run in memory. Those of all jobs count against each job's budget."""

    _sizes: ClassVar[dict[int, int]] = {}

    def __init__(self, size: int) -> None:
        self._sizes[id(self)] = size
        super().__init__()

    def __del__(self) -> None:
        del self._sizes[id(self)]

    @classmethod
    def total(cls) -> int:
        return sum(cls._sizes.copy().values())


class Run(NamedTuple):
    """Its index says that all keys from `keys[i]` on lie behind `offsets[i]`, and no others."""

    store: _core.Store
    start: int
    end: int
    records: int
    widest: int  # The size of its largest block.
    keys: list[bytes]
    offsets: list[int]

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def buffer(self) -> int:
        """The memory that a reader needs."""
        return max(self.widest, 2 * _core.BLOCK_SIZE)

    def reader(self, typed: bool) -> _core.RunReader:
        return _core.RunReader(self.store, self.start, self.end, typed)

    def steps(self, low: bytes, high: bytes | None) -> Iterator[tuple[bytes, int]]:
        """The index's keys within a range, each with the bytes since the one before."""
        inside = self._entries(low, high)
        keys = self.keys[inside.start : inside.stop]
        offsets = self.offsets[inside.start : inside.stop]
        before = self.offsets[inside.start - 1] if inside.start else self.start
        return zip(keys, map(sub, offsets, [before, *offsets]), strict=True)

    def between(self, low: bytes, high: bytes | None) -> Run:
        """The blocks that may hold keys of this range, without an index."""
        inside = self._entries(low, high)
        start = self.offsets[inside.start - 1] if inside.start else self.start
        ends_early = inside.stop < len(self.keys)
        end = self.offsets[inside.stop] + _core.HEADER_SIZE if ends_early else self.end
        return Run(self.store, start, end, self.records, self.widest, [], [])

    def copy(self) -> Run:
        """The same run in memory of its own, which can be pickled."""
        store = _core.MemoryStore(self.store.read(self.start, self.size), self.store.checked)
        offsets = [offset - self.start for offset in self.offsets]
        return self._replace(store=store, start=0, end=self.size, offsets=offsets)

    def thinned(self) -> Run:
        return self._replace(keys=self.keys[1::2], offsets=self.offsets[1::2])

    def _entries(self, low: bytes, high: bytes | None) -> range:
        stop = len(self.keys) if high is None else bisect_left(self.keys, high)
        return range(bisect_right(self.keys, low), stop)


class Spiller:
    """Keeps the runs of one thread. However many there are, they need one descriptor."""

    def __init__(self, settings: Settings, ledger: Ledger, on_disk: bool = False) -> None:
        self._settings, self._on_disk, self.ledger = settings, on_disk, ledger
        self._scratch: Scratch | None = None
        self._runs: list[Run] = []
        self._entries = 0

    def keep(self, records: _core.Cursor, size: int, sections: int = 1) -> None:
        """Write a run of about `size` bytes, with an index that serves that many `sections`."""
        fits = not self._on_disk and Resident.total() + size <= self._settings.resident_runs
        try:
            store = Resident(size) if fits else self._file()
            writer = _core.RunWriter(store, size, sections)
            index = writer.write(records)
        except OSError as error:
            raise self._unusable(error) from error
        run = Run(store, writer.start, writer.end, writer.records, writer.widest, *index)
        if not fits:
            self.ledger.counters.update(
                SPILLS=1, SPILLED_RECORDS=run.records, SPILLED_BYTES=run.size
            )
        self._runs.append(run)
        self._entries += len(run.keys)
        if self._entries > self._settings.index_entries:
            self._runs = [run.thinned() for run in self._runs]
            self._entries = sum(len(run.keys) for run in self._runs)

    def take(self) -> list[Run]:
        """Hand over the runs so far."""
        runs, self._runs, self._entries = self._runs, [], 0
        return runs

    def go_on_from(self, earlier: Spiller) -> None:
        """Append to the same file."""
        self._scratch = earlier._scratch

    def close(self) -> None:
        """Let go of everything, though a traceback may keep this object alive."""
        self._runs, self._scratch = [], None

    def _folder(self) -> str:
        return self._settings.tmp or system.default_tmp()

    def _file(self) -> Scratch:
        if self._scratch is None:
            self._scratch = Scratch(system.anonymous_file(self._folder()))
        return self._scratch

    def _unusable(self, error: OSError) -> FastmrError:
        advice = "give another folder as tmp (--tmp)"
        if error.errno in (errno.EMFILE, errno.ENFILE):
            advice = "close earlier Results, or raise ulimit -n"
        elif error.errno in (errno.ENOSPC, errno.EDQUOT):
            advice = f"free some space there, or {advice}"
        return FastmrError(
            f"cannot spill to {harmless(self._folder())}: {error.strerror}; {advice}"
        )
