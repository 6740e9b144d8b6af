"""The commands: their help, their options and the job that each one runs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial
from typing import Any

import fastmr as fm
from fastmr.cli import options
from fastmr.cli.running import run, usage
from fastmr.cli.sorting import add_sort_options, sort
from fastmr.tuples import NamedTuple

HELP_WIDTH = 100  # Asking the terminal would import shutil, at every start.


def _picked(arguments: Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names.split()}


def _word_count(arguments: Namespace) -> fm.Job:
    with usage(arguments):
        return fm.WordCount(
            **_picked(arguments, "delimiters lower strip_punctuation ngram segment")
        )


def wordcount(arguments: Namespace) -> None:
    run(_word_count(arguments), arguments)


def number(arguments: Namespace) -> None:
    run(_word_count(arguments), arguments, then=fm.Result.numbered)


def _table_job(kind: Callable[..., fm.Job], arguments: Namespace) -> None:
    with usage(arguments):
        job = kind(**_picked(arguments, "key value sep header decimal missing"))
    run(job, arguments)


def average(arguments: Namespace) -> None:
    _table_job(partial(fm.Average, dtype="float32" if arguments.float32 else "float64"), arguments)


def total(arguments: Namespace) -> None:
    _table_job(fm.Total, arguments)


def count(arguments: Namespace) -> None:
    with usage(arguments):
        if arguments.key is not ...:
            job = fm.Job(fm.Fields(**_picked(arguments, "key sep header")), fm.Count())
        elif arguments.sep or arguments.header is not None:
            raise ValueError("--sep and --header are for counting a field: give -k")
        else:
            job = fm.Job(fm.Lines(raw=arguments.encoding is None), fm.Count())
    run(job, arguments)


def run_script(arguments: Namespace) -> None:
    from fastmr.cli.script import load_job

    run(load_job(arguments.script), arguments)


def _average_options(parser: ArgumentParser) -> None:
    options.add_table(parser, values=True)
    parser.add_argument("--float32", action="store_true", help="round as Hadoop's FloatWritable")


def _script_options(parser: ArgumentParser) -> None:
    parser.add_argument("script", metavar="SCRIPT.py[:NAME]", help="a file that defines a Job")


class Command(NamedTuple):
    summary: str
    example: str
    run: Callable[[Namespace], None]
    add_options: Callable[[ArgumentParser], None]


COMMANDS = {
    "wordcount": Command(
        "count each word", "books/ --lower --top 10", wordcount, options.add_words
    ),
    "number": Command(
        "number the distinct words; with --ranked, the most frequent first",
        "word.txt -o numbered.tsv",
        number,
        options.add_words,
    ),
    "average": Command(
        "average the values of each key", "math.txt english.txt", average, _average_options
    ),
    "total": Command(
        "add up the values of each key",
        "scores.csv -k name -v score --ranked",
        total,
        partial(options.add_table, values=True),
    ),
    "count": Command(
        "count each line, or each value of one field",
        "access.log.gz -k 7 --top 20",
        count,
        partial(options.add_table, values=False),
    ),
    "sort": Command(
        "sort lines, whole or by fields",
        "scores.csv -k score -n -r -o sorted.csv",
        sort,
        add_sort_options,
    ),
    "run": Command(
        "run a Job of your own", "sessions.py 'logs/*.log'", run_script, _script_options
    ),
}


def _parser(name: str, description: str, example: str) -> ArgumentParser:
    return ArgumentParser(
        name,
        description=description,
        epilog=f"example:\n  {example}",
        formatter_class=partial(
            RawDescriptionHelpFormatter, width=HELP_WIDTH, max_help_position=28
        ),
        allow_abbrev=False,
    )


def parse(words: list[str]) -> Namespace:
    """Only the chosen command's parser is built."""
    if not words:
        _overview().exit(2, _overview().format_help())
    name = words[0] if words[0] in COMMANDS else _overview().parse_args(words[:1]).name
    command = COMMANDS[name]
    parser = _parser(f"fastmr {name}", command.summary, f"fastmr {name} {command.example}")
    parser.usage = f"%(prog)s {'SCRIPT.py[:NAME] ' * (name == 'run')}[options] INPUT..."
    command.add_options(parser)
    options.add_shared(parser, ranking=name != "sort")
    parser.set_defaults(command=command.run, parser=parser)
    return parser.parse_intermixed_args(words[1:])


def _overview() -> ArgumentParser:
    summaries = {name: command.summary for name, command in COMMANDS.items()}
    summaries["streaming"] = "run a Hadoop Streaming job"
    listing = "\n".join(f"  {name:<10} {summary}" for name, summary in summaries.items())
    parser = _parser(
        "fastmr", f"{fm.__doc__}\n\ncommands:\n{listing}", "fastmr wordcount books/ --top 10"
    )
    parser.add_argument("name", choices=summaries, metavar="COMMAND", help="each has a --help")
    parser.add_argument("--version", action="version", version=f"fastmr {fm.__version__}")
    return parser
