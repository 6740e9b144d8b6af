"""Key fields as `sort` compares them, as bytes whose `memcmp` order is that order.

    text     as in a typed key: escaped, then 00
    number   80 for zero; else 81 + how many whole digits | digits in pairs | 02

A negative number and a reversed field have every bit turned over. No field is the start of
another, so fields can follow each other. Numbers of any length are exact.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr

from .batch cimport Batch, Origin, Sink, Stage
from .bits cimport (
    Span, after, between, load_start, match_anywhere, span, starts_with, store, trailing_zeros,
)
from .chunk cimport Chunk
from .keys cimport put_counter, put_escaped, reverse_order
from .masks cimport Symbols
from .numbers cimport ENCODED, number
from .quotes cimport Quotes, trimmed, unquote
from .values cimport put_text

cdef enum:
    ZERO = 0x80
    MANY_DIGITS = 0xFD  # and a counter; turned over, it still needs no escape
    END_OF_DIGITS = 2
    HEAD = 2  # What the keys of a table's header and of its rows start with.
    ROW = 3
    LONG_ROW = 64 << 10


cdef size_t find(Span text, Span wanted) noexcept nogil:
    """The first position of `wanted`, which is not empty, else the size."""
    cdef const uint8_t* found
    cdef size_t at = 0
    while at < text.size:
        found = <const uint8_t*>memchr(text.data + at, wanted.data[0], text.size - at)
        if found == NULL:
            break
        at = found - text.data
        if wanted.size == 1 or starts_with(after(text, at), wanted):
            return at
        at += 1
    return text.size


cdef int put_field(Bytes out, Span text, bint numeric, bint reverse) except -1 nogil:
    cdef size_t start = out.size
    if numeric:
        return put_decimal(out, text, reverse)
    put_escaped(out, text)
    if reverse:
        reverse_order(out, start)
    return 0


cdef inline Span leading_digits(Span text) noexcept nogil:
    cdef size_t size = 0
    cdef uint64_t others = 0
    while size < text.size and not others:
        others = ~match_anywhere(text.data + size, b"0", 9)
        size += trailing_zeros(others) if others else 64
    return span(text.data, min(size, text.size))


cdef inline int put_decimal(Bytes out, Span text, bint reverse) except -1 nogil:
    """The `[-]digits[.digits]` that `text` starts with. With no digit there, it is zero."""
    cdef bint negative = text.size and text.data[0] == b"-"
    cdef uint8_t turn = -(negative != reverse)
    cdef size_t start = out.size
    cdef uint8_t* at
    cdef Span whole, fraction = span(text.data, 0)
    text = after(text, negative)
    while text.size and text.data[0] == b"0":
        text = after(text, 1)
    whole = leading_digits(text)
    if whole.size < text.size and text.data[whole.size] == b".":
        fraction = leading_digits(after(text, whole.size + 1))
    while fraction.size and fraction.data[fraction.size - 1] == b"0":
        fraction.size -= 1
    if whole.size + fraction.size == 0:
        return out.push(ZERO ^ -reverse)
    out.push(min(ZERO + 1 + whole.size, <size_t>MANY_DIGITS) ^ turn)
    if ZERO + 1 + whole.size >= MANY_DIGITS:
        put_counter(out, whole.size)
        if turn:
            reverse_order(out, start + 1)
    at = out.reserve(whole.size + fraction.size + 8)
    at = put_digits(put_digits(at, whole, turn), fraction, turn)
    at[0] = END_OF_DIGITS ^ turn
    return out.end_at(at + 1)


cdef inline uint8_t* put_digits(uint8_t* out, Span digits, uint8_t turn) noexcept nogil:
    """Eight at a time, so up to seven further bytes are overwritten."""
    cdef uint64_t word
    cdef size_t i
    for i in range(0, digits.size, 8):
        word = load_start(after(digits, i)) & 0x0F0F0F0F0F0F0F0FULL
        word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FFULL
        word = (word | word >> 8) & 0x0000FFFF0000FFFFULL
        word = (word | word >> 16) + 0x01010101ULL * (END_OF_DIGITS + 1)
        store(out + i // 2, word ^ 0x01010101ULL * turn)
    return out + (digits.size + 1) // 2


@cython.final
cdef class RowKeys(Stage):
    """Takes lines as keys, and gives each as the value of a key that sorts it.

    That key is the whole line until `use` names columns. Call `begin` before the lines of each
    chunk: those that a quoted field joins are one row. An `origin` keeps ties in input order.
    """

    cdef bint numeric, reverse, unquotes, quoted
    cdef Bytes columns, separator, mark, unquoted
    cdef Origin origin
    cdef Symbols spaces
    cdef Quotes quotes
    cdef const uint8_t* base
    cdef const uint8_t* open_row

    def __init__(self, Sink sink, bint numeric, bint reverse, Origin origin):
        super().__init__(sink)
        self.origin = origin
        self.numeric, self.reverse, self.mark = numeric, reverse, Bytes(b"\xef\xbb\xbf")
        self.columns, self.unquoted = Bytes(), Bytes()

    def use(self, layout, spaces):
        cdef size_t column
        separator = layout.sep.encode(errors="surrogateescape")
        self.separator, self.spaces = Bytes(separator), Symbols(spaces)
        self.quotes = Quotes(separator) if layout.spans_lines else None
        self.unquotes, self.columns.size = layout.quoting != 0, 0
        for column in layout.key:
            self.columns.extend(&column, sizeof(size_t))

    def begin(self, Chunk chunk not None):
        self.base, self.open_row, self.quoted = chunk.text.data, NULL, False
        if self.quotes is not None:
            with nogil:
                self.quoted = self.quotes.find(chunk.text)

    @property
    def unclosed(self):
        """Where in the chunk a row starts whose quote was never closed, if one does."""
        return self.open_row - self.base if self.open_row else None

    def add_head(self, bytes lines):
        """Give lines that sort before every row."""
        cdef Bytes key = Bytes(bytes([HEAD]) + lines)
        self.out.kept.append(key.view())
        self.add(self.out.kept.size - key.size, after(key.view(), 1))
        self.out.send()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef const uint8_t* end
        cdef Span row
        cdef size_t start, i
        for i in range(batch.count):
            row = batch.keys[i]
            if self.quoted:
                end = row.data + row.size
                self.open_row = self.open_row if self.open_row else row.data
                if self.quotes.covers(end - self.base):
                    continue
                row, self.open_row = between(self.open_row, end), NULL
            start = self.out.kept.size
            if self.columns.size:
                self.put_columns(self.out.kept, row)
            else:
                put_field(
                    self.out.kept, trimmed(row) if self.numeric else row, self.numeric, self.reverse
                )
            if self.origin is not None:
                self.origin.write_next(self.out.kept)
            self.add(start, row)
        return self.out.send()

    cdef inline int add(self, size_t start, Span row) except -1 nogil:
        """Its key was just written to the batch, from `start`."""
        cdef size_t key_end = self.out.kept.size
        if row.size >= LONG_ROW:
            self.unquoted.reset(LONG_ROW)
        put_text(self.out.kept, row)
        return self.out.add_written(start, key_end, number(0, ENCODED), span(NULL, 0))

    cdef inline int put_columns(self, Bytes out, Span row) except -1 nogil:
        cdef const size_t* columns = <const size_t*>self.columns.data
        cdef Span field
        cdef size_t i
        if row.data[0] == 0xEF and starts_with(row, self.mark.view()):
            row = after(row, self.mark.size)
        if row.size and row.data[row.size - 1] == b"\r":
            row.size -= 1
        out.push(ROW)
        for i in range(self.columns.size // sizeof(size_t)):
            if self.separator.size:
                field = trimmed(self.field(row, columns[i]))
            else:
                field = self.word(row, columns[i])
            if self.unquotes and field.size and field.data[0] == b'"':
                self.unquoted.size = 0
                self.unquoted.reserve(field.size)
                unquote(&field, self.unquoted)
            put_field(out, trimmed(field), self.numeric, self.reverse)
        return 0

    cdef inline Span field(self, Span row, size_t column) noexcept nogil:
        """Empty if the row is too short."""
        cdef size_t end = 0
        while True:
            end += find(after(row, end), self.separator.view())
            if end == row.size:
                return span(row.data, 0 if column else end)
            if self.quoted and self.quotes.covers(row.data + end - self.base):
                end += 1
            elif column == 0:
                return span(row.data, end)
            else:
                row, column, end = after(row, end + self.separator.size), column - 1, 0

    cdef inline Span word(self, Span row, size_t column) noexcept nogil:
        cdef size_t start = 0, at = 0, gap
        while at < row.size:
            gap = self.space_at(after(row, at))
            if gap and at > start:
                if column == 0:
                    break
                column -= 1
            at += max(gap, <size_t>1)
            start = at if gap else start
        return span(row.data + start, 0 if column else at - start)

    cdef inline size_t space_at(self, Span text) noexcept nogil:
        if 0x20 < text.data[0] < 0xC2:
            return 0
        return self.spaces.match(text) if text.data[0] > 0x20 else text.data[0] in b" \t\v\f\r"
