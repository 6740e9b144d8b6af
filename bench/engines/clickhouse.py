"""ClickHouse, embedded through chdb."""

import chdb

from . import sql
from .summaries import SUMMARIES, write_summary

AGGREGATES = {
    "wordcount": "count() AS r",
    "count": "count() AS r",
    "average": "avg(v) AS r",
    "total": "sum(v) AS r",
    "median": "quantileExactInclusive(0.5)(v) AS r",
    "first": "any(v) AS r",
    "distinct": "uniqExact(v) AS r",
    "spread": "min(v), avg(v), max(v)",
}
FORMATS = {
    ".csv": "FORMAT CSVWithNames",
    ".jsonl": "FORMAT JSONEachRow",
    ".parquet": "FORMAT Parquet",
    ".gz": "COMPRESSION 'gzip' LEVEL 1 FORMAT TSVRaw",
}


def run(task):
    tidy = f"replaceRegexpAll(lowerUTF8(k), {_text(sql.PUNCTUATION)}, '')"
    query = sql.query(task, _pairs, AGGREGATES, tidy)
    if task.encoding:  # Only the distinct keys need decoding.
        decoded = f"convertCharset(k, '{task.encoding}', 'utf-8')"
        query = f"SELECT {decoded} AS w, r FROM ({query}) ORDER BY w"
    settings = {
        "max_threads": task.cores,
        "format_csv_delimiter": _text("," if task.sep == "\t" else task.sep),
        "input_format_csv_detect_header": False,
        "input_format_tsv_detect_header": False,
        "input_format_csv_skip_first_lines": int(task.header),
        "input_format_tsv_skip_first_lines": int(task.header),
        "input_format_tsv_crlf_end_of_line": task.crlf,
        "output_format_arrow_compression_method": "'none'",
    }
    query += " SETTINGS " + ", ".join(f"{name}={value}" for name, value in settings.items())
    if task.into in SUMMARIES:
        write_summary(task, _export(chdb.query(query, "ArrowStream"), task.into))
    else:
        form = FORMATS.get(task.into, "FORMAT TSVRaw")
        chdb.query(f"{query} INTO OUTFILE {_text(task.out)} {form}")


def _pairs(task, path):
    number = "String" if task.texts else "Float64" if task.decimals else "Int64"
    lines = f"file({_text(path)}, LineAsString)"
    if task.layout == "lines":
        return f"SELECT line AS k FROM {lines}"
    if task.layout == "words":
        return f"SELECT arrayJoin(splitByWhitespace(line)) AS k FROM {lines}"
    if task.layout == "characters":
        return f"SELECT arrayJoin(ngrams(replaceAll(line, ' ', ''), 1)) AS k FROM {lines}"
    if task.layout == "regex":
        found = f"SELECT extractGroups(line, {_text(task.pattern)}) AS m FROM {lines}"
        return f"SELECT m[1] AS k, to{number}(m[2]) AS v FROM ({found}) WHERE notEmpty(m)"
    if task.layout == "json":
        outer, inner = task.key.split(".")
        schema = f"{outer} Tuple({inner} String), {task.value} {number}"
        objects = f"file({_text(path)}, JSONEachRow, '{schema}')"
        return f"SELECT {task.key} AS k, {task.value} AS v FROM {objects}"
    if not (task.csv or task.header or task.crlf):  # Measured faster than the table formats.
        fields = f"splitByChar('{task.sep}', line, {max(task.key, task.value) + 1})"
        value = "" if task.job == "count" else f", to{number}({fields}[{task.value + 1}]) AS v"
        return f"SELECT {fields}[{task.key + 1}] AS k{value} FROM {lines}"
    schema = ", ".join(
        f"c{n} {number if n == task.value else 'String'}" for n in range(task.columns)
    )
    form = "TSV" if task.sep == "\t" else "CSV"
    value = "" if task.job == "count" else f", c{task.value} AS v"
    return f"SELECT c{task.key} AS k{value} FROM file({_text(path)}, {form}, '{schema}')"


def _text(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _export(answer, into):
    import pyarrow  # chdb's own "ArrowTable" would import pandas as well.

    table = pyarrow.ipc.open_stream(answer.bytes()).read_all()
    if into == "arrow":
        return table
    if into == "numpy":
        return [column.to_numpy() for column in table.columns]
    pairs = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return dict(pairs) if into == "dict" else pairs
