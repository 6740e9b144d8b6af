from .bits cimport Span
from .memory cimport Bytes


cdef size_t find(Span text, Span wanted) noexcept nogil
cdef int put_field(Bytes out, Span text, bint numeric, bint reverse) except -1 nogil
