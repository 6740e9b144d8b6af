"""The hash tables of a map task. First, Median and CountDistinct each have their own."""

from __future__ import annotations

from collections.abc import Iterator

from fastmr import _core
from fastmr.engine.settings import Settings
from fastmr.tuples import NamedTuple


class Shared(NamedTuple):
    """Partitions that the map tasks of one process combine in, and those not yet sorted."""

    partitions: _core.Partitions
    waiting: Iterator[int]


SharedTables = dict[int, Shared]  # By what they keep of the values. It starts empty.


class Tables:
    """The combiners of one task. They divide the memory for tables among `count` of them."""

    def __init__(self, count: int, settings: Settings, shared: SharedTables | None) -> None:
        self._settings, self._shared = settings.for_each_of(count), shared
        self._combiners: dict[int, _core.Combiner] = {}

    def combiner(self, needs: int, sink: _core.Sink) -> _core.Combiner:
        settings, shared = self._settings, self._shared
        if shared is None:
            limit, partitions = settings.only_table, None
        else:
            if needs not in shared:
                new = _core.Partitions(needs, settings.partitions, settings.partition_table)
                shared[needs] = Shared(new, iter(range(new.count)))
            limit, partitions = settings.private_table, shared[needs].partitions
        self._combiners[needs] = _core.Combiner(sink, needs, limit, partitions)
        return self._combiners[needs]

    def firsts(self, sink: _core.Sink, origin: _core.Origin) -> _core.Firsts:
        return _core.Firsts(sink, origin, self._settings.only_table)

    def share(self) -> None:
        for combiner in self._combiners.values():
            combiner.share()

    def send_partitions(self) -> None:
        """Send on those that no other task has taken. All tasks must have shared."""
        for needs, (_, waiting) in (self._shared or {}).items():
            for index in waiting:
                self._combiners[needs].send_partition(index)
