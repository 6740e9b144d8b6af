cimport cython
from libc.stdint cimport int64_t, uint64_t

from .bits cimport Span
from .lists cimport ListReader
from .memory cimport Bytes

cdef enum:
    FINEST_GRID = 11  # bits

# Cells of equal width from `low` on, and one more on each side for all other codes.
cdef struct Grid:
    uint64_t low, cells
    int shift


@cython.final
cdef class Middle:
    cdef ListReader numbers
    cdef Bytes lower, upper
    cdef uint64_t count
    cdef uint64_t low, high  # the codes of the numbers that may still be the middle
    # Among the numbers that are read: the place of the lower, and how many lie under `low`.
    cdef uint64_t rank, below
    cdef size_t room
    cdef Grid grid
    cdef uint64_t tallies[(1 << FINEST_GRID) + 2]
    cdef Bytes kept, keeping, floor, ceiling, less, more

    cdef int find(self, Span listed, bint has_rest) except -1 nogil
    cdef int narrow(self) except -1 nogil
    cdef int64_t tally(self, uint64_t about) except -1 nogil
    cdef int keep(self, uint64_t low, uint64_t high) except -1 nogil
    cdef int copy_number(self, size_t i) except -1 nogil
    cdef bint use_copies(self) noexcept nogil
    cdef int select(self) except -1 nogil
    cdef int find_next(self) except -1 nogil
    cdef int compare_all(self, Bytes pivot, uint64_t* sides) except -1 nogil
