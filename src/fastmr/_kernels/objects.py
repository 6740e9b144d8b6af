"""What the kernels leave to Python: arithmetic beyond 128 bits, and values of other types.

Loaded only when a job meets such a value.
"""

from __future__ import annotations

import datetime
import decimal
import math
import pickle
import struct
from decimal import Decimal
from fractions import Fraction
from typing import Any

from fastmr.errors import FastmrError, excerpt

FRACTION_BYTES = 32  # With a double's 53 bits, they tell 90 decimal digits apart.

_NEVER_ROUND = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_MICROSECOND = datetime.timedelta(microseconds=1)


class Unrounded(Fraction):
    """The exact value of floats or of decimals from text. It becomes a float at the very end."""

    __slots__ = ()


def dumps(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        import cloudpickle  # Far slower, but it takes lambdas and local classes.

        return bytes(cloudpickle.dumps(value))


loads = pickle.loads


def plain(value: Any) -> Any:
    """The built-in value that a subclass's instance or a NumPy scalar stands for, else `value`."""
    if type(value).__module__ == "numpy" and value.ndim == 0 and value.dtype.kind in "biufUS":
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value)
    kind: Any
    for kind in (bool, int, float, bytes, tuple):
        if isinstance(value, kind):
            return kind(value)
    return value


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal | Fraction)


def orderable(value: Any) -> Any:
    """A key that sorts as `value` does among its like."""
    value = plain(value)
    if isinstance(value, tuple | list):
        return tuple(map(orderable, value))
    if isinstance(value, datetime.date) and not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    elif isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1970, 1, 1), value)
    if isinstance(value, datetime.datetime):
        value = value - datetime.datetime(1970, 1, 1, tzinfo=value.tzinfo and datetime.UTC)
    if isinstance(value, datetime.timedelta):
        return value // _MICROSECOND * 1000 + getattr(value, "nanoseconds", 0)  # pandas has them.
    if isinstance(value, Decimal | Fraction):
        if _is_finite(value) and value == int(value):
            return int(value)
        nearest = float(value)  # All that is ever shown of an Unrounded.
        is_finer = abs(nearest) < 2**53 and value != nearest and not isinstance(value, Unrounded)
        return Fraction(value) if is_finer else nearest
    if value is None or isinstance(value, int | float | str | bytes):
        return value
    raise TypeError(
        f"cannot order the value {excerpt(value)}: use numbers, text, bytes, dates or tuples"
    )


def floor_and_excess(number: int | Fraction) -> tuple[float, bytes]:
    """The greatest double not above a large integer or a small fraction, and the rest, in order."""
    if not -(2**1023) < number < 2**1023:
        raise TypeError("cannot order an integer of 2**1023 or more: use its text")
    floor = float(number)
    if floor > number:
        floor = math.nextafter(floor, -math.inf)
    if isinstance(number, int):
        excess = number - int(floor)
        return floor, excess.to_bytes((excess.bit_length() + 7) // 8)
    steps = (number - Fraction(floor)) / Fraction(math.ulp(floor))
    return floor, int(steps * 256**FRACTION_BYTES).to_bytes(FRACTION_BYTES)


def whole_and_digits(number: Unrounded) -> tuple[int, bytes]:
    """A decimal's floor, and a byte for each digit of the rest."""
    whole, rest = divmod(number.numerator, number.denominator)
    digits = bytearray()
    while rest:
        digit, rest = divmod(10 * rest, number.denominator)
        digits.append(digit)
    return whole, bytes(digits)


def _is_finite(number: Any) -> bool:
    return bool(number == number and abs(number) != math.inf)


def add(a: Any, b: Any) -> Any:
    """The exact sum, of the least exact type of the two."""
    if not (_is_finite(a) and _is_finite(b)):
        return sum(float(term) for term in (a, b) if not _is_finite(term))
    if isinstance(a, int | Decimal) and isinstance(b, int | Decimal):
        return a + b if isinstance(a, int) and isinstance(b, int) else _NEVER_ROUND.add(a, b)
    total = Fraction(a) + Fraction(b)
    return Unrounded(total) if {type(a), type(b)} & {float, Unrounded} else total


def compare(a: Any, b: Any, nan_order: int) -> int:
    """-1, 0 or 1. NaN beats everything by `nan_order`, so the order of values does not matter."""
    try:
        if a != a or b != b:
            return nan_order * (int(a != a) - int(b != b))
        return int(a > b) - int(a < b)
    except (TypeError, ValueError) as error:
        raise FastmrError(
            f"Min and Max cannot compare {excerpt(a)} with {excerpt(b)}: "
            "give a key values of one kind"
        ) from error


def nearest(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    except ValueError:  # Decimal's signalling NaN
        return math.nan


def rounded(value: Any) -> Any:
    if type(value) is list:
        return list(map(rounded, value))
    return mean(value, 1, False) if isinstance(value, Unrounded) else value


def mean(total: Any, count: int, single: bool) -> float:
    """`total / count`, rounded once to a double or to a `single`-precision float."""
    if not _is_finite(total):
        return float(total)
    quotient = Fraction(total) / count
    try:
        nearest = float(quotient)
        if single:
            nearest = _nearest_single(quotient, nearest)
    except OverflowError:
        raise FastmrError("a sum or mean is too large for a floating-point number") from None
    return nearest


def _nearest_single(exact: Fraction, nearest: float) -> float:
    # Moving an inexact double to its odd neighbour keeps the second rounding right.
    if nearest != exact and struct.pack("<d", nearest)[0] % 2 == 0:
        nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    return float(struct.unpack("<f", struct.pack("<f", nearest))[0])
