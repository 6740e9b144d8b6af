"""The hash tables of a map task. First, Median and CountDistinct each have their own."""

from __future__ import annotations

from fastmr import _core
from fastmr.engine.settings import Settings


class Shared:
    """Partitions that the map tasks of one process combine in."""

    def __init__(self, needs: int, settings: Settings) -> None:
        self.partitions = _core.Partitions(needs, settings.partitions, settings.partition_table)
        self._waiting = iter(range(self.partitions.count))

    def send(self, combiner: _core.Combiner) -> None:
        """Send on those that no other task has taken. All tasks must have shared."""
        for index in self._waiting:
            combiner.send_partition(self.partitions, index)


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
                shared[needs] = Shared(needs, settings)
            limit, partitions = settings.private_table, shared[needs].partitions
        self._combiners[needs] = _core.Combiner(sink, needs, limit, partitions)
        return self._combiners[needs]

    def firsts(self, sink: _core.Sink, origin: _core.Origin) -> _core.Firsts:
        return _core.Firsts(sink, origin, self._settings.only_table)

    def distinct(self, sink: _core.Sink) -> _core.PairPacker:
        combiner = self.combiner(_core.NEEDS_DISTINCT, _core.PairUnpacker(sink))
        self._packer = _core.PairPacker(combiner)
        return self._packer

    def share(self) -> None:
        for combiner in self._combiners.values():
            combiner.share()

    def send_partitions(self, but: int | None = None) -> None:
        for needs, shared in (self._shared or {}).items():
            if needs != but:
                shared.send(self._combiners[needs])

    def kept_distinct_values(self) -> bool:
        """Whether all are still in the partitions, and none in two forms."""
        return not (self._packer.ambiguous or self._combiners[_core.NEEDS_DISTINCT].out.sent)

    def count_distinct_values(self, needs: int, sink: _core.Sink) -> None:
        """Empty their partitions into counts, which take the form of summaries with `needs`."""
        assert self._shared
        limit, distinct = self._settings.private_table, _core.NEEDS_DISTINCT
        counter = _core.Combiner(_core.TypedKeys(sink, distinct=True), needs, limit, None)
        self._shared[distinct].send(_core.Combiner(_core.PairKeys(counter), distinct, 0, None))
        counter.share()
