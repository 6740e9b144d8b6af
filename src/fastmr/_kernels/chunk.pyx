"""Input bytes as the scanners take them: mapped or buffered, and padded for wide loads."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_SetFromErrno
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset
from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, mmap, munmap,
)
from posix.unistd cimport _SC_PAGESIZE, sysconf

from .bits cimport PADDING, after, find_line_break, prefetch, span, vectorised
from .masks cimport breaks_utf8
from .memory cimport HUGE_PAGE

cdef extern from "guard.h":
    ctypedef struct Guard:
        size_t size
        bint faulted

    Guard* take_guard(void* start, size_t size)

cdef enum:
    WINDOW = 127 * 64 + 1  # Whole blocks, and the byte behind them.
    FAULTED = 64 << 10  # Linux maps this much of a file at each fault.

cdef struct Census:
    size_t lines
    uint8_t seen  # the bits of all bytes in the latest window
    bint broken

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
        self.size, self.pages_size = size, size + HUGE_PAGE + 2 * page
        with nogil:
            pages = mmap(NULL, self.pages_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            if pages != MAP_FAILED:
                self.pages = <uint8_t*>pages
                # Where addresses and offsets are in step, the cache's huge pages are mapped whole.
                self.skipped = (offset // page * page - <size_t>pages) % HUGE_PAGE + offset % page
                pages = mmap(
                    self.pages + self.skipped - offset % page, offset % page + size, PROT_READ,
                    MAP_PRIVATE | MAP_FIXED, descriptor, offset - offset % page,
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
        cdef Span rest = self.text
        lines = []
        while rest.size:
            lines.append(take_line(&rest))
        return lines

    def count_enclosed(self, bytes ends):
        """Count the lines, if each starts and ends with these two bytes. Otherwise give 0."""
        cdef Span rest = self.text
        cdef uint8_t first = ends[0], last = ends[1]
        cdef size_t count = 0, size
        while rest.size:
            size = find_line_break(rest)
            if size == 0 or rest.data[0] != first or rest.data[size - 1] != last:
                return 0
            rest, count = after_line(rest, size), count + 1
        return count

    def count_lines(self, bint raw=False):
        """Count the line ends."""
        cdef Census census
        with nogil:
            census = take_census(self.text, raw, False)
        return census.lines

    def survey(self, bint raw=False):
        """Count the line ends, and tell whether all is UTF-8.

        `raw` lines end at LF alone and may hold any bytes.
        """
        cdef Census census
        with nogil:
            census = take_census(self.text, raw, not raw)
        return census.lines, not census.broken


cdef str take_line(Span* rest):
    """As text. It was checked, but a mapped file can shrink into anything."""
    cdef Span line = span(rest.data, find_line_break(rest[0]))
    rest[0] = after_line(rest[0], line.size)
    return PyUnicode_DecodeUTF8(<const char*>line.data, line.size, "replace")


cdef inline Span after_line(Span text, size_t size) noexcept nogil:
    size += text.data[size] == b"\r" and text.data[size + 1] == b"\n"
    return after(text, min(size + 1, text.size))


cdef Census take_census(Span text, bint raw, bint checked) noexcept nogil:
    """Count every LF and, unless `raw`, every CR that no LF follows."""
    cdef Census census = Census(0, 0, checked and edges_break_utf8(text))
    cdef size_t start = 0, size, i
    cdef uint8_t other_end = b"\n" if raw else b"\r", before = 0
    while start < text.size:
        size = min(text.size - start, <size_t>WINDOW)
        touch(text.data + min((start // FAULTED + 2) * FAULTED, text.size - 1))
        count_blocks(text.data + start, (size - 1) // 64, other_end, &census)
        for i in range(start + (size - 1) // 64 * 64, start + size):
            census.seen |= text.data[i]
            census.lines += ends_line(
                text.data[i], text.data[i + 1] if i + 1 < text.size else 0, other_end
            )
        if checked and (census.seen | before) >= 0x80 and start + size > 3:
            i = max(start, <size_t>3)
            census.broken |= breaks_utf8(text.data + i, start + size - i)
        start, before = start + size, census.seen
    return census


cdef inline uint8_t touch(const volatile uint8_t* byte) noexcept nogil:
    """Have a page mapped early. Until it is, the processor ignores prefetches for it."""
    return byte[0]


cdef inline uint8_t ends_line(uint8_t byte, uint8_t next, uint8_t other_end) noexcept nogil:
    return (byte == b"\n") | (byte == other_end) & (next != b"\n")


cdef vectorised count_blocks(
    const uint8_t* data, size_t blocks, uint8_t other_end, Census* census
) noexcept nogil:
    """Takes up to 255 blocks of 64 bytes, and reads one byte more."""
    cdef uint8_t ends[64]
    cdef uint8_t seen[64]
    cdef size_t _block, i
    memset(ends, 0, 64)
    memset(seen, 0, 64)
    for _block in range(blocks):
        prefetch(data + 8192)
        for i in range(64):
            ends[i] += ends_line(data[i], data[i + 1], other_end)
            seen[i] |= data[i]
        data += 64
    census.seen = 0
    for i in range(64):
        census.lines += ends[i]
        census.seen |= seen[i]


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
