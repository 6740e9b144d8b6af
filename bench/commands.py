"""The command that starts each engine on a task."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .task import Task

PROGRAMS = Path(sys.executable).parent
SCRIPTS = Path(__file__).parent / "scripts"


class Engine(NamedTuple):
    name: str
    command: Callable[[Task], list[str]]
    needs: tuple[str, ...] = ()  # Programs on the PATH.
    answers: bool = True  # False for a bound, which does only part of the work.


def _python(module: str, function: str = "run") -> Callable[[Task], list[str]]:
    def command(task: Task) -> list[str]:
        imports = f"import types; from bench.engines.{module} import {function}"
        call = f"{function}(types.SimpleNamespace(**{task._asdict()}))"
        return [sys.executable, "-c", f"{imports}; {call}"]

    return command


def _flags(options: dict[str, object]) -> list[str]:
    """Spell out the options that are set."""
    words = []
    for flag, value in options.items():
        if value:
            words += [flag] if value is True else [flag, str(value)]
    return words


def _limits(task: Task) -> list[str]:
    return _flags({"--memory": task.memory and f"{task.memory}MB", "--workers": task.workers})


def _sort_field(task: Task) -> int:
    return 1 + (task.value if task.ranked else task.key)


def _fastmr(task: Task) -> list[str]:
    options = {
        "-o": task.out,
        "--lower": task.tidy,
        "--strip-punctuation": task.tidy,
        "--segment": task.layout == "characters" and "characters",
        "--encoding": task.encoding,
        "--ranked": task.ranked,
        "--top": task.top,
    }
    if task.layout == "table" and task.job == "sort":
        options |= {"--ranked": False, "-k": _sort_field(task), "-nr": task.ranked}
    elif task.layout == "table" and task.job == "count":
        options["-k"] = task.key + 1
    elif task.layout == "table" and task.columns > 2:
        options |= {"-k": task.key + 1, "-v": task.value + 1}
    return [str(PROGRAMS / "fastmr"), task.job, task.path, *_flags(options), *_limits(task)]


def _programs(task: Task) -> tuple[str, str]:
    """The Streaming mapper and reducer."""
    if task.job == "copy":
        return "cat", "cat"
    return shlex.quote(str(SCRIPTS / "mapper.py")), shlex.quote(str(SCRIPTS / "reducer.py"))


def _streaming(task: Task) -> list[str]:
    mapper, reducer = _programs(task)
    options = {"-input": task.path, "-output": task.out, "-mapper": mapper, "-reducer": reducer}
    return [str(PROGRAMS / "fastmr"), "streaming", *_flags(options), *_limits(task)]


def _sort(task: Task) -> list[str]:
    size = f"{task.memory}M" if task.memory else "50%"
    words = ["env", "LC_ALL=C", "sort", "-S", size, f"--parallel={task.cores}"]
    if task.job == "sort" and task.layout == "table":
        field = _sort_field(task)
        words += ["-s", "-t", task.sep, f"-k{field},{field}{'nr' * task.ranked}"]
    return words


def _shell(script: str, task: Task) -> list[str]:
    return ["bash", "-e", "-o", "pipefail", "-c", script, "bench", task.path, task.out]


def _pipeline(task: Task) -> list[str]:
    mapper, reducer = _programs(task)
    return _shell(f'{mapper} < "$1" | {shlex.join(_sort(task))} | {reducer} > "$2"', task)


def _madoop(task: Task) -> list[str]:
    """One reducer a core, and their parts merged into one sorted file."""
    mapper, reducer = _programs(task)
    job = f"-mapper {mapper} -reducer {reducer} -numReduceTasks {task.cores}"
    merge = 'LC_ALL=C sort -m "$TMPDIR"/parts/part-* > "$2"'
    return _shell(f'madoop -input "$1" -output "$TMPDIR/parts" {job}; {merge}', task)


def twice_at_once(engine: Engine) -> Engine:
    """Two jobs that share nothing but the machine: the bound for what a second worker can gain."""

    def command(task: Task) -> list[str]:
        other = task._replace(out=f"{task.tmp}/other.tsv")
        first, second = (shlex.join(engine.command(each)) for each in (task, other))
        return _shell(f"{first} & {second}; wait $!", task)

    return engine._replace(command=command)


COMMAND_LINE = Engine("fastmr", _fastmr)
API = Engine("fastmr", _python("fastmr"))
USER_CODE = Engine("fastmr", _python("fastmr", "run_user_code"))
STREAMING = Engine("fastmr", _streaming)
IMPORT = Engine("fastmr", lambda task: [sys.executable, "-c", "import fastmr"], answers=False)

DUCKDB = Engine("DuckDB", _python("duckdb"))
POLARS = Engine("Polars", _python("polars"))
CLICKHOUSE = Engine("ClickHouse", _python("clickhouse"))
GNU_SORT = Engine("GNU sort", lambda task: [*_sort(task), task.path, "-o", task.out])
POOL = Engine("Counter pool", _python("pool"))
DASK = Engine("dask.bag", _python("dask"))
PYSPARK = Engine("PySpark", _python("pyspark"), needs=("java",))
PIPELINE = Engine("pipeline", _pipeline)
MADOOP = Engine("madoop", _madoop)
ISAL = Engine("isal alone", _python("libraries", "inflate"), answers=False)
CODEC = Engine("codec alone", _python("libraries", "decode"), answers=False)
RE = Engine("re alone", _python("libraries", "search"), answers=False)
MSGSPEC = Engine("msgspec alone", _python("libraries", "parse"), answers=False)
MAPPER = Engine("mapper alone", _python("libraries", "visit"), answers=False)
PYTHON = Engine("bare Python", lambda task: [sys.executable, "-c", ""], answers=False)
