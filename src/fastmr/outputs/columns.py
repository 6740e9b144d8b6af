"""Pairs as typed columns: what NumPy, Arrow and Parquet have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import or_

from fastmr import _core
from fastmr.engine.dataset import Dataset
from fastmr.engine.sections import Section
from fastmr.errors import FastmrError
from fastmr.tuples import NamedTuple

OBJECTS = "O"


class Shape(NamedTuple):
    """The kinds of value in each column, as bits of `_core.KINDS`. The key's columns come first."""

    keys: int
    kinds: list[int]

    def holds(self, column: int, *names: str) -> bool:
        """Whether the column has no other kinds than these."""
        return not self.kinds[column] & ~sum(_core.KINDS[name] for name in names)


def shape_of(data: Dataset) -> Shape | None:
    """None if the pairs have tuples of different lengths."""
    surveys = data.each(partial(_survey, data.form.has_values), data.sections())
    if None in surveys:
        return None
    shapes = [Shape(*survey) for survey in surveys if survey and survey[1]]
    if len({(shape.keys, len(shape.kinds)) for shape in shapes}) > 1:
        return None
    if not shapes:
        return Shape(1, [_core.KINDS["text"], _core.KINDS["int"]][: 1 + data.form.has_values])
    columns = zip(*(shape.kinds for shape in shapes), strict=True)
    return Shape(shapes[0].keys, [reduce(or_, kinds) for kinds in columns])


def table_shape(data: Dataset) -> Shape:
    shape = shape_of(data)
    if shape is None or not shape.kinds:
        raise FastmrError(
            "these pairs form no table, since their tuples differ in length or some lack one: "
            "map them to one shape, or write .tsv or .jsonl"
        )
    return shape


def _survey(with_value: bool, section: Section) -> tuple[int, list[int]] | None:
    return _core.survey(section.pairs(), with_value)


def batches(
    data: Dataset, sections: Sequence[Section], formats: list[str], size: int
) -> Iterator[list[_core.Column]]:
    """Columns of the given formats, about `size` bytes at a time."""

    def fill(section: Section) -> Iterator[list[_core.Column]]:
        pairs, more = section.pairs(), True
        while more:
            columns = [_core.Column(format) for format in formats]
            more = _core.fill_columns(pairs, data.form.has_values, columns, size)
            if columns[0].length:
                yield columns

    return data.stream(fill, sections, size)
