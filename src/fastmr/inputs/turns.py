"""Long records go through a job one at a time, since each stage holds a copy of the one at hand."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fastmr import _core, system
from fastmr.threads import POLL_SECONDS


class _Thread(threading.local):
    lock: threading.Lock | None = None
    has_turn = False


_this = _Thread()


@contextmanager
def taking_turns(lock: threading.Lock) -> Iterator[None]:
    """Cut and run one split. If it meets a long record, it holds the job's `lock` from then on."""
    outer = _this.lock, _this.has_turn
    _this.lock, _this.has_turn = lock, False
    try:
        yield
    finally:
        if _this.has_turn:
            lock.release()
            system.trim_heap()
        _this.lock, _this.has_turn = outer


def wait_for_turn() -> None:
    while _this.lock and not _this.has_turn:
        _core.check_stop()
        _this.has_turn = _this.lock.acquire(timeout=POLL_SECONDS)


def has_turn() -> bool:
    return _this.has_turn
