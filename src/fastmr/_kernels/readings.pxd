cimport cython
from libc.stdint cimport uint8_t

from .bits cimport Span
from .memory cimport Bytes
from .numbers cimport Number


@cython.final
cdef class ValueReader:
    cdef bint numeric
    cdef uint8_t mark, group
    cdef int ambiguous_form
    cdef Bytes missing_marks, missing_numbers

    cdef int read(self, Span text, Number* out, Bytes encoded) except -1 nogil
    cdef bint parse_grouped(self, Span text, Number* out) noexcept nogil


cdef bint may_be_number(Span text) noexcept nogil
