from .bits cimport Span


cdef class Cursor:
    cdef Span key, value
    cdef readonly bint typed

    cdef int advance(self) except -1 nogil
