from .bits cimport Span
from .memory cimport Apart


cdef class Cursor:
    cdef Apart apart
    cdef Span key, value
    cdef readonly bint typed

    cdef int advance(self) except -1 nogil
