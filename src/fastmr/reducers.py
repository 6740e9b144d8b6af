"""The native reducers. They combine by themselves, and a tuple of them shares one pass."""

from __future__ import annotations

from typing import Literal

from fastmr import _core
from fastmr.tuples import NamedTuple
from fastmr.value import Value

# What each answer needs to know of a key's values, beside how many there are.
_NEEDS = {
    "count": (),
    "sum": ("SUM",),
    "mean": ("SUM",),
    "mean32": ("SUM",),
    "min": ("LEAST",),
    "max": ("MOST",),
    "first": ("FIRST",),
    "median": ("LISTED",),
    "distinct": ("DISTINCT",),
}


class Reducer(Value):
    """A native reducer."""

    answer: str

    def __init__(self) -> None:
        super().__init__()


class Count(Reducer):
    """How many values a key has."""

    answer = "count"


class Sum(Reducer):
    """The exact sum: an int if all values are, else a float that was rounded once."""

    answer = "sum"


class Mean(Reducer):
    """The exact mean, rounded once to `dtype`."""

    dtype: str

    def __init__(self, dtype: Literal["float64", "float32"] = "float64") -> None:
        if dtype not in ("float64", "float32"):
            raise ValueError(f'dtype must be "float64" or "float32", not {dtype!r}')
        Value.__init__(self, dtype=dtype)

    @property
    def answer(self) -> str:  # type: ignore[override]
        return "mean" if self.dtype == "float64" else "mean32"


class Min(Reducer):
    """The least value."""

    answer = "min"


class Max(Reducer):
    """The greatest value."""

    answer = "max"


class First(Reducer):
    """The value that comes first in the input."""

    answer = "first"


class Median(Reducer):
    """The middle value, or the mean of the middle two. One key may exceed memory."""

    answer = "median"


class CountDistinct(Reducer):
    """How many different values a key has. One key may exceed memory."""

    answer = "distinct"


class Aggregate(NamedTuple):
    """A job's native reducers, as the engine sees them."""

    answers: tuple[str, ...]
    as_tuple: bool

    @classmethod
    def of(cls, reducer: object) -> Aggregate | None:
        if isinstance(reducer, Reducer):
            return cls((reducer.answer,), as_tuple=False)
        if isinstance(reducer, tuple):
            return cls(tuple(part.answer for part in reducer), as_tuple=True)
        return None

    @property
    def kept(self) -> int:
        """What is kept of a key's values."""
        names = {name for answer in self.answers for name in _NEEDS[answer]}
        return sum(getattr(_core, f"NEEDS_{name}") for name in names)

    @property
    def needs(self) -> int:
        """What mappers go by. Listed values are checked as terms are, and kept as extremes are."""
        kept = self.kept
        return kept | _core.NEEDS_SUM | _core.NEEDS_LEAST if self.needs_list else kept

    @property
    def needs_list(self) -> bool:
        return bool(self.kept & _core.NEEDS_LISTED)

    @property
    def needs_distinct(self) -> bool:
        return bool(self.needs & _core.NEEDS_DISTINCT)

    @property
    def needs_numbers(self) -> bool:
        return bool(self.needs & (_core.NEEDS_SUM | _core.NEEDS_LEAST | _core.NEEDS_MOST))

    def tables(self, counted: bool) -> list[int]:
        """The needs that each have tables of their own. Only a summary has the pairs `counted`."""
        needs = _core.NEEDS_FIRST, _core.NEEDS_LISTED, _core.NEEDS_DISTINCT
        apart = [need for need in needs if self.kept & need]
        summarised = counted or not {"first", "median"}.issuperset(self.answers)
        return [self.kept - sum(apart)] * summarised + apart

    def combined(self, summaries: _core.Cursor) -> _core.Cursor:
        return _core.Combined(summaries, self.kept)

    def reduced(self, summaries: _core.Merge, room: int) -> _core.Cursor:
        """Of a key's list, three times `room` bytes are held at most."""
        codes = bytes(_core.ANSWERS[answer] for answer in self.answers)
        return _core.Reduced(summaries, self.kept, codes, self.as_tuple, room)
