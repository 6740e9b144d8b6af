"""Threads that last as long as one piece of work, and stop together when one fails."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, Self, TypeVar

from fastmr import _core

POLL_SECONDS = 0.02
STOP_SECONDS = 0.1  # A thread that is stuck in a read is left behind after this.

Item = TypeVar("Item")
Output = TypeVar("Output")
_END: Any = object()


class Crew:
    """The calling thread only waits, so that it is free to hear Ctrl-C."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._ended: list[None] = []
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self.notify()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(0, deadline - time.monotonic()))
        self._errors.clear()

    def start(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=self._run, args=(work,), name="fastmr", daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            raise MemoryError("no thread can be started") from error
        self._threads.append(thread)

    def wait(self) -> None:
        self.until(lambda: len(self._ended) == len(self._threads))

    def notify(self) -> None:
        """Call this after a change that someone may be waiting for."""
        with self._changed:
            self._changed.notify_all()

    def until(self, ready: Callable[[], object]) -> None:
        """Wait for `ready`. The crew's owner gets the first error of any thread."""
        member = getattr(_core.this_thread, "stop", None) is self._stop
        with self._changed:
            while True:
                _core.check_stop()
                if self._errors and not member:
                    raise self._errors[0]
                if ready():
                    return
                self._changed.wait(None if member else POLL_SECONDS)

    def _run(self, work: Callable[[], object]) -> None:
        _core.this_thread.stop = self._stop
        try:
            work()
        except BaseException as error:
            with self._changed:
                if not self._stop.is_set():
                    self._errors.append(error)
                self._stop.set()
        self._ended.append(None)
        self.notify()


def each(work: Callable[[Item], Output], items: Sequence[Item], workers: int) -> list[Output]:
    """Like `map`. Threads take items as they come free, and a lone worker is the caller."""
    if min(workers, len(items)) <= 1:
        return list(map(work, items))
    outputs: list[Any] = [None] * len(items)
    indexes = iter(range(len(items)))

    def take_items() -> None:
        for index in indexes:
            _core.check_stop()
            outputs[index] = work(items[index])

    with Crew() as crew:
        for _ in range(min(workers, len(items))):
            crew.start(take_items)
        crew.wait()
    return outputs


def aside(work: Callable[[], Output]) -> Output:
    """Work in one other thread. Growing a huge table would keep this one from hearing Ctrl-C."""
    outputs = []
    with Crew() as crew:
        crew.start(lambda: outputs.append(work()))
        crew.wait()
    return outputs.pop()


def ahead(
    work: Callable[[Item], Iterable[Output]], items: Iterable[Item], workers: int, depth: int
) -> Generator[Output, None, None]:
    """Chain the outputs of all items in order, while threads work up to `depth` ahead on each."""
    if workers <= 1:
        for item in items:
            yield from work(item)
        return
    pending, taking = iter(items), threading.Lock()
    lanes: deque[Any] = deque()

    def fill_lanes() -> None:
        while True:
            lane: deque[Output] = deque()
            with taking:
                crew.until(lambda: len(lanes) <= workers)
                item = next(pending, _END)
                lanes.append(_END if item is _END else lane)
            crew.notify()
            if item is _END:
                return
            fill(lane, work(item))

    def fill(lane: deque[Output], outputs: Iterable[Output]) -> None:
        for output in outputs:
            lane.append(output)
            crew.notify()
            crew.until(lambda: len(lane) < depth)
        lane.append(_END)
        crew.notify()

    def drain(queue: deque[Any]) -> Iterator[Any]:
        while True:
            crew.until(lambda: queue)
            if queue[0] is _END:
                return
            yield queue[0]
            queue.popleft()
            crew.notify()

    with Crew() as crew:
        for _ in range(workers):
            crew.start(fill_lanes)
        for lane in drain(lanes):
            yield from drain(lane)
