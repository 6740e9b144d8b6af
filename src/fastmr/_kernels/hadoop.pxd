cimport cython
from libc.stdint cimport uint32_t

from .bits cimport Span
from .memory cimport Bytes

cdef struct Spec:
    size_t first_field, first_byte, last_field, last_byte
    bint numeric, reverse


@cython.final
cdef class KeyFields:
    cdef Bytes separator, specs, repaired

    cdef bint select(self, Span key, Spec spec, Span* out) noexcept nogil
    cdef size_t field_start(self, Span key, size_t field) noexcept nogil
    cdef int put_order(self, Bytes out, Span key) except -1 nogil
    cdef uint32_t hash(self, Span key) except? 0 nogil
    cdef int repair(self, Span* key) except -1 nogil
