"""`fastmr sort`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

import fastmr as fm
from fastmr.cli import options
from fastmr.cli.running import run, usage
from fastmr.result import Parting


class _Ordered(fm.Job):
    """Its keys only give the order, so that its parts are consecutive, as a ranking's are."""

    def _finished(self, result: fm.Result) -> fm.Result:
        return result._derived(result._data, Parting(by_key=False))


def add_sort_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("order", "Lines that tie keep their order.").add_argument
    add("-n", "--numeric", action="store_true", help="compare as decimal numbers")
    add("-r", "--reverse", action="store_true", help="put the greatest first")
    add("-u", "--unique", action="store_true", help="keep only the first of lines that tie")
    options.add_table(parser, values=False, several_keys=True)


def sort(arguments: Namespace) -> None:
    raw, columns = arguments.encoding is None, arguments.key or []
    with usage(arguments):
        if not columns and (arguments.sep or arguments.header is not None):
            raise ValueError("--sep and --header are for sorting by a field: give -k")
        if arguments.decimal and not (columns and arguments.numeric):
            raise ValueError("--decimal is for sorting by a field's number: give -k and -n")
    if not (columns or arguments.numeric or arguments.reverse):
        job = fm.Job(fm.Lines(raw=raw), fm.Count() if arguments.unique else None)
        run(job, arguments, lines="keys")
        return
    from fastmr.mappers.ordering import Ordering

    with usage(arguments):
        order = arguments.numeric, arguments.reverse, arguments.unique
        mapper = Ordering(columns, arguments.sep, arguments.header, arguments.decimal, *order, raw)
    repeats = arguments.unique or (columns and _may_be_several(arguments.inputs or ["-"]))
    run(_Ordered(mapper, fm.First() if repeats else None), arguments, lines="values")


def _may_be_several(inputs: list[str]) -> bool:
    return len(inputs) > 1 or not (inputs[0] == "-" or os.path.isfile(inputs[0]))
