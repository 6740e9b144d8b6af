"""The options that several commands share, and how their text is read."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError

ESCAPES = {"t": "\t", "f": "\f", "n": "\n", "r": "\r", "v": "\v", "\\": "\\"}


def characters(text: str) -> str:
    return re.sub(r"\\([tfnrv\\])", lambda escape: ESCAPES[escape[1]], text)


def field(text: str) -> int | str:
    """A column's name, or its number from 1, as Python's position from 0."""
    if not text.lstrip("-").isdecimal():
        return text
    if int(text) < 1:
        raise ArgumentTypeError("fields are counted from 1")
    return int(text) - 1


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a number from 1 up, not {text!r}")
    return int(text)


def add_words(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("words").add_argument
    add("--delimiters", type=characters, metavar="CHARS", help=r"cut at just these, such as ' \t'")
    add("--lower", action="store_true", help="make words lower case")
    add("--strip-punctuation", action="store_true", help="take it off both ends of each word")
    add("--ngram", type=count, default=1, metavar="N", help="take N neighbouring words together")
    add("--segment", choices=["chinese", "characters"], help="cut text that has no spaces")


def add_table(parser: ArgumentParser, values: bool, several_keys: bool = False) -> None:
    add = parser.add_argument_group("table", "A FIELD is a name, or a number from 1.").add_argument
    if several_keys:
        add("-k", "--key", type=field, action="append", metavar="FIELD", help="more -k break ties")
    else:
        add("-k", "--key", type=field, default=..., metavar="FIELD", help="the key's column")
    if values:
        add("-v", "--value", type=field, default=..., metavar="FIELD", help="the value's column")
        add("--missing", action="append", default=[], metavar="TEXT", help="a missing value's mark")
    if values or several_keys:
        add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--sep", type=characters, metavar="S", help=r"the separator, such as ';' or '\t'")
    add("--header", action="store_const", const=True, help="the first row names the columns")
    add("--no-header", action="store_const", const=False, dest="header", help="all rows are data")


def add_shared(parser: ArgumentParser, ranking: bool = True) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="a file, folder, glob or URL; - is standard input",
    )
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="PATH", help="TSV, or .csv, .jsonl, .parquet, .gz, .zst")
    add("--parts", type=count, metavar="N", help="write a Hadoop folder of N parts")
    add("--overwrite", action="store_true", help="replace an existing output")
    if ranking:
        add("--ranked", action="store_true", help="order by value, greatest first")
        add("--top", type=count, metavar="N", help="only the N greatest")
    parser.set_defaults(ranked=False, top=None)
    add = parser.add_argument_group("running").add_argument
    add("--memory", metavar="SIZE", help="such as 512MB (default: half of what is free)")
    add("--workers", type=count, metavar="N", help="default: one for each processor")
    add("--tmp", metavar="DIR", help="the folder for spill files")
    add("--encoding", metavar="NAME", help="of input with no byte-order mark (default: UTF-8)")
    add("--on-bad", choices=["error", "skip"], default="error", help="what a bad record does")
    add("--stats", action="store_true", help="show the counters at the end")
    add("--cluster", metavar="ADDRESS", help="run on this Dask scheduler")
