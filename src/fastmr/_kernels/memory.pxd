from libc.stdint cimport uint8_t, uint64_t

from .bits cimport LONGEST_VARINT, Span, copy, put_sized, put_varint, span, unlikely

cimport cython

cdef extern from * nogil:
    """
    #ifdef __x86_64__
    #define prefetch_to_write(address) __asm__("prefetchw (%0)" : : "r"(address))
    #else
    #define prefetch_to_write(address) __builtin_prefetch(address, 1)
    #endif
    """
    void prefetch_to_write(const void* address)

# A field that makes an object too large for Python's allocator, which would put the busy objects
# of different threads into one cache line.
cdef struct Apart:
    uint8_t unused[512]


cdef enum:
    HUGE_PAGE = 2 << 20


cdef int checkpoint() except -1 nogil


@cython.final
cdef class Bytes:
    cdef uint8_t* data
    cdef readonly size_t size
    cdef size_t capacity
    cdef readonly size_t views
    cdef Apart apart

    cdef int reallocate(self, size_t capacity) except -1 nogil
    cdef int grow(self, size_t extra, size_t limit) except -1 nogil
    cdef int fill_zeros(self, size_t size) except -1 nogil
    cdef void swap(self, Bytes other) noexcept nogil
    cdef int reset(self, size_t capacity) except -1 nogil

    cdef inline uint8_t* reserve(self, size_t extra) except NULL nogil:
        """Make room at the end and point to it. Earlier pointers may become invalid."""
        if unlikely(self.size + extra > self.capacity):
            self.reallocate(max(self.size + extra, 2 * self.capacity))
        return self.data + self.size

    cdef inline void prefetch_room(self) noexcept nogil:
        """For a loop that fills a large buffer: a store that misses the cache holds up the rest."""
        prefetch_to_write(self.data + self.size + 1024)
        prefetch_to_write(self.data + self.size + 1088)

    cdef inline int end_at(self, const uint8_t* end) noexcept nogil:
        self.size = end - self.data
        return 0

    cdef inline Span view(self) noexcept nogil:
        return span(self.data, self.size)

    cdef inline int push(self, uint8_t byte) except -1 nogil:
        self.reserve(1)[0] = byte
        self.size += 1
        return 0

    cdef inline int append(self, Span text) except -1 nogil:
        return self.end_at(copy(self.reserve(text.size), text))

    cdef inline int assign(self, Span text) except -1 nogil:
        self.size = 0
        return self.append(text)

    cdef inline int append_varint(self, uint64_t number) except -1 nogil:
        return self.end_at(put_varint(self.reserve(LONGEST_VARINT), number))

    cdef inline int append_sized(self, Span text) except -1 nogil:
        return self.end_at(put_sized(self.reserve(LONGEST_VARINT + text.size), text))

    cdef int extend(self, const void* data, size_t size) except -1 nogil
