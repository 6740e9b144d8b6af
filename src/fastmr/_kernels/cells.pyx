"""A pair as a row of cells, with its tuples spread over columns."""

cimport cython

from .bits cimport as_bytes, read_sized, read_varint, span
from .keys cimport key_as_value
from .values cimport BYTES, TEXT, TUPLE, as_text, read_object, read_value


cdef Cell read_cell(const uint8_t** at) noexcept nogil:
    cdef Cell cell = Cell(<Tag>at[0][0], span(NULL, 0), at[0])
    if cell.tag == TEXT or cell.tag == BYTES:
        at[0] += 1
        cell.text = read_sized(at)
    else:
        read_value(at)
    return cell


cdef object cell_object(Cell cell):
    if cell.tag == TEXT:
        return as_text(cell.text)
    return as_bytes(cell.text) if cell.tag == BYTES else read_object(&cell.start)


@cython.final
cdef class Cells:
    """The cells of a cursor's record, valid as long as the record is."""

    def __init__(self):
        self.memory, self.key = Bytes(), Bytes()

    cdef int spread(self, Cursor cursor, bint with_value, bint nested) except -1 nogil:
        """With `nested`, the key and the value are one cell each."""
        self.count = self.memory.size = self.key.size = 0
        if cursor.typed:
            key_as_value(self.key, cursor.key)
            self.add(self.key.data, nested)
        else:
            (<Cell*>self.memory.data)[0] = Cell(TEXT, cursor.key, NULL)
            self.count, self.memory.size = 1, sizeof(Cell)
        self.key_count = self.count
        if with_value:
            self.add(cursor.value.data, nested)
        self.items = <Cell*>self.memory.data
        return 0

    cdef int add(self, const uint8_t* at, bint nested) except -1 nogil:
        cdef size_t remaining = 1
        cdef Cell* cell
        while remaining:
            remaining -= 1
            if at[0] == TUPLE and not nested:
                at += 1
                remaining += read_varint(&at)
            else:
                cell = <Cell*>self.memory.reserve(sizeof(Cell))
                cell[0] = read_cell(&at)
                self.memory.size += sizeof(Cell)
                self.count += 1
        return 0
