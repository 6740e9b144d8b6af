"""Cut a table into rows and fields, and read each row's key and value."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr

from .batch cimport BATCH, Sink, Stage
from .bits cimport Span, after, as_bytes, between, find_line_break, likely, span, unlikely
from .chunk cimport Chunk
from .grid cimport Column, Row, cell, column_of, count_alike, field, mark_fields
from .masks cimport Symbols, blocks_of, count_bits, flatten, set_bit
from .memory cimport Bytes
from .numbers cimport (
    ENCODED, INTEGER, MISSING, Number, number, parse_integers, parse_number, unparsed,
)
from .quotes cimport Quotes, is_bare, strip_simple_quotes, trimmed, unquote
from .readings cimport ValueReader, may_be_number
from .values cimport put_object

cdef enum:
    WINDOW = 4096
    MOST_FIELDS = 1000000
    CACHED_PAIRS = 256  # With their slots and entries, they stay in the first-level cache.
    RESPITE = 8  # windows in which values are read one by one, after one was no small integer

cdef enum Quoting:
    NO_QUOTES
    WHOLE_FIELD
    RFC_4180


@cython.final
cdef class RowScanner(Stage):
    """Maps the rows of tables, under the layout that it was last told to `use`.

    Rows that it cannot read go to `fallback(fields, row, position)`, which returns the value, or
    NotImplemented to pass over the row. In place of the fields it may be told what is wrong.
    With no value column, the value is 1 if rows are `counted` and None otherwise.
    """

    cdef Symbols separators, breaks
    cdef Quotes quotes
    cdef Quoting quoting
    cdef size_t gap  # the separator's size; 0 for runs of white space
    cdef size_t key, value, least_width, most_width, checked_from
    cdef bint has_value, counted, notes
    cdef bint misquoted  # in this window, a stray quote may have joined rows
    cdef size_t irregular  # what is left of a RESPITE
    cdef ValueReader values
    cdef Bytes masks, positions, unquoted, encoded
    cdef object fallback
    cdef const uint8_t* chunk_start
    cdef public uint64_t missing

    def __init__(self, Sink sink, bint counted):
        super().__init__(sink)
        self.counted, self.breaks = counted, Symbols([b"\n", b"\r"])
        self.masks, self.positions, self.unquoted, self.encoded = Bytes(), Bytes(), Bytes(), Bytes()

    def use(self, layout, spaces):
        separator = layout.sep.encode()
        self.separators = Symbols([separator] if separator else spaces, whole=not separator)
        self.quoting, self.gap = layout.quoting, len(separator)
        self.quotes = Quotes(separator or b" ")
        self.has_value, self.values = layout.value >= 0, ValueReader(layout)
        self.key, self.value = layout.key[0], max(layout.value, 0)
        self.least_width, most, self.checked_from, self.notes = layout.widths
        self.most_width = most if most >= 0 else MOST_FIELDS + 64

    def scan(self, Chunk chunk not None, fallback):
        cdef Span rest = chunk.text
        cdef size_t window = WINDOW, used
        self.fallback, self.chunk_start = fallback, rest.data
        try:
            with nogil:
                while rest.size:
                    used = self.scan_window(
                        span(rest.data, min(window, rest.size)), window >= rest.size
                    )
                    if self.out.count >= CACHED_PAIRS:
                        self.out.send()
                    window = WINDOW if used else 2 * window
                    rest = after(rest, min(used, rest.size))
                self.out.send()
        finally:
            self.fallback = None

    def flush(self):
        """Also gives back the room that a long record took."""
        self.masks, self.positions, self.unquoted, self.encoded = Bytes(), Bytes(), Bytes(), Bytes()
        if self.quotes is not None:
            self.quotes.masks = Bytes()
        Stage.flush(self)

    cdef Py_ssize_t scan_window(self, Span text, bint last) except -1 nogil:
        """Map the whole rows of text that starts with a row, and return their size."""
        cdef size_t blocks = blocks_of(text.size), block
        cdef uint64_t* cuts = <uint64_t*>self.masks.reserve(24 * blocks)
        cdef uint64_t* breaks = cuts + blocks
        cdef uint64_t hidden_breaks = 0
        cdef bint quoted = False
        self.irregular -= self.irregular > 0
        self.separators.mark(text, cuts)
        self.breaks.mark(text, breaks)
        if self.quoting == WHOLE_FIELD:
            quoted = memchr(text.data, b'"', text.size) != NULL
        elif self.quoting == RFC_4180 and self.quotes.find(text):
            quoted = True
            for block in range(blocks):
                cuts[block] &= ~self.quotes.inside[block]
                hidden_breaks |= breaks[block] & self.quotes.inside[block]
                breaks[block] &= ~self.quotes.inside[block]
        self.misquoted = hidden_breaks and self.quotes.may_be_misclosed(text, last)
        if last:
            set_bit(breaks, text.size)
        if text.size > WINDOW:
            # The window grew for one long row. The rows behind it wait for the next.
            block = 0
            while block < blocks and not breaks[block]:
                block += 1
            if block == blocks:
                return 0
            blocks = block + 1
        return self.read_rows(text.data, cuts, breaks, blocks, quoted)

    cdef Py_ssize_t read_rows(
        self, const uint8_t* base, uint64_t* ends, uint64_t* breaks, size_t blocks, bint quoted
    ) except -1 nogil:
        """`ends` comes in as the separators' mask. The masks behind `breaks` are spare."""
        cdef uint64_t* starts = breaks + blocks
        cdef size_t room, rows, count
        cdef uint32_t* positions
        cdef Row row
        mark_fields(ends, breaks, starts, blocks, self.gap == 0)
        room = 64 * blocks if 64 * blocks <= 2 * WINDOW else count_bits(ends, blocks) + 64
        if room > MOST_FIELDS + 64:
            return self.refuse_wide_row(base, breaks, blocks)
        room += 32
        positions = <uint32_t*>self.positions.reserve(12 * room)
        rows = flatten(breaks, blocks, positions)
        count = flatten(ends, blocks, positions + room)
        positions[room - 1] = positions[room + count] = 0xFFFFFFFFU  # -1, and no end
        row.base, row.gap, row.ends = base, self.gap, positions + room
        row.starts = row.ends - 1
        if self.gap == 0:
            flatten(starts, blocks, positions + 2 * room)
            row.starts = positions + 2 * room
        self.read_pairs(row, positions, rows, row.ends + count, quoted)
        return positions[rows - 1] + 1 if rows else 0

    cdef int read_pairs(
        self, Row row, const uint32_t* breaks, size_t count, const uint32_t* limit, bint quoted
    ) except -1 nogil:
        """Find stretches of rows that are alike in width and line end."""
        cdef const uint32_t* last = breaks + count
        cdef size_t line = 0, step, stride, rows
        while breaks < last:
            row.width = 0
            while row.ends[row.width] <= breaks[0]:
                row.width += 1
            step = 1 + (breaks + 1 < last and breaks[1] == breaks[0] + 1)  # As for CRLF.
            stride = row.width + (step - 1 if row.gap else 0)
            rows = 1
            if row.width and breaks[0] > line:
                rows = count_alike(
                    row.ends + row.width - 1, stride, breaks, step,
                    min((last - breaks) // step, (limit - row.ends) // stride),
                )
                self.read_stretch(row, stride, rows, breaks, step, line, quoted)
            row.ends += rows * stride
            row.starts += rows * stride
            breaks += rows * step
            line = breaks[-1] + 1
        return 0

    cdef int read_stretch(
        self, Row row, size_t stride, size_t rows, const uint32_t* breaks, size_t step,
        size_t line, bint quoted,
    ) except -1 nogil:
        cdef bint fits = self.least_width <= row.width <= self.most_width and not (
            self.misquoted or self.values.missing_numbers.size
        )
        cdef size_t done = 0, wanted, plain
        while done < rows:
            wanted = min(rows - done, BATCH - self.out.count)
            plain = self.read_plain_rows(&row, stride, wanted, quoted) if fits else 0
            self.out.count += plain
            if self.out.count == BATCH:
                self.out.send()
            elif plain == 0 and fits and self.has_value and not self.values.numeric:
                plain = self.read_rows_of_text(&row, stride, wanted)
            row.ends += plain * stride
            row.starts += plain * stride
            done += plain
            if plain < wanted:
                line = breaks[done * step - 1] + 1 if done else line
                self.read_odd_row(row, between(row.base + line, row.base + breaks[done * step]))
                row.ends += stride
                row.starts += stride
                done += 1
        return 0

    cdef inline size_t read_plain_rows(
        self, const Row* row, size_t stride, size_t rows, bint quoted
    ) noexcept nogil:
        """The loops that nearly all rows take. They stop at the first that needs more care."""
        cdef Span* keys = self.out.keys + self.out.count
        cdef Number* numbers = self.out.numbers + self.out.count
        cdef Column key = column_of(row, self.key), value = column_of(row, self.value)
        cdef uint8_t mark = self.values.mark
        cdef int64_t ambiguous = self.values.ambiguous_form
        cdef size_t i = 0, at = 0
        cdef Span text
        if self.has_value:
            if not (quoted or self.irregular):
                for i in range(rows):
                    keys[i], numbers[i] = cell(key, i * stride), unparsed(cell(value, i * stride))
                if parse_integers(numbers, rows):
                    return rows
                i, self.irregular = 0, RESPITE
            while i < rows:
                keys[i], text = cell(key, at), cell(value, at)
                if unlikely(text.data[0] <= 0x22):
                    text = trimmed(text)
                    if quoted and not strip_simple_quotes(&text):
                        break
                if not likely(parse_number(text, mark, numbers + i)):
                    break
                if unlikely(numbers[i].form == ambiguous):
                    break
                if quoted and not strip_simple_quotes(keys + i):
                    break
                i, at = i + 1, at + stride
        elif self.counted:
            while i < rows:
                keys[i], numbers[i] = cell(key, at), number(1, INTEGER)
                if quoted and not strip_simple_quotes(keys + i):
                    break
                if keys[i].size == 0 or keys[i].data[0] <= 0x22:
                    break
                i, at = i + 1, at + stride
        return i

    cdef Py_ssize_t read_rows_of_text(
        self, const Row* row, size_t stride, size_t rows
    ) except -1 nogil:
        """Rows whose values need not be numbers, up to the first with padding or quotes."""
        cdef Column keys = column_of(row, self.key), values = column_of(row, self.value)
        cdef Span key, value
        cdef Number amount
        cdef size_t i
        for i in range(rows):
            key, value = cell(keys, i * stride), cell(values, i * stride)
            if not (
                is_bare(key) and is_bare(value) and self.values.read(value, &amount, self.encoded)
            ):
                return i
            self.missing += amount.form == MISSING
            self.out.add_copy(key, amount, self.encoded.view())
        return rows

    cdef int read_odd_row(self, Row row, Span text) except -1 nogil:
        """A row that is blank, oddly quoted, too wide or too narrow, or has no plain number."""
        cdef Span key, value
        cdef Number amount = number(1, INTEGER if self.counted else MISSING)
        cdef size_t column = 0
        self.unquoted.size = 0
        self.unquoted.reserve(3 * text.size)
        while column < row.width and trimmed(field(&row, column)).size == 0:
            column += 1
        if column == row.width:
            return 0
        if self.misquoted and self.swallows_lines(&row):
            return self.ask_python(&row, text)
        if row.width < self.least_width or not self.clean(&row, self.key, &key):
            return self.ask_python(&row, text)
        for column in range(self.checked_from, row.width if row.width > self.most_width else 0):
            if not self.clean(&row, column, &value):
                return self.ask_python(&row, text)
            if may_be_number(value) if self.notes else value.size > 0:
                return self.ask_python(&row, text)
        if self.has_value:
            if not (
                self.clean(&row, self.value, &value)
                and self.values.read(value, &amount, self.encoded)
            ):
                return self.ask_python(&row, text)
        if key.size == 0 and (amount.form == MISSING or not self.has_value):
            return self.ask_python(&row, text)  # It may hold nothing but empty quotes.
        self.missing += self.has_value and amount.form == MISSING
        return self.out.add_copy(key, amount, self.encoded.view())

    cdef int swallows_lines(self, const Row* row) except -1 nogil:
        """Whether any field, wanted or not, has broken quotes and a line break."""
        cdef Span text
        cdef size_t column
        for column in range(row.width):
            if not self.clean(row, column, &text) and find_line_break(text) < text.size:
                return True
            self.unquoted.size = 0
        return False

    cdef int clean(self, const Row* row, size_t column, Span* out) except -1 nogil:
        """A field without padding and quotes. False if its quotes are broken."""
        out[0] = trimmed(field(row, column))
        if self.quoting == NO_QUOTES or out.size == 0 or out.data[0] != b'"':
            return True
        if unquote(out, self.unquoted):
            out[0] = trimmed(out[0])
            return True
        return self.quoting == WHOLE_FIELD

    cdef int ask_python(self, const Row* row, Span text) except -1 with gil:
        cdef Span text_of_field
        cdef size_t column
        self.unquoted.size = 0
        fields = []
        for column in range(row.width):
            if not self.clean(row, column, &text_of_field):
                return self.refuse(text, "a quote is not closed, or text follows the closing one")
            fields.append(as_bytes(text_of_field))
        value = self.fallback(fields, as_bytes(text), text.data - self.chunk_start)
        if value is NotImplemented:
            return 0
        self.missing += self.has_value and value is None
        self.encoded.size = 0
        put_object(self.encoded, value)
        return self.out.add_copy(
            Bytes(fields[self.key]).view(), as_number(value), self.encoded.view()
        )

    cdef int refuse(self, Span text, str problem) except -1:
        self.fallback(problem, as_bytes(text), text.data - self.chunk_start)
        return 0

    cdef Py_ssize_t refuse_wide_row(
        self, const uint8_t* base, const uint64_t* breaks, size_t blocks
    ) except -1 with gil:
        cdef uint32_t ends[64 + 16]
        flatten(breaks + blocks - 1, 1, ends)
        self.refuse(span(base, 256), f"a row may have {<int>MOST_FIELDS:,} fields at most")
        return 64 * (blocks - 1) + ends[0] + 1


cdef inline Number as_number(object value):
    if value is None:
        return number(0, MISSING)
    if type(value) is int and value.bit_length() < 64:
        return number(value, INTEGER)
    return number(0, ENCODED)
