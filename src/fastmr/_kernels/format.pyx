"""Write pairs as lines of text."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport uint8_t

from .bits cimport Span, after, find_line_break, find_range, read_sized, read_varint, span
from .cells cimport Cell, Cells, cell_object, read_cell
from .cursor cimport Cursor
from .digits cimport write_double, write_integer
from .memory cimport Bytes
from .numbers cimport Number, parse_number
from .values cimport (
    BYTES, FALSE, FLOAT, INT, LIST, NONE, TEXT, TRUE, TUPLE, read_double, read_integer, read_tag,
)

cdef enum Style:
    TSV
    RAW  # TSV in which nothing is escaped
    CSV
    JSONL

STYLES = {"tsv": TSV, "raw": RAW, "csv": CSV, "jsonl": JSONL}


@cython.final
cdef class Formatter:
    """`spell(value)` gives the bytes for a value of any type that is not known here."""

    cdef Cursor cursor
    cdef Style style
    cdef bint with_key, with_value
    cdef object spell
    cdef Cells cells
    cdef Bytes spare

    def __init__(self, Cursor cursor not None, Style style, bint with_key, bint with_value, spell):
        self.cursor, self.style, self.spell = cursor, style, spell
        self.with_key, self.with_value = with_key, with_value
        self.cells, self.spare = Cells(), Bytes()

    def fill(self, Bytes out not None, size_t size):
        """Replace the contents of `out` with about `size` bytes. Returns how many pairs."""
        cdef size_t count = 0
        cdef bint plain = self.style <= RAW and self.with_key and not self.cursor.typed
        cdef bint bare = self.style == RAW and not self.with_key
        with nogil:
            out.size = 0
            while out.size < size and self.cursor.advance():
                out.prefetch_room()
                if not (plain and self.write_plain_line(out) or bare and self.write_text(out)):
                    self.cells.spread(self.cursor, self.with_value, self.style == JSONL)
                    self.write_line(out)
                count += 1
        return count

    cdef inline int write_plain_line(self, Bytes out) except -1 nogil:
        """The commonest lines need no cells: text, alone or with an integer. False for others."""
        cdef const uint8_t* at = self.cursor.value.data
        cdef Span key = self.cursor.key
        if self.with_value and read_tag(&at) != INT:
            return False
        if self.style == TSV and find_range(key, b"\n", b"\r") < key.size:
            return False
        out.append(key)
        if self.with_value:
            out.push(b"\t")
            write_integer(out, read_integer(&at))
        out.push(b"\n")
        return True

    cdef inline int write_text(self, Bytes out) except -1 nogil:
        """Nor does a value that is text and stands alone. False for others."""
        cdef const uint8_t* at = self.cursor.value.data
        if not self.with_value or read_tag(&at) != TEXT:
            return False
        out.append(read_sized(&at))
        out.push(b"\n")
        return True

    cdef inline int write_line(self, Bytes out) except -1 nogil:
        cdef size_t start = out.size, first = 0 if self.with_key else self.cells.key_count, i
        if self.style == JSONL:
            out.extend(b'{"key":', 7)
            self.write_json(out, self.cells.items[0])
            if self.with_value:
                out.extend(b',"value":', 9)
                self.write_json(out, self.cells.items[1])
            return out.extend(b"}\n", 2)
        for i in range(first, self.cells.count):
            if i > first:
                out.push(b"," if self.style == CSV else b"\t")
            self.write_cell(out, self.cells.items + i)
        if self.style == CSV and out.size == start:
            out.extend(b'""', 2)  # Readers pass over an empty line.
        return out.push(b"\n")

    cdef inline int write_cell(self, Bytes out, Cell* cell) except -1 nogil:
        cdef const uint8_t* at
        if cell.tag == INT or cell.tag == FLOAT:
            at = cell.start + 1
            if cell.tag == INT:
                return write_integer(out, read_integer(&at))
            return write_double(out, read_double(&at))
        if cell.tag == NONE:
            return 0
        if cell.tag != TEXT and cell.tag != BYTES:
            self.spell_out(cell[0])
            cell.text = self.spare.view()
        if self.style == RAW:
            return out.append(cell.text)
        return write_csv(out, cell.text) if self.style == CSV else write_tsv(out, cell.text)

    cdef int write_json(self, Bytes out, Cell cell) except -1 nogil:
        cdef const uint8_t* at
        cdef size_t i
        if cell.tag == TEXT:
            return write_json_text(out, cell.text)
        at = cell.start + 1
        if cell.tag == INT or cell.tag == FLOAT and isfinite(read_double(&at)):
            return self.write_cell(out, &cell)
        if cell.tag == NONE or cell.tag == TRUE:
            return out.extend(b"null" if cell.tag == NONE else b"true", 4)
        if cell.tag == FALSE:
            return out.extend(b"false", 5)
        if cell.tag != TUPLE and cell.tag != LIST:
            self.spell_out(cell)
            return out.append(self.spare.view())
        out.push(b"[")
        for i in range(read_varint(&at)):
            if i:
                out.push(b",")
            self.write_json(out, read_cell(&at))
        return out.push(b"]")

    cdef int spell_out(self, Cell cell) except -1 with gil:
        cdef bytes text = self.spell(cell_object(cell))
        self.spare.size = 0
        return self.spare.extend(<const char*>text, len(text))


cdef inline int write_tsv(Bytes out, Span text) except -1 nogil:
    cdef size_t at = find_line_break(text)
    while at < text.size:
        out.append(span(text.data, at))
        out.extend(b"\\n" if text.data[at] == b"\n" else b"\\r", 2)
        text = after(text, at + 1)
        at = find_line_break(text)
    return out.append(text)


cdef int write_csv(Bytes out, Span text) except -1 nogil:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    cdef Number number
    cdef bint quoted = False
    cdef size_t i = 0
    while i + 1 < text.size and text.data[i] == b" ":
        i += 1
    cdef bint formula = (
        text.size and text.data[i] in b"=+-@\t\r" and not parse_number(text, b".", &number)
    )
    for i in range(text.size):
        quoted |= text.data[i] in b',;"\t\r\n'
    if quoted:
        out.push(b'"')
    if formula:
        out.push(b"'")
    if not quoted:
        return out.append(text)
    for i in range(text.size):
        if text.data[i] == b'"':
            out.push(b'"')
        out.push(text.data[i])
    return out.push(b'"')


cdef int write_json_text(Bytes out, Span text) except -1 nogil:
    cdef const char* hexadecimal = b"0123456789abcdef"
    cdef size_t start = 0, i
    cdef uint8_t byte
    out.push(b'"')
    for i in range(text.size):
        byte = text.data[i]
        if byte >= 0x20 and byte != b'"' and byte != b"\\":
            continue
        out.append(span(text.data + start, i - start))
        start = i + 1
        out.push(b"\\")
        if byte >= 0x20:
            out.push(byte)
        else:
            out.extend(b"u00", 3)
            out.push(hexadecimal[byte >> 4])
            out.push(hexadecimal[byte & 15])
    out.append(after(text, start))
    return out.push(b'"')
