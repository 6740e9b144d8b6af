"""What a job gives: pairs that can be read, reordered, joined and written, whatever their size."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from operator import index
from typing import TYPE_CHECKING, Any, Literal, Self

from fastmr import _core
from fastmr.engine import views
from fastmr.engine.dataset import Dataset
from fastmr.engine.progress import Progress
from fastmr.engine.releasing import releasing
from fastmr.engine.runs import free
from fastmr.errors import FastmrError, JobError, excerpt
from fastmr.inputs.splits import Source
from fastmr.ledger import Ledger
from fastmr.outputs.writing import Format, Target, Writer, check_parts, target_for
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

PREVIEW_PAIRS = 10

Pair = tuple[Any, Any]
Partitioner = Callable[[Any, int], int]


class Parting(NamedTuple):
    """How pairs are shared out among the parts of a folder."""

    by_key: bool = True  # If not, the parts are consecutive.
    partitioner: Partitioner | None = None
    prefix: str = "part-r-"


class Result:
    """The pairs of a finished job, in key order unless ranked or map-only.

    They stay in sorted runs, in memory or in spill files, until `close` or garbage collection.
    A Result can be iterated any number of times, and is an input to another job.
    """

    def __init__(
        self,
        data: Dataset,
        counters: Counter[str],
        parting: Parting,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        self._open_data: Dataset | None = data
        self._parting, self._storage_options = parting, storage_options
        self._ledger = Ledger()
        self._ledger.counters.update(counters)

    def __iter__(self) -> Iterator[Pair]:
        return chain.from_iterable(piece.records for piece in self._data.section().pieces())

    def __len__(self) -> int:
        return len(self._data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the runs. Results that were made from this one stay open."""
        if self._open_data is not None and self._open_data.length is not None:
            self._ledger.counters = self.counters
        stores = self._open_data.stores() if self._open_data is not None else []
        self._open_data = None
        free(stores)

    @property
    def counters(self) -> Counter[str]:
        """What the job counted, under Hadoop's names, and the job's own counters."""
        counters = self._ledger.counters
        if self._open_data is not None and "REDUCE_INPUT_RECORDS" in counters:
            # Native reducers run as the result is read, so counting their keys may take a pass.
            for name in {"REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS"} - counters.keys():
                counters[name] = len(self)
        return counters.copy()

    def to_dict(self) -> dict[Any, Any]:
        """All pairs in memory. Raises FastmrError if a key comes twice."""
        pairs: dict[Any, Any] = {}
        _core.fill_dict(self._data.section().pairs(), pairs)
        return pairs

    def to_numpy(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The keys and the values. Tuples give two dimensions, and text gives objects."""
        from fastmr.libraries import importing
        from fastmr.outputs.columns import shape_of

        with importing("numpy"):
            shape = shape_of(self._data)
        from fastmr.outputs.arrays import to_numpy

        return to_numpy(self._data, shape)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        from fastmr.outputs.arrow import Table

        return Table(self._data).stream()

    def top(self, n: int = 10) -> list[Pair]:
        """The `n` pairs with the greatest values. Ties are in key order."""
        return list(self.ranked(n))

    def ranked(self, limit: int | None = None) -> Result:
        """The pairs by value, descending, with ties in key order; with `limit`, only so many."""
        if limit is not None and index(limit) < 0:
            raise ValueError(f"the number of pairs must be 0 or more, not {limit!r}")
        with _ordering_values():
            data = views.ranked(self._data) if limit is None else views.top(self._data, limit)
        return self._derived(data, Parting(by_key=False))

    def numbered(self) -> Result:
        """Pairs of a number, counted from 1, and the key."""
        return self._derived(views.numbered(self._data), Parting(by_key=False))

    def write(
        self,
        path: str | os.PathLike[str],
        parts: int | None = None,
        overwrite: bool = False,
        *,
        lines: Literal["keys", "values"] | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Write one file or, with `parts`, a Hadoop folder. It appears whole or not at all.

        The format is TSV unless the name ends in .csv, .jsonl or .parquet; .gz, .zst, .bz2 or .xz
        compress text. With `lines`, each key or value is a line, unchanged whatever the name.
        """
        check_parts(parts)
        if lines not in (None, "keys", "values"):
            raise ValueError(f'lines must be "keys" or "values", not {lines!r}')
        options = self._storage_options if storage_options is None else storage_options
        target, form = target_for(os.fsdecode(path), overwrite, options), self._data.form
        lines = lines or ("keys" if form.lines else None)
        format = Format.of(target.name, form.has_values, lines, form.raw)
        target.check(folder=parts is not None)
        with self._ledger.timing("WRITE"):
            size = self._write(target, format, parts)
        self._ledger.counters["BYTES_WRITTEN"] = size

    @releasing
    def _write(self, target: Target, format: Format, parts: int | None) -> int:
        data, (by_key, partitioner, prefix) = self._data, self._parting
        if parts and parts > 1:
            checked = _CheckedPartitioner(partitioner, parts).__call__ if partitioner else None
            data = views.parted(data, parts, by_key, checked)
        with Progress(False if target.is_shown else data.settings.progress) as progress:
            progress.phase("writing", data.size)
            writer = Writer(data, format, progress)
            if parts is None:
                with target.file() as file:
                    writer.write(file)
            else:
                with target.folder() as folder:
                    writer.write_parts(folder, prefix, parts)
        return writer.size

    def __repr__(self) -> str:
        if self._open_data is None:
            return "<closed Result>"
        from fastmr.outputs.display import preview_text

        return preview_text(*self._preview())

    def _repr_html_(self) -> str | None:
        from fastmr.outputs.display import preview_html

        return None if self._open_data is None else preview_html(*self._preview())

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Result cannot be pickled: use its to_dict(), or fastmr.join")

    @property
    def _data(self) -> Dataset:
        if self._open_data is None:
            raise FastmrError("this Result is closed")
        return self._open_data

    def _as_source(self) -> Source:
        from fastmr.chaining import ResultSource

        return ResultSource(self._data)

    def _derived(self, data: Dataset, parting: Parting) -> Result:
        return Result(data, self.counters, parting, self._storage_options)

    def _preview(self) -> tuple[list[Pair], bool]:
        pairs = _core.read_pairs(self._data.section().pairs(), PREVIEW_PAIRS + 1)
        return pairs[:PREVIEW_PAIRS], len(pairs) > PREVIEW_PAIRS


def join(left: Result, right: Result, how: Literal["inner", "left", "outer"] = "inner") -> Result:
    """Give `(key, (left value, right value))` for every match. A missing side is None."""
    if how not in ("inner", "left", "outer"):
        raise ValueError(f'how must be "inner", "left" or "outer", not {how!r}')
    if not isinstance(left, Result) or not isinstance(right, Result):
        raise TypeError("join takes two Results: run a job on each input first")
    data = views.joined(left._data, right._data, how != "inner", how == "outer")
    return Result(data, Counter(REDUCE_OUTPUT_RECORDS=len(data)), Parting(), left._storage_options)


@contextmanager
def _ordering_values() -> Iterator[None]:
    try:
        yield
    except (TypeError, UnicodeError) as error:
        raise FastmrError(f"these pairs cannot be ranked: {error}") from None


class _CheckedPartitioner(NamedTuple):
    partitioner: Partitioner
    parts: int

    def __call__(self, key: object) -> int:
        try:
            part = self.partitioner(key, self.parts)
            if part not in range(self.parts):
                raise ValueError(f"it must return 0 to {self.parts - 1}, not {excerpt(part)}")
        except Exception as error:
            from fastmr.mappers.functions import users_traceback

            where = f"the partitioner failed on the key {excerpt(key)}"
            raise JobError(f"{where}\n{users_traceback(error)}") from error
        return int(part)
