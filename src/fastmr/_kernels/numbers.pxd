"""Exact numbers: an integer of digits, and a form that says where the point is."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from .bits cimport Span, int128, likely, load, low_bits, trailing_zeros, unlikely

cdef enum:
    ENCODED = -2  # not a number: the value's bytes lie beside it
    MISSING = -1
    INTEGER = 0
    DECIMAL = 1  # DECIMAL + s means digits / 10**s
    BINARY = 64  # BINARY + s means digits / 2**s
    FINEST_DECIMAL = 36

cdef struct Number:
    int64_t digits
    int64_t form

cdef struct Exact:
    int128 digits
    int form

cdef enum:
    INCOMPARABLE = 2


cdef bint parse_integers(Number* numbers, size_t count) noexcept nogil
cdef bint parse_long(Span text, uint8_t mark, Number* out) noexcept nogil
cdef bint from_double(double value, Number* out) noexcept nogil
cdef bint add_exactly(Exact* total, Exact term) noexcept nogil
cdef int compare(Exact a, Exact b) noexcept nogil
cdef bint divide(Exact number, uint64_t count, bint single, double* out) noexcept nogil


cdef inline Number number(int64_t digits, int64_t form) noexcept nogil:
    cdef Number result
    result.digits = digits
    result.form = form
    return result


cdef inline Exact exact(int128 digits, int form) noexcept nogil:
    cdef Exact result
    result.digits = digits
    result.form = form
    return result


cdef inline Exact widened(Number value) noexcept nogil:
    return exact(value.digits, <int>value.form)


cdef inline uint64_t eight_digits(uint64_t word) noexcept nogil:
    """The value of eight digits, one a byte, the first in the lowest."""
    word = word * (10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FFULL
    word = word * (100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFFULL
    return word * (10000ULL << 32 | 1) >> 32


cdef inline uint64_t digit_values(uint64_t word, size_t size) noexcept nogil:
    """A word's first one to eight bytes, less "0" each, in its high end."""
    return (word ^ 0x3030303030303030ULL) << (-8 * size & 63)


cdef inline uint64_t not_digits(uint64_t word) noexcept nogil:
    return ((word + 0x7676767676767676ULL) | word) & 0x8080808080808080ULL


cdef inline Number unparsed(Span text) noexcept nogil:
    """What `parse_integers` takes: the first eight bytes, and the size."""
    return number(<int64_t>load(text.data), <int64_t>text.size)


cdef inline bint parse_number(Span text, uint8_t mark, Number* out) noexcept nogil:
    """Read `[+-]digits[mark digits][e[+-]digits]` of up to 18 digits. Up to eight take no loop."""
    cdef int64_t negative = text.data[0] == b"-"
    cdef size_t size = text.size - negative
    cdef uint64_t word, others
    cdef int at, form = INTEGER
    if unlikely(size - 1 >= 8):
        return parse_long(text, mark, out)
    word = digit_values(load(text.data + negative), size)
    others = not_digits(word)
    if others:
        at = trailing_zeros(others) - 7
        if not likely(
            others & (others - 1) == 0 and <uint8_t>(word >> at) == mark ^ 0x30 and size > 1
        ):
            return parse_long(text, mark, out)
        word = (word & (~0xFFULL << at)) | (word & low_bits(at)) << 8
        form = DECIMAL + 7 - (at >> 3)
    out[0] = number((<int64_t>eight_digits(word) ^ -negative) + negative, form)
    return True
