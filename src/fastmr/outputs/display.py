"""Show a few pairs to a person: as a terminal table with bars, as text, or as HTML."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Number
from typing import SupportsFloat

from fastmr.errors import harmless
from fastmr.tuples import NamedTuple

Pairs = Sequence[tuple[object, object]]

GAP = "  "
ELLIPSIS = "…"
EIGHTHS = " ▏▎▍▌▋▊▉"
POSITIVE_BAR = "█"
NEGATIVE_BAR = "░"
MIN_BAR_WIDTH = 10
MAX_BAR_WIDTH = 40
MIN_TEXT_WIDTH = 6
MAX_CELL_LENGTH = 200
PREVIEW_WIDTH = 80


class Cell(NamedTuple):
    text: str
    is_number: bool = False


def top_table(pairs: Pairs, width: int) -> str:
    """Align pairs in `width` columns, with a bar for each number. There is no final line end.

    Text is cut to fit, but numbers never are.
    """
    sizes = [_size(value) for _, value in pairs]
    if not any(sizes):
        return "\n".join(line.rstrip() for line in _aligned(_cells(pairs), width)[0])
    lines, used = _aligned(_cells(pairs), width - len(GAP) - MIN_BAR_WIDTH)
    bars = _bars(sizes, min(MAX_BAR_WIDTH, max(0, width - used - len(GAP))))
    return "\n".join((line + GAP + bar).rstrip() for line, bar in zip(lines, bars, strict=True))


def preview_text(pairs: Pairs, more: bool) -> str:
    """Write a Result's repr from its first pairs. `more` says that others follow."""
    rows = [[_cell(key, repr(key)), _cell(value, repr(value))] for key, value in pairs]
    lines = [GAP + line.rstrip() for line in _aligned(rows, PREVIEW_WIDTH - len(GAP))[0]]
    return "\n".join([_caption(pairs, more), *lines, *([GAP + ELLIPSIS] if more else [])])


def preview_html(pairs: Pairs, more: bool) -> str:
    """Write a Result's first pairs as a table for notebooks."""
    rows = "".join(f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in _cells(pairs))
    # The classes stop notebooks from typesetting what stands between dollar signs.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="white-space: nowrap">{_caption(pairs, more)}</caption>'
        f"<tbody>{rows}</tbody></table>"
    )


def _caption(pairs: Pairs, more: bool) -> str:
    count = f"{len(pairs)} pair{'' if len(pairs) == 1 else 's'}"
    return f"Result, first {count}" if more else f"Result, {count}"


def _html_cell(cell: Cell) -> str:
    from html import escape

    side = "right" if cell.is_number else "left"
    return f'<td style="text-align: {side}">{escape(cell.text)}</td>'


def _cell(value: object, text: str) -> Cell:
    if isinstance(value, Number):
        return Cell(harmless(text), is_number=True)
    return Cell(harmless(text[:MAX_CELL_LENGTH]) + ELLIPSIS * (len(text) > MAX_CELL_LENGTH))


def _spread(item: object) -> list[Cell]:
    if isinstance(item, tuple):
        return [cell for part in item for cell in _spread(part)]
    return [_cell(item, "" if item is None else str(item))]


def _cells(pairs: Pairs) -> list[list[Cell]]:
    """Spread tuples over columns, so that all values start in the same one."""
    keys = _padded([_spread(key) for key, _ in pairs])
    values = _padded([_spread(value) for _, value in pairs])
    return [key + value for key, value in zip(keys, values, strict=True)]


def _padded(rows: list[list[Cell]]) -> list[list[Cell]]:
    count = max(map(len, rows), default=0)
    return [row + [Cell("")] * (count - len(row)) for row in rows]


def _aligned(rows: list[list[Cell]], width: int) -> tuple[list[str], int]:
    """Return equally wide lines, and their width."""
    from rich.cells import cell_len

    columns = [_points_aligned(column) for column in zip(*rows, strict=True)]
    widths = [max(cell_len(cell.text) for cell in column) for column in columns]
    least = [
        max([MIN_TEXT_WIDTH, *(len(cell.text) for cell in column if cell.is_number)])
        for column in columns
    ]
    gaps = len(GAP) * (len(columns) - 1)
    for _ in range(sum(widths) + gaps - width):
        if cuttable := [at for at, size in enumerate(widths) if size > least[at]]:
            widths[max(cuttable, key=widths.__getitem__)] -= 1
    lines = [GAP.join(map(_fitted, row, widths)) for row in zip(*columns, strict=True)]
    return lines, sum(widths) + gaps


def _points_aligned(column: Sequence[Cell]) -> list[Cell]:
    """Pad numbers on the right, so that their units stand under each other."""
    tails = [len("".join(cell.text.partition(".")[1:])) * cell.is_number for cell in column]
    longest = max(tails)
    return [
        Cell(cell.text + " " * (longest - tail), True) if cell.is_number else cell
        for cell, tail in zip(column, tails, strict=True)
    ]


def _fitted(cell: Cell, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    if cell.is_number:
        return cell.text.rjust(width)
    if cell_len(cell.text) > width:
        return set_cell_size(cell.text, width - 1) + ELLIPSIS
    return set_cell_size(cell.text, width)


def _size(value: object) -> float:
    """Return what a value's bar stands for: a tuple's first member, and 0 for no bar."""
    if isinstance(value, tuple) and value:
        return _size(value[0])
    if not (isinstance(value, Number) and isinstance(value, SupportsFloat)):
        return 0.0
    try:
        size = float(value)
    except (OverflowError, TypeError):  # A huge integer or a complex number.
        return 0.0
    return size if math.isfinite(size) else 0.0


def _bars(sizes: list[float], width: int) -> list[str]:
    largest = max(map(abs, sizes))
    bars = []
    for size in sizes:
        whole, eighths = divmod(math.ceil(abs(size) / largest * width * 8), 8)
        if size < 0:
            bars.append(NEGATIVE_BAR * (whole + bool(eighths)))
        else:
            bars.append(POSITIVE_BAR * whole + EIGHTHS[eighths])
    return bars
