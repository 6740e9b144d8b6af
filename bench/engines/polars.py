"""Polars: lazy scans with a schema, on the streaming engine."""

import os

import polars as pl

from .sql import PUNCTUATION
from .summaries import SUMMARIES, write_summary

K, V = pl.col("k"), pl.col("v")
AGGREGATES = {
    "wordcount": [pl.len().alias("v")],
    "count": [pl.len().alias("v")],
    "number": [],
    "average": [V.mean()],
    "total": [V.sum()],
    "median": [V.median()],
    "first": [V.first()],
    "distinct": [V.n_unique()],
    "spread": [V.min().alias("min"), V.mean(), V.max().alias("max")],
}
COMPRESSION = {
    ".gz": {"compression": "gzip", "compression_level": 1},
    ".zst": {"compression": "zstd"},
}


def run(task):
    pl.Config.set_engine_affinity("streaming")
    rows = _query(task)
    if task.into in SUMMARIES:
        write_summary(task, _export(rows.collect(), task.into))
    elif task.into == ".csv":
        rows.sink_csv(task.out)
    elif task.into == ".jsonl":
        rows.sink_ndjson(task.out)
    elif task.into == ".parquet":
        rows.sink_parquet(task.out)
    else:
        plain = {"separator": "\t", "include_header": False, "quote_style": "never"}
        rows.sink_csv(task.out, **plain, **COMPRESSION.get(task.into, {}))


def _query(task):
    def grouped(path):
        return _pairs(task, path).group_by(K).agg(AGGREGATES[task.job])

    if task.job == "sort":
        return _pairs(task, task.files).sort(V if task.ranked else K, descending=task.ranked)
    if task.join:
        left, right = (grouped(f"{task.path}/{name}") for name in sorted(os.listdir(task.path)))
        return left.join(right, on="k").sort(K)
    rows = grouped(task.files)
    if task.tidy:  # Once for each distinct word, which is far faster than for each occurrence.
        rows = rows.with_columns(K.str.to_lowercase().str.replace_all(PUNCTUATION, ""))
        rows = rows.filter(K != "").group_by(K).agg(V.sum())
    if task.ranked or task.top:
        rows = rows.sort(V, K, descending=[True, False])
        return rows.head(task.top) if task.top else rows
    return rows.sort(K).with_row_index(offset=1) if task.job == "number" else rows.sort(K)


def _pairs(task, path):
    number = pl.String if task.texts else pl.Float64 if task.decimals else pl.Int64
    if task.layout == "table":
        return _table(task, path, number)
    if task.layout == "json":
        outer, inner = task.key.split(".")
        schema = {outer: pl.Struct({inner: pl.String}), task.value: number}
        return pl.scan_ndjson(path, schema=schema).select(
            k=pl.col(outer).struct.field(inner), v=task.value
        )
    lines = pl.scan_lines(path, name="k")
    if task.layout == "words":
        line = K.str.replace_all("\t", " ", literal=True) if task.tabs else K
        return lines.select(line.str.split(" ").explode()).filter(K != "")
    if task.layout == "characters":
        return lines.select(K.str.split("").explode()).filter(K != " ")
    if task.layout == "regex":
        groups = lines.select(K.str.extract_groups(task.pattern)).unnest("k")
        return groups.select(k="1", v=pl.col("2").cast(number)).drop_nulls()
    return lines


def _table(task, path, number):
    if task.encoding:  # Polars scans only UTF-8, and its `read_csv` decodes in this way.
        with open(path, "rb") as file:
            path = file.read().decode(task.encoding).encode()
    rows = pl.scan_csv(
        path,
        schema={f"c{n}": number if n == task.value else pl.String for n in range(task.columns)},
        separator=task.sep,
        has_header=False,
        skip_rows=int(task.header),
        quote_char='"' if task.csv else None,
    )
    return rows.select(k=f"c{task.key}", **({} if task.job == "count" else {"v": f"c{task.value}"}))


def _export(frame, into):
    if into == "arrow":
        return frame.to_arrow(compat_level=pl.CompatLevel.newest())
    if into == "numpy":
        return frame["k"].to_numpy(), frame["v"].to_numpy()
    pairs = zip(frame["k"].to_list(), frame["v"].to_list(), strict=True)
    return dict(pairs) if into == "dict" else pairs
