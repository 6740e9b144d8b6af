"""Loops that take columns of keys and values out of what `re` and msgspec find."""

from .bits cimport Span
from .chunk cimport Chunk, take_line


def search_lines(Chunk chunk not None, search, key, value):
    """Two groups of each line's match, and a flag for each line that says whether it had one.

    A line and its match are let go of at once, so the next ones get the same memory.
    """
    cdef Span rest = chunk.text
    cdef list keys = [], values = []
    cdef bytearray matched = bytearray()
    while rest.size:
        match = search(take_line(&rest))
        matched.append(match is not None)
        if match is not None:
            keys.append(match[key])
            if value is not None:
                values.append(match[value])
    return keys, values, matched


def pluck(list items, tuple names):
    """Follow a path of attributes from each item, as far as it meets no None."""
    column = []
    for item in items:
        for name in names:
            item = None if item is None else getattr(item, name)
        column.append(item)
    return column
