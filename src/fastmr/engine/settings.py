"""What a run may use, and how its memory is shared out."""

from __future__ import annotations

import codecs
import os

from fastmr import system
from fastmr.errors import FastmrError, harmless
from fastmr.inputs.splits import Framing, Rules
from fastmr.tuples import NamedTuple

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
UNITS = {"": 1, "K": KB, "M": MB, "G": GB, "T": GB << 10}

LEAST_MEMORY = 16 * MB
MEMORY_PER_WORKER = 8 * MB
MEMORY_PER_TABLE = MB
DESCRIPTORS_PER_WORKER = 8
NATIVE_SPLIT = 4 * MB
PYTHON_SPLIT = MB  # Half costs more in messages, and twice gained nothing.
PRIVATE_TABLE = 5 * MB + 512 * KB  # Half of it missed too often, and twice gained little.
LARGEST_SORT = 256 * MB  # Beyond this, merging is cheaper than the sort's cache misses.


class Settings(NamedTuple):
    """The options of `Job.run`, checked and with their defaults filled in."""

    memory: int
    workers: int
    tmp: str | None = None
    encoding: str | None = None
    skip_bad: bool = False
    progress: bool | None = None
    split_size: int | None = None

    @classmethod
    def of(
        cls,
        memory: int | str | None = None,
        workers: int | None = None,
        tmp: str | os.PathLike[str] | None = None,
        encoding: str | None = None,
        on_bad: str = "error",
        progress: bool | None = None,
        split_size: int | str | None = None,
    ) -> Settings:
        budget = max(system.free_memory() // 2, LEAST_MEMORY) if memory is None else size_of(memory)
        if budget < LEAST_MEMORY:
            raise ValueError(f'memory must be at least "16MB", not {memory!r}')
        if workers is not None and (type(workers) is not int or workers < 1):
            raise ValueError(f"workers must be 1 or more, not {workers!r}")
        if on_bad not in ("error", "skip"):
            raise ValueError(f'on_bad must be "error" or "skip", not {on_bad!r}')
        if split_size is not None and size_of(split_size) < 1:
            raise ValueError(f"split_size must be 1 byte or more, not {split_size!r}")
        if tmp is not None and not os.path.isdir(tmp):
            raise FastmrError(f"tmp (--tmp) must be a folder: {harmless(os.fspath(tmp))}")
        most = min(
            budget // MEMORY_PER_WORKER,
            system.descriptors() // DESCRIPTORS_PER_WORKER,
            system.affordable_threads(),
        )
        return cls(
            memory=budget,
            workers=max(1, min(workers or system.usable_processors(), most)),
            tmp=None if tmp is None else os.path.abspath(tmp),
            encoding=None if encoding is None else _codec_name(encoding),
            skip_bad=on_bad == "skip",
            progress=progress,
            split_size=None if split_size is None else size_of(split_size),
        )

    @property
    def share(self) -> int:
        """One worker's memory."""
        return self.memory // self.workers

    def rules(self, framing: Framing, native: bool) -> Rules:
        affordable = self.share // (16 if native else 64)
        size = min(self.split_size or (NATIVE_SPLIT if native else PYTHON_SPLIT), affordable)
        longest = min(self.memory // 8, GB)
        return Rules(framing, size, longest, self.encoding, not native and self.workers > 1)

    # While mapping, splits take an eighth of the memory and finished runs another. The rest goes
    # to sorting, or to tables and sorting. While merging, readers take a third.

    @property
    def resident_runs(self) -> int:
        return self.memory // 8

    def sort_buffer(self, combining: bool) -> int:
        return min(self.share // 5 if combining else self.share * 3 // 5, LARGEST_SORT)

    def for_each_of(self, tables: int) -> Settings:
        """Each further table brings stages, whose buffers come out of the tables' memory."""
        left = self.memory - (tables - 1) * self.workers * MEMORY_PER_TABLE
        return self._replace(memory=max(left, self.memory // 2) // tables)

    @property
    def only_table(self) -> int:
        """For a task that shares no partitions."""
        return self.share * 2 // 5

    @property
    def private_table(self) -> int:
        return min(PRIVATE_TABLE, self.share // 8)

    @property
    def partitions(self) -> int:
        return min(4 * max(self.workers, 4), 128, max(2, self.share // (2 * MB)))

    @property
    def partition_table(self) -> int:
        """Each worker also has a spare."""
        return self.memory * 3 // 8 // (self.partitions + self.workers)

    @property
    def index_entries(self) -> int:
        """For one worker's runs. An entry takes about 100 bytes."""
        return self.share // 2048

    @property
    def merge_buffers(self) -> int:
        return self.memory // 3


def size_of(size: int | str) -> int:
    """Read bytes, or text such as "512MB" or "1.5g". Units are powers of 1024."""
    if isinstance(size, int):
        return size
    text = str(size).strip().upper().removesuffix("B").removesuffix("I")
    unit = text[-1:] if text[-1:] in UNITS else ""
    try:
        return int(float(text.removesuffix(unit)) * UNITS[unit])
    except (ValueError, OverflowError):
        raise ValueError(f'{size!r} is no size: write it as "512MB" or "2GB"') from None


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # Unlike a look-up, this refuses codecs such as "hex".
    except LookupError:
        raise ValueError(f"Python knows no text encoding {encoding!r}") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
