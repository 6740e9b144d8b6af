"""A Result as two NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastmr import _core
from fastmr.engine.dataset import BLOCK, Dataset
from fastmr.outputs.columns import OBJECTS, Shape, batches

Array = np.ndarray[Any, Any]
DTYPES = {"l": np.int64, "g": np.float64, "b": np.bool_, OBJECTS: np.object_}


def to_numpy(data: Dataset, shape: Shape | None) -> tuple[Array, Array]:
    if shape is None or not 0 < shape.keys <= len(shape.kinds) - data.form.has_values:
        pairs = [pair for piece in data.section().pieces() for pair in piece.records]
        return _objects([key for key, _ in pairs]), _objects([value for _, value in pairs])
    sides = range(shape.keys), range(shape.keys, len(shape.kinds))
    formats = [_format(shape, side) for side in sides for _ in side]
    pieces: list[list[Array]] = [[np.empty(0, DTYPES[format])] for format in formats]
    for columns in batches(data, data.sections(), formats, BLOCK):
        for format, column, earlier in zip(formats, columns, pieces, strict=True):
            earlier.append(_array(column, format))
    arrays = [np.concatenate(column) for column in pieces]
    values = arrays[shape.keys :] or [np.full(len(arrays[0]), None)]
    return _side_by_side(arrays[: shape.keys]), _side_by_side(values)


def _format(shape: Shape, columns: range) -> str:
    """The narrowest type that holds these columns without rounding. None becomes NaN."""
    choices = {"l": ("int", "long int"), "b": ("bool",), "g": ("int", "float", "none")}
    for format, kinds in choices.items():
        if all(shape.holds(column, *kinds) for column in columns):
            return format
    return OBJECTS


def _array(column: _core.Column, format: str) -> Array:
    if format == OBJECTS:
        return _objects(column.objects())
    if format == "b":
        bits = np.frombuffer(memoryview(column.data), np.uint8)
        return np.unpackbits(bits, count=column.length, bitorder="little").view(np.bool_)
    return np.frombuffer(memoryview(column.data), DTYPES[format])


def _objects(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def _side_by_side(columns: list[Array]) -> Array:
    array = columns[0] if len(columns) == 1 else np.column_stack(columns)
    if array.dtype == object and array.size and isinstance(array.flat[0], np.number | np.bool_):
        kinds = set(map(type, array.flat))
        if len(kinds) == 1 and array.flat[0].dtype.kind != "m":  # Timedeltas differ in units.
            return array.astype(kinds.pop())
    return array
