"""Datasets made from datasets: ranked, numbered, shared out among parts, or joined."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import accumulate

from fastmr import _core
from fastmr.engine.dataset import Dataset, count_pairs
from fastmr.engine.runs import Spiller
from fastmr.engine.sections import Form, Section, ranges
from fastmr.inputs.splits import Split
from fastmr.ledger import Ledger

CANDIDATES = 256  # taken at once in the search for the top pairs
MOST_LISTED = 10_000  # For more top pairs than this, a whole ranking is the quicker way.
LISTED_RECORD = 256  # bytes that Python adds to a record in a list
SECTIONS_PER_WAVE = 16  # for each worker. The best pairs of one wave are held at once.


def ranked(data: Dataset) -> Dataset:
    ranking = data.resorted(_ranked, data.sections(), data.form.reordered(), "ranking")
    data.length = ranking.length
    return ranking


def _ranked(section: Section) -> _core.Ranked:
    return _core.Ranked(section.pairs())


def top(data: Dataset, count: int) -> Dataset:
    """The start of the ranking. If it is short, pairs that cannot be in it are never sorted."""
    wave = max(SECTIONS_PER_WAVE * data.workers, data.slots)
    longest = max([0, *(run.widest - _core.BLOCK_SIZE for run in data.runs)])  # A fair guess.
    held = wave * max(count, CANDIDATES) * (2 * longest + LISTED_RECORD)
    if count <= MOST_LISTED and held <= data.settings.memory // 2:
        best = _best(data, count, wave) if count else []
        records: _core.Cursor = _core.Listed(best, data.form.typed)
        size = sum(len(key) + len(value) for key, value in best)
    else:
        ranking = ranked(data)
        records, size = ranking.section().records().first(min(count, len(ranking))), ranking.size
    spiller = Spiller(data.settings, Ledger())
    spiller.keep(records, size)
    return Dataset(data.form.reordered(), spiller.take(), data.settings, spiller.ledger)


def _best(data: Dataset, count: int, wave: int) -> list[tuple[bytes, bytes]]:
    search, sections, length = _Best(count), data.sections(), 0
    best: list[tuple[bytes, bytes]] = []
    for start in range(0, len(sections), wave):
        for seen, records in data.each(search, sections[start : start + wave]):
            best, length = sorted(best + records)[:count], length + seen
    data.length = length
    return best


class _Best:
    """Finds a section's best records. A full list from any section is a bar for the others."""

    def __init__(self, count: int) -> None:
        self._count, self._bar = count, b""

    def __call__(self, section: Section) -> tuple[int, list[tuple[bytes, bytes]]]:
        """Also says how many pairs the section has."""
        records = _ranked(section)
        best: list[tuple[bytes, bytes]] = []
        while True:
            records.keep_below(self._bar)
            if not (more := records.take(max(self._count, CANDIDATES))):
                return records.seen, best
            best = sorted(best + more)[: self._count]
            if len(best) == self._count:
                self._bar = min(self._bar or best[-1][0], best[-1][0])


def numbered(data: Dataset) -> Dataset:
    sections = data.sections()
    view = partial(_numbered, positions(data, sections))
    return data.resorted(view, sections, Form(typed=True, raw=data.form.raw), "numbering")


def _numbered(positions: list[int], section: Section) -> _core.Cursor:
    return _core.Numbered(section.pairs(), 1 + positions[section.order[-1]])


def positions(data: Dataset, sections: list[Section]) -> list[int]:
    """How many pairs come before each section, and at last how many there are."""
    counts = list(accumulate(data.each(count_pairs, sections), initial=0))
    data.length = counts[-1]
    return counts


def parted(
    data: Dataset, parts: int, by_key: bool, partitioner: Callable[[object], int] | None
) -> Dataset:
    """The same pairs, sorted by part. `_core.part_key` says where each part starts."""
    sections = data.sections()
    view = partial(_parted, parts, None if by_key else positions(data, sections), partitioner)
    by_part = data.resorted(view, sections, data.form.reordered(), "partitioning")
    data.length = by_part.length
    return by_part


def _parted(
    parts: int,
    positions: list[int] | None,
    partitioner: Callable[[object], int] | None,
    section: Section,
) -> _core.Cursor:
    records = _core.Parted(section.pairs(), parts, section.order[-1:])
    if positions:
        records.cut_evenly(positions[section.order[-1]], positions[-1])
    else:
        records.partition_by(partitioner)
    return records


class _Sides(Split):
    """One range of keys on both sides of a join."""

    def __init__(self, left: Section, right: Section) -> None:
        self.left, self.right = left, right
        self.order, self.size = left.order, left.size + right.size


def joined(left: Dataset, right: Dataset, keep_left: bool, keep_right: bool) -> Dataset:
    typed = any(data.form.typed or data.form.packed for data in (left, right))
    left, right = _in_key_order(left, typed), _in_key_order(right, typed)
    inner = max(left.cuts(), right.cuts(), key=len)
    sides = [
        _Sides(left.section(*bounds, 0, index), right.section(*bounds, 0, index))
        for index, bounds in enumerate(ranges(b"", inner, None))
    ]
    form = Form(typed=True, raw=left.form.raw or right.form.raw)
    larger = max(left, right, key=lambda data: data.size)
    return larger.resorted(partial(_joined, keep_left, keep_right), sides, form, "joining")


def _joined(keep_left: bool, keep_right: bool, sides: _Sides) -> _core.Cursor:
    right = sides.right

    def from_group(group: bytes) -> _core.Cursor:
        return Section(right.form, right.runs, group, right.high).pairs()

    return _core.Joined(sides.left.pairs(), right.pairs(), from_group, keep_left, keep_right)


def _in_key_order(data: Dataset, typed: bool) -> Dataset:
    if not data.form.packed and data.form.typed == typed:
        return data
    return data.resorted(_by_key, data.sections(), Form(True, raw=data.form.raw), "sorting")


def _by_key(section: Section) -> _core.Cursor:
    return _core.ByKey(section.pairs(), section.order)
