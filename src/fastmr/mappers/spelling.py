"""What the kernels must know of Unicode: its spaces, and which bytes need Python's tables."""

from __future__ import annotations

from unicodedata import category, normalize

# The characters that str.split() cuts at, less the line ends that every scanner knows.
SPACES = "\t\v\f\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
SPACE_SEQUENCES = tuple(space.encode() for space in SPACES)
ASCII_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f "
# What the kernels strip by themselves. $+<=>^`|~ are symbols to Unicode.
COMMON_PUNCTUATION = "!\"#%&'()*,-./:;?@[\\]_{}“”‘’„«»…–—¿¡、。，"

# UTF-8 lead bytes whose characters are no spaces and are left alone by NFC. The first are also
# free of case and punctuation: Chinese characters and most of Hangul.
_INERT_LEADS = bytes([*range(0xE4, 0xEA), 0xEB, 0xEC])
_COMPOSED_LEADS = bytes([*range(0xC3, 0xCC), 0xD0, 0xD1])

LEADS = bytes(range(0xC2, 0xF5))
LEADS_FOR_TIDYING = LEADS.translate(None, _INERT_LEADS)
LEADS_FOR_NFC = LEADS_FOR_TIDYING.translate(None, _COMPOSED_LEADS)


def require_text(*options: str | None) -> None:
    """Bytes on a command line that do not decode arrive as surrogates, which no text holds."""
    for option in filter(None, options):
        if any("\ud800" <= char <= "\udfff" for char in option):
            raise ValueError(f"{option!r} is not valid text")


def composed(text: str) -> str:
    return normalize("NFC", text)


def without_punctuation(word: str) -> str:
    """Strip Unicode's punctuation from both ends."""
    start, end = 0, len(word)
    while start < end and category(word[start])[0] == "P":
        start += 1
    while start < end and category(word[end - 1])[0] == "P":
        end -= 1
    return word[start:end]
