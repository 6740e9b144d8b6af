cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr

from .bits cimport Span, after, span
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


cdef inline bint is_bare(Span text) noexcept nogil:
    """Neither empty, padded nor quoted."""
    return text.size > 0 and text.data[0] > 0x22 and text.data[text.size - 1] > 0x20


cdef inline bint strip_simple_quotes(Span* text) noexcept nogil:
    """False for a field that needs more care than taking a quote off each end."""
    if text.size == 0 or text.data[0] > 0x22:
        return True
    if text.data[0] != b'"' or text.size < 3:
        return False
    text[0] = span(text.data + 1, text.size - 2)
    return memchr(text.data, b'"', text.size + 1) == text.data + text.size
