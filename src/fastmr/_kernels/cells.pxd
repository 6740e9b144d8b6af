cimport cython
from libc.stdint cimport uint8_t

from .bits cimport Span
from .cursor cimport Cursor
from .memory cimport Apart, Bytes
from .values cimport Tag

cdef struct Cell:
    Tag tag
    Span text  # of TEXT and BYTES
    const uint8_t* start  # of any other value's encoding


cdef Cell read_cell(const uint8_t** at) noexcept nogil
cdef object cell_object(Cell cell)


@cython.final
cdef class Cells:
    cdef Bytes memory, key
    cdef Cell* items
    cdef size_t count, key_count
    cdef Apart apart

    cdef int spread(self, Cursor cursor, bint with_value, bint nested) except -1 nogil
    cdef int add(self, const uint8_t* at, bint nested) except -1 nogil
