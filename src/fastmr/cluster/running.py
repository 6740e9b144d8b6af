"""Run a job on a cluster."""

from __future__ import annotations

from contextlib import closing
from functools import partial

from fastmr.cluster.calls import Cluster
from fastmr.cluster.dataset import only, run_stage, task_size
from fastmr.cluster.shares import shares_of, weight
from fastmr.engine.dataset import Dataset
from fastmr.engine.progress import Progress
from fastmr.engine.releasing import releasing
from fastmr.engine.settings import GB, MB, Settings
from fastmr.engine.tasks import MapTask, Plan, ReduceTask
from fastmr.inputs.splits import Source
from fastmr.ledger import Ledger

# A task has a table of its own, so the fewer there are, the more is combined before the shuffle.
# These sizes are some seconds of work, and leave 10 TB at tens of thousands of tasks.
LARGEST_NATIVE_TASK = 1 * GB
LARGEST_PYTHON_TASK = 256 * MB
PYTHON_WAVES = 2  # Users' code takes uneven time.


@releasing
def run_on_cluster(
    cluster: Cluster, plan: Plan, sources: list[Source], settings: Settings, ledger: Ledger
) -> Dataset:
    native = plan.mapper.native and plan.combiner is None
    rules = cluster.settings.rules(plan.mapper.framing(plan.demand), native)
    size = task_size(
        sum(map(weight, sources)),
        cluster.slots * (1 if native else PYTHON_WAVES),
        LARGEST_NATIVE_TASK if native else LARGEST_PYTHON_TASK,
        settings,
    )
    most_sent = cluster.settings.memory * cluster.threads
    sizes = [source.size for source in sources]
    with Progress(settings.progress) as progress:
        stage = partial(run_stage, cluster, settings=settings, ledger=ledger, progress=progress)
        progress.phase("mapping", None if None in sizes else sum(filter(None, sizes)))
        shares = shares_of(cluster, sources, rules, size, most_sent)
        with ledger.timing("MAP"), closing(shares):
            data = stage("map", partial(MapTask, plan), shares, plan.form)
        if plan.aggregate or plan.reducer:
            ledger.counters["REDUCE_INPUT_RECORDS"] = sum(run.records for run in data.runs)
        if plan.reducer is None:
            return data
        sections = data.sections()
        progress.phase("reducing", sum(section.size for section in sections))
        with ledger.timing("REDUCE"):
            return stage("reduce", partial(ReduceTask, plan), map(only, sections), ReduceTask.FORM)
