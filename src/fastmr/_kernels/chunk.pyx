"""Input bytes as the scanners take them: mapped or buffered, and padded for wide loads."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_SetFromErrno
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset
from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, mmap, munmap,
)
from posix.unistd cimport _SC_PAGESIZE, sysconf

from .bits cimport PADDING, after, find_line_break, span
from .masks cimport blocks_of, breaks_utf8, count_bits, mark_byte

cdef extern from "guard.h":
    ctypedef struct Guard:
        size_t size
        bint faulted

    Guard* take_guard(void* start, size_t size)

cdef enum:
    WINDOW = 8192

CHUNK_PADDING = PADDING


@cython.final
cdef class Mapping:
    """A range of a file in memory, followed by padding that is there whatever the file's size."""

    cdef uint8_t* pages
    cdef size_t pages_size, skipped, size
    cdef Guard* guard

    def __cinit__(self, int descriptor, size_t offset, size_t size):
        cdef size_t page = sysconf(_SC_PAGESIZE)
        cdef void* pages
        self.skipped, self.size = offset % page, size
        self.pages_size = self.skipped + size + 2 * page
        with nogil:
            pages = mmap(NULL, self.pages_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            if pages != MAP_FAILED:
                self.pages = <uint8_t*>pages
                pages = mmap(
                    pages, self.skipped + size, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                    descriptor, offset - self.skipped,
                )
        if pages == MAP_FAILED:
            PyErr_SetFromErrno(OSError)
        self.guard = take_guard(self.pages, self.pages_size)
        if self.guard == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.guard != NULL:
            self.guard.size = 0
        if self.pages != NULL:
            with nogil:
                munmap(self.pages, self.pages_size)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.pages + self.skipped, self.size + PADDING, True, flags)

    @property
    def faulted(self):
        """Whether a page could not be read, so that zeros were seen in place of the file."""
        return self.guard.faulted


@cython.final
cdef class Chunk:
    """`buffer[start:stop]`, where at least CHUNK_PADDING more bytes follow."""

    def __cinit__(self, buffer, size_t start, size_t stop):
        PyObject_GetBuffer(buffer, &self.buffer, PyBUF_SIMPLE)
        if start > stop or self.buffer.len < PADDING or stop > <size_t>self.buffer.len - PADDING:
            raise ValueError("a chunk must leave padding at the end of its buffer")
        self.start = start
        self.text = span(<const uint8_t*>self.buffer.buf + start, stop - start)

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.text.data, self.text.size, True, flags)

    def __len__(self):
        return self.text.size

    def __reduce__(self):
        return Chunk, (b"".join((self, bytes(PADDING))), 0, self.text.size)

    @staticmethod
    def of(data):
        """A padded copy."""
        return Chunk(b"".join((data, bytes(PADDING))), 0, len(data))

    @property
    def source(self):
        return self.buffer.obj

    def cut(self, size_t start, size_t stop):
        return Chunk(self.buffer.obj, self.start + start, self.start + min(stop, self.text.size))

    def lines(self):
        """The lines as text. They were checked, but a mapped file can shrink into anything."""
        cdef Span rest = self.text
        cdef size_t size
        lines = []
        while rest.size:
            size = find_line_break(rest)
            lines.append(PyUnicode_DecodeUTF8(<const char*>rest.data, size, "replace"))
            size += rest.data[size] == b"\r" and rest.data[size + 1] == b"\n"
            rest = after(rest, min(size + 1, rest.size))
        return lines

    def count_lines(self, bint raw=False):
        """Count the line ends."""
        cdef size_t lines = 0, start = 0
        with nogil:
            while start < self.text.size:
                lines += count_line_ends(
                    self.text, start, min(self.text.size - start, <size_t>WINDOW), raw
                )
                start += WINDOW
        return lines

    def survey(self, bint raw=False):
        """Count the line ends, and tell whether all is UTF-8.

        `raw` lines end at LF alone and may hold any bytes.
        """
        cdef size_t lines = 0, start = 0, size
        cdef bint broken = False
        with nogil:
            while start < self.text.size:
                size = min(self.text.size - start, <size_t>WINDOW)
                lines += count_line_ends(self.text, start, size, raw)
                if not raw and start + size > 3:
                    broken |= breaks_utf8(
                        self.text.data + max(start, <size_t>3), size - (0 if start else 3)
                    )
                start += size
            broken = not raw and (broken or edges_break_utf8(self.text))
        return lines, not broken


cdef size_t count_line_ends(Span text, size_t start, size_t size, bint raw) noexcept nogil:
    """Count every LF, and every CR that no LF follows."""
    cdef uint64_t feeds[(WINDOW >> 6) + 2]
    cdef uint64_t returns[(WINDOW >> 6) + 1]
    cdef size_t blocks = blocks_of(size), block, count
    mark_byte(span(text.data + start, size), b"\n", feeds)
    count = count_bits(feeds, blocks)
    if raw:
        return count
    mark_byte(span(text.data + start, size), b"\r", returns)
    feeds[blocks] = 0
    if start + size < text.size and text.data[start + size] == b"\n":
        feeds[size // 64] |= 1ULL << (size % 64)
    for block in range(blocks):
        returns[block] &= ~(feeds[block] >> 1 | feeds[block + 1] << 63)
    return count + count_bits(returns, blocks)


cdef bint edges_break_utf8(Span text) noexcept nogil:
    """Check the first three bytes and the end, with zeros standing for what lies outside."""
    cdef uint8_t edge[6 + PADDING]
    cdef size_t size = min(text.size, <size_t>3)
    memset(edge, 0, sizeof(edge))
    memcpy(edge + 3, text.data, size)
    if breaks_utf8(edge + 3, size):
        return True
    memset(edge, 0, sizeof(edge))
    memcpy(edge + 3 - size, text.data + text.size - size, size)
    return breaks_utf8(edge + 3, 1)
