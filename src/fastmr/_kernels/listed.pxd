"""A list of a key's numbers, in no order. Lists are joined by putting one behind another.

    number   4 bits of form, 4 of size | 2 bytes of form, if those bits say WIDE_FORM | digits
    other    OTHER | an encoded value

The digits are zigzagged and little-endian, so that neither writing nor reading them takes a loop.
"""

from libc.stdint cimport uint8_t, uint64_t

from .bits cimport leading_zeros, load, store, unlikely
from .numbers cimport Number, number
from .values cimport unzigzag, zigzag

cdef enum:
    WIDE_FORM = 15
    OTHER = 0xFF


cdef inline uint8_t* put_listed(uint8_t* out, Number value) noexcept nogil:
    """Returns the number's end. Up to eleven bytes are overwritten."""
    cdef uint64_t digits = zigzag(value.digits), size = 8 - leading_zeros(digits | 1) // 8
    out[0] = <uint8_t>(min(<uint64_t>value.form, <uint64_t>WIDE_FORM) << 4 | size)
    if unlikely(value.form >= WIDE_FORM):
        store(out + 1, value.form)
        out += 2
    store(out + 1, digits)
    return out + 1 + size


cdef inline Number read_listed(const uint8_t** at) noexcept nogil:
    cdef uint64_t form = at[0][0] >> 4, size = at[0][0] & 15
    cdef const uint8_t* digits = at[0] + 1
    if unlikely(form == WIDE_FORM):
        form, digits = load(digits) & 0xFFFF, digits + 2
    at[0] = digits + size
    return number(unzigzag(load(digits) & ~0ULL >> 64 - 8 * size), form)
