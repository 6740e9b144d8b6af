"""What a task counted and what it passed over."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastmr.errors import InputError, excerpt

PLACES_SHOWN = 5
SKIPPED = {
    "BAD_FILES": "bad file",
    "BAD_RECORDS": "bad record",
    "TITLE_LINES": "title line",
    "MISSING_VALUES": "missing value",
    "UNMATCHED_LINES": "unmatched line",
}


class Ledger:
    """Each task has its own. A job adds up those of the tasks that succeeded."""

    def __init__(self, skip_bad: bool = False) -> None:
        self.skip_bad = skip_bad
        self.counters: Counter[str] = Counter()
        self.order: tuple[int, ...] = ()  # The place in the input of the split at hand.
        self._places: list[tuple[tuple[int, ...], str]] = []  # The earliest, in input order.
        self._heads: set[bytes] = set()

    def bad_record(self, problem: str, text: object, path: str, line: Callable[[], int]) -> None:
        """Raise, or note that the record was skipped. Finding its line can be slow."""
        self.counters["BAD_RECORDS"] += 1
        if len(self._places) == PLACES_SHOWN and self._places[-1][0] <= self.order:
            return
        problem = f"{problem}. The record is {excerpt(text)}"
        if not self.skip_bad:
            advice = 'To pass over such records, give on_bad="skip" (--on-bad skip)'
            raise InputError(f"{problem}. {advice}", path, line())
        self._note([(self.order, str(InputError(problem, path, line())))])

    def bad_file(self, problem: str, path: str) -> None:
        """Raise, or note that a file which is not text was skipped."""
        if not self.skip_bad:
            advice = 'To pass over such files, give on_bad="skip" (--on-bad skip)'
            raise InputError(f"{problem}. {advice}", path)
        self.counters["BAD_FILES"] += 1
        self._note([(self.order, str(InputError(problem, path)))])

    def _note(self, places: list[tuple[tuple[int, ...], str]]) -> None:
        self._places = sorted(self._places + places, key=lambda place: place[0])[:PLACES_SHOWN]

    def note_head(self, lines: bytes) -> None:
        """Of a header that files share, one is kept. The others count as titles."""
        if lines in self._heads:
            self.counters["TITLE_LINES"] += 1 + lines.count(b"\n")
        self._heads.add(lines)

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.counters[f"{phase}_MILLIS"] += round(1000 * (time.perf_counter() - start))

    def add(self, other: Ledger) -> None:
        self.counters.update(other.counters)
        self._note(other._places)
        for lines in other._heads:
            self.note_head(lines)

    def summary(self) -> str | None:
        """Tell what was passed over, if anything was."""
        counts = [
            f"{count:,} {name}{'s' * (count > 1)}"
            for counter, name in SKIPPED.items()
            if (count := self.counters[counter])
        ]
        if not counts:
            return None
        return "\n  ".join([f"passed over {', '.join(counts)}", *(p[1] for p in self._places)])
