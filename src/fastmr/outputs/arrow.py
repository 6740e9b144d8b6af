"""A Result as Arrow batches, for its PyCapsule stream and for Parquet."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import nanoarrow as na

from fastmr import _core
from fastmr.engine.dataset import BLOCK, Dataset
from fastmr.engine.sections import Section
from fastmr.errors import FastmrError, excerpt, harmless, needs_extra
from fastmr.outputs.columns import OBJECTS, Shape, batches, table_shape
from fastmr.outputs.text import column_names, require_utf8
from fastmr.tuples import NamedTuple

STREAM_BATCH = 4 * BLOCK

# The first format that holds a column's kinds is its own.
FORMATS = {
    "n": ((), na.null),
    "l": (("int", "long int"), na.int64),
    "g": (("int", "float"), na.float64),
    "b": (("bool",), na.bool_),
    "U": (("text",), na.large_string),
    "Z": (("bytes",), na.large_binary),
}


class Columns(NamedTuple):
    """What a pass over all pairs found out. It can be pickled."""

    names: list[str]
    formats: list[str]
    inferred: dict[int, Any]  # pyarrow's types, for the columns that are left to it


class Table:
    """Knows the type of each column. Lists, dates and the like are left to pyarrow."""

    def __init__(self, data: Dataset, columns: Columns | None = None) -> None:
        self._data = data
        self.columns = columns or self._surveyed()
        self._names, self._formats, inferred = self.columns
        self._types = [
            inferred[column] if format == OBJECTS else FORMATS[format][1]()
            for column, format in enumerate(self._formats)
        ]
        self.schema = na.c_schema(
            na.struct(dict(zip(self._names, self._types, strict=True)), nullable=False)
        )

    def _surveyed(self) -> Columns:
        shape = table_shape(self._data)
        self._names = column_names(shape.keys, len(shape.kinds) - shape.keys)
        self._formats = [_format(shape, column) for column in range(len(shape.kinds))]
        left = [column for column, format in enumerate(self._formats) if format == OBJECTS]
        return Columns(self._names, self._formats, {index: self._inferred(index) for index in left})

    def stream(self) -> object:
        return _core.arrow_stream(self.schema, self.batches(self._data.sections(), STREAM_BATCH))

    def batches(self, sections: Sequence[Section], size: int) -> Generator[Any, None, None]:
        for columns in batches(self._data, sections, self._formats, size):
            arrays = [self._array(index, column) for index, column in enumerate(columns)]
            yield na.c_array_from_buffers(self.schema, columns[0].length, [None], children=arrays)

    def _array(self, index: int, column: _core.Column) -> Any:
        format, kind = self._formats[index], self._types[index]
        if format == OBJECTS:
            objects = column.objects()
            with self._converting(index) as pyarrow:
                array = pyarrow.array(objects, kind)
                stored = array.to_pylist()
            # pyarrow would cut a time down to its date, or take a number for a day.
            for value, back in zip(objects, stored, strict=True):
                if not _is_kept(value, back):
                    raise self._misfit(index, f"{excerpt(value)} would become {excerpt(back)}")
            return na.c_array(array)
        if format == "U" and self._data.form.raw:
            require_utf8(column.data)
        offsets = [column.offsets] if format in "UZ" else []
        buffers = [] if format == "n" else [column.validity, *offsets, column.data]
        return na.c_array_from_buffers(kind, column.length, buffers, column.nulls)

    def _inferred(self, index: int) -> Any:
        formats = [OBJECTS if column == index else "n" for column in range(len(self._formats))]
        with self._converting(index) as pyarrow:
            schemas = {
                pyarrow.schema({"column": pyarrow.array(columns[index].objects()).type})
                for columns in batches(self._data, self._data.sections(), formats, BLOCK)
            }
            return pyarrow.unify_schemas(list(schemas), promote_options="permissive")[0].type

    @contextmanager
    def _converting(self, index: int) -> Iterator[Any]:
        with needs_extra("parquet", "Arrow columns of lists, dates or mixed types"):
            import pyarrow
        try:
            yield pyarrow
        except (pyarrow.ArrowException, OverflowError, TypeError, ValueError) as error:
            raise self._misfit(index, harmless(str(error))) from None

    def _misfit(self, index: int, reason: str) -> FastmrError:
        return FastmrError(
            f"the column {self._names[index]} fits no one Arrow type without loss ({reason}): "
            "convert its values, or write .tsv or .jsonl"
        )


def _is_kept(value: Any, stored: Any) -> bool:
    if isinstance(stored, dict):
        return all(_is_kept(item, stored.get(name)) for name, item in dict(value).items())
    if isinstance(stored, list):
        return all(map(_is_kept, value, stored))
    return bool(value == stored or value != value)


def _format(shape: Shape, column: int) -> str:
    for format, (kinds, _) in FORMATS.items():
        if shape.holds(column, "none", *kinds):
            return format
    if shape.kinds[column] & ~sum(_core.KINDS.values()):
        return OBJECTS
    found = [name for name, bits in _core.KINDS.items() if shape.kinds[column] & bits]
    raise FastmrError(
        f"a column that mixes {', '.join(found)} fits no one Arrow type without loss: "
        "convert its values, or write .tsv or .jsonl"
    )
