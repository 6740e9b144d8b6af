"""Key fields as `sort` compares them, as bytes whose `memcmp` order is that order.

    text     as in a typed key: escaped, then 00
    number   80 for zero; else 81 + how many whole digits | digits in pairs | 02

A negative number and a reversed field have every bit turned over. No field is the start of
another, so fields can follow each other. Numbers of any length are exact.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memchr

from .bits cimport after, load_start, match_anywhere, span, starts_with, store, trailing_zeros
from .keys cimport put_counter, put_escaped, reverse_order

cdef enum:
    ZERO = 0x80
    MANY_DIGITS = 0xFD  # and a counter; turned over, it still needs no escape
    END_OF_DIGITS = 2


cdef size_t find(Span text, Span wanted) noexcept nogil:
    """The first position of `wanted`, which is not empty, else the size."""
    cdef const uint8_t* found
    cdef size_t at = 0
    while at < text.size:
        found = <const uint8_t*>memchr(text.data + at, wanted.data[0], text.size - at)
        if found == NULL:
            break
        at = found - text.data
        if wanted.size == 1 or starts_with(after(text, at), wanted):
            return at
        at += 1
    return text.size


cdef int put_field(Bytes out, Span text, bint numeric, bint reverse) except -1 nogil:
    cdef size_t start = out.size
    if numeric:
        put_decimal(out, text, b".", reverse)
        return 0
    put_escaped(out, text)
    if reverse:
        reverse_order(out, start)
    return 0


cdef inline Span leading_digits(Span text) noexcept nogil:
    cdef size_t size = 0
    cdef uint64_t others = 0
    while size < text.size and not others:
        others = ~match_anywhere(text.data + size, b"0", 9)
        size += trailing_zeros(others) if others else 64
    return span(text.data, min(size, text.size))


cdef Py_ssize_t put_decimal(Bytes out, Span text, uint8_t mark, bint reverse) except -1 nogil:
    """The `[-]digits[mark digits]` that `text` starts with, or else zero. Returns its length."""
    cdef bint negative = text.size and text.data[0] == b"-"
    cdef uint8_t turn = -(negative != reverse)
    cdef size_t start = out.size
    cdef uint8_t* at
    cdef const uint8_t* first = text.data
    cdef Py_ssize_t length
    cdef Span whole, fraction
    text = after(text, negative)
    while text.size and text.data[0] == b"0":
        text = after(text, 1)
    whole = leading_digits(text)
    fraction = after(whole, whole.size)
    if whole.size < text.size and text.data[whole.size] == mark:
        fraction = leading_digits(after(text, whole.size + 1))
    length = fraction.data + fraction.size - first
    while fraction.size and fraction.data[fraction.size - 1] == b"0":
        fraction.size -= 1
    if whole.size + fraction.size == 0:
        out.push(ZERO ^ -reverse)
        return length
    out.push(min(ZERO + 1 + whole.size, <size_t>MANY_DIGITS) ^ turn)
    if ZERO + 1 + whole.size >= MANY_DIGITS:
        put_counter(out, whole.size)
        if turn:
            reverse_order(out, start + 1)
    at = out.reserve(whole.size + fraction.size + 8)
    at = put_digits(put_digits(at, whole, turn), fraction, turn)
    at[0] = END_OF_DIGITS ^ turn
    out.end_at(at + 1)
    return length


cdef inline uint8_t* put_digits(uint8_t* out, Span digits, uint8_t turn) noexcept nogil:
    """Eight at a time, so up to seven further bytes are overwritten."""
    cdef uint64_t word
    cdef size_t i
    for i in range(0, digits.size, 8):
        word = load_start(after(digits, i)) & 0x0F0F0F0F0F0F0F0FULL
        word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FFULL
        word = (word | word >> 8) & 0x0000FFFF0000FFFFULL
        word = (word | word >> 16) + 0x01010101ULL * (END_OF_DIGITS + 1)
        store(out + i // 2, word ^ 0x01010101ULL * turn)
    return out + (digits.size + 1) // 2
