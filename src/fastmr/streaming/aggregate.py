"""What the kernel of `-reducer aggregate` leaves to Python: rare numbers, and last steps."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING

from fastmr.errors import FastmrError, excerpt

if TYPE_CHECKING:
    from fractions import Fraction

TYPES = (
    "LongValueSum, LongValueMax, LongValueMin, DoubleValueSum, StringValueMax, StringValueMin, "
    "UniqValueCount or ValueHistogram"
)
LONG = r"[+-]?\d+"
DOUBLE = rb"\s*([+-]?(?:NaN|Infinity|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))[fFdD]?\s*"
LONGEST_NUMBER = 2000


def unknown_type(key: bytes) -> FastmrError:
    return FastmrError(f"aggregate cannot read the key {_shown(key)}: write TYPE:key with {TYPES}")


def read_long(key: bytes, value: bytes) -> int:
    text = value.decode(errors="replace")
    if re.fullmatch(LONG, text) and len(text) < LONGEST_NUMBER and -(2**63) <= int(text) < 2**63:
        return int(text)
    raise _bad_value(key, value, "a 64-bit integer")


def add_double(total: Fraction | float | None, key: bytes, value: bytes) -> Fraction | float:
    """The total is a float only once it is not finite."""
    from fractions import Fraction

    found = len(value) < LONGEST_NUMBER and re.fullmatch(DOUBLE, value)
    if not found:
        raise _bad_value(key, value, "a number")
    nearest = float(found[1])
    if isinstance(total, float):
        return total if math.isfinite(nearest) else total + nearest
    if not math.isfinite(nearest):
        return nearest
    return (total or 0) + Fraction(found[1].decode() if nearest else 0)


def rounded(rest: Fraction | float | None, total: Fraction) -> float:
    if isinstance(rest, float):
        return rest
    total += rest or 0
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def histogram(frequencies: bytes) -> str:
    """From pairs of how many times a value came, and how many values came so often."""
    numbers = memoryview(frequencies).cast("q")
    pairs = sorted(zip(numbers[::2], numbers[1::2], strict=True))
    passed = list(accumulate(values for _, values in pairs))
    count, median = passed[-1], pairs[bisect_right(passed, passed[-1] // 2)][0]
    total, squares = (sum(times**power * values for times, values in pairs) for power in (1, 2))
    deviation = math.sqrt((count * squares - total**2) / count**2)
    return "\t".join(map(str, (count, pairs[0][0], median, pairs[-1][0], total / count, deviation)))


def _bad_value(key: bytes, value: bytes, wanted: str) -> FastmrError:
    return FastmrError(f"aggregate needs {wanted} for the key {_shown(key)}, not {_shown(value)}")


def _shown(text: bytes) -> str:
    return excerpt(text.decode(errors="replace"))
