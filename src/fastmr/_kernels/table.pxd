"""A slot is two words of key and a tally of the key's values.

    short key   head, tail = its bytes, with the size plus one in the last byte
    long key    head = where its bytes are; tail = 1, 47 bits of their hash, 16 bits of size
    empty       tail = 0

In a table a long key's head is an offset into `keys`. Anywhere else it is an address.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint64_t

from .bits cimport Span, int128, span
from .memory cimport Bytes
from .numbers cimport Exact, Number, exact

cdef enum:
    LONGEST_SHORT_KEY = 15
    LONGEST_KEY = 0xFFFF
    MOST_AT_ONCE = 1032

cdef struct CountSlot:
    uint64_t head, tail
    uint64_t count
    uint64_t unused

# A sum of 96 bits. It stays under 2**93, so adding two cannot wrap.
cdef struct Tally:
    uint64_t low
    int32_t high
    int16_t form
    uint16_t count

cdef struct SumSlot:
    uint64_t head, tail
    Tally tally

cdef struct RangeSlot:
    uint64_t head, tail
    Tally tally
    Number least, most

ctypedef fused Slot:
    CountSlot
    SumSlot
    RangeSlot

cdef enum Shape:
    COUNTS
    SUMS
    RANGES


cdef inline size_t slot_size(Shape shape) noexcept nogil:
    return sizeof(RangeSlot) if shape == RANGES else sizeof(SumSlot)


cdef inline bint is_long(uint64_t tail) noexcept nogil:
    return tail >> 63


cdef inline uint64_t hashed_head(uint64_t head, uint64_t tail) noexcept nogil:
    """A long key's place is no part of its hash."""
    return head & ((tail >> 63) - 1)


cdef inline Span key_of(const uint64_t* slot) noexcept nogil:
    if is_long(slot[1]):
        return span(<const uint8_t*>slot[0], slot[1] & LONGEST_KEY)
    return span(<const uint8_t*>slot, (slot[1] >> 56) - 1)


cdef inline Exact total_of(const Tally* tally) noexcept nogil:
    return exact(<int128>tally.high * (<int128>1 << 64) + tally.low, tally.form)


@cython.final
cdef class Table:
    cdef Shape shape
    cdef Bytes slots, keys, spare
    cdef size_t capacity, count, limit
    cdef uint64_t seed

    cdef int make_room(self, size_t count) except -1 nogil
    cdef int absorb(self, const void* slots, size_t count, Bytes evicted) except -1 nogil
    cdef size_t compact(self) noexcept nogil
    cdef int clear(self) except -1 nogil
    cdef int shrink(self) except -1 nogil
    cdef int resize(self, size_t capacity) except -1 nogil
