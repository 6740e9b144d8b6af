cimport cython
from libc.stdint cimport uint64_t

from .memory cimport Bytes
from .slots cimport RangeSlot, Shape

cdef enum:
    MOST_AT_ONCE = 1032
    READ_AT_ONCE = 256

# Slots of any one shape: those with short keys, and those with long ones.
cdef struct Handful:
    RangeSlot slots[2][READ_AT_ONCE]
    size_t counts[2]


@cython.final
cdef class Table:
    cdef Shape shape
    cdef Bytes index, entries
    cdef size_t buckets, count, limit
    cdef uint64_t seed
    cdef bint steady[2]  # The last short keys, or long ones, were nearly all found or all new.

    cdef int make_room(self, size_t count) except -1 nogil
    cdef int absorb(self, const void* slots, size_t count, Bytes evicted) except -1 nogil
    cdef size_t absorb_known(self, void* slots, size_t count) noexcept nogil
    cdef size_t read(self, size_t position, Handful* out) noexcept nogil
    cdef int clear(self) except -1 nogil
    cdef int shrink(self) except -1 nogil
    cdef int rebuild(self, size_t buckets) except -1 nogil
