"""Merge runs ahead of time where there are too many to read at once."""

from __future__ import annotations

from fastmr import threads
from fastmr.engine.runs import Run, Spiller
from fastmr.engine.schedule import gather
from fastmr.engine.sections import Form, Section
from fastmr.engine.settings import Settings
from fastmr.engine.tasks import Output
from fastmr.ledger import Ledger

COPIES = 3  # of the record at hand, that a merge holds beside its readers' buffers


def affordable_merges(runs: list[Run], settings: Settings) -> int:
    """How many threads can merge these runs at once."""
    buffers = [run.buffer for run in runs]
    needed = sum(buffers) + COPIES * max(buffers, default=1)
    return max(1, min(settings.workers, settings.merge_buffers // needed))


def narrow(form: Form, runs: list[Run], settings: Settings, ledger: Ledger) -> list[Run]:
    room = settings.merge_buffers // settings.workers
    if form.aggregate and form.aggregate.needs_list:
        room //= 2  # A long list is read again, by a second set of readers.
    while True:
        groups, runs = _next_pass(runs, room)
        if not groups:
            return runs
        ledger.counters["MERGE_PASSES"] += 1
        runs += gather(_merge_groups(form, groups, settings), ledger)
        del groups  # Spill files that hold no run any more are freed.


def _next_pass(runs: list[Run], room: int) -> tuple[list[list[Run]], list[Run]]:
    """Group the smallest runs, and no more than it takes for all readers to fit into `room`."""
    rest = sorted(runs, key=lambda run: -run.size)
    excess = sum(run.buffer for run in runs) - room
    groups = []
    while excess > 0 and len(rest) >= 2 and len(runs) > 2:
        group = [rest.pop()]
        used = group[0].buffer
        while rest and excess > 0 and (len(group) < 2 or used + rest[-1].buffer <= room):
            group.append(rest.pop())
            used += group[-1].buffer
            excess -= min(group[-1].buffer, group[0].buffer)
        groups.append(group)
    return groups, rest


def _merge_groups(form: Form, groups: list[list[Run]], settings: Settings) -> list[Output]:
    workers = min(len(groups), *(affordable_merges(group, settings) for group in groups))
    pending = iter(groups)

    def merge(spiller: Spiller) -> Output:
        try:
            for group in pending:
                section = Section(form, group)
                spiller.keep(form.combined(section.records()), section.size)
            return Output(spiller.take(), spiller.ledger)
        finally:
            spiller.close()

    spillers = [Spiller(settings, Ledger(), on_disk=True) for _ in range(workers)]
    return threads.each(merge, spillers, workers)
