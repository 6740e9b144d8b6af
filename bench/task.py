"""What an engine is asked to compute, in terms that all engines share."""

from typing import NamedTuple


class Task(NamedTuple):
    """Engines get these fields as a plain namespace, so that they need not import `typing`."""

    # One of wordcount, number, count, average, total, median, first, distinct, spread (minimum,
    # mean and maximum), sort, sessions and copy (Streaming with `cat`).
    job: str

    # How to find keys and values.
    layout: str = "table"  # Or words, characters, lines, json, regex.
    key: int | str = 0  # A column from 0, a dotted path or a group of `pattern`.
    value: int | str = 1
    sep: str = "\t"
    columns: int = 2
    csv: bool = False  # Fields may be quoted.
    header: bool = False
    crlf: bool = False
    decimals: bool = False
    texts: bool = False  # The values are no numbers.
    pattern: str = ""
    tabs: bool = False  # Tabs separate words too.
    tidy: bool = False  # Words are lowered and lose their punctuation.
    encoding: str | None = None

    # What to do with the result.
    join: bool = False  # The input is a folder of two files, whose results are joined.
    ranked: bool = False  # A table is then sorted by its values.
    top: int | None = None
    into: str = ".tsv"  # A file suffix, or one of `engines.summaries.SUMMARIES`.

    # What it may use.
    memory: int | None = None  # In MiB.
    workers: int | None = None
    cluster: bool = False
    cold: bool = False  # The input is dropped from the file cache before each run.

    # Filled in for each run.
    path: str = ""
    files: str = ""  # `path`, or a glob of its files.
    out: str = ""
    tmp: str = ""
    cores: int = 0
    scheduler: str = ""
