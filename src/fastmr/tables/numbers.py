"""Read numbers exactly, in the spellings that people and spreadsheets use."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from fastmr.errors import BadRecord, excerpt

if TYPE_CHECKING:
    from decimal import Decimal

MAX_DIGITS = 1000
MAX_EXPONENT = 400
MAX_LENGTH = 2 * MAX_DIGITS  # Leaves room for group marks, signs and the exponent.

FAILED_VALUE = r"(?i)[+-]?(?:inf|infinity|∞|nan)|none|nil|n\.a\.|<na>|\\n|#[a-z/#]+[!?]?|[-–—?.]+"
GIVE_DECIMAL = 'give decimal (--decimal) as "." or ","'

# Minus signs, full-width forms, apostrophes, and Arabic's decimal and thousands marks.
ASCII_FORMS = str.maketrans("−﹣－＋．，’ʼ٫٬", "---+.,''٫'")
ARABIC_DECIMAL = "٫"


def read_number(text: str, decimal: str = "", sep: str = "") -> int | Decimal:
    """Read an int or, given a decimal mark or an exponent, an exact Decimal.

    Without `decimal`, the text must have just one reading in a file separated by `sep`.
    """
    found = readings(text)
    if not found:
        raise BadRecord(_why_not(text))
    if decimal and decimal not in found:
        raise BadRecord(
            f'{excerpt(text)} is not a number where the decimal mark is "{decimal}"; '
            f"correct it, or {GIVE_DECIMAL}"
        )
    if not decimal and is_ambiguous(text, sep):
        raise BadRecord(ambiguity(text))
    return _convert(found.get(decimal or ".") or found[","], text)


def readings(text: str) -> dict[str, str]:
    """Map each decimal mark under which `text` is a number to its spelling in Python."""
    text = text.strip()
    if len(text) > MAX_LENGTH:
        return {}
    if not text.isascii():
        text = "".join(map(_ascii_form, text.translate(ASCII_FORMS)))
    return {
        mark: text.translate(to_python)
        for mark, pattern, to_python in _spellings()
        if pattern.fullmatch(text)
    }


def is_number(text: str) -> bool:
    return text.isdecimal() or bool(readings(text))


def is_ambiguous(text: str, sep: str) -> bool:
    """Tell whether it takes a known decimal mark to read `text`.

    A lone point counts as a decimal point, except in semicolon files: those come from the
    places that write a thousand as 1.000.
    """
    return len(set(readings(text).values())) > 1 and (sep == ";" or "." not in text)


def ambiguity(text: str) -> str:
    return f"the mark in {excerpt(text)} may set off decimals or thousands; {GIVE_DECIMAL}"


def resembles_number(text: str) -> bool:
    """Tell a number, even a spoilt one such as 12x or $12, from words and dates."""
    return bool(re.fullmatch(r"(?:\W{1,3}|[A-Z]{3} )?\d[\d.,'_\s]*\D{0,3}", text.strip()))


def without_unit(text: str) -> str:
    return re.sub(r"(?<=\d)\D+$", "", text)


def is_failed_value(text: str) -> bool:
    """Tell what programs and people put where they have no number. It names no column."""
    return bool(re.fullmatch(FAILED_VALUE, text))


def has_digit(text: str) -> bool:
    return bool(re.search(r"\d", text))


def _ascii_form(char: str) -> str:
    if char.isdecimal():
        return str(int(char))
    return " " if char.isspace() and char not in "\t\r\n" else char


@cache
def _spellings() -> list[tuple[str, re.Pattern[str], dict[int, str | None]]]:
    """For each decimal mark: the well-formed numbers, and how to respell them for Python."""
    spellings = []
    for mark, group in (".,", ",."):
        fraction = rf"(?:[{mark}{ARABIC_DECIMAL}]\d+)?"
        plain = rf"\d+{fraction}"
        grouped = rf"[1-9]\d{{0,2}}(?P<group>[{group}' ])\d{{3}}(?:(?P=group)\d{{3}})*"
        if mark == ".":
            plain += r"|\d+\.|\.\d+"
            grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's lakhs and crores.
        pattern = re.compile(rf"[+-]?(?:(?:{plain})(?:[eE][+-]?\d+)?|(?:{grouped}){fraction})")
        to_python = {mark: ".", ARABIC_DECIMAL: ".", group: None, "'": None, " ": None}
        spellings.append((mark, pattern, str.maketrans(to_python)))
    return spellings


def _convert(spelling: str, text: str) -> int | Decimal:
    mantissa, _, exponent = spelling.lower().partition("e")
    if len(mantissa.lstrip("+-").replace(".", "")) > MAX_DIGITS:
        raise BadRecord(_too_long(text))
    if not exponent and "." not in mantissa:
        return int(mantissa)
    if exponent and abs(float(exponent)) > MAX_EXPONENT:
        raise BadRecord(f"the exponent of {excerpt(text)} is beyond {MAX_EXPONENT} either way")

    from decimal import Decimal

    return Decimal(spelling)


def _why_not(text: str) -> str:
    if len(text.strip()) > MAX_LENGTH:
        return _too_long(text)
    if resembles_number(text):
        return f"{excerpt(text)} is not a number; remove any unit, symbol or stray mark"
    return f"{excerpt(text)} is not a number"


def _too_long(text: str) -> str:
    return f"{excerpt(text)} is too long for a number, which may have {MAX_DIGITS:,} digits"
