"""Run a job on this machine: native parts in threads, Python parts in worker processes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING

from fastmr.engine.dataset import Dataset
from fastmr.engine.feed import Feed
from fastmr.engine.progress import Progress
from fastmr.engine.releasing import releasing
from fastmr.engine.schedule import gather, in_threads
from fastmr.engine.sections import Form
from fastmr.engine.settings import MB, Settings
from fastmr.engine.tasks import MapTask, Output, Plan, ReduceTask, Task
from fastmr.inputs.decoding import is_splittable
from fastmr.inputs.files import File
from fastmr.inputs.listing import cut_sources
from fastmr.inputs.splits import Source
from fastmr.ledger import Ledger
from fastmr.threads import aside

if TYPE_CHECKING:
    from fastmr.engine.processes import Workers

WORTH_PROCESSES = 16 * MB  # Decoding this much takes as long as starting them.


@releasing
def run_locally(plan: Plan, sources: list[Source], settings: Settings, ledger: Ledger) -> Dataset:
    with Progress(settings.progress) as progress, ExitStack() as stack:
        run = _Run(plan, settings, ledger, progress, stack)
        data = run.map(sources)
        if plan.aggregate or plan.reducer:
            ledger.counters["REDUCE_INPUT_RECORDS"] = sum(run.records for run in data.runs)
        return run.reduce(data) if plan.reducer else data


def _decodes_much(sources: list[Source], settings: Settings) -> bool:
    """Codecs hold the GIL, so a long input is decoded faster by processes than by threads."""
    if not is_splittable(settings.encoding) or settings.share < WORTH_PROCESSES * 4:
        return False
    plain = [file for file in sources if isinstance(file, File) and not file.compression]
    return sum(file.size for file in plain) > WORTH_PROCESSES


class _Run:
    def __init__(
        self, plan: Plan, settings: Settings, ledger: Ledger, progress: Progress, stack: ExitStack
    ) -> None:
        self._plan, self._settings, self._ledger = plan, settings, ledger
        self._progress, self._stack = progress, stack
        self._small = True  # So far, all records would fit into one split.

    def map(self, sources: list[Source]) -> Dataset:
        plan, settings = self._plan, self._settings
        sizes = [source.size for source in sources]
        native = plan.mapper.native and not plan.combiner and not _decodes_much(sources, settings)
        rules = settings.rules(plan.mapper.framing(plan.demand), native)
        self._progress.phase("mapping", None if None in sizes else sum(filter(None, sizes)))
        feed = Feed(cut_sources(sources, rules), self._progress)
        with self._ledger.timing("MAP"):
            self._small = feed.fits_in(rules.split_size)
            if not native:
                outputs = self._in_python(partial(MapTask, plan, settings), feed)
            elif self._small:
                outputs = in_threads(partial(MapTask, plan, settings._replace(workers=1)), feed, 1)
            else:
                shares = settings.workers > 1 or plan.counts_distinct
                new_task = partial(MapTask, plan, settings, shared={} if shares else None)
                work = partial(in_threads, new_task, feed, settings.workers)
                outputs = work() if settings.workers > 1 else aside(work)
        return self._dataset(plan.form, outputs)

    def reduce(self, data: Dataset) -> Dataset:
        sections = data.sections()
        self._small = len(sections) == 1 and "_workers" not in vars(self)
        self._progress.phase("reducing", sum(section.size for section in sections))
        # The merges go on meanwhile, in their own share of the memory.
        settings = self._settings._replace(memory=self._settings.memory * 3 // 4)
        with self._ledger.timing("REDUCE"):
            feed = Feed([(0, iter(sections))], self._progress)
            outputs = self._in_python(partial(ReduceTask, self._plan, settings), feed)
        return self._dataset(ReduceTask.FORM, outputs)

    def _in_python(self, new_task: Callable[..., Task], feed: Feed) -> list[Output]:
        if self._small or self._settings.workers == 1:
            return in_threads(new_task, feed, 1)
        return self._workers.run(partial(new_task, on_disk=True), feed)

    @cached_property
    def _workers(self) -> Workers:
        from fastmr.engine.processes import Workers

        return self._stack.enter_context(Workers(self._settings))

    def _dataset(self, form: Form, outputs: list[Output]) -> Dataset:
        runs = gather(outputs, self._ledger)
        outputs.clear()
        self._progress.phase("merging", None)
        with self._ledger.timing("MERGE"):
            return Dataset(form, runs, self._settings, self._ledger)
