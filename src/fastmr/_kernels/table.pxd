"""A slot is two words of key and a tally of the key's values.

    short key   head, tail = its bytes, with the size plus one in the last byte
    long key    head = where its bytes are; tail = 1, 47 bits of their hash, 16 bits of size

In a table a long key follows its slot, whose head is 0.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .bits cimport Span, int128, span
from .memory cimport Bytes
from .numbers cimport Exact, Number, exact

cdef enum:
    LONGEST_SHORT_KEY = 15
    LONGEST_KEY = 0xFFFF
    MOST_AT_ONCE = 1032
    READ_AT_ONCE = 256

cdef struct CountSlot:
    uint64_t head, tail
    uint64_t count

# One integer of 128 bits: 96 of sum, 16 of count, 16 of form. The sum stays within 2**80 for
# each value counted, so it cannot wrap before the count reaches its limit.
cdef struct Tally:
    uint64_t low, high

cdef enum:
    FORM_BITS = 0xFFFF
    MOST_IN_TALLY = 0x7FFF

cdef struct SumSlot:
    uint64_t head, tail
    Tally tally

cdef struct RangeSlot:
    uint64_t head, tail
    Tally tally
    Number least, most

# Slots of any one shape: those with short keys, and those with long ones.
cdef struct Handful:
    RangeSlot slots[2][READ_AT_ONCE]
    size_t counts[2]

ctypedef fused Slot:
    CountSlot
    SumSlot
    RangeSlot

cdef enum Shape:
    COUNTS
    SUMS
    RANGES


cdef inline size_t slot_size(Shape shape) noexcept nogil:
    if shape == COUNTS:
        return sizeof(CountSlot)
    return sizeof(SumSlot) if shape == SUMS else sizeof(RangeSlot)


cdef inline void copy_slot(void* out, const void* slot, size_t size) noexcept nogil:
    cdef uint64_t words[8]
    if size == sizeof(CountSlot):
        memcpy(out, memcpy(words, slot, sizeof(CountSlot)), sizeof(CountSlot))
    elif size == sizeof(SumSlot):
        memcpy(out, memcpy(words, slot, sizeof(SumSlot)), sizeof(SumSlot))
    else:
        memcpy(out, memcpy(words, slot, sizeof(RangeSlot)), sizeof(RangeSlot))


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
    return exact(
        <int128><int64_t>tally.high * (1LL << 32) + <int64_t>(tally.low >> 32),
        tally.low & FORM_BITS,
    )


cdef inline uint64_t count_of(const Tally* tally) noexcept nogil:
    return tally.low >> 16 & MOST_IN_TALLY


cdef inline Tally tally_of(int128 digits, uint64_t form, uint64_t count) noexcept nogil:
    cdef Tally tally
    tally.low, tally.high = <uint64_t>digits << 32 | count << 16 | form, <uint64_t>(digits >> 32)
    return tally


cdef inline Tally tally_of_one(Number value) noexcept nogil:
    return Tally(<uint64_t>value.digits << 32 | 1 << 16 | value.form, value.digits >> 32)


@cython.final
cdef class Table:
    cdef Shape shape
    cdef Bytes index, entries
    cdef size_t buckets, count, limit
    cdef uint64_t seed

    cdef int make_room(self, size_t count) except -1 nogil
    cdef int absorb(self, const void* slots, size_t count, Bytes evicted) except -1 nogil
    cdef size_t absorb_known(self, void* slots, size_t count) noexcept nogil
    cdef size_t read(self, size_t position, Handful* out) noexcept nogil
    cdef int clear(self) except -1 nogil
    cdef int shrink(self) except -1 nogil
    cdef int rebuild(self, size_t buckets) except -1 nogil
