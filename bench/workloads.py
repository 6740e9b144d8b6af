"""The table of workloads: who runs what on which input, and the target."""

import os
from pathlib import Path
from typing import NamedTuple

from . import shapes
from .commands import (
    API,
    CLICKHOUSE,
    CODEC,
    COMMAND_LINE,
    DASK,
    DUCKDB,
    GNU_SORT,
    IMPORT,
    ISAL,
    MADOOP,
    MAPPER,
    MSGSPEC,
    PIPELINE,
    POLARS,
    POOL,
    PYSPARK,
    PYTHON,
    RE,
    STREAMING,
    USER_CODE,
    Engine,
    twice_at_once,
)
from .inputs import GB, KB, MB, Input, OwnFile, show_size
from .targets import INTERPRETER, OVERHEAD, Adds, Faster, Grows, Idle, Lighter, Peak, Serial, Target
from .task import Task

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
OWN_JOBS = ("wordcount", "number", "average", "total", "count", "sort")


class Entrant(NamedTuple):
    name: str
    engine: Engine
    task: Task
    data: Input | OwnFile


class Workload(NamedTuple):
    """The first entrant is ours, and the targets judge it against the others."""

    title: str
    entrants: list[Entrant]
    targets: list[Target]
    solo: bool = False  # Every entrant is fastmr.


DATABASES = (DUCKDB, POLARS, CLICKHOUSE)
SORTERS = (GNU_SORT, *DATABASES)


def race(title, data, task, *targets, ours=COMMAND_LINE, peers=DATABASES) -> Workload:
    entrants = [Entrant(engine.name, engine, task, data) for engine in (ours, *peers)]
    return Workload(title, entrants, list(targets or [Faster(2)]))


def bound_by(library, title, data, task, ours=COMMAND_LINE, peers=DATABASES) -> Workload:
    targets = Faster(1, *(peer.name for peer in peers)), Faster(0.9, library.name)
    return race(title, data, task, *targets, ours=ours, peers=[*peers, library])


def on_cluster(title, data, task) -> Workload:
    targets = Faster(10, DASK.name), Grows(2, "local fastmr")
    workload = race(title, data, task._replace(cluster=True), *targets, ours=API, peers=[DASK])
    workload.entrants.append(Entrant("local fastmr", API, task, data))
    return workload


def bounded(title, data, task, ours=COMMAND_LINE) -> Workload:
    interpreters = CORES * INTERPRETER if ours is USER_CODE else 0
    limit = Peak(task.memory + OVERHEAD + interpreters)
    return race(title, data, task, limit, ours=ours, peers=())._replace(solo=True)


def by_workers(workload: Workload) -> Workload:
    _, engine, task, data = workload.entrants[0]
    names = {2: "2 workers", 1: "1 worker", 16: "16 workers"}
    entrants = [Entrant(names[n], engine, task._replace(workers=n), data) for n in names]
    entrants.insert(2, Entrant("2 jobs of 1", twice_at_once(engine), entrants[1].task, data))
    targets = [Faster(1.8, names[1]), Serial(0.05, names[1]), Idle(0.05)]
    return Workload(workload.title, entrants, targets, True)


def enlarged(workload: Workload) -> Workload:
    """With ten times the input, so that starting Python hardly counts."""
    ours = workload.entrants[0]
    entrant = ours._replace(data=ours.data._replace(size=10 * ours.data.size))
    return Workload(f"{workload.title}, large", [entrant], [])


def by_size(title: str, engine: Engine) -> Workload:
    sizes = (5 * GB, 500 * MB, 10 * MB, 2 * KB)
    entrants = [Entrant(show_size(n), engine, WORDS, PROSE._replace(size=n)) for n in sizes]
    return Workload(title, entrants, [Grows(12, entrants[1].name)], True)


def on_own_file(path: Path, job: str) -> Workload:
    """Peers are told the layout, so take it from the file's first lines."""
    task = Task(job, "words", tabs=True)
    if job in ("sort", "count"):
        task = Task(job, "lines")
    elif job in ("average", "total"):
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            lines = file.readlines(64 * KB) or [""]
        sep = next((sep for sep in "\t;|," if sep in lines[0]), " ")
        values = [line.rpartition(sep)[2] for line in lines]
        task = Task(job, sep=sep, csv=sep in ";|,", crlf=lines[0].endswith("\r\n"))
        task = task._replace(header=not any(map(str.isdigit, values[0])))
        task = task._replace(decimals=any("." in value for value in values[1:]))
    peers = SORTERS if job == "sort" else DATABASES
    return race(f"{job} {path.name}", OwnFile(path), task, peers=peers)._replace(targets=[])


WORDS, AVERAGE, TOTAL = Task("wordcount", "words"), Task("average"), Task("total")
SORT = Task("sort", "lines")
REGEX = Task("total", "regex", 1, 2, pattern=r'"GET ([^ ]+) [^ ]+ 200 ([0-9]+)')
SOURCE_WORDS = WORDS._replace(tabs=True)

PROSE = Input(shapes.prose, 500 * MB, ".txt")
SOURCE = Input(shapes.source, 500 * MB, ".txt")
TOTALS = Input(shapes.totals, 500 * MB)
LOG = Input(shapes.log, 500 * MB, ".log")
RECORDS = Input(shapes.records, 1 * GB, ".txt")


def sample(shape, suffix=".tsv", files=1) -> Input:
    """An input of the size that features are timed on."""
    return Input(shape, 100 * MB, suffix, files)


SOME_PROSE, SOME_TOTALS = sample(shapes.prose, ".txt"), sample(shapes.totals)

# fmt: off
HEADLINE = {
    "prose": race("words, prose", PROSE, WORDS, Faster(4), Lighter()),
    "source": race("words, source code", SOURCE, SOURCE_WORDS, Faster(3), Lighter()),
    "average": race("average", Input(shapes.scores, 500 * MB), AVERAGE, Faster(4), Lighter()),
    "total": race("total, 5M keys", TOTALS, TOTAL, Faster(2.5), Lighter()),
    "log": race("count a log field", LOG,
                Task("count", key=6, value=-1, sep=" ", columns=10), Faster(3)),
    "sort": race("sort in 256 MB", RECORDS, SORT._replace(memory=256), Faster(4),
                 peers=[GNU_SORT, DUCKDB]),
    "tiny": race("words, tiny file", PROSE._replace(size=2 * KB), WORDS, Faster(4)),
    "python-words": race("words, Python mapper", SOME_PROSE, WORDS,
                         Faster(3, POOL.name), Faster(8, DASK.name, PYSPARK.name),
                         ours=USER_CODE, peers=[POOL, DASK, PYSPARK]),
    "sessions": race("sessions, Python job", Input(shapes.log, 250 * MB, ".log"),
                     Task("sessions"), Faster(8, DASK.name, PYSPARK.name),
                     ours=USER_CODE, peers=[DASK, PYSPARK, MAPPER]),
}

FEATURES = {
    "import": race("import fastmr", PROSE._replace(size=2 * KB), WORDS, Adds(0.025),
                   ours=IMPORT, peers=[PYTHON]),
    "numbered": race("numbered words", SOME_PROSE, Task("number", "words")),
    "ranked": race("ranked words", SOME_PROSE, WORDS._replace(ranked=True)),
    "top": race("top ten words", SOME_PROSE, WORDS._replace(top=10)),
    "decimals": race("total of decimals", sample(shapes.prices), TOTAL._replace(decimals=True)),
    "quoted": race("quoted CSV", sample(shapes.quoted, ".csv"),
                   TOTAL._replace(sep=",", columns=3, csv=True, header=True)),
    "all-quoted": race("CSV, all quoted", sample(shapes.all_quoted, ".csv"),
                       TOTAL._replace(sep=",", csv=True)),
    "gzip": bound_by(ISAL, "gzip input", sample(shapes.scores, ".tsv.gz"), AVERAGE),
    "gzip-large": bound_by(ISAL, "gzip input, large", Input(shapes.scores, 500 * MB, ".tsv.gz"),
                           AVERAGE),
    # DuckDB reads GBK only through an extension that it has to download.
    "gbk": bound_by(CODEC, "GBK input", sample(shapes.scores_gbk),
                    AVERAGE._replace(encoding="gbk"), peers=[POLARS, CLICKHOUSE]),
    "tidy": race("lower, strip punctuation", sample(shapes.punctuated, ".txt"),
                 WORDS._replace(tidy=True)),
    "small-files": race("10,000 small files", sample(shapes.prose, ".txt", 10_000), WORDS),
    "json": bound_by(MSGSPEC, "JSON Lines", sample(shapes.events, ".jsonl"),
                     Task("total", "json", "user.name", "amount"), ours=API),
    "regex": bound_by(RE, "regular expression", sample(shapes.log, ".log"), REGEX, ours=API),
    "regex-large": bound_by(RE, "regular expression, large", LOG, REGEX, ours=API),
    "1brc": race("min, mean and max", sample(shapes.weather, ".txt"),
                 Task("spread", sep=";", decimals=True), ours=API),
    "median": race("median", sample(shapes.scores), Task("median"), ours=API),
    "median-decimals": race("median of decimals", sample(shapes.prices),
                            Task("median", decimals=True), ours=API),
    "first": race("first value", sample(shapes.attributes), Task("first"), ours=API),
    "distinct": race("distinct scores", sample(shapes.scores), Task("distinct"), ours=API),
    "visitors": race("distinct visitors", sample(shapes.visits), Task("distinct", texts=True),
                     ours=API),
    "crlf": race("CRLF line ends", sample(shapes.scores_crlf), AVERAGE._replace(crlf=True)),
    "wide": race("wide rows", sample(shapes.wide),
                 TOTAL._replace(key=10, value=31, columns=shapes.WIDE_COLUMNS)),
    "prefixes": race("long shared prefixes", sample(shapes.prefixed), TOTAL),
    "sorted": race("sort, sorted input", sample(shapes.ascending, ".txt"), SORT, peers=SORTERS),
    "reversed": race("sort, reversed input", sample(shapes.descending, ".txt"), SORT,
                     peers=SORTERS),
    "sort-field": race("sort by a field", sample(shapes.amounts), Task("sort"), peers=SORTERS),
    "sort-number": race("sort by a number", sample(shapes.amounts), Task("sort", ranked=True),
                        peers=SORTERS),
    "unique": race("all keys unique", sample(shapes.unique), TOTAL),
    "hot": race("one hot key", sample(shapes.hot), TOTAL),
    "chinese": race("words, Chinese", sample(shapes.chinese, ".txt"), WORDS),
    "characters": race("characters, Chinese", sample(shapes.chinese, ".txt"),
                       Task("wordcount", "characters")),
    "cold": race("words, cold cache", PROSE, WORDS._replace(cold=True)),
    "spill": race("total in 256 MB", TOTALS, TOTAL._replace(memory=256), peers=[DUCKDB]),
    **{
        f"to-{into.lstrip('.')}":
            race(f"total into {into}", SOME_TOTALS, TOTAL._replace(into=into), ours=API)
        for into in ("pairs", "dict", "numpy", "arrow", ".csv", ".jsonl", ".parquet", ".gz", ".zst")
    },
    "join": race("join of two totals", sample(shapes.totals, files=2), TOTAL._replace(join=True),
                 ours=API),
    "streaming-cat": race("Streaming, cat", RECORDS, Task("copy", memory=256),
                          ours=STREAMING, peers=[PIPELINE]),
    "streaming-words": race("Streaming, Python scripts", PROSE._replace(size=20 * MB),
                            WORDS._replace(memory=256), Faster(1),
                            ours=STREAMING, peers=[PIPELINE, MADOOP]),
    "cluster": on_cluster("words, Dask cluster", PROSE, WORDS),
}

MEMORY = {
    "memory-unique": bounded("unique keys in 256 MB", Input(shapes.unique, 5 * GB),
                             TOTAL._replace(memory=256)),
    "memory-source": bounded("source code in 64 MB", SOURCE, WORDS._replace(memory=64)),
    "memory-workers": bounded("16 workers in 256 MB", TOTALS,
                              TOTAL._replace(memory=256, workers=16)),
    "memory-hot": bounded("hot key's median in 64 MB", Input(shapes.hot, 500 * MB),
                          Task("median", memory=64), API),
    "memory-python": bounded("Python job in 256 MB", Input(shapes.log, 2 * GB, ".log"),
                             Task("sessions", memory=256), USER_CODE),
}

SCALING = {
    **{f"workers-{name}": by_workers(HEADLINE[name]) for name in HEADLINE if name != "tiny"},
    **{f"workers-large-{name}": by_workers(enlarged(HEADLINE[name]))
       for name in ("prose", "average", "log")},
    "growth-api": by_size("words, API", API),
    "growth-cli": by_size("words, command line", COMMAND_LINE),
}
# fmt: on

GROUPS = {"headline": HEADLINE, "features": FEATURES, "memory": MEMORY, "scaling": SCALING}
