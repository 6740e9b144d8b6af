"""A cluster's Result as the lines that `write` would give, made on the workers that map them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fastmr import _core
from fastmr.chaining import ResultSource
from fastmr.engine.sections import RESULT_NAME, Section
from fastmr.engine.views import positions
from fastmr.inputs.splits import Piece, Rules, Split
from fastmr.outputs.text import Style, formatter

if TYPE_CHECKING:
    from fastmr.tables import Layout


def lines_of(source: ResultSource, number: int, rules: Rules) -> Iterator[Split]:
    """The layout is settled once, from the head of all the lines."""
    data, layout = source.data, None
    if rules.framing.settle:
        head = next(next(source.splits(number, rules)).pieces())
        layout = head.layout if isinstance(head, Piece) else None
    sections = data.sections()
    for index, (section, before) in enumerate(
        zip(sections, positions(data, sections), strict=False)
    ):
        yield _Lines(section, (number, index), source.style, layout, before, rules.split_size)


class _Lines(Split):
    def __init__(
        self,
        section: Section,
        order: tuple[int, int],
        style: Style,
        layout: Layout | None,
        before: int,
        block: int,
    ) -> None:
        self._section, self.order, self.size = section, order, 0
        self._style, self._layout, self._before, self._block = style, layout, before, block

    def pieces(self) -> Iterator[Piece]:
        layout, line, block = self._layout, 1 + self._before, _core.Bytes()
        skipped, titles = (layout.start, layout.titles) if layout and line == 1 else (0, 0)
        lines = formatter(self._section, self._style)
        while count := lines.fill(block, max(self._block, skipped + 1)):
            self.size += len(block)
            chunk = _core.Chunk.of(block)
            first = line + chunk.cut(0, min(skipped, len(chunk))).count_lines()
            text = chunk.cut(min(skipped, len(chunk)), len(chunk))
            yield Piece(RESULT_NAME, text, layout, first, titles)
            line, skipped, titles = line + count, 0, 0
