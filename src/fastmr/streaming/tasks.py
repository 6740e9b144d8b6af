"""Streaming's tasks: programs in front of the engine's sort, and behind its merge."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

from fastmr import _core, threads
from fastmr.engine.dataset import Dataset
from fastmr.engine.narrowing import affordable_merges
from fastmr.engine.progress import Progress
from fastmr.engine.sections import Form, Section
from fastmr.engine.settings import MB, Settings
from fastmr.engine.tasks import Task
from fastmr.inputs.turns import has_turn
from fastmr.outputs.text import Block, filled
from fastmr.streaming import aggregate
from fastmr.streaming.job import AGGREGATE, Cut, StreamingJob
from fastmr.streaming.launching import Launcher, TaskId
from fastmr.streaming.parts import Part, Written
from fastmr.streaming.splits import FileSplit

FORM = Form(typed=False, raw=True)
# With a processor to spare, a task sorts its first runs early, while its mapper goes on filling
# the pipe. Runs this short are sorted before that is full, and little is left for the end.
EARLY_RUN = 2 * MB
EARLY_RUNS = 32
PIPE_BUFFERS = 3 * MB  # About what a task holds on both sides of its programs.


class _Intake:
    """Takes a program's output into a sorter."""

    def __init__(self, job: StreamingJob, sorter: _core.Sorter, cut: Cut, parts: int) -> None:
        self.origin = _core.Origin()
        self.shuffler = job.shuffler(sorter, cut, parts, self.origin)
        self.scan = _core.LineScanner(self.shuffler, False, False).scan


class MapTask(Task):
    """mapper -> [sort -> combiner] -> sorter, with a new process for each split."""

    def __init__(
        self, job: StreamingJob, launcher: Launcher, settings: Settings, has_spare: bool
    ) -> None:
        memory = settings.memory - PIPE_BUFFERS * settings.workers
        settings = settings._replace(memory=memory // 2 if job.combiner else memory)
        super().__init__(settings, FORM)
        self._job, self._launcher, self._task = job, launcher, TaskId(0)
        self._early_runs, self._unsorted = EARLY_RUNS if has_spare and not job.combiner else 0, 0
        cut = job.reduce_cut if job.combiner else job.map_cut
        self._mapped = self._sorted = _Intake(job, self.sorter, cut, job.parts)
        if job.combiner:
            # One process sees all parts' keys, and in order.
            self._uncombined = _core.Sorter(settings.sort_buffer(False), False, self._combine)
            self._mapped = _Intake(job, self._uncombined, job.map_cut, 1)

    def run(self, split: FileSplit) -> None:
        job, self._task = self._job, TaskId(split.number, split)
        for intake in (self._mapped, self._sorted):
            intake.origin.begin(split.order)
        lines = split.lines(job.delimiter)
        self._launcher.run("mapper", job.mapper, self._task, lines, self._take_output)
        if job.combiner:
            self._uncombined.drain()
        if has_turn():  # No sorter keeps a long record beyond its turn.
            self._mapped.shuffler.flush()
            self._sorted.shuffler.flush()

    def _take_output(self, chunk: _core.Chunk) -> None:
        self._mapped.scan(chunk)
        self._unsorted += len(chunk)
        if self._early_runs and self._unsorted >= EARLY_RUN:
            self._early_runs, self._unsorted = self._early_runs - 1, 0
            self.sorter.drain()

    def _combine(self, records: _core.Cursor, size: int) -> None:
        job, spare = self._job, [_core.Bytes()]
        lines = _lines(job.pairs(records, 1), job.reduce_glue, spare)
        blocks = (block for block, _ in _recycled(lines, spare))
        self._launcher.run("combiner", job.combiner or "", self._task, blocks, self._sorted.scan)

    def settle(self) -> None:
        counters, mapped = self.ledger.counters, self._mapped.shuffler
        counters.update(MAP_OUTPUT_RECORDS=mapped.out.sent, MAP_OUTPUT_BYTES=mapped.size)
        if self._job.combiner:
            self._uncombined.flush()
            counters["COMBINE_INPUT_RECORDS"] = mapped.out.sent
            counters["COMBINE_OUTPUT_RECORDS"] = self.sorter.taken


def map_only(job: StreamingJob, launcher: Launcher, folder: str, split: FileSplit) -> Written:
    task = TaskId(split.number, split)
    with Part(job, folder, task.part, job.map_cut) as part:
        launcher.run("mapper", job.mapper, task, split.lines(job.delimiter), part.take_output)
    return part.written


class Reduction:
    """Reducers run side by side. The threads that are left over merge ahead of their pipes."""

    def __init__(
        self, job: StreamingJob, launcher: Launcher, data: Dataset, folder: str, progress: Progress
    ) -> None:
        self._job, self._launcher, self._data = job, launcher, data
        self._folder, self._progress = folder, progress
        merges = affordable_merges(data.runs, data.settings)
        self.workers = min(job.parts, merges)
        self._merges = merges // self.workers

    def run(self, number: int) -> Written:
        job, task = self._job, TaskId(number)
        spare: list[_core.Bytes] = []
        with (
            Part(job, self._folder, task.part, job.reduce_cut) as part,
            closing(self._blocks(number, spare)) as ahead,
        ):
            blocks = _recycled(ahead, spare)
            if job.reducer in (None, AGGREGATE):
                for block in blocks:
                    part.write(*block)
            else:
                self._pipe(task, (block for block, _ in blocks), part)
        return part.written

    def _pipe(self, task: TaskId, blocks: Iterator[_core.Bytes], part: Part) -> None:
        """As in Hadoop, a reducer with no input runs, but its output does not count."""
        first = next(blocks, None)
        lines: Iterable[_core.Bytes] = chain([first], blocks) if first else ()
        deliver = part.take_output if first else lambda chunk: None
        self._launcher.run("reducer", self._job.reducer or "", task, lines, deliver)

    def _blocks(self, number: int, spare: list[_core.Bytes]) -> Generator[Block, None, None]:
        job, data = self._job, self._data

        def lines(section: Section) -> Iterator[Block]:
            pairs = job.pairs(section.records(), job.parts)
            if job.reducer == AGGREGATE:
                pairs = _core.Aggregated(pairs, aggregate)
            piped = job.reducer not in (None, AGGREGATE)
            yield from _lines(pairs, job.reduce_glue if piped else job.output_glue, spare)
            self._progress.advance(section.size)

        bounds = (
            (_core.part_key(number), _core.part_key(number + 1)) if job.parts > 1 else (b"", None)
        )
        # Sections may part a key's records, which `aggregate` must see together.
        sections = [data.section(*bounds)] if job.reducer == AGGREGATE else data.sections(*bounds)
        workers = min(self._merges, len(sections))
        return threads.ahead(lines, sections, workers, max(2, data.depth()))


def _lines(pairs: _core.Cursor, glue: bytes, spare: list[_core.Bytes]) -> Iterator[Block]:
    return filled(partial(_core.fill_lines, pairs, glue), spare)


def _recycled(blocks: Iterable[Block], spare: list[_core.Bytes]) -> Iterator[Block]:
    """Each is valid until the next is asked for."""
    for block in blocks:
        yield block
        spare.append(block[0])
