"""A set of runs that can be read in parallel, a section at a time. Each Result holds one."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import TypeVar

from fastmr import _core, threads
from fastmr.engine.feed import Feed
from fastmr.engine.narrowing import affordable_merges, narrow
from fastmr.engine.progress import Progress
from fastmr.engine.releasing import releasing
from fastmr.engine.runs import Run
from fastmr.engine.schedule import gather, in_threads
from fastmr.engine.sections import Form, Section, cuts, ranges
from fastmr.engine.settings import KB, MB, Settings
from fastmr.engine.tasks import ResortTask
from fastmr.inputs.splits import Split
from fastmr.ledger import Ledger

SMALLEST_SECTION = 256 * KB
USUAL_SECTION = 2 * MB
SECTIONS_PER_WORKER = 8
# A section reads each run from the index entry before it. It is this many times those gaps.
GAPS_PER_SECTION = 8
BLOCK = 512 * KB  # What a reader of sections hands over at once.

Output = TypeVar("Output")
AnySplit = TypeVar("AnySplit", bound=Split)


class Dataset:
    """Runs that are few enough to be merged at once."""

    # Where the runs are on a cluster: its threads, and how its workers write a folder's parts.
    slots = 1
    write_parts: Callable[..., int] | None = None

    def __init__(self, form: Form, runs: list[Run], settings: Settings, ledger: Ledger) -> None:
        self.form, self.settings = form, settings
        self.runs = narrow(form, runs, settings, ledger)
        self.size = sum(run.size for run in self.runs)
        self.workers = affordable_merges(self.runs, settings) if self.size > SMALLEST_SECTION else 1
        self.length = None if form.aggregate else sum(run.records for run in self.runs)

    def __len__(self) -> int:
        if self.length is None:
            self.length = sum(self.each(count_pairs, self.sections()))
        return self.length

    def stores(self) -> list[_core.Store]:
        return list({run.store for run in self.runs})

    def within(self, memory: int) -> Dataset:
        """The same runs, to be read with only so much memory."""
        from copy import copy

        lean = copy(self)
        lean.settings = self.settings._replace(memory=min(memory, self.settings.memory))
        lean.workers = min(self.workers, affordable_merges(self.runs, lean.settings))
        lean.workers = max(1, min(lean.workers, memory // (8 * BLOCK)))
        return lean

    def section(self, low: bytes = b"", high: bytes | None = None, *order: int) -> Section:
        return Section(self.form, self.runs, low, high, order)

    def cuts(self, low: bytes = b"", high: bytes | None = None) -> list[bytes]:
        size = self.size // (SECTIONS_PER_WORKER * self.settings.workers)
        gaps = sum(run.size // (len(run.keys) + 1) for run in self.runs)
        size = max(SMALLEST_SECTION, min(size, USUAL_SECTION), GAPS_PER_SECTION * gaps)
        return cuts(self.form, self.runs, size, low, high)

    def sections(self, low: bytes = b"", high: bytes | None = None) -> list[Section]:
        bounds = ranges(low, self.cuts(low, high), high)
        return [self.section(*bound, 0, index) for index, bound in enumerate(bounds)]

    def each(self, work: Callable[[Section], Output], sections: Sequence[Section]) -> list[Output]:
        return threads.each(work, sections, self.workers)

    def stream(
        self,
        work: Callable[[Section], Iterable[Output]],
        sections: Sequence[Section],
        size: int = BLOCK,
    ) -> Generator[Output, None, None]:
        """Chain what `work` makes of each section, in order. It yields about `size` at a time."""
        depth = self.depth(size)
        # Memory permitting, a lone section is read ahead too. That takes a second worker.
        wanted = max(len(sections), 2 if depth >= 2 else 1)
        return threads.ahead(work, sections, min(self.workers, wanted), max(2, depth))

    def depth(self, size: int = BLOCK) -> int:
        """How many blocks a thread may read ahead. A long record makes its block longer."""
        widest = max((run.widest for run in self.runs), default=0)
        return self.settings.share // 4 // (size + widest)

    @releasing
    def resorted(
        self,
        view: Callable[[AnySplit], _core.Cursor],
        splits: Sequence[AnySplit],
        form: Form,
        phase: str,
    ) -> Dataset:
        """Sort the records that `view` makes of each split into a new dataset."""
        ledger, workers = Ledger(), min(self.workers, len(splits))
        # The merges go on meanwhile, in their own share of the memory.
        settings = self.settings._replace(memory=self.settings.memory * 3 // 4)
        with Progress(settings.progress) as progress:
            progress.phase(phase, sum(split.size for split in splits))
            feed = Feed([(0, iter(splits))], progress)
            outputs = in_threads(partial(ResortTask, view, form, settings), feed, workers)
            return Dataset(form, gather(outputs, ledger), self.settings, ledger)


def count_pairs(section: Section) -> int:
    return section.pairs().count()
