"""Decide whether two engines wrote the same result."""

import csv
import filecmp
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

TOLERANCE = 1e-9  # Peers add floats in any order, so their last digits vary.


def difference(ours: Path, theirs: Path) -> str | None:
    """Describe the first row that differs. Keys and integers must match exactly."""
    ours, theirs = (path / "part-00000" if path.is_dir() else path for path in (ours, theirs))
    if filecmp.cmp(ours, theirs, shallow=False):
        return None
    for number, (left, right) in enumerate(itertools.zip_longest(_rows(ours), _rows(theirs)), 1):
        if left != right and not _alike(left, right):
            return f"row {number}: {left!r:.200} against {right!r:.200}"
    return None


def _rows(path: Path) -> Iterator[Sequence]:
    """A file's rows, without the column names, which engines choose for themselves."""
    if path.suffix == ".parquet":
        yield from zip(*pyarrow.parquet.read_table(path).to_pydict().values(), strict=True)
        return
    with pa.input_stream(path) as stream:  # Decompresses by suffix.
        lines = stream.read().decode(errors="surrogateescape").removesuffix("\n").split("\n")
    if path.suffix == ".jsonl":
        yield from (list(json.loads(line).values()) for line in lines)
    elif path.suffix == ".csv":
        yield from csv.reader(lines if lines[0].rstrip()[-1:].isdigit() else lines[1:])
    else:
        yield from (line.split("\t") for line in lines)


def _alike(left: Sequence | None, right: Sequence | None) -> bool:
    if left is None or right is None or len(left) != len(right) or left[0] != right[0]:
        return False
    return all(map(_close, map(str, left[1:]), map(str, right[1:])))


def _close(left: str, right: str) -> bool:
    if "." not in left + right:
        return left == right
    try:
        return math.isclose(float(left), float(right), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except ValueError:
        return left == right
