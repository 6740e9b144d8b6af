"""The keys by which `fastmr sort` orders lines, or the rows of a table."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memchr

from .batch cimport Batch, Origin, Sink, Stage
from .bits cimport Span, after, as_bytes, between, span, starts_with
from .chunk cimport Chunk
from .digits cimport write_decimal
from .keyfields cimport find, put_decimal, put_field
from .masks cimport Symbols
from .memory cimport Bytes
from .numbers cimport DECIMAL, ENCODED, Number, number
from .quotes cimport Quotes, trimmed, unquote
from .readings cimport ValueReader
from .values cimport put_text

cdef enum:
    HEAD = 2  # What the keys of a table's header and of its rows start with.
    ROW = 3
    LONG_ROW = 64 << 10
    NO_MARK = 0x30  # A digit, which is never what follows the last one.


@cython.final
cdef class RowKeys(Stage):
    """Takes lines as keys, and gives each as the value of a key that sorts it.

    That key is the whole line until `use` names columns. Call `begin` and `end` around each chunk:
    lines that a quoted field joins are one row. An `origin` keeps ties in input order.
    """

    cdef bint numeric, reverse, unquotes, quoted
    cdef Bytes columns, separator, mark, unquoted, spelled
    cdef ValueReader numbers
    cdef uint8_t decimal
    cdef object fallback
    cdef Origin origin
    cdef Symbols spaces
    cdef Quotes quotes
    cdef const uint8_t* base
    cdef const uint8_t* open_row

    def __init__(self, Sink sink, bint numeric, bint reverse, Origin origin):
        super().__init__(sink)
        self.origin = origin
        self.numeric, self.reverse, self.mark = numeric, reverse, Bytes(b"\xef\xbb\xbf")
        self.columns, self.unquoted, self.spelled = Bytes(), Bytes(), Bytes()

    def use(self, layout, spaces):
        cdef size_t column
        separator = layout.sep.encode(errors="surrogateescape")
        self.separator, self.spaces = Bytes(separator), Symbols(spaces)
        self.quotes = Quotes(separator) if layout.spans_lines else None
        self.unquotes, self.columns.size = layout.quoting != 0, 0
        self.numbers = ValueReader(layout)
        self.decimal = self.numbers.mark if self.numbers.ambiguous_form == ENCODED else NO_MARK
        for column in layout.key:
            self.columns.extend(&column, sizeof(size_t))

    def begin(self, Chunk chunk not None, fallback):
        """`fallback(field, row, offset)` spells an unusual number plainly, or drops its row."""
        self.fallback = fallback
        self.base, self.open_row, self.quoted = chunk.text.data, NULL, False
        if self.quotes is not None:
            with nogil:
                self.quoted = self.quotes.find(chunk.text)

    def end(self):
        """Tells where in the chunk a row starts whose quote was never closed, if one does."""
        self.fallback = None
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
            if self.columns.size == 0:
                put_field(
                    self.out.kept, trimmed(row) if self.numeric else row, self.numeric, self.reverse
                )
            elif not self.put_columns(self.out.kept, row):
                self.out.kept.size = start
                continue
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
            if not self.numeric:
                put_field(out, trimmed(field), False, self.reverse)
            elif not self.put_number(out, trimmed(field), row):
                return False
        return True

    cdef inline int put_number(self, Bytes out, Span field, Span row) except -1 nogil:
        """False if the row is dropped."""
        cdef size_t start = out.size, read = put_decimal(out, field, self.decimal, self.reverse)
        cdef Number found
        if read == field.size or not goes_on(after(field, read), read <= (field.data[0] == b"-")):
            return True
        out.size, self.spelled.size = start, 0
        if self.numbers.read(field, &found, self.spelled):
            write_decimal(self.spelled, found.digits, max(found.form - DECIMAL, 0))
        elif not self.ask_python(field, row):
            return False
        put_decimal(out, self.spelled.view(), b".", self.reverse)
        return True

    cdef int ask_python(self, Span field, Span row) except -1 with gil:
        cdef bytes plain = self.fallback(as_bytes(field), as_bytes(row), row.data - self.base)
        if plain is not None:
            self.spelled.extend(<const char*>plain, len(plain))
        return plain is not None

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


cdef bint goes_on(Span rest, bint at_start) noexcept nogil:
    """Whether digits follow that may belong to the number, unlike those of a date or a time."""
    cdef size_t i
    if rest.data[0] < 0x80 and not (
        memchr(b".,' eE", rest.data[0], 6) or at_start and rest.data[0] < b"A"
    ):
        return False
    for i in range(min(rest.size, <size_t>4)):
        if b"0" <= rest.data[i] <= b"9" or rest.data[i] == 0xEF:  # It starts a full-width one.
            return True
    return False
