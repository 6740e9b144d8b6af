"""DuckDB, told the layout so that it detects nothing."""

import duckdb

from . import sql
from .summaries import SUMMARIES, write_summary

AGGREGATES = {
    "wordcount": "count(*) AS r",
    "count": "count(*) AS r",
    "average": "avg(v) AS r",
    "total": "sum(v) AS r",
    "median": "median(v) AS r",
    "first": "first(v) AS r",
    "distinct": "count(DISTINCT v) AS r",
    "spread": "min(v), avg(v), max(v)",
}
TIDY = f"regexp_replace(lower(k), '{sql.PUNCTUATION}', '', 'g')"
UNQUOTED = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\t'"
FORMATS = {".csv": "FORMAT csv", ".jsonl": "FORMAT json", ".parquet": "FORMAT parquet"}
BATCH_ROWS = 10_000


def run(task):
    config = {"threads": task.cores, "temp_directory": task.tmp}
    config["autoinstall_known_extensions"] = False
    if task.memory:
        config["memory_limit"] = f"{task.memory}MiB"
        config["preserve_insertion_order"] = False  # Saves memory; ORDER BY still holds.
    database = duckdb.connect(config=config)
    query = sql.query(task, _pairs, AGGREGATES, TIDY)
    if task.job == "total" and not (task.decimals or task.join):
        query = f"SELECT k, r::BIGINT AS r FROM ({query})"  # Exports turn a HUGEINT into a float.
    if task.into in SUMMARIES:
        write_summary(task, _export(database.execute(query), task.into))
    else:
        database.execute(
            f"COPY ({query}) TO {_text(task.out)} ({FORMATS.get(task.into, UNQUOTED)})"
        )


def _pairs(task, path):
    number = "VARCHAR" if task.texts else "DOUBLE" if task.decimals else "BIGINT"
    lines = _read_csv(path, {"line": "VARCHAR"}, "\x01")
    if task.layout == "lines":
        return f"SELECT coalesce(line, '') AS k FROM {lines}"
    if task.layout == "words":
        line = "replace(line, '\t', ' ')" if task.tabs else "line"
        return f"FROM (SELECT unnest(string_split({line}, ' ')) AS k FROM {lines}) WHERE k <> ''"
    if task.layout == "characters":
        return f"FROM (SELECT unnest(string_split(line, '')) AS k FROM {lines}) WHERE k <> ' '"
    if task.layout == "regex":
        found = f"SELECT regexp_extract(line, {_text(task.pattern)}, ['k', 'v']) AS m FROM {lines}"
        return f"SELECT m.k AS k, m.v::{number} AS v FROM ({found}) WHERE m.k <> ''"
    if task.layout == "json":
        outer, inner = task.key.split(".")
        columns = {outer: f"STRUCT({inner} VARCHAR)", task.value: number}
        objects = f"read_ndjson({_text(path)}, columns={columns})"
        return f"SELECT {task.key} AS k, {task.value} AS v FROM {objects}"
    columns = {f"c{n}": number if n == task.value else "VARCHAR" for n in range(task.columns)}
    value = "" if task.job == "count" else f", c{task.value} AS v"
    rows = _read_csv(path, columns, task.sep, '"' if task.csv else "", task.header)
    return f"SELECT c{task.key} AS k{value} FROM {rows}"


def _read_csv(path, columns, sep, quote="", header=False):
    return (
        f"read_csv({_text(path)}, auto_detect=false, columns={columns}, delim='{sep}', "
        f"quote='{quote}', escape='{quote}', header={header})"
    )


def _text(text):
    return "'" + text.replace("'", "''") + "'"


def _export(cursor, into):
    if into == "arrow":
        return cursor.to_arrow_table()
    if into == "numpy":
        return cursor.fetchnumpy().values()
    pairs = (row for batch in iter(lambda: cursor.fetchmany(BATCH_ROWS), []) for row in batch)
    return dict(pairs) if into == "dict" else pairs
