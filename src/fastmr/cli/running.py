"""Run a job with the shared options, and deliver its result."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from fastmr.engine.settings import Settings
from fastmr.errors import harmless
from fastmr.inputs.listing import list_sources
from fastmr.job import Job
from fastmr.outputs.telling import show_counters
from fastmr.outputs.writing import Format, check_parts, target_for
from fastmr.result import Result

STANDARD_OUTPUT = "-"


@contextmanager
def usage(arguments: Namespace) -> Iterator[None]:
    """What is refused in here is wrong usage."""
    try:
        yield
    except ValueError as error:
        arguments.parser.error(harmless(str(error)))


def run(
    job: Job,
    arguments: Namespace,
    then: Callable[[Result], Result] | None = None,
    lines: Literal["keys", "values"] | None = None,
) -> None:
    options = {
        name: getattr(arguments, name)
        for name in ("memory", "workers", "tmp", "encoding", "on_bad")
    }
    output = STANDARD_OUTPUT if arguments.output is None else arguments.output
    with usage(arguments):
        _check(arguments, output)
        Format.of(output, not lines, lines, False)
        Settings.of(**options)
    target_for(output, arguments.overwrite, None).check(folder=arguments.parts is not None)
    own = "/dev/stdout" if output == STANDARD_OUTPUT else output
    sources = list_sources(arguments.inputs or ["-"], output=own)
    result = job.run(sources, cluster=arguments.cluster, **options)
    if arguments.ranked or arguments.top:
        result = result.ranked(arguments.top)
    if then:
        result = then(result)
    if arguments.top and not then and output == STANDARD_OUTPUT and os.isatty(1):
        _show_top(result)
    else:
        result.write(output, arguments.parts, arguments.overwrite, lines=lines)
    if arguments.stats:
        show_counters(result.counters)
    result.close()


def _check(arguments: Namespace, output: str) -> None:
    if not arguments.inputs and os.isatty(0):
        raise ValueError("give an INPUT, or - to read what is typed")
    if arguments.parts and output == STANDARD_OUTPUT:
        raise ValueError("--parts writes a folder, so name it with -o")
    check_parts(arguments.parts)


def _show_top(result: Result) -> None:
    from fastmr.outputs.display import top_table

    if pairs := list(result):
        table = top_table(pairs, os.get_terminal_size(1).columns or 80)
        sys.stdout.buffer.write(f"{table}\n".encode(errors="replace"))
        sys.stdout.buffer.flush()
