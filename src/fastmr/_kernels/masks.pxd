cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from .bits cimport Span
from .memory cimport Bytes


cdef inline size_t blocks_of(size_t size) noexcept nogil:
    """How many masks cover `size` bytes and the position just past them."""
    return size // 64 + 1


cdef inline void set_bit(uint64_t* masks, size_t position) noexcept nogil:
    masks[position // 64] |= 1ULL << (position % 64)


cdef void mark_byte(Span text, uint8_t byte, uint64_t* masks) noexcept nogil
cdef size_t flatten(const uint64_t* masks, size_t blocks, uint32_t* out) noexcept nogil
cdef size_t count_bits(const uint64_t* masks, size_t blocks) noexcept nogil
cdef bint breaks_utf8(const uint8_t* data, size_t size) noexcept nogil


@cython.final
cdef class Symbols:
    cdef Bytes singles, leads, sequences
    cdef bint whole
    cdef uint64_t seconds[256]  # a bit for each sequence that may have this as its second byte
    cdef uint64_t thirds[256]

    cdef void mark(self, Span text, uint64_t* masks) noexcept nogil
    cdef size_t match(self, Span text) noexcept nogil
    cdef void mark_sequences(self, Span text, uint64_t* masks) noexcept nogil
