"""The four classics of Hadoop's tutorials."""

from collections.abc import Iterable
from types import EllipsisType
from typing import Literal, TypedDict, Unpack

from fastmr.job import Job
from fastmr.mappers.fields import Column, Fields
from fastmr.mappers.words import Segmenter, Words
from fastmr.reducers import Count, Mean, Sum
from fastmr.result import Result


class WordOptions(TypedDict, total=False):
    lower: bool
    strip_punctuation: bool
    ngram: int
    segment: Segmenter | None


class FieldOptions(TypedDict, total=False):
    sep: str | None
    header: bool | None
    decimal: str | None
    missing: str | Iterable[str]


class WordCount(Job):
    """How often each word occurs. Takes the options of `Words`."""

    def __init__(self, delimiters: str | None = None, **options: Unpack[WordOptions]) -> None:
        super().__init__(Words(delimiters, **options), Count())


class NumberWords(WordCount):
    """The distinct words in order, numbered from 1. Takes the options of `Words`."""

    def _finished(self, result: Result) -> Result:
        return result.numbered()


class Average(Job):
    """The mean of each key's values. Takes the options of `Fields` and of `Mean`."""

    def __init__(
        self,
        key: Column | EllipsisType = ...,
        value: Column | EllipsisType = ...,
        *,
        dtype: Literal["float64", "float32"] = "float64",
        **options: Unpack[FieldOptions],
    ) -> None:
        super().__init__(Fields(key, value, **options), Mean(dtype))


class Total(Job):
    """The sum of each key's values. Takes the options of `Fields`."""

    def __init__(
        self,
        key: Column | EllipsisType = ...,
        value: Column | EllipsisType = ...,
        **options: Unpack[FieldOptions],
    ) -> None:
        super().__init__(Fields(key, value, **options), Sum())
