"""Write pairs as lines of text, into one buffer or one for each part."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from .bits cimport Span, after, find_line_break, read_varint, span, uint128
from .cells cimport Cell, Cells, cell_object, read_cell
from .cursor cimport Cursor
from .digits cimport write_double, write_integer
from .hash cimport hadoop_hash, hadoop_part
from .keys cimport group_size
from .memory cimport Bytes
from .numbers cimport Number, parse_number
from .pairs cimport key_object
from .values cimport (
    BYTES, FALSE, FLOAT, INT, LIST, NONE, TEXT, TRUE, TUPLE, read_double, read_integer,
)

cdef enum Style:
    TSV
    RAW  # TSV in which nothing is escaped
    CSV
    JSONL

STYLES = {"tsv": TSV, "raw": RAW, "csv": CSV, "jsonl": JSONL}


@cython.final
cdef class Formatter:
    """Fills `buffers`. `spell(value)` gives the bytes for a value of any type not known here.

    Pairs go to parts by Hadoop's hash, unless `cut_evenly` or `partition_by` was called.
    """

    cdef readonly list buffers
    cdef readonly uint64_t records
    cdef Style style
    cdef bint with_value, custom
    cdef object spell, partitioner
    cdef Cells cells
    cdef Bytes parts, spare
    cdef size_t part_count
    cdef uint64_t position, total

    def __init__(self, Style style, bint with_value, spell, size_t parts=1):
        cdef PyObject* buffer
        self.style, self.with_value, self.spell, self.part_count = style, with_value, spell, parts
        self.cells, self.parts, self.spare = Cells(), Bytes(), Bytes()
        self.buffers = [Bytes() for _part in range(parts)]
        for item in self.buffers:
            buffer = <PyObject*>item
            self.parts.extend(&buffer, sizeof(buffer))

    def cut_evenly(self, uint64_t position, uint64_t total):
        """Fill the parts one after another. The next pair is at `position` among `total`."""
        self.position, self.total = position, total

    def partition_by(self, partitioner):
        """`partitioner(key)` must give a part's number."""
        self.partitioner, self.custom = partitioner, True

    def fill(self, Cursor cursor not None, size_t size):
        """Add about `size` bytes, and return whether the cursor may have more."""
        cdef PyObject* part
        cdef size_t added = 0
        with nogil:
            while added < size and cursor.advance():
                self.cells.spread(cursor, self.with_value, self.style == JSONL)
                part = (<PyObject**>self.parts.data)[
                    self.choose_part(cursor) if self.part_count > 1 or self.custom else 0
                ]
                added -= (<Bytes>part).size
                self.write_line(<Bytes>part)
                added += (<Bytes>part).size
                self.records += 1
        return added >= size

    cdef Py_ssize_t choose_part(self, Cursor cursor) except -1 nogil:
        if self.custom:
            return self.ask_partitioner(cursor)
        if self.total:
            self.position += 1
            return <uint64_t>(<uint128>(self.position - 1) * self.part_count // self.total)
        return hadoop_part(hash_key(cursor, self.cells), self.part_count)

    cdef Py_ssize_t ask_partitioner(self, Cursor cursor) except -1 with gil:
        return <size_t>self.partitioner(key_object(cursor, self.spare)) % self.part_count

    cdef inline int write_line(self, Bytes out) except -1 nogil:
        cdef size_t start = out.size, i
        if self.style == JSONL:
            out.extend(b'{"key":', 7)
            self.write_json(out, self.cells.items[0])
            if self.with_value:
                out.extend(b',"value":', 9)
                self.write_json(out, self.cells.items[1])
            return out.extend(b"}\n", 2)
        for i in range(self.cells.count):
            if i:
                out.push(b"," if self.style == CSV else b"\t")
            self.write_cell(out, self.cells.items[i])
        if self.style == CSV and out.size == start:
            out.extend(b'""', 2)  # Readers pass over an empty line.
        return out.push(b"\n")

    cdef inline int write_cell(self, Bytes out, Cell cell) except -1 nogil:
        cdef const uint8_t* at
        if cell.tag == INT or cell.tag == FLOAT:
            at = cell.start + 1
            if cell.tag == INT:
                return write_integer(out, read_integer(&at))
            return write_double(out, read_double(&at))
        if cell.tag == NONE:
            return 0
        if cell.tag != TEXT and cell.tag != BYTES:
            self.spell_out(cell)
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
            return self.write_cell(out, cell)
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


cdef uint32_t hash_key(Cursor cursor, Cells cells) noexcept nogil:
    """As Hadoop's Text and IntWritable. Any other key is hashed as its group's bytes."""
    cdef Cell key = cells.items[0]
    cdef const uint8_t* at
    cdef double number
    if cells.key_count == 1 and (key.tag == TEXT or key.tag == BYTES):
        return hadoop_hash(key.text, 1)
    if cursor.typed and cells.key.data[0] in (INT, FLOAT, TRUE, FALSE):
        at = key.start + 1
        number = (
            <double>read_integer(&at) if key.tag == INT
            else read_double(&at) if key.tag == FLOAT else key.tag == TRUE
        )
        if -2147483648.0 <= number <= 2147483647.0 and number == <int64_t>number:
            return <uint32_t><int64_t>number
    return hadoop_hash(span(cursor.key.data, group_size(cursor.key)), 1)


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
