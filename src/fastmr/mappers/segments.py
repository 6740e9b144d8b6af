"""Words that a segmenter cuts further. It is Python, so it runs as users' functions do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from fastmr import _core
from fastmr.errors import needs_extra
from fastmr.ledger import Ledger
from fastmr.mappers.functions import Calling
from fastmr.mappers.spelling import composed
from fastmr.readers import Reader, Reading

if TYPE_CHECKING:
    from fastmr.mappers.words import Words


class Segmenting(Calling):
    def __init__(self, words: Words, emitter: _core.Emitter, ledger: Ledger) -> None:
        super().__init__(emitter, ledger, Reader(), "the segmenter")
        self._words = words
        self._segment: Callable[[str], Iterable[str]]
        if callable(words.segment):
            self._segment = words.segment
        else:
            with needs_extra("chinese", "Chinese words"):
                import rjieba
            self._segment = rjieba.cut
        if words.delimiters is not None:
            self._between = re.compile("[^" + re.escape(words.delimiters + "\n") + "]+")

    def call(self, reading: Reading) -> None:
        for self._position, line in enumerate(reading.records):
            self.stage.add_columns(list(self._ngrams(line)), None)

    def position(self) -> int:
        return self._position

    def _ngrams(self, line: str) -> Iterator[str]:
        options = self._words
        spaced = options.delimiters is None
        parts = composed(line).split() if spaced else self._between.findall(line)
        words: Iterator[str] = chain.from_iterable(map(self._segment, parts))
        if options.lower or options.strip_punctuation:
            words = map(options.tidied, words)
        words = filter(None, words)
        if options.ngram == 1:
            return words
        listed = list(words)
        return map(" ".join, zip(*(listed[i:] for i in range(options.ngram)), strict=False))
