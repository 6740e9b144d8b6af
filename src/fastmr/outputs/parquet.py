"""Write a range of a Result's pairs as a Parquet file."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import BinaryIO

from fastmr.engine.dataset import Dataset
from fastmr.engine.sections import Section
from fastmr.errors import needs_extra
from fastmr.libraries import importing
from fastmr.outputs.arrow import Columns, Table

ROW_GROUP = 8 << 20


def write_parquet(
    data: Dataset, columns: Callable[[], Columns], file: BinaryIO, section: Section
) -> None:
    """Row groups come from one cursor, so that their borders depend on the pairs alone."""
    with ExitStack() as stack:
        with importing("pyarrow.parquet"):
            table = Table(data, columns())
            batches = stack.enter_context(closing(table.batches([section], ROW_GROUP)))
            batch = next(batches, None)
        with needs_extra("parquet", "Parquet files"):
            import pyarrow
            from pyarrow import parquet
        with parquet.ParquetWriter(file, pyarrow.schema(table.schema), use_dictionary=False) as out:
            while batch is not None:
                out.write_batch(pyarrow.record_batch(batch))
                batch = next(batches, None)
