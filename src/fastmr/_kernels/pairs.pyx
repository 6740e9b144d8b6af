"""Records as Python objects: pairs for a Result's reader, groups for a Python reducer."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport span, starts_with
from .keys cimport group_size, key_as_value
from .values cimport as_text, read_object

from fastmr.errors import FastmrError, excerpt

cdef enum:
    LIST_BYTES = 1 << 20


cdef object key_object(Cursor cursor, Bytes spare):
    cdef const uint8_t* at
    if not cursor.typed:
        return as_text(cursor.key)
    spare.size = 0
    key_as_value(spare, cursor.key)
    at = spare.data
    return read_object(&at)


cdef inline object value_object(Cursor cursor):
    cdef const uint8_t* at = cursor.value.data
    return read_object(&at)


def read_pairs(Cursor cursor not None, size_t count):
    """Up to `count` pairs; fewer if they are large, and none only at the end."""
    cdef Bytes spare = Bytes()
    cdef size_t size = 0
    pairs = []
    while <size_t>len(pairs) < count and size < LIST_BYTES and cursor.advance():
        pairs.append((key_object(cursor, spare), value_object(cursor)))
        size += cursor.key.size + cursor.value.size
    return pairs


def fill_dict(Cursor cursor not None, dict pairs):
    cdef Bytes spare = Bytes()
    cdef Py_ssize_t count = len(pairs)
    while cursor.advance():
        key = key_object(cursor, spare)
        pairs[key] = value_object(cursor)
        count += 1
        if len(pairs) != count:
            raise FastmrError(
                f"the key {excerpt(key)} comes more than once, so a dict would lose values: "
                "use list(result), or give the job a reducer"
            )


@cython.final
cdef class Groups:
    """Iterates over `(key, values)` in typed records. `values` streams from the cursor."""

    cdef Cursor cursor
    cdef Bytes group, spare
    cdef bint more, fresh  # `fresh`: the cursor is on a record that was not handed out yet
    cdef readonly uint64_t count, records
    cdef readonly object key

    def __init__(self, Cursor cursor not None):
        self.cursor, self.group, self.spare = cursor, Bytes(), Bytes()

    cdef inline int next_in_group(self) except -1:
        if not self.fresh:
            self.more, self.fresh = self.cursor.advance(), True
            self.records += self.more
        if self.more and self.count and starts_with(self.cursor.key, self.group.view()):
            self.fresh = False
        return not self.fresh

    def __iter__(self):
        return self

    def __next__(self):
        cdef Values values = Values.__new__(Values)
        while self.next_in_group():
            pass
        if not self.more:
            raise StopIteration
        self.group.assign(span(self.cursor.key.data, group_size(self.cursor.key)))
        self.count += 1
        self.key = key_object(self.cursor, self.spare)
        values.groups, values.number = self, self.count
        return self.key, values

    def abandon(self):
        """Let go of the runs, though a traceback may keep some key's values."""
        self.cursor, self.more, self.fresh = Cursor(), False, True


@cython.final
@cython.freelist(4)
cdef class Values:
    """A key's values. They can be read once, while the reducer has that key."""

    cdef Groups groups
    cdef uint64_t number

    def __iter__(self):
        return self

    def __next__(self):
        if self.groups is None or self.number != self.groups.count:
            raise RuntimeError("these values belong to an earlier key: keep list(values) instead")
        if not self.groups.next_in_group():
            raise StopIteration
        return value_object(self.groups.cursor)

    def __reduce__(self):
        raise TypeError("a key's values are streamed and cannot be kept: use list(values)")
