"""`fastmr.task`: what user code can ask of, and tell, the task that runs it."""

from __future__ import annotations

import threading
from typing import Protocol

from fastmr.ledger import Ledger

# What `fastmr run` calls a script. Not `__main__`, so that its own guarded run is left out.
SCRIPT_MODULE = "__fastmr_script__"


class Place(Protocol):
    ledger: Ledger

    def file(self) -> str | None: ...
    def line(self) -> int | None: ...


class _Current(threading.local):
    place: Place | None = None


current = _Current()


class Task:
    """Outside a job `file` and `line` are None and `count` does nothing, so tests can call a
    mapper as it is."""

    @property
    def file(self) -> str | None:
        """The name of the input that the record came from. None in a reducer."""
        return current.place.file() if current.place else None

    @property
    def line(self) -> int | None:
        """The line on which the record starts, counted from 1."""
        return current.place.line() if current.place else None

    def count(self, name: str, n: int = 1) -> None:
        """Add to a counter, which the job's Result has in `counters`."""
        if not isinstance(name, str):
            raise TypeError(f"a counter's name must be a string, not {name!r}")
        if current.place:
            current.place.ledger.counters[name] += n


task = Task()
