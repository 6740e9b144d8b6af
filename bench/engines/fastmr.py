"""fastmr through its Python API."""

import os

import fastmr as fm

from . import user_code
from .summaries import SUMMARIES, write_summary

REDUCERS = {
    "count": fm.Count,
    "average": fm.Mean,
    "total": fm.Sum,
    "median": fm.Median,
    "first": fm.First,
    "distinct": fm.CountDistinct,
    "spread": lambda: (fm.Min(), fm.Mean(), fm.Max()),
}


def run(task):
    _run(_native_job(task), task)


def run_user_code(task):
    if task.job == "sessions":
        _run(fm.Job(user_code.visits, user_code.sessions, sort_values=True), task)
    else:
        _run(fm.Job(user_code.words, fm.Sum()), task)


def _native_job(task):
    if task.layout == "words":
        return fm.WordCount(lower=task.tidy, strip_punctuation=task.tidy)
    if task.layout == "json":
        mapper = fm.Json(key=task.key, value=task.value)
    elif task.layout == "regex":
        mapper = fm.Regex(task.pattern, key=task.key, value=task.value)
    else:
        mapper = fm.Fields(key=task.key, value=task.value)
    return fm.Job(mapper, REDUCERS[task.job]())


def _run(job, task):
    options = {"tmp": task.tmp}
    if task.memory:
        options["memory"] = f"{task.memory}MB"
    if task.workers:
        options["workers"] = task.workers
    if task.cluster:
        from distributed import Client

        options["cluster"] = Client(task.scheduler)
    if task.join:
        names = sorted(os.listdir(task.path))
        result = fm.join(*(job.run(f"{task.path}/{name}", **options) for name in names))
    else:
        result = job.run(task.path, **options)
    if task.into in SUMMARIES:
        write_summary(task, _export(result, task.into))
    else:
        result.write(task.out)


def _export(result, into):
    if into == "dict":
        return result.to_dict()
    if into == "numpy":
        return result.to_numpy()
    if into == "arrow":
        import pyarrow

        # `pyarrow.table` would import pandas, to see whether the result is a DataFrame.
        return pyarrow.RecordBatchReader.from_stream(result).read_all()
    return result
