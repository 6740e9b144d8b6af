from libc.stdint cimport uint8_t

from .bits cimport Span
from .memory cimport Bytes


cdef size_t find(Span text, Span wanted) noexcept nogil
cdef int put_field(Bytes out, Span text, bint numeric, bint reverse) except -1 nogil
cdef Py_ssize_t put_decimal(Bytes out, Span text, uint8_t mark, bint reverse) except -1 nogil
