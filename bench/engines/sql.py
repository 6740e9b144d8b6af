"""The part of a query that DuckDB and ClickHouse spell alike."""

import os

PUNCTUATION = r"^\pP+|\pP+$"


def query(task, pairs, aggregates, tidy):
    """Return the task's query.

    `pairs(task, path)` selects columns `k` and `v`, `aggregates` maps jobs to expressions of `v`,
    and `tidy` is the expression that lowers `k` and strips its punctuation.
    """

    def grouped(path):
        return f"SELECT k, {aggregates[task.job]} FROM ({pairs(task, path)}) GROUP BY k"

    if task.job == "sort":
        return f"{pairs(task, task.files)} ORDER BY {'v DESC' if task.ranked else 'k'}"
    if task.job == "number":
        keys = f"SELECT k FROM ({pairs(task, task.files)}) GROUP BY k"
        return f"SELECT row_number() OVER (ORDER BY k) AS n, k FROM ({keys}) ORDER BY k"
    if task.join:
        left, right = (grouped(f"{task.path}/{name}") for name in sorted(os.listdir(task.path)))
        return f"SELECT k, a.r, b.r FROM ({left}) a JOIN ({right}) b USING (k) ORDER BY k"
    rows = grouped(task.files)
    if task.tidy:  # Once for each distinct word, which is far faster than for each occurrence.
        rows = f"SELECT {tidy} AS w, r AS n FROM ({rows})"
        rows = f"SELECT w AS k, sum(n) AS r FROM ({rows}) WHERE w <> '' GROUP BY w"
    order = "r DESC, k" if task.ranked or task.top else "k"
    return f"SELECT * FROM ({rows}) ORDER BY {order}" + (f" LIMIT {task.top}" if task.top else "")
