"""A dataset whose runs are on a cluster's workers. The client holds only a sample of its keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

from fastmr import _core, threads
from fastmr.cluster.calls import (
    ATTEMPTS,
    Call,
    Cluster,
    Distant,
    Stage,
    task_label,
    unreachable,
)
from fastmr.cluster.drafts import write_on_workers
from fastmr.cluster.keeper import Block, Receipt, here, keeper
from fastmr.cluster.transfer import Inbox, deliver, fetch, merge, read_block
from fastmr.engine.dataset import AnySplit, Dataset
from fastmr.engine.progress import Progress
from fastmr.engine.releasing import releasing
from fastmr.engine.runs import Run
from fastmr.engine.sections import Form, Section, cuts
from fastmr.engine.settings import GB, MB, Settings
from fastmr.engine.tasks import ResortTask, Task
from fastmr.inputs.splits import Order, Split
from fastmr.ledger import Ledger

SMALLEST_TASK = 1 * MB  # Less work takes no longer than the messages about it.
LARGEST_SECTION = 1 * GB
SPLITS_PER_TASK = 16  # where `split_size` is given
TOLERATED_GAPS = 32  # times the smallest task
DELIVERIES = 4  # Sections that are on their way to the client at once.

Output = TypeVar("Output")
Share = Callable[[], Iterable[Split]]  # The splits of one task, which its worker cuts.


def task_size(total: int, tasks: int, largest: int, settings: Settings) -> int:
    """How many of `total` bytes a task gets."""
    if settings.split_size:
        return SPLITS_PER_TASK * settings.split_size
    tasks *= -(-total // (tasks * largest)) or 1  # The last wave is as full as the others.
    return max(SMALLEST_TASK, -(-total // tasks))


def run_task(new_task: Callable[..., Task], settings: Settings, share: Share) -> Receipt:
    task = new_task(here(settings), on_disk=True)
    try:
        for split in share():
            task.run(split)
        task.settle()
        return keeper().hold(task.finish())
    finally:
        task.close()


def only(split: Split) -> tuple[Share, int]:
    return partial(list, [split]), split.size


def run_stage(
    cluster: Cluster,
    name: str,
    new_task: Callable[..., Task],
    shares: Iterable[tuple[Share, int]],
    form: Form,
    settings: Settings,
    ledger: Ledger,
    progress: Progress,
) -> ClusterDataset:
    """Run a task on each share, which comes with its size."""
    # A task that reads a section needs room to merge it.
    budget = cluster.settings._replace(memory=cluster.settings.memory * 3 // 4)
    stage, label, sizes, receipts = Stage(cluster), task_label(name), [], list[Receipt]()

    def calls() -> Iterator[Call]:
        for share, size in shares:
            sizes.append(size)
            yield Call(cluster, label, partial(run_task, new_task, budget, share))

    with closing(stage.run(calls())) as finished:
        for receipt in finished:
            ledger.add(receipt.ledger)
            progress.advance(sizes[len(receipts)])
            receipts.append(receipt)
    return ClusterDataset(cluster, stage, receipts, form, settings).consolidated(progress)


class ClusterDataset(Dataset):
    """`each` and `resorted` run on workers. `stream` runs here, on sections that they merged."""

    def __init__(
        self,
        cluster: Cluster,
        stage: Stage,
        receipts: list[Receipt],
        form: Form,
        settings: Settings,
    ) -> None:
        self.cluster, self.stage, self.form, self.settings = cluster, stage, form, settings
        self.size = sum(receipt.size for receipt in receipts)
        self.slots = cluster.slots
        self.workers = min(cluster.slots, DELIVERIES, settings.workers + 1)
        records = sum(receipt.records for receipt in receipts)
        self.length = None if form.aggregate else records
        # One run with an index and no bytes stands for all, to be cut like any other.
        steps = sorted(step for receipt in receipts for step in receipt.steps)
        keys, offsets = [key for key, _ in steps], list(accumulate(size for _, size in steps))
        end = max([self.size, *offsets[-1:]])
        self.runs = [Run(_core.Store(), 0, end, records, 0, keys, offsets)]
        self._holders = [receipt.address for receipt in receipts]
        self._gaps = sum(receipt.gaps for receipt in receipts)

    def section(self, low: bytes = b"", high: bytes | None = None, *order: int) -> Section:
        return ClusterSection(self, low, high, order)

    def cuts(self, low: bytes = b"", high: bytes | None = None) -> list[bytes]:
        size = task_size(self.size, self.cluster.slots, LARGEST_SECTION, self.settings)
        found = cuts(self.form, self.runs, size, low, high)
        # The sample's errors must not leave a sliver for one more task.
        sliver = found and self.runs[0].between(found[-1], high).size < size // 4
        return found[:-1] if sliver else found

    def each(self, work: Callable[[Section], Output], sections: Sequence[Section]) -> list[Output]:
        return list(self.cluster.results("scan", (partial(work, section) for section in sections)))

    @releasing
    def resorted(
        self,
        view: Callable[[AnySplit], _core.Cursor],
        splits: Sequence[AnySplit],
        form: Form,
        phase: str,
    ) -> Dataset:
        new_task, shares = partial(ResortTask, view, form), map(only, splits)
        with Progress(self.settings.progress) as progress:
            progress.phase(phase, sum(split.size for split in splits))
            return run_stage(
                self.cluster, phase, new_task, shares, form, self.settings, Ledger(), progress
            )

    def write_parts(self, *arguments: Any) -> int:
        return write_on_workers(self.cluster, self, *arguments)

    def consolidated(self, progress: Progress) -> ClusterDataset:
        """Have each thread merge its worker's runs into one, if sections would read much in vain.

        That also combines their keys once more, before anything crosses the network.
        """
        cluster, sections = self.cluster, len(self.cuts()) + 1
        tolerated = TOLERATED_GAPS * task_size(0, 1, 1, self.settings)
        if (sections - 1) * self._gaps <= max(self.size // 2, tolerated):
            return self
        held: dict[str, list[int]] = {}
        for index, address in enumerate(self._holders):
            held.setdefault(address, []).append(index)
        stage, label = Stage(cluster), task_label("merge")
        work = partial(merge, cluster.settings, sections)
        calls = [
            Call(cluster, label, partial(work, ClusterSection(self, tasks=tasks)), near=address)
            for address, indexes in held.items()
            for thread in range(cluster.threads)
            if (tasks := indexes[thread :: cluster.threads])
        ]
        progress.phase("merging", None)
        merged = ClusterDataset(cluster, stage, list(stage.run(calls)), self.form, self.settings)
        self.stage.release()
        return merged


class ClusterSection(Section, Distant):
    """On a worker it arrives as a plain section. Read here, it is delivered piece by piece."""

    def __init__(
        self,
        data: ClusterDataset,
        low: bytes = b"",
        high: bytes | None = None,
        order: Order = (0,),
        tasks: list[int] | None = None,
    ) -> None:
        self._data, self._tasks = data, tasks
        self.form, self.low, self.high, self.order = data.form, low, high, order
        self.size = data.runs[0].between(low, high).size

    def reduced_for_worker(self) -> tuple[Any, ...]:
        places, settings = self._data.stage.places(self._tasks), self._data.cluster.settings
        return fetch, (places, self.form, self.low, self.high, self.order, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Section, (self.form, self.runs, self.low, self.high, self.order)

    @property
    def runs(self) -> list[Run]:  # type: ignore[override]
        return list(self._deliveries())

    def records(self) -> _core.Cursor:
        typed = self.form.typed
        return _core.Chained((run.reader(typed) for run in self._deliveries()), typed)

    def pairs(self) -> _core.Cursor:
        if not self.form.aggregate:
            return super().pairs()
        # Each delivery is one run of whole keys, and can be read again without the cluster.
        pieces = (Section(self.form, [run]).pairs() for run in self._deliveries())
        return _core.Chained(pieces, self.form.typed)

    def _deliveries(self) -> Iterator[Run]:
        data = self._data
        pieces = data.sections(self.low, self.high)
        return threads.ahead(partial(_delivered, data), pieces, min(len(pieces), data.workers), 2)


def _delivered(data: ClusterDataset, section: Section) -> list[Run]:
    """All of it is here before any is read, so that a worker's loss never repeats a record."""
    cluster, label = data.cluster, task_label("deliver")
    for _ in range(ATTEMPTS):
        call = Call(cluster, label, partial(deliver, cluster.settings, section))
        try:
            list(cluster.in_order([call]))
            runs = Inbox(data.settings).receive(partial(_block, cluster, label, call))
            if runs is not None:
                return runs
            address = call.result()[0]
        finally:
            call.release()
    raise unreachable(address)


def _block(cluster: Cluster, label: str, delivery: Call, position: int) -> Block | None:
    """Blocks come as results of tasks, since a client may be unable to connect to workers."""
    address, request, block = delivery.result()
    if position:
        call = Call(cluster, label, partial(read_block, address, request, position), near=address)
        list(cluster.in_order([call]))
        block = call.result()
        call.release()
    return block  # type: ignore[no-any-return]
