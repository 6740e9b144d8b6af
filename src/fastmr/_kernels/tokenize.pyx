"""Cut text into words and words into characters, and join either into n-grams."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memmove

from .batch cimport BATCH, Batch, Sink, Stage
from .bits cimport Span, after, between, find_line_break, low_bits, span
from .chunk cimport Chunk
from .masks cimport Symbols, blocks_of, flatten
from .memory cimport Bytes
from .numbers cimport INTEGER, number

cdef enum:
    WINDOW = 2048  # Its words fit into one batch.


@cython.final
cdef class WordScanner(Stage):
    """Makes each word a key. Its number is 1, or with `by_line` one that is its line's alone."""

    cdef Symbols delimiters
    cdef bint by_line
    cdef const uint8_t* open_word  # where a word starts that goes on past the window, or NULL
    cdef const uint8_t* last_end
    cdef int64_t line

    def __init__(self, Sink sink, delimiters, bint by_line=False):
        super().__init__(sink)
        self.delimiters = Symbols([*delimiters, b"\n", b"\r"], whole=True)
        self.by_line = by_line

    def scan(self, Chunk chunk not None):
        cdef const uint8_t* at = chunk.text.data
        cdef const uint8_t* end = at + chunk.text.size
        cdef size_t size
        self.open_word, self.last_end = NULL, at
        self.line += 1
        with nogil:
            while at < end:
                size = min(end - at, <Py_ssize_t>WINDOW)
                # A delimiter of several bytes must not be cut in two.
                while at + size < end and at[size] & 0xC0 == 0x80 and size > WINDOW - 3:
                    size -= 1
                self.scan_window(span(at, size), at + size == end)
                at += size
            self.out.send()

    cdef int scan_window(self, Span text, bint last) except -1 nogil:
        cdef uint64_t masks[(WINDOW >> 6) + 1]
        cdef uint32_t edges[WINDOW + 32]
        cdef size_t blocks = blocks_of(text.size), block, count, first = 0, i
        cdef uint64_t mask, before = self.open_word == NULL
        cdef Span* words
        self.delimiters.mark(text, masks)
        masks[blocks - 1] |= 1ULL << (text.size % 64)
        for block in range(blocks):
            mask = masks[block]
            masks[block] = mask ^ (mask << 1 | before)
            before = mask >> 63
        masks[blocks - 1] &= low_bits(text.size % 64) | <uint64_t>last << (text.size % 64)
        count = flatten(masks, blocks, edges)
        if count == 0:
            return 0
        if self.out.count + count // 2 >= BATCH:  # The fuller it is, the more misses overlap.
            self.out.send()
        words = self.out.keys + self.out.count
        if self.open_word != NULL:
            words[0] = between(self.open_word, text.data + edges[0])
            first = 1
        for i in range((count - first) // 2):
            words[first + i] = between(
                text.data + edges[first + 2 * i], text.data + edges[first + 2 * i + 1]
            )
        self.open_word = text.data + edges[count - 1] if (count - first) % 2 else NULL
        first, self.out.count = self.out.count, self.out.count + first + (count - first) // 2
        if self.by_line:
            self.number_lines(first)
        return 0

    cdef void number_lines(self, size_t first) noexcept nogil:
        cdef Span gap
        cdef size_t i
        for i in range(first, self.out.count):
            gap = between(self.last_end, self.out.keys[i].data)
            self.line += find_line_break(gap) < gap.size
            self.out.numbers[i].digits = self.line
            self.last_end = self.out.keys[i].data + self.out.keys[i].size


@cython.final
cdef class Characters(Stage):
    """Makes each character of a key a key, with the same number."""

    cdef int take(self, Batch batch) except -1 nogil:
        cdef Span word
        cdef size_t size, i
        for i in range(batch.count):
            word = batch.keys[i]
            while word.size:
                size = 1 + (word.data[0] >= 0xC0) + (word.data[0] >= 0xE0) + (word.data[0] >= 0xF0)
                size = min(size, word.size)
                self.out.add(span(word.data, size), batch.numbers[i], word)
                word = after(word, size)
        return self.out.send()


@cython.final
cdef class Ngrams(Stage):
    """Joins every `size` neighbouring words of a line with spaces."""

    cdef size_t size
    cdef int64_t line
    cdef Bytes text  # the latest words, each followed by a space
    cdef Bytes sizes  # of each of them

    def __init__(self, Sink sink, size_t size):
        super().__init__(sink)
        self.size, self.text, self.sizes = size, Bytes(), Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            if batch.numbers[i].digits != self.line:
                self.line = batch.numbers[i].digits
                self.text.size = self.sizes.size = 0
            self.text.append(batch.keys[i])
            self.sizes.extend(&batch.keys[i].size, sizeof(size_t))
            if self.sizes.size == self.size * sizeof(size_t):
                self.out.add_copy(self.text.view(), number(1, INTEGER), self.text.view())
                self.text.push(b" ")
                drop_start(self.text, (<size_t*>self.sizes.data)[0] + 1)
                drop_start(self.sizes, sizeof(size_t))
            else:
                self.text.push(b" ")
        return self.out.send()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.text, self.sizes = Bytes(), Bytes()
        Stage.flush(self)


cdef inline void drop_start(Bytes buffer, size_t size) noexcept nogil:
    buffer.size -= size
    memmove(buffer.data, buffer.data + size, buffer.size)
