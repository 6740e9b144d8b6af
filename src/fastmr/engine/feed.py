"""Hand splits to workers as they come free."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from fastmr import _core
from fastmr.engine.progress import Progress
from fastmr.errors import InputError, JobError
from fastmr.inputs.splits import Order, Split
from fastmr.inputs.turns import taking_turns
from fastmr.threads import POLL_SECONDS

Cutting = tuple[int, Iterator[Split]]  # A source's number, and its splits.


class Feed:
    """Cutting a stream means reading it, so several threads may each be cutting a source.

    After a bad record only earlier splits go on. So the error that a job reports is always the
    first in its input, whichever worker met it.
    """

    def __init__(self, sources: Iterable[Cutting], progress: Progress) -> None:
        self._unopened, self._progress = iter(sources), progress
        self._long_records = threading.Lock()
        self._changed = threading.Condition()  # Guards all that follows.
        self._idle: dict[int, Iterator[Split]] = {}
        self._busy = 0
        self._failure: tuple[Order, Exception] | None = None

    def fits_in(self, size: int) -> bool:
        """Whether all records together have `size` bytes at most. Ask before any `drain`."""
        seen: list[Cutting] = []
        for number, splits in self._unopened:
            first: list[Split] = []
            seen.append((number, chain(first, splits)))
            try:
                for split in splits:
                    first.append(split)
                    if (size := size - split.weight) < 0:
                        break
            except InputError as error:
                self._fail((number, sys.maxsize), error)
            if size < 0 or self._failure:
                break
        self._unopened = chain(seen, self._unopened)
        return size >= 0

    def drain(self, run: Callable[[Split], None]) -> None:
        """Run splits until none is left. Any number of threads may do so at once."""
        while True:
            with taking_turns(self._long_records):
                if not (split := self._take()):
                    return
                try:
                    run(split)
                except (InputError, JobError) as error:
                    self._fail(split.order, error)
                    return
                self._progress.advance(split.size)
                del split

    @property
    def failed(self) -> bool:
        return self._failure is not None

    def close(self) -> None:
        """Let go of open sources, and raise the first error."""
        self._unopened, self._idle = iter(()), {}
        if self._failure:
            try:
                raise self._failure[1]
            finally:
                self._failure = None

    def _take(self) -> Split | None:
        while cutting := self._claim():
            number, splits = cutting
            split = None
            try:
                split = next(splits, None)
            except InputError as error:
                self._fail((number, sys.maxsize), error)
            finally:
                with self._changed:
                    if split and not self._is_late(split.order):
                        self._idle[number] = splits
                    else:
                        split = None
                    self._busy -= 1
                    self._changed.notify_all()
            if split:
                return split
        return None

    def _claim(self) -> Cutting | None:
        with self._changed:
            while True:
                _core.check_stop()
                if self._idle:
                    number = min(self._idle)
                    cutting: Cutting | None = number, self._idle.pop(number)
                else:
                    cutting = next(self._unopened, None)
                if cutting and self._is_late((cutting[0],)):
                    self._unopened = iter(())
                elif cutting:
                    self._busy += 1
                    return cutting
                elif self._busy:
                    self._changed.wait(POLL_SECONDS)
                else:
                    return None

    def _is_late(self, order: Order) -> bool:
        return self._failure is not None and self._failure[0] < order

    def _fail(self, order: Order, error: Exception) -> None:
        error.__traceback__ = None  # Its frames hold splits and runs, often in a cycle.
        with self._changed:
            if not self._is_late(order):
                self._failure = order, error
