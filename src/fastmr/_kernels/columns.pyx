"""Lay pairs out as columns, for NumPy and Arrow."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint32_t

from .bits cimport int128
from .cells cimport Cell, Cells
from .cursor cimport Cursor
from .memory cimport Bytes
from .values cimport (
    BYTES, FALSE, FLOAT, INT, NONE, TEXT, TRUE, put_text, read_double, read_integer, read_object,
    read_value,
)

cdef enum:
    NOT_A_DOUBLE = 16  # in place of a tag: an integer that a double would round

KINDS = {
    "none": 1 << NONE, "bool": 1 << FALSE | 1 << TRUE, "int": 1 << INT, "float": 1 << FLOAT,
    "text": 1 << TEXT, "bytes": 1 << BYTES, "long int": 1 << NOT_A_DOUBLE,
}


def survey(Cursor cursor not None, bint with_value):
    """The number of key columns, and each column's KINDS. None if the rows differ in shape."""
    cdef Cells cells = Cells()
    cdef Bytes memory = Bytes()
    cdef uint32_t* kinds = NULL
    cdef size_t count = 0, key_count = 0, i
    cdef bint ragged = False
    with nogil:
        while not ragged and cursor.advance():
            cells.spread(cursor, with_value, False)
            if kinds == NULL:
                count, key_count = cells.count, cells.key_count
                memory.fill_zeros(count * sizeof(uint32_t))
                kinds = <uint32_t*>memory.data
            ragged = cells.count != count or cells.key_count != key_count
            for i in range(0 if ragged else count):
                kinds[i] |= kind_of(cells.items[i])
    return None if ragged else (key_count, [kinds[i] for i in range(count)])


cdef inline uint32_t kind_of(Cell cell) noexcept nogil:
    cdef int64_t integer
    if cell.tag == INT:
        cell.start += 1
        integer = read_integer(&cell.start)
        if <uint32_t>((integer >> 53) + 1) > 1 and <int128><double>integer != integer:
            return 1 << NOT_A_DOUBLE
    return 1 << cell.tag


@cython.final
cdef class Column:
    """Arrow's buffers for a format: l (int64), g (double), b (bool), U (text), Z (bytes), n.

    The format O keeps encoded values, for `objects`. A missing double is NaN as well as null.
    """

    cdef uint8_t format
    cdef readonly Bytes validity, offsets, data
    cdef readonly size_t length, nulls

    def __init__(self, str format):
        cdef int64_t zero = 0
        self.format = ord(format)
        self.validity, self.offsets, self.data = Bytes(), Bytes(), Bytes()
        self.offsets.extend(&zero, 8)

    cdef inline int add(self, Cell cell) except -1 nogil:
        cdef const uint8_t* at = cell.start + 1 if cell.tag != TEXT else NULL
        cdef int64_t integer
        cdef double number
        push_bit(self.validity, self.length, cell.tag != NONE)
        if self.format == b"l":
            integer = read_integer(&at) if cell.tag == INT else 0
            self.data.extend(&integer, 8)
        elif self.format == b"g":
            number = (
                read_double(&at) if cell.tag == FLOAT
                else <double>read_integer(&at) if cell.tag == INT else NAN
            )
            self.data.extend(&number, 8)
        elif self.format == b"U" or self.format == b"Z":
            if cell.tag != NONE:
                self.data.append(cell.text)
            self.offsets.extend(&self.data.size, 8)
        elif self.format == b"b":
            push_bit(self.data, self.length, cell.tag == TRUE)
        elif self.format == b"O" and cell.tag == TEXT:
            put_text(self.data, cell.text)
        elif self.format == b"O":
            at = cell.start
            self.data.append(read_value(&at))
        self.nulls += cell.tag == NONE
        self.length += 1
        return 0

    def objects(self):
        cdef const uint8_t* at = self.data.data
        return [read_object(&at) for _ in range(self.length)]


cdef inline int push_bit(Bytes bits, size_t position, bint bit) except -1 nogil:
    if position % 8 == 0:
        bits.push(0)
    bits.data[position // 8] |= bit << position % 8
    return 0


def fill_columns(Cursor cursor not None, bint with_value, list columns, size_t size):
    """Add pairs of about `size` bytes to columns made for their survey. False at the end."""
    cdef Cells cells = Cells()
    cdef Bytes memory = Bytes()
    cdef PyObject** items = <PyObject**>memory.reserve(len(columns) * sizeof(PyObject*))
    cdef size_t count = len(columns), added = 0, i
    for i in range(count):
        items[i] = <PyObject*><Column?>columns[i]
    with nogil:
        while added < size and cursor.advance():
            cells.spread(cursor, with_value, False)
            for i in range(min(count, cells.count)):
                (<Column>items[i]).add(cells.items[i])
            added += cursor.key.size + cursor.value.size + 8 * count
    return added >= size
