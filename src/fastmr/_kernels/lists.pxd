cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport Span
from .cursor cimport Cursor
from .memory cimport Bytes
from .summary cimport Summary

cdef enum:
    DECODED = 1024
    SLACK = 16


@cython.final
cdef class ListReader:
    cdef uint64_t codes[DECODED]
    cdef const uint8_t* starts[DECODED + 1]
    cdef size_t count, reads
    cdef Span first, unread
    cdef object rest
    cdef bint has_rest, has_nan
    cdef bint pending  # Nothing was read since the last `rewind`.
    cdef bint is_whole  # `codes` holds all the numbers.
    cdef Cursor cursor
    cdef Summary summary
    cdef Bytes spare
    cdef double other

    cdef void use(self, Span first, bint has_rest) noexcept nogil
    cdef int rewind(self) except -1 nogil
    cdef int read(self) except -1 nogil
    cdef int value(self, size_t i, Span* out) except -1 nogil
    cdef int open_rest(self) except -1 with gil
    cdef int read_record(self) except -1 nogil
    cdef int decode(self) except -1 nogil
    cdef Py_ssize_t read_other(self, const uint8_t* value) except -1 nogil
