cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport Span, after
from .masks cimport Symbols
from .memory cimport Bytes


@cython.final
cdef class Quotes:
    cdef uint8_t separator
    cdef Symbols edges
    cdef Bytes masks
    cdef uint64_t* inside

    cdef int find(self, Span text) except -1 nogil
    cdef bint may_be_misclosed(self, Span text, bint last) noexcept nogil
    cdef uint64_t walk(self, Span text, size_t block, uint64_t inside, bint closed) noexcept nogil
    cdef bint starts_field(self, Span text, size_t at) noexcept nogil

    cdef inline bint covers(self, size_t position) noexcept nogil:
        return self.inside[position // 64] >> (position % 64) & 1


cdef int unquote(Span* field, Bytes out) except -1 nogil


cdef inline Span trimmed(Span text) noexcept nogil:
    while text.size and text.data[0] in b" \t":
        text = after(text, 1)
    while text.size and text.data[text.size - 1] in b" \t":
        text.size -= 1
    return text
