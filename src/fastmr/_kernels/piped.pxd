from .bits cimport Span


cdef Span counted_value(Span key, Span value) noexcept nogil
