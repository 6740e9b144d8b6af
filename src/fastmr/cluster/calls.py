"""Hand work to Dask, take the answers in order, and repeat what was lost with a worker."""

from __future__ import annotations

import io
import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from itertools import count, islice
from typing import Any, TypeVar
from weakref import WeakSet

import dask.config
from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

import fastmr
from fastmr import _core
from fastmr.cluster.entry import Answer, door
from fastmr.cluster.keeper import Receipt
from fastmr.cluster.transfer import Lost, Places
from fastmr.engine.pickling import CodePickler
from fastmr.engine.runs import Run, Scratch
from fastmr.engine.settings import LEAST_MEMORY, Settings
from fastmr.errors import FastmrError, InputError, JobError, excerpt, harmless

WAVES = 4  # Dask knows of this many tasks for each thread that are not yet answered.
ATTEMPTS = 8
POLL_SECONDS = 0.002

Value = TypeVar("Value")

_clients: dict[str, Any] = {}  # One connection to each address, for the life of the process.
_stages: WeakSet[Stage] = WeakSet()
_serials = count()


class Cluster:
    """A client, and the settings of each of its tasks."""

    def __init__(self, cluster: object, settings: Settings, memory_given: bool) -> None:
        with _reaching_scheduler():
            self.client = _client_for(cluster)
            workers = _workers(self.client)
        self.threads = max(worker["nthreads"] for worker in workers)
        self.slots = sum(worker["nthreads"] for worker in workers)
        limits = [worker["memory_limit"] // 2 for worker in workers if worker["memory_limit"]]
        memory = min(limits) if limits and not memory_given else settings.memory
        memory = max(memory // self.threads, LEAST_MEMORY)
        self.settings = settings._replace(memory=memory, workers=1, progress=False)

    def results(
        self, name: str, works: Iterable[Callable[[], Value]]
    ) -> Generator[Value, None, None]:
        """Each result is let go of once it is here, so Dask never repeats its task."""
        label = task_label(name)
        with closing(self.in_order(Call(self, label, work) for work in works)) as calls:
            for call in calls:
                value = call.result()
                call.release()
                yield value

    def in_order(self, calls: Iterable[Call]) -> Generator[Call, None, None]:
        """Yield each call once it has succeeded. The first that fails cancels the rest."""
        pending, window = iter(calls), deque[Call]()
        unreadable = None
        try:
            while True:
                try:
                    for call in islice(pending, WAVES * self.slots - len(window)):
                        window.append(call)
                        call.start()
                except InputError as error:  # An earlier task may yet meet an earlier error.
                    unreadable = error
                if not window:
                    break
                _finish_first(window)
                yield window.popleft()
        finally:
            for call in window:
                call.release()
        if unreadable:
            raise unreadable


def _finish_first(window: deque[Call]) -> None:
    for _ in range(ATTEMPTS):
        try:
            window[0].result()
            return
        except Lost as lost:
            address = lost.address
            for stage in list(_stages):
                stage.doubt(lost)
        # The others were told of the same places. Cancel all before any is repaired.
        again = [call for call in window if not call.is_settled()]
        for call in again:
            call.release()
        for call in again:
            call.start()
    raise unreachable(address)


def unreachable(address: str) -> FastmrError:
    return FastmrError(
        f"runs were lost {ATTEMPTS} times in a row, last on the worker {harmless(address)}; check "
        "that workers can connect to each other, and look in their logs for why they end"
    )


def task_label(name: str) -> str:
    """Dask's dashboard shows this without the random end."""
    return f"fastmr-{name}-{os.urandom(16).hex()}"


class Call:
    """A piece of work, and its latest attempt."""

    def __init__(
        self, cluster: Cluster, label: str, work: Callable[[], Any], near: str | None = None
    ) -> None:
        self._client, self._label, self._work, self._near = cluster.client, label, work, near
        self._future: Any = None
        self._doubted: str | None = None  # The worker that lost its runs.
        self.answer: Answer | None = None

    def start(self) -> None:
        if self._future is not None:
            return
        work = _pickled(self._work)
        # By default, tasks that Dask is given within 100 ms are peers, and the newest runs first.
        options: dict[str, object] = {"key": (self._label, next(_serials)), "fifo_timeout": 0}
        if self._near:
            options.update(workers=self._near, allow_other_workers=True)
        with _reaching_scheduler():
            self._future = self._client.submit(door(), fastmr.__version__, work, **options)

    def result(self) -> Any:
        if self.answer is None:
            self.answer = self._wait()
        if self.answer.error:
            raise self.answer.error from self.answer.cause
        return self.answer.value

    def is_settled(self) -> bool:
        """Whether it has an answer that another attempt would not change."""
        if self.answer is None and self._future.done():
            self.answer = self._wait()
        return self.answer is not None and not isinstance(self.answer.error, Lost)

    def doubt(self, address: str) -> None:
        """Dask runs a dead worker's tasks again by itself, so it may have a newer answer."""
        self.answer, self._doubted = None, address

    def release(self) -> None:
        """Cancel the task, or free what it left on its worker."""
        future, self._future, self.answer, self._doubted = self._future, None, None, None
        if future is not None:
            with suppress(RuntimeError):  # The client is closed.
                future.release()

    def _wait(self) -> Answer:
        while not self._future.done():
            _core.check_stop()
            time.sleep(POLL_SECONDS)
        try:
            with _reaching_scheduler():
                reply = self._future.result()
        except KilledWorker:
            problem = "workers kept dying on one task. It may have run out of memory or crashed"
            return Answer(error=JobError(f"{problem} in a library; look in the workers' logs"))
        if isinstance(reply, str):
            advice = f"install fastmr {fastmr.__version__} on every worker, as on this machine"
            return Answer(error=FastmrError(f"{harmless(reply)}; {advice}"))
        answer: Answer = pickle.loads(reply)
        if self._doubted and answer.value and answer.value.address == self._doubted:
            return Answer(error=Lost(self._doubted, []))
        return answer


class Stage:
    """Calls whose runs stay on workers, until this is collected. Those that are lost run again."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._calls = cluster, list[Call]()
        self._lock = threading.RLock()
        _stages.add(self)

    def run(self, calls: Iterable[Call]) -> Generator[Receipt, None, None]:
        """Only these receipts are counted, and never those of later attempts."""
        try:
            with closing(self._cluster.in_order(calls)) as finished:
                for call in finished:
                    with self._lock:
                        self._calls.append(call)
                        receipt = call.result()
                    yield receipt
        except BaseException:
            self.release()
            raise

    def places(self, indexes: Sequence[int] | None = None) -> Places:
        with self._lock:
            calls = self._calls if indexes is None else [self._calls[i] for i in indexes]
            deque(self._cluster.in_order(call for call in calls if call.answer is None), 0)
            places: Places = {}
            for receipt in (call.result() for call in calls):
                places.setdefault(receipt.address, []).append(receipt.key)
            return places

    def doubt(self, lost: Lost) -> None:
        tasks: set[Hashable] = set(lost.tasks)
        with self._lock:
            for call in self._calls:
                receipt = call.answer and call.answer.value
                if receipt and receipt.address == lost.address and receipt.key in tasks:
                    call.doubt(lost.address)

    def release(self) -> None:
        """Free the runs. Should they be needed after all, their calls run again."""
        with self._lock:
            for call in self._calls:
                call.release()


class Distant:
    """Something whose data is on workers."""

    def reduced_for_worker(self) -> tuple[Any, ...]:
        """Like `__reduce__`, for the trip to a worker."""
        raise NotImplementedError


class _Pickler(CodePickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Distant):
            return value.reduced_for_worker()
        if isinstance(value, Run) and isinstance(value.store, Scratch):
            return Run, tuple(value.copy())
        return super().reducer_override(value)


def _pickled(work: object) -> bytes:
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(work)
    except (FastmrError, MemoryError):
        raise
    except Exception as error:
        raise JobError(
            f"the job or its records cannot be sent to the cluster: {harmless(str(error))}. "
            "Make such things (open files, locks, connections) inside the function"
        ) from error
    return buffer.getvalue()


def _client_for(cluster: object) -> Any:
    if isinstance(cluster, Client):
        return cluster
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address:
        raise TypeError(f"cluster must be a Dask client or an address, not {excerpt(cluster)}")
    if address not in _clients or _clients[address].status != "running":
        _clients[address] = Client(address, set_as_default=False)
    return _clients[address]


def _workers(client: Any) -> list[dict[str, Any]]:
    """A cluster that has just been started gets as long as Dask gives a connection."""
    if client.status != "running":
        raise CancelledError("the client is closed")
    while not (workers := client.scheduler_info(n_workers=-1).get("workers")):
        try:
            client.wait_for_workers(1, dask.config.get("distributed.comm.timeouts.connect"))
        except TimeoutError:
            raise FastmrError("the cluster has no workers; start some, with dask worker") from None
    return list(workers.values())


@contextmanager
def _reaching_scheduler() -> Generator[None, None, None]:
    try:
        yield
    except (OSError, CancelledError, RuntimeError, ValueError, ClosedClientError) as error:
        reason = harmless(" ".join(str(error).split()))
        raise FastmrError(f"cannot reach the cluster's scheduler: {reason}") from error
