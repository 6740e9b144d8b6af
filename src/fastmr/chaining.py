"""One job's result as the next one's input."""

from __future__ import annotations

from collections.abc import Iterator

from fastmr.engine.dataset import Dataset
from fastmr.engine.progress import Progress
from fastmr.engine.sections import RESULT_NAME
from fastmr.inputs.records import Blocks
from fastmr.inputs.splits import Rules, Source, Split
from fastmr.inputs.streams import OpenFile
from fastmr.outputs.text import Text
from fastmr.outputs.writing import Format

READING_MEMORY = 32 << 20  # Beside the budget, all of which belongs to the next job.


class ResultSource(Source):
    """A function gets the pairs. A native mapper gets the lines that `write` would give."""

    name = RESULT_NAME

    def __init__(self, data: Dataset) -> None:
        self.data, form = data, data.form
        self.style = Format.of("", form.has_values, "keys" if form.lines else None, form.raw).style

    def splits(self, number: int, rules: Rules) -> Iterator[Split]:
        sections = self.data.sections()
        if rules.framing.objects:
            for index, section in enumerate(sections):
                section.order = number, index
                yield section
            return
        blocks = Blocks(
            iter(Text(self.data.within(READING_MEMORY), sections, self.style, Progress(False)))
        )
        lines = OpenFile(blocks, self.name)  # type: ignore[arg-type]
        yield from lines.splits(number, rules._replace(encoding="utf-8"))
