cimport cython

from .bits cimport Span


@cython.final
cdef class Chunk:
    cdef Py_buffer buffer
    cdef Span text
    cdef size_t start


cdef str take_line(Span* rest)
