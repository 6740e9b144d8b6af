cimport cython
from libc.stdint cimport uint64_t

from .bits cimport Span
from .memory cimport Apart, Bytes
from .numbers cimport Exact, Number

# What a job's reducers need to know of a key's values, beside their count.
cdef enum:
    SUM = 1
    LEAST = 2
    MOST = 4
    FIRST = 8
    DISTINCT = 16
    LISTED = 32


cdef int summarise(Bytes out, int needs, Number amount, Span value) except -1 nogil
cdef int compare_values(Span a, Span b, int nan_order) except -2 nogil


@cython.final
cdef class Summary:
    cdef int needs
    cdef uint64_t count
    cdef Exact total
    cdef bint overflowed
    cdef object overflow
    cdef Bytes least, most, first, listed
    cdef Apart apart

    cdef int absorb(self, Span summary) except -1 nogil
    cdef int add(self, Span value) except -1 nogil
    cdef int add_object(self, Span value) except -1 with gil
    cdef object total_object(self)
    cdef int write(self, Bytes out) except -1 nogil
    cdef int write_sum(self, Bytes out) except -1 nogil
    cdef int write_mean(self, Bytes out, bint single) except -1 nogil
    cdef int write_object(self, Bytes out, bint rounded) except -1 with gil
    cdef int write_mean_object(self, Bytes out, bint single) except -1 with gil

    cdef inline void clear(self) noexcept nogil:
        self.count = self.total.digits = self.total.form = self.overflowed = 0
        self.least.size = self.most.size = self.first.size = self.listed.size = 0


cdef class Selection:
    cdef Bytes lower, upper
    cdef uint64_t count

    cdef int find(self, Span listed, bint has_rest) except -1 nogil
