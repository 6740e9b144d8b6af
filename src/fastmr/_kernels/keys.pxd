from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from .bits cimport Span
from .memory cimport Bytes

cdef enum Kind:
    END_OF_KEY
    NONE_KEY
    NUMBER_KEY
    TEXT_KEY
    BYTES_KEY
    TUPLE_KEY
    DISTINCT_VALUE = 0xFF  # It follows a group, and sorts behind all spellings.


cdef int put_escaped(Bytes out, Span text) except -1 nogil
cdef int put_text_key(Bytes out, Span text) except -1 nogil
cdef int put_ordered(Bytes out, Bytes spellings, const uint8_t** value) except -1 nogil
cdef int put_spellings(Bytes out, Bytes spellings) except -1 nogil
cdef int put_counter(Bytes out, uint64_t number) except -1 nogil
cdef void reverse_order(Bytes out, size_t start) noexcept nogil
cdef size_t group_size(Span key) noexcept nogil
cdef int key_as_value(Bytes out, Span key) except -1 nogil


cdef inline uint64_t ordered_bits(double number) noexcept nogil:
    cdef uint64_t word = 0
    number += 0.0  # -0.0 becomes 0.0
    memcpy(&word, &number, 8)
    return word ^ (-(word >> 63) | 1ULL << 63)
