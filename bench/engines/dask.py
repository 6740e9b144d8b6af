"""dask.bag, with its combining reductions in place of a full shuffle."""

import operator
import os
from collections import Counter

import dask.bag

from . import user_code
from .summaries import write_rows

PARTITIONS_PER_CORE = 2  # Few, because each one's counts are pickled and merged.


def run(task):
    if task.cluster:
        from distributed import Client

        options = {"scheduler": Client(task.scheduler)}
    else:
        options = {"scheduler": "processes", "num_workers": task.cores, "chunksize": 1}
    block = os.path.getsize(task.path) // (PARTITIONS_PER_CORE * task.cores) + 1
    lines = dask.bag.read_text(task.path, blocksize=block)
    if task.job == "sessions":
        visits = lines.map(user_code.visits).flatten()
        times = visits.foldby(operator.itemgetter(0), _append, list, _extend, list)
        pairs = times.starmap(_sessions)
    else:
        # `frequencies` makes plain dicts, which a cluster sends an item at a time.
        words = lines.map(str.split).flatten()
        pairs = words.reduction(Counter, _merge, out_type=dask.bag.Bag).map_partitions(dict.items)
    # A worker writes the one partition that is left, as fetching it is far slower.
    (partition,) = pairs.to_delayed()
    dask.delayed(_write)(task, partition).compute(**options)


def _merge(counters):
    total = Counter()
    for counter in counters:
        total.update(counter)
    return total


def _write(task, pairs):
    write_rows(task, sorted(pairs, key=operator.itemgetter(0)))


def _append(times, visit):
    times.append(visit[1])
    return times


def _extend(times, more):
    times.extend(more)
    return times


def _sessions(visitor, times):
    return visitor, user_code.count_sessions(sorted(times))
