"""The two tasks. Each takes any number of splits, and leaves sorted runs.

Threads, worker processes and a cluster differ only in how they hand these tasks their splits.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, Self

from fastmr import _core, threads
from fastmr.engine.combining import SharedTables, Tables
from fastmr.engine.runs import Run, Spiller
from fastmr.engine.sections import Form, Section
from fastmr.engine.settings import Settings
from fastmr.inputs.splits import Objects, Piece, Split
from fastmr.inputs.turns import has_turn
from fastmr.ledger import Ledger
from fastmr.mappers.base import Demand, Mapper
from fastmr.reducers import Aggregate
from fastmr.tuples import NamedTuple

FEW_REPEATS = 0.1  # Up to this share of a run's keys, combining is left to the final merge.


class Plan(NamedTuple):
    """A job, as the engine sees it."""

    mapper: Mapper
    aggregate: Aggregate | None = None
    reducer: Callable[..., Any] | None = None
    combiner: Callable[..., Any] | None = None
    sort_values: bool = False
    shuffle: bool = True

    @property
    def demand(self) -> Demand:
        return Demand(self.aggregate, bool(self.aggregate or self.reducer), self.sort_values)

    @property
    def counts_distinct(self) -> bool:
        return bool(self.aggregate and self.aggregate.needs_distinct)

    @property
    def form(self) -> Form:
        """Of the map tasks' runs. Bare text will do where no order is kept among a key's values."""
        demand, lines = self.demand, self.mapper.gives_lines(self.demand)
        aggregate = self.aggregate
        unordered = not aggregate.needs_distinct if aggregate else lines or not self.shuffle
        return Form(
            typed=not (self.mapper.native and unordered),
            aggregate=aggregate,
            packed=not self.shuffle,
            has_values=self.mapper.has_values(demand),
            lines=lines,
            raw=self.mapper.framing(demand).raw,
        )


class Output(NamedTuple):
    runs: list[Run]
    ledger: Ledger


class Task:
    """`run` each split and `settle`. Tasks that share tables then `confer`. Last comes `finish`."""

    def __init__(self, settings: Settings, form: Form, on_disk: bool = False) -> None:
        self.ledger = Ledger(settings.skip_bad)
        self.spiller = spiller = Spiller(settings, self.ledger, on_disk)
        self.sorter = _core.Sorter(
            settings.sort_buffer(combining=form.aggregate is not None),
            form.typed,
            lambda records, size: spiller.keep(
                form.combined(records) if records.repeats > FEW_REPEATS else records, size
            ),
        )

    def run(self, split: Any) -> None:
        raise NotImplementedError

    def settle(self) -> None:
        """Hand over what other tasks of this process may have to finish."""

    @classmethod
    def confer(cls, tasks: list[Self]) -> None:
        """Do what takes all tasks of a process together, once they have settled."""

    def finish(self) -> Output:
        self.sorter.flush()
        return Output(self.spiller.take(), self.ledger)

    def close(self) -> None:
        self.spiller.close()


class MapTask(Task):
    """mapper -> [combiner] -> key encoding -> sorter. The stages are built from the end."""

    def __init__(
        self,
        plan: Plan,
        settings: Settings,
        on_disk: bool = False,
        shared: SharedTables | None = None,
    ) -> None:
        form = plan.form
        super().__init__(settings, form, on_disk)
        self._plan, self._shares_tables = plan, shared is not None
        self._framing = plan.mapper.framing(plan.demand)
        self._origins: list[_core.Origin] = []
        self._tables: Tables | None = None
        self._respeller: _core.Respeller | None = None  # The first, which sees every pair.
        self._split_sorter: _core.Sorter | None = None
        if plan.aggregate:
            sink = self._combining(plan.aggregate, settings, shared)
        else:
            sink = self._spelling(self._listing(form, settings), counted=False)
        self._mapping = plan.mapper.start(sink, plan.demand, self.ledger)

    def _origin(self) -> _core.Origin:
        self._origins.append(_core.Origin())
        return self._origins[-1]

    def _spelling(self, sink: _core.Sink, counted: bool) -> _core.Sink:
        """Give a native mapper's keys their final form."""
        if self._plan.mapper.native and self._plan.form.typed:
            sink = _core.TypedKeys(sink)
        respeller = self._plan.mapper.respeller(sink, counted)
        self._respeller = self._respeller or respeller
        return respeller or sink

    def _combining(
        self, aggregate: Aggregate, settings: Settings, shared: SharedTables | None
    ) -> _core.Sink:
        spelled = self._spelling(self.sorter, counted=True)
        parts = aggregate.tables(counted=bool(self._respeller and self._respeller.drop_empty))
        self._tables = tables = Tables(len(parts), settings, shared)
        room_for_first = aggregate.kept & _core.NEEDS_FIRST
        self._summary_needs = parts[0] | room_for_first

        def branch(needs: int) -> _core.Sink:
            if needs == _core.NEEDS_FIRST:
                return tables.firsts(spelled, self._origin())
            if needs != _core.NEEDS_DISTINCT:
                return tables.combiner(needs | room_for_first, spelled)
            return tables.distinct(self._spelling(_core.DistinctKeys(self.sorter), counted=False))

        return reduce(_core.Fork, map(branch, parts))

    def _listing(self, form: Form, settings: Settings) -> _core.Sink:
        if form.packed:
            return _core.Sequencer(self.sorter, self._origin())
        if form.lines:
            return self.sorter
        combiner, sort_values = self._plan.combiner, self._plan.sort_values
        lister = _core.Lister(self.sorter, self._origin(), sort_values)
        if combiner is None:
            return lister
        from fastmr.mappers.functions import Grouping

        # A function combines each split by itself, which keeps a key's values in input order.
        grouping = Grouping(_core.Emitter(lister, -1, sort_values), self.ledger)
        self._split_sorter = _core.Sorter(
            settings.sort_buffer(combining=True) // 2,
            True,
            lambda records, size: grouping.combine(combiner, records),
        )
        return _core.Lister(self._split_sorter, self._origin(), sort_values)

    def run(self, split: Split) -> None:
        self.ledger.order = split.order
        for origin in self._origins:
            origin.begin(split.order)
        for piece in split.pieces():
            _core.check_stop()
            if isinstance(piece, Objects):
                self._mapping.map_objects(piece)
            else:
                self._map(piece)
        if self._split_sorter:
            self._split_sorter.drain()
        if has_turn():
            self._mapping.stage.flush()  # No stage keeps a long record beyond its turn.
        if not isinstance(split, Section):
            self.ledger.counters["BYTES_READ"] += split.size

    def _map(self, piece: Piece) -> None:
        try:
            for part in piece.sound_parts(self.ledger, self._framing):
                self._mapping.map(part)
        finally:
            piece.verify()  # A file that changed explains whatever else went wrong.

    def settle(self) -> None:
        if self._tables:
            self._tables.share()

    @classmethod
    def confer(cls, tasks: list[Self]) -> None:
        """Where shared tables hold each distinct pair exactly once, count them without a sort."""
        shared = tasks[0]._shares_tables and tasks[0]._plan.counts_distinct
        if shared and all(threads.each(cls._can_count_distinct, tasks, len(tasks))):
            threads.each(cls._count_distinct, tasks, len(tasks))

    def _can_count_distinct(self) -> bool:
        assert self._tables
        self._tables.send_partitions(but=_core.NEEDS_DISTINCT)  # So every key is respelled.
        respelled = self._respeller and self._respeller.changed
        return not respelled and self._tables.kept_distinct_values()

    def _count_distinct(self) -> None:
        assert self._tables
        self._tables.count_distinct_values(self._summary_needs, self.sorter)

    def finish(self) -> Output:
        if self._tables:
            self._tables.send_partitions()
        self._mapping.stage.flush()
        self._mapping.close()
        counters = self.ledger.counters
        if self._respeller:
            counters["MAP_OUTPUT_RECORDS"] -= self._respeller.dropped
        if self._tables:
            counters["COMBINE_INPUT_RECORDS"] += counters["MAP_OUTPUT_RECORDS"]
            counters["COMBINE_OUTPUT_RECORDS"] += self.sorter.taken
        return super().finish()


class ReduceTask(Task):
    """Calls a Python reducer on sections. It may yield any keys, so its pairs are sorted again.

    Native reducers need no task: they are a cursor over the merge, wherever a section is read.
    """

    FORM = Form(typed=True)

    def __init__(self, plan: Plan, settings: Settings, on_disk: bool = False) -> None:
        from fastmr.mappers.functions import Grouping

        assert plan.reducer is not None
        super().__init__(settings, self.FORM, on_disk)
        self._reducer, self._origin = plan.reducer, _core.Origin()
        emitter = _core.Emitter(_core.Lister(self.sorter, self._origin), -1)
        self._grouping = Grouping(emitter, self.ledger)

    def run(self, split: Section) -> None:
        self._origin.begin(split.order)
        self._grouping.reduce(self._reducer, split.records())


class ResortTask(Task):
    """Sorts the records that `view` makes of each section: how results are ranked or joined."""

    def __init__(
        self,
        view: Callable[[Any], _core.Cursor],
        form: Form,
        settings: Settings,
        on_disk: bool = False,
    ) -> None:
        super().__init__(settings, form, on_disk)
        self._view, self._stage = view, _core.Stage(self.sorter)

    def run(self, split: Split) -> None:
        self._view(split).pour(self._stage)
