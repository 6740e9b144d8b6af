"""Write numbers as Python's `repr` does, without the GIL."""

from libc.math cimport fabs, frexp, signbit
from libc.stdint cimport uint8_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memset

from .bits cimport PADDING, between, leading_zeros, store, uint128

cdef enum:
    ROOM = 32
    ZEROS = 48  # A small number needs some before its digits.

cdef uint64_t[9] POWERS = [1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000]


cdef inline uint64_t spread_digits(uint64_t value) noexcept nogil:
    """A number under 10**8 as eight digits, one a byte, the first in the lowest."""
    cdef uint64_t word = value // 10000 | value % 10000 << 32
    cdef uint64_t high = word * 10486 >> 20 & 0x0000007F0000007FULL  # Each half over 100.
    word = high | (word - 100 * high) << 16
    high = word * 103 >> 10 & 0x000F000F000F000FULL  # Each quarter over 10.
    return high | (word - 10 * high) << 8


cdef inline size_t count_digits(uint64_t value) noexcept nogil:
    """Of a number under 10**8. The next write need not wait for the digits to know its place."""
    cdef size_t about = (64 - leading_zeros(value | 1)) * 1233 >> 12  # times log10(2)
    return about + ((value | 1) >= POWERS[about])


cdef uint8_t* put_digits(uint8_t* out, uint64_t value) noexcept nogil:
    cdef size_t count = 8
    if value >= 100000000:
        out, value = put_digits(out, value // 100000000), value % 100000000
    else:
        count = count_digits(value)
    store(out, (spread_digits(value) | 0x3030303030303030ULL) >> 64 - 8 * count)
    return out + count


cdef int write_integer(Bytes out, int64_t value) except -1 nogil:
    cdef uint8_t* at = out.reserve(ROOM)
    at[0] = b"-"
    return out.end_at(put_digits(at + (value < 0), -<uint64_t>value if value < 0 else value))


cdef int write_decimal(Bytes out, int64_t digits, int decimals) except -1 nogil:
    return write_scaled(out, digits < 0, -<uint64_t>digits if digits < 0 else digits, decimals)


cdef int write_double(Bytes out, double value) except -1 nogil:
    cdef uint64_t digits = 0
    cdef int decimals = 1
    if value != 0:
        digits = shortest_digits(fabs(value), &decimals)
        if digits == 0:
            return write_repr(out, value)
    return write_scaled(out, signbit(value), digits, decimals)


cdef inline int write_scaled(Bytes out, bint minus, uint64_t digits, int decimals) except -1 nogil:
    cdef uint8_t text[ZEROS + ROOM + PADDING]
    cdef uint8_t* point
    cdef uint8_t* end
    memset(text, b"0", ZEROS)
    end = put_digits(text + ZEROS, digits)
    point = end - decimals
    while end > point + 1 and end[-1] == b"0":
        end -= 1
    if minus:
        out.push(b"-")
    out.append(between(min(text + ZEROS, point - 1), point))
    out.push(b".")
    return out.append(between(point, end))


cdef uint64_t shortest_digits(double value, int* decimals) noexcept nogil:
    """The nearest number of 15, 16 or 17 digits that reads back as `value`, filled up to 17.

    Returns 0, leaving it to Python, at a tie and outside the range that 128 bits cover.
    """
    cdef double bound = 1e14
    cdef int exponent = 0, shift
    cdef uint64_t fives = 25, unit = 100, below
    cdef uint128 scaled, under, over
    if not 1e-4 <= value < 1e15:
        return 0
    decimals[0] = 2
    while value < bound:
        bound /= 10
        fives *= 5
        decimals[0] += 1
    # value * 10**decimals == scaled / 2**shift, and neighbouring doubles are `fives` apart.
    scaled = <uint128><uint64_t>(frexp(value, &exponent) * 9007199254740992.0) * fives
    shift = 53 - exponent - decimals[0]
    while unit:
        below = <uint64_t>(scaled >> shift) // unit * unit
        under = scaled - (<uint128>below << shift)
        over = (<uint128>unit << shift) - under
        if 2 * under < fives or 2 * over < fives:
            return 0 if under == over else below if under < over else below + unit
        unit //= 10
    return 0


cdef int write_repr(Bytes out, double value) except -1 with gil:
    text = repr(value).encode()
    return out.extend(<const char*>text, len(text))


cdef double shortest_single(double value) noexcept nogil:
    """The double with the fewest digits that rounds to the single-precision `value`."""
    cdef char text[ROOM]
    cdef double short_value
    cdef int decimals
    for decimals in range(5, 9):
        snprintf(text, ROOM, "%.*e", decimals, value)
        short_value = strtod(text, NULL)
        if <float>short_value == <float>value:
            return short_value
    return value
