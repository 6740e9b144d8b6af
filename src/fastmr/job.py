"""A job: a mapper, and what happens to its pairs."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal

from fastmr.engine.local import run_locally
from fastmr.engine.settings import Settings
from fastmr.engine.tasks import Plan
from fastmr.errors import FastmrWarning, excerpt, needs_extra
from fastmr.inputs.listing import list_sources
from fastmr.ledger import Ledger
from fastmr.mappers.base import Mapper
from fastmr.readers import Reader
from fastmr.reducers import Aggregate, Reducer
from fastmr.result import Parting, Partitioner, Result
from fastmr.value import Value

COMBINER_FORM = "def combiner(key, values): return sum(values)"

AnyMapper = Mapper | Callable[[Any], Any]
AnyReducer = Reducer | tuple[Reducer, ...] | Callable[[Any, Any], Any]


class Job(Value):
    """An immutable, picklable value. Defining one opens nothing.

    `mapper` is a native one, or `function(record)` that yields or returns pairs. `reducer` is a
    native one, a tuple of those, or `function(key, values)` that yields pairs. With none, the
    result is the mapper's pairs: sorted by key or, with `shuffle=False`, in input order.

    `combiner(key, values)` returns one value in place of several, ahead of a reducer function.
    `reader` says what a mapper function's record is. `partitioner(key, parts)` chooses a key's
    part in an output folder. With `sort_values`, values come in their own order.
    """

    mapper: AnyMapper
    reducer: AnyReducer | None
    combiner: Callable[[Any, Any], Any] | None
    reader: Reader | None
    partitioner: Partitioner | None
    sort_values: bool
    shuffle: bool

    def __init__(
        self,
        mapper: AnyMapper,
        reducer: AnyReducer | None = None,
        *,
        combiner: Callable[[Any, Any], Any] | None = None,
        reader: Reader | None = None,
        partitioner: Partitioner | None = None,
        sort_values: bool = False,
        shuffle: bool = True,
    ) -> None:
        super().__init__(
            mapper=mapper,
            reducer=reducer,
            combiner=combiner,
            reader=reader,
            partitioner=partitioner,
            sort_values=sort_values,
            shuffle=shuffle,
        )
        _check_parts(self)
        _check_combiner(self)
        plan = self._plan()
        plan.mapper.framing(plan.demand)  # Raises where the mapper cannot serve the reducer.

    def run(
        self,
        inputs: object,
        *,
        memory: int | str | None = None,
        workers: int | None = None,
        tmp: str | os.PathLike[str] | None = None,
        encoding: str | None = None,
        on_bad: Literal["error", "skip"] = "error",
        progress: bool | None = None,
        cluster: Any = None,
        storage_options: Mapping[str, Any] | None = None,
        split_size: int | str | None = None,
    ) -> Result:
        """Run the job now, on a path, folder, glob, URL, binary file or Result, or a list of them.

        `memory` (bytes, or such as "512MB") defaults to half of what is free, and `workers` to
        the processors. Spill files go to the folder `tmp`. `cluster` is a Dask client or a
        scheduler's address, and `storage_options` are fsspec's.
        """
        settings = Settings.of(memory, workers, tmp, encoding, on_bad, progress, split_size)
        plan, ledger = self._plan(), Ledger()
        sources = list_sources(inputs, storage_options)
        if cluster is None:
            data = run_locally(plan, sources, settings, ledger)
        else:
            with needs_extra("cluster", "Clusters"):
                from fastmr.cluster.calls import Cluster
                from fastmr.cluster.running import run_on_cluster
            connected = Cluster(cluster, settings, memory_given=memory is not None)
            data = run_on_cluster(connected, plan, sources, settings, ledger)
        if summary := ledger.summary():
            warnings.warn(summary, FastmrWarning, stacklevel=2)
        parting = Parting(self.shuffle, self.partitioner, "part-r-" if self.shuffle else "part-m-")
        return self._finished(Result(data, ledger.counters, parting, storage_options))

    def _finished(self, result: Result) -> Result:
        """A ready job's last step."""
        return result

    def _plan(self) -> Plan:
        mapper = self.mapper
        if not isinstance(mapper, Mapper):
            from fastmr.mappers.functions import Function

            mapper = Function(mapper)
        if self.reader is not None:
            if not hasattr(mapper, "reader"):
                raise ValueError(f"{type(mapper).__name__} reads for itself, so give no reader")
            mapper = mapper._with(reader=self.reader)
        function = self.reducer if callable(self.reducer) else None
        aggregate = Aggregate.of(self.reducer)
        return Plan(mapper, aggregate, function, self.combiner, self.sort_values, self.shuffle)


def _check_parts(job: Job) -> None:
    reducers = job.reducer if isinstance(job.reducer, tuple) else (job.reducer,)
    for part in (job.mapper, job.reader, *reducers):
        if isinstance(part, type) and issubclass(part, Value):
            raise TypeError(f"write {part.__name__}() in place of {part.__name__}")
    kinds = {
        "mapper": isinstance(job.mapper, Mapper) or callable(job.mapper),
        "reducer": callable(job.reducer) or {isinstance(r, Reducer) for r in reducers} == {True},
        "combiner": callable(job.combiner) or isinstance(job.combiner, Reducer),
        "reader": isinstance(job.reader, Reader),
        "partitioner": callable(job.partitioner),
    }
    for role, fits in kinds.items():
        if not fits and (role == "mapper" or getattr(job, role) is not None):
            raise TypeError(f"{excerpt(getattr(job, role))} cannot be a job's {role}")
    if not job.shuffle and (job.reducer or job.sort_values or job.partitioner):
        raise ValueError("shuffle=False only maps: give no reducer, partitioner or sort_values")
    if job.sort_values and Aggregate.of(job.reducer):
        raise ValueError("native reducers do not see the order of values: give no sort_values")


def _check_combiner(job: Job) -> None:
    if job.combiner is None:
        return
    if not callable(job.reducer):
        raise ValueError(
            "a combiner only goes with a reducer function. Native reducers combine by themselves, "
            "and a sum under a mean would be wrong: give no combiner"
        )
    from inspect import isgeneratorfunction

    if (
        job.combiner is job.reducer
        or isgeneratorfunction(job.combiner)
        or not callable(job.combiner)
    ):
        raise TypeError(
            "a combiner is a function of its own that returns one value, and yields no pairs: "
            + COMBINER_FORM
        )
