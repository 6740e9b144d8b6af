"""The columns that a Batch function returns, as the kernels take them."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from fastmr import _core
from fastmr.errors import excerpt

# The Arrow formats that the kernel reads, each with its own format and the type of its items.
ARROW_FORMATS = {
    **dict.fromkeys("cCsSiIl", ("l", "=i8")),
    **dict.fromkeys("fg", ("g", "=f8")),
    **dict.fromkeys("uU", ("U", "=i8")),
    "vu": ("v", "S16"),
}


def as_list(column: Any) -> list[Any]:
    """The items as plain Python values. A missing one is None."""
    if type(column) is list:
        return column
    if isinstance(column, str | bytes | dict) or getattr(column, "ndim", 1) == 0:
        raise _no_column(column)
    if hasattr(column, "isna"):  # pandas has several marks for a missing value.
        column = column.to_numpy(object, na_value=None)
    elif _is_numpy(column) and column.dtype.kind in "mM":
        column = column.astype(f"{column.dtype.kind}8[us]")  # Finer units would become integers.
    for method in ("to_pylist", "tolist", "to_list"):  # Arrow, NumPy, Polars
        if hasattr(column, method):
            return list(getattr(column, method)())
    if _is_arrow(column):
        import nanoarrow

        return list(nanoarrow.Array(column).iter_py())
    if not isinstance(column, Iterable):
        raise _no_column(column)
    return list(column)


def as_vector(column: Any) -> _core.Vector | None:
    """None for a column that must go as a list: one of other types, or one that holds NaN."""
    if hasattr(column, "isna") and not _is_arrow_backed(column):
        column = column.to_numpy() if type(column.dtype).__module__ == "numpy.dtypes" else None
    if _is_numpy(column):
        return _from_numpy(column)
    return _from_arrow(column) if _is_arrow(column) else None


def _no_column(column: object) -> TypeError:
    return TypeError(f"a Batch function returns lists or arrays, not {excerpt(column)}")


def _is_numpy(column: object) -> bool:
    return "numpy" in sys.modules and type(column) is sys.modules["numpy"].ndarray


def _is_arrow(column: object) -> bool:
    return hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_c_stream__")


def _is_arrow_backed(series: Any) -> bool:
    return getattr(series.dtype, "storage", None) == "pyarrow"


def _from_numpy(array: Any) -> _core.Vector | None:
    import numpy as np

    format, dtype = ("g", "=f8") if array.dtype.kind == "f" else ("l", "=i8")
    if array.ndim != 1 or array.dtype.kind not in "iuf" or not np.can_cast(array.dtype, dtype):
        return None
    if format == "g" and np.isnan(array).any():
        return None
    return _core.Vector(format, [(len(array), b"", array.astype(dtype, copy=False).tobytes(), [])])


def _from_arrow(column: object) -> _core.Vector | None:
    import nanoarrow
    import numpy as np

    stream = nanoarrow.c_array_stream(column)
    schema = stream.get_schema()
    if schema.format not in ARROW_FORMATS or schema.dictionary is not None:
        return None
    (format, dtype), chunks = ARROW_FORMATS[schema.format], []
    for array in stream:
        start, stop = array.offset, array.offset + array.length
        bits, items, *texts = array.view().buffers
        items = np.asarray(items)[start : stop + (format == "U")].astype(dtype, copy=False)
        if format == "g" and np.isnan(items).any():
            return None
        validity = np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little")[start:stop]
        chunks.append((array.length, validity.tobytes(), items.tobytes(), [*map(bytes, texts)]))
    return _core.Vector(format, chunks)
