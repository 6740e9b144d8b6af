"""Share pairs out among the parts of an output folder, as packed records that sort by part."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from .batch cimport Origin
from .bits cimport span, uint128
from .cells cimport Cell, Cells
from .cursor cimport Cursor
from .hash cimport hadoop_hash, hadoop_part
from .keys cimport group_size, put_counter
from .memory cimport Bytes
from .pairs cimport key_object
from .values cimport BYTES, FALSE, FLOAT, INT, TEXT, TRUE, read_double, read_integer


def part_key(uint64_t part):
    """What the keys of a part's records start with."""
    cdef Bytes key = Bytes()
    put_counter(key, part)
    return bytes(key)


@cython.final
cdef class Parted(Cursor):
    """key = part | origin. Hadoop's hash chooses the part, unless told otherwise."""

    cdef Cursor source
    cdef Origin origin
    cdef uint32_t parts
    cdef uint64_t position, total
    cdef object partitioner
    cdef Cells cells
    cdef Bytes new_key, new_value

    def __init__(self, Cursor source not None, uint32_t parts, tuple order):
        self.source, self.typed, self.parts = source, source.typed, parts
        self.cells, self.new_key, self.new_value, self.origin = Cells(), Bytes(), Bytes(), Origin()
        self.origin.begin(order)

    def cut_evenly(self, uint64_t position, uint64_t total):
        """Fill the parts one after another. The next pair is at `position` among `total`."""
        self.position, self.total = position, total

    def partition_by(self, partitioner):
        """`partitioner(key)` must give a part's number."""
        self.partitioner = partitioner

    cdef int advance(self) except -1 nogil:
        cdef Py_ssize_t part
        if not self.source.advance():
            return False
        part = self.choose_part()
        self.new_key.size = self.new_value.size = 0
        put_counter(self.new_key, part)
        self.origin.write_next(self.new_key)
        self.new_value.append_sized(self.source.key)
        self.new_value.append(self.source.value)
        self.key, self.value = self.new_key.view(), self.new_value.view()
        return True

    cdef Py_ssize_t choose_part(self) except -1 nogil:
        if self.partitioner is not None:
            return self.ask_partitioner()
        if self.total:
            self.position += 1
            return <uint64_t>(<uint128>(self.position - 1) * self.parts // self.total)
        self.cells.spread(self.source, False, True)
        return hadoop_part(hash_key(self.source, self.cells.items[0]), self.parts)

    cdef Py_ssize_t ask_partitioner(self) except -1 with gil:
        return <uint32_t>self.partitioner(key_object(self.source, self.new_key))


cdef uint32_t hash_key(Cursor cursor, Cell key) noexcept nogil:
    """As Hadoop's Text and IntWritable. Any other key is hashed as its group's bytes."""
    cdef const uint8_t* at
    cdef double number
    if key.tag == TEXT or key.tag == BYTES:
        return hadoop_hash(key.text, 1)
    if key.tag in (INT, FLOAT, TRUE, FALSE):
        at = key.start + 1
        number = (
            <double>read_integer(&at) if key.tag == INT
            else read_double(&at) if key.tag == FLOAT else key.tag == TRUE
        )
        if -2147483648.0 <= number <= 2147483647.0 and number == <int64_t>number:
            return <uint32_t><int64_t>number
    return hadoop_hash(span(cursor.key.data, group_size(cursor.key)), 1)
