from libc.stdint cimport int64_t

from .memory cimport Bytes


cdef int write_integer(Bytes out, int64_t value) except -1 nogil
cdef int write_decimal(Bytes out, int64_t digits, int decimals) except -1 nogil
cdef int write_double(Bytes out, double value) except -1 nogil
cdef double shortest_single(double value) noexcept nogil
