"""What a worker holds: the runs of each task, for as long as Dask keeps that task's result."""

from __future__ import annotations

import asyncio
import random
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from distributed import WorkerPlugin, get_worker
from distributed.protocol import to_serialize
from distributed.utils import sync

from fastmr import _core
from fastmr.engine.runs import Run
from fastmr.engine.settings import MB, Settings
from fastmr.engine.tasks import Output
from fastmr.ledger import Ledger
from fastmr.tuples import NamedTuple

NAME = "fastmr"
BLOCK = 8 * MB  # The most that one message carries.
SAMPLES = 64  # of each task's keys, from which the client cuts sections

_installing = threading.Lock()


class Receipt(NamedTuple):
    """What the client learns of a task's runs."""

    address: str
    key: Hashable
    ledger: Ledger
    size: int
    records: int
    gaps: int  # What a reader of one section takes in vain, since the indexes are sparse.
    steps: list[tuple[bytes, int]]  # Some keys, each with the bytes that it stands for.


class Request(NamedTuple):
    """One range of keys in the runs of some tasks."""

    tasks: Sequence[Hashable]
    low: bytes = b""
    high: bytes | None = None


class Block(NamedTuple):
    """Part of the bytes of a request's runs, which are laid end to end."""

    runs: Sequence[tuple[int, int, int]]  # The size, records and widest block of each.
    data: bytes


class Keeper(WorkerPlugin):  # type: ignore[misc]
    """Only single steps on its dictionaries are shared between threads."""

    def __init__(self) -> None:
        self._runs: dict[Hashable, list[Run]] = {}
        self._stops: dict[Hashable, threading.Event] = {}

    def setup(self, worker: Any) -> None:
        self._worker = worker
        worker.handlers["fastmr_read"] = self._serve

    def transition(self, key: Hashable, start: str, finish: str, **details: object) -> None:
        if finish in ("cancelled", "released", "forgotten"):
            self._runs.pop(key, None)
            if stop := self._stops.get(key):
                stop.set()

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """Dask lets a cancelled task run to its end. Ours stop at their next checkpoint."""
        key = self._worker.get_current_task()
        _core.this_thread.stop = self._stops[key] = stop = threading.Event()
        try:
            if self._worker.state.tasks[key].state == "cancelled":
                stop.set()
            yield
        finally:
            _core.this_thread.stop = None
            del self._stops[key]

    def hold(self, output: Output) -> Receipt:
        key, runs = self._worker.get_current_task(), output.runs
        self._runs[key] = runs
        size, records = sum(run.size for run in runs), sum(run.records for run in runs)
        gaps = sum(run.size // (len(run.keys) + 1) for run in runs)
        steps = _sample(runs, size // SAMPLES + 1)
        return Receipt(self._worker.address, key, output.ledger, size, records, gaps, steps)

    def runs(self, request: Request) -> list[Run] | None:
        """None if any are gone."""
        try:
            held = [run for task in request.tasks for run in self._runs[task]]
        except KeyError:
            return None
        return [run.between(request.low, request.high) for run in held]

    def block(self, request: Request, position: int) -> Block | None:
        if (runs := self.runs(request)) is None:
            return None
        parts, start = [], 0
        for run in runs:
            first, last = max(position - start, 0), min(position + BLOCK - start, run.size)
            if first < last:
                parts.append(run.store.read(run.start + first, last - first))
            start += run.size
        return Block([(run.size, run.records, run.widest) for run in runs], b"".join(parts))

    async def _serve(self, request: Any, position: int) -> dict[str, Any] | None:
        block = await asyncio.to_thread(self.block, Request(*request), position)
        return {"runs": block.runs, "data": to_serialize(block.data)} if block else None


def _sample(runs: list[Run], stride: int) -> list[tuple[bytes, int]]:
    """Tasks with like keys would all pick the same ones, but for a random start."""
    steps, passed = [], random.Random().randrange(stride)
    for key, step in sorted(step for run in runs for step in run.steps(b"", None)):
        strides, passed = divmod(passed + step, stride)
        if strides:
            steps.append((key, strides * stride))
    return steps


def keeper() -> Keeper:
    """That of the worker that runs this task. The first task brings it along."""
    worker = get_worker()
    with _installing:
        if NAME not in worker.plugins:
            sync(worker.loop, worker.plugin_add, Keeper(), NAME, catch_errors=False)
    found: Keeper = worker.plugins[NAME]
    return found


def here(settings: Settings) -> Settings:
    """Fill in what only the worker knows."""
    return settings._replace(tmp=settings.tmp or get_worker().local_directory)
