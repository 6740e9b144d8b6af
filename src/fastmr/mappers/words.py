"""The mapper that gives `(word, 1)`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from fastmr import _core
from fastmr.ledger import Ledger
from fastmr.mappers import spelling
from fastmr.mappers.base import Demand, Mapper, Mapping, Scanning

LONGEST_NGRAM = 100

Segmenter = Literal["chinese", "characters"] | Callable[[str], Iterable[str]]


class Words(Mapper):
    """Gives `(word, 1)` for the words of `unicodedata.normalize("NFC", line).split()`.

    `delimiters` cuts at exactly those characters instead, and keeps words byte for byte.
    `segment` cuts each word further: "chinese", "characters", or a function that gives the parts.
    `lower` and `strip_punctuation` (at both ends) tidy each word. `ngram` joins that many
    neighbouring words of a line with spaces.
    """

    delimiters: str | None
    lower: bool
    strip_punctuation: bool
    ngram: int
    segment: Segmenter | None

    def __init__(
        self,
        delimiters: str | None = None,
        *,
        lower: bool = False,
        strip_punctuation: bool = False,
        ngram: int = 1,
        segment: Segmenter | None = None,
    ) -> None:
        if not isinstance(delimiters, str | None):
            raise TypeError(f"delimiters must be a string of characters, not {delimiters!r}")
        spelling.require_text(delimiters)
        if type(ngram) is not int or not 1 <= ngram <= LONGEST_NGRAM:
            raise ValueError(f"ngram must be from 1 to {LONGEST_NGRAM}, not {ngram!r}")
        if segment not in (None, "chinese", "characters") and not callable(segment):
            raise ValueError(
                f'segment must be "chinese", "characters" or a function, not {segment!r}'
            )
        super().__init__(
            delimiters=delimiters,
            lower=lower,
            strip_punctuation=strip_punctuation,
            ngram=ngram,
            segment=segment,
        )

    @property
    def native(self) -> bool:
        return self.segment in (None, "characters")

    def tidied(self, word: str) -> str:
        if self.lower:
            word = word.lower()
        return spelling.without_punctuation(word) if self.strip_punctuation else word

    def _respelled(self, word: str) -> str:
        return self.tidied(spelling.composed(word) if self.delimiters is None else word)

    def respeller(self, sink: _core.Sink, summaries: bool) -> _core.Respeller | None:
        return self._respeller(sink, summaries) if self.native and self.ngram == 1 else None

    def _respeller(self, sink: _core.Sink, summaries: bool) -> _core.Respeller | None:
        tidies = self.lower or self.strip_punctuation
        if not tidies and self.delimiters is not None:
            return None
        return _core.Respeller(
            sink,
            self._respelled,
            special=spelling.LEADS_FOR_TIDYING if tidies else spelling.LEADS_FOR_NFC,
            strip=spelling.COMMON_PUNCTUATION if self.strip_punctuation else "",
            lower=self.lower,
            drop_empty=True,
            summaries=summaries,
        )

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        if not self.native:
            from fastmr.mappers.segments import Segmenting

            return Segmenting(self, demand.emitter(sink), ledger)
        last: _core.Stage | None = None
        if self.ngram > 1:
            last = _core.Ngrams(sink, self.ngram)
            sink = self._respeller(last, False) or last
        if self.segment:
            characters = _core.Characters(sink)
            last = last or characters
            # Whole words are composed first, since that may make one character of several.
            sink = Words(self.delimiters)._respeller(characters, False) or characters
        delimiters = spelling.SPACE_SEQUENCES
        if self.delimiters is not None:
            delimiters = tuple(delimiter.encode() for delimiter in self.delimiters)
        return Scanning(_core.WordScanner(sink, delimiters, self.ngram > 1), ledger, last)
