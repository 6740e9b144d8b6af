"""Run a Streaming job: check it, map, reduce, and publish its folder."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from fastmr import system, threads
from fastmr.engine.dataset import Dataset
from fastmr.engine.feed import Feed
from fastmr.engine.progress import Progress
from fastmr.engine.runs import free
from fastmr.engine.schedule import gather, in_threads
from fastmr.engine.settings import Settings
from fastmr.errors import FastmrError, excerpt, harmless
from fastmr.inputs.splits import Framing
from fastmr.inputs.turns import taking_turns
from fastmr.ledger import Ledger
from fastmr.outputs.destination import check_destination, output_folder
from fastmr.outputs.telling import show_counters, tell
from fastmr.streaming.arguments import Arguments
from fastmr.streaming.exits import NOT_LAUNCHED, OUTPUT_EXISTS, Refusal
from fastmr.streaming.job import StreamingJob
from fastmr.streaming.launching import Launcher, variables_of
from fastmr.streaming.listing import RECURSIVE, list_inputs, local_path
from fastmr.streaming.parts import Written
from fastmr.streaming.splits import FileSplit, cut_files
from fastmr.streaming.tasks import FORM, MapTask, Reduction, map_only
from fastmr.streaming.workspace import Workspace

DESCRIPTORS_PER_TASK = 20  # Two programs, both ends of their pipes while they start, and files.


def run(arguments: Arguments) -> None:
    arguments.required("input")
    output = local_path(arguments.required("output"))
    job, settings = StreamingJob(arguments), _settings(arguments)
    variables = variables_of(arguments.all("cmdenv"))
    _check_output(output)
    files = list_inputs(arguments.all("input"), job.properties.switch(RECURSIVE, False))
    # Where a delimiter overlaps itself, only a reader from the start can tell where records end.
    splits = cut_files(files, job.properties, whole=bool(job.delimiter))
    ledger = Ledger()
    # The programs are gone before the folder is published, or removed.
    with (
        output_folder(output, overwrite=False) as folder,
        Workspace(settings.tmp or system.default_tmp()) as workspace,
        Progress(None) as progress,
    ):
        _ship(workspace, arguments, job)
        for command in job.commands:
            workspace.prepare(command, variables.get("PATH"))
        _describe(job, splits, output, folder)
        longest = settings.rules(Framing(), native=True).longest
        launcher = Launcher(workspace, job.properties, variables, longest)
        _Run(job, launcher, settings, ledger, progress).into(folder, splits)
    if arguments.has("stats"):
        for task, status in sorted(launcher.statuses.items()):
            tell(f"{task}: {status}")
        show_counters(ledger.counters)
    show_counters(launcher.counters)


def _settings(arguments: Arguments) -> Settings:
    workers = arguments.one("workers")
    if workers is not None and not workers.isdecimal():
        raise FastmrError(f"workers must be 1 or more, not {excerpt(workers)}")
    try:
        count = None if workers is None else int(workers)
        settings = Settings.of(arguments.one("memory"), count, arguments.one("tmp"))
    except ValueError as error:
        raise FastmrError(str(error)) from None
    most = max(1, system.descriptors() // DESCRIPTORS_PER_TASK)
    return settings._replace(workers=min(settings.workers, most))


def _check_output(output: str) -> None:
    if os.path.lexists(output):
        problem = f"the output {harmless(output)} already exists; remove it, or give another name"
        raise Refusal(OUTPUT_EXISTS, problem)
    try:
        check_destination(output, folder=True, overwrite=False)
    except FastmrError as error:
        raise Refusal(NOT_LAUNCHED, str(error)) from None


def _ship(workspace: Workspace, arguments: Arguments, job: StreamingJob) -> None:
    for path in arguments.all("file"):
        workspace.ship(path)
    for kind, old_flag in (("files", "cacheFile"), ("archives", "cacheArchive")):
        lists = [*arguments.all(kind, old_flag), job.properties.text(f"mapreduce.job.cache.{kind}")]
        for path in filter(None, ",".join(lists).split(",")):
            workspace.ship(path, unpack=kind == "archives")


def _describe(job: StreamingJob, splits: list[FileSplit], output: str, folder: str) -> None:
    """Set the properties that Hadoop would have set by now."""
    values = job.properties.values
    values.setdefault("mapreduce.job.name", "streamjob")
    values["mapreduce.job.maps"], values["mapreduce.job.reduces"] = str(len(splits)), str(job.parts)
    values["mapreduce.output.fileoutputformat.outputdir"] = f"file:{os.path.abspath(output)}"
    values["mapreduce.task.output.dir"] = f"file:{folder}"


class _Run:
    def __init__(
        self,
        job: StreamingJob,
        launcher: Launcher,
        settings: Settings,
        ledger: Ledger,
        progress: Progress,
    ) -> None:
        self._job, self._launcher, self._settings = job, launcher, settings
        self._ledger, self._progress = ledger, progress

    def into(self, folder: str, splits: list[FileSplit]) -> None:
        counters = self._ledger.counters
        counters["BYTES_READ"] = sum(split.size for split in splits)
        self._progress.phase("mapping", counters["BYTES_READ"])
        if self._job.parts:
            data = self._map(splits)
            parts, stores = self._reduce(data, folder), data.stores()
            del data
            free(stores)
        else:
            with self._ledger.timing("MAP"):
                parts = _in_turns(partial(self._map_only, folder), splits, self._settings.workers)
        phase = "REDUCE" if self._job.parts else "MAP"
        counters[f"{phase}_OUTPUT_RECORDS"] = sum(part.records for part in parts)
        counters["MAP_INPUT_RECORDS"] = sum(split.records for split in splits)
        counters["BYTES_WRITTEN"] = sum(part.size for part in parts)

    def _map_only(self, folder: str, split: FileSplit) -> Written:
        part = map_only(self._job, self._launcher, folder, split)
        self._progress.advance(split.size)
        return part

    def _map(self, splits: list[FileSplit]) -> Dataset:
        settings = self._settings._replace(workers=min(self._settings.workers, len(splits)) or 1)
        has_spare = settings.workers < self._settings.workers
        new_task = partial(MapTask, self._job, self._launcher, settings, has_spare)
        with self._ledger.timing("MAP"):
            feed = Feed([(0, iter(splits))], self._progress)
            runs = gather(in_threads(new_task, feed, settings.workers), self._ledger)
        self._progress.phase("merging", None)
        with self._ledger.timing("MERGE"):
            return Dataset(FORM, runs, self._settings, self._ledger)

    def _reduce(self, data: Dataset, folder: str) -> list[Written]:
        self._ledger.counters.update(REDUCE_INPUT_RECORDS=len(data), REDUCE_SHUFFLE_BYTES=data.size)
        self._progress.phase("reducing", data.size)
        reduction = Reduction(self._job, self._launcher, data, folder, self._progress)
        with self._ledger.timing("REDUCE"):
            return _in_turns(reduction.run, range(self._job.parts), reduction.workers)


def _in_turns(run: Callable[[Any], Written], tasks: Sequence[Any], workers: int) -> list[Written]:
    """Tasks run in parallel, but for those that meet a long line."""
    lock = threading.Lock()

    def run_task(task: Any) -> Written:
        with taking_turns(lock):
            return run(task)

    return threads.each(run_task, tasks, workers)
