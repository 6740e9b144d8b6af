"""Find where records end, and map whole lines."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr

from .batch cimport Sink, Stage
from .bits cimport PADDING, Span, after, between, find_line_break, span
from .chunk cimport Chunk
from .masks cimport Symbols, blocks_of, flatten
from .numbers cimport ENCODED, INTEGER, Number, number
from .quotes cimport Quotes
from .values cimport NONE

cdef enum:
    WINDOW = 4096

cdef uint8_t none_value[1 + PADDING]
none_value[0] = NONE


cdef inline size_t find_end(Span text, bint raw) noexcept nogil:
    cdef const uint8_t* found
    if not raw:
        return find_line_break(text)
    found = <const uint8_t*>memchr(text.data, b"\n", text.size)
    return found - text.data if found else text.size


@cython.final
cdef class Boundaries:
    """The places where the records of a chunk end.

    `raw` lines end at LF alone. With a `separator`, the chunk must start with a record, and line
    breaks inside quoted fields are passed over.
    """

    cdef Chunk chunk
    cdef Quotes quotes
    cdef bint raw, quoted

    def __init__(self, Chunk chunk not None, bint raw=False, bytes separator=None):
        self.chunk, self.raw = chunk, raw
        if separator is not None:
            self.quotes = Quotes(separator)
            with nogil:
                self.quoted = self.quotes.find(chunk.text)

    def following(self, size_t position):
        """The first boundary from `position` (above 0) on, or None if the chunk shows none."""
        cdef Span text = self.chunk.text
        cdef size_t at = position - 1
        with nogil:
            while at < text.size:
                at += find_end(after(text, at), self.raw)
                if at == text.size or not (self.quoted and self.quotes.covers(at)):
                    break
                at += 1
        if at >= text.size or (at + 1 == text.size and text.data[at] == b"\r"):
            return None  # An LF may follow a final CR.
        return at + 1 + (text.data[at] == b"\r" and text.data[at + 1] == b"\n")

    def preceding(self, size_t position):
        """The start of the record that holds the byte at `position`."""
        cdef const uint8_t* data = self.chunk.text.data
        cdef size_t at = min(position, self.chunk.text.size)
        cdef bint ends_line
        with nogil:
            while at:
                ends_line = data[at - 1] == b"\n" or (
                    data[at - 1] == b"\r" and data[at] != b"\n" and not self.raw
                )
                if ends_line and not (self.quoted and self.quotes.covers(at - 1)):
                    break
                at -= 1
        return at

    def overlong(self, size_t position, size_t end, size_t longest):
        """The start of the record that crosses `position`, if it is over `longest` by `end`."""
        cdef const uint8_t* data = self.chunk.text.data
        cdef size_t start
        if end <= longest:
            return None
        start = self.preceding(position - 1)
        end -= data[end - 1] == b"\n"
        end -= end > start and data[end - 1] == b"\r" and not self.raw
        return start if end > start + longest else None


@cython.final
cdef class LineScanner(Stage):
    """Makes each line a key, with the value 1 if it is `counted` and None otherwise."""

    cdef Symbols breaks
    cdef Number amount

    def __init__(self, Sink sink, bint raw, bint counted):
        super().__init__(sink)
        self.breaks = Symbols([b"\n"] if raw else [b"\n", b"\r"])
        self.amount = number(1, INTEGER if counted else ENCODED)

    def scan(self, Chunk chunk not None):
        cdef uint64_t masks[(WINDOW >> 6) + 1]
        cdef uint32_t ends[WINDOW + 16]
        cdef Span text = chunk.text, window
        cdef const uint8_t* line = text.data
        cdef const uint8_t* end
        cdef size_t start = 0, i
        with nogil:
            while start < text.size:
                window = span(text.data + start, min(text.size - start, <size_t>WINDOW))
                self.breaks.mark(window, masks)
                for i in range(flatten(masks, blocks_of(window.size), ends)):
                    end = window.data + ends[i]
                    if not (end == line != text.data and end[0] == b"\n" and end[-1] == b"\r"):
                        self.out.add(between(line, end), self.amount, span(none_value, 1))
                    line = end + 1
                start += window.size
            if line < text.data + text.size:
                self.out.add(after(text, line - text.data), self.amount, span(none_value, 1))
            self.out.send()
