"""How records travel through a reduce task: pulled one by one through a chain of cursors."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .batch cimport Stage
from .bits cimport as_bytes, read_sized
from .memory cimport Bytes, checkpoint


cdef class Cursor:
    """Records in key order. `key` and `value` are valid until the next `advance`."""

    cdef int advance(self) except -1 nogil:
        """Move to the next record, or return False, now and ever after, at the end."""
        with gil:
            raise NotImplementedError

    def count(self):
        """Use up the records and say how many there were."""
        cdef uint64_t count = 0
        with nogil:
            while self.advance():
                count += 1
        return count

    def first(self, uint64_t count):
        """A cursor that ends after `count` of these records."""
        return Limited(self, count)

    def pour(self, Stage stage not None):
        """Send every record to the sink of `stage`."""
        cdef uint64_t count = 0
        with nogil:
            while self.advance():
                stage.out.add_record(self.key, self.value)
                count += 1
                if count % 0x10000 == 0:
                    checkpoint()
            stage.out.send()

    def take(self, size_t count):
        """Up to `count` records as they are stored."""
        records = []
        while <size_t>len(records) < count:
            with nogil:
                if not self.advance():
                    break
            records.append((as_bytes(self.key), as_bytes(self.value)))
        return records


@cython.final
cdef class Chained(Cursor):
    """The records of one cursor after another. Each is asked for when the one before has ended."""

    cdef object cursors
    cdef Cursor current

    def __init__(self, cursors, bint typed):
        self.cursors, self.typed, self.current = iter(cursors), typed, Listed([], typed)

    cdef int advance(self) except -1 nogil:
        while not self.current.advance():
            if not self.next_cursor():
                return False
        self.key, self.value = self.current.key, self.current.value
        return True

    cdef int next_cursor(self) except -1 with gil:
        for cursor in self.cursors:
            self.current = <Cursor?>cursor
            return True
        return False


@cython.final
cdef class Limited(Cursor):
    cdef Cursor source
    cdef uint64_t left

    def __init__(self, Cursor source not None, uint64_t count):
        self.source, self.left, self.typed = source, count, source.typed

    cdef int advance(self) except -1 nogil:
        if self.left == 0 or not self.source.advance():
            return False
        self.left -= 1
        self.key, self.value = self.source.key, self.source.value
        return True


@cython.final
cdef class Listed(Cursor):
    """The records that `take` gave."""

    cdef Bytes stored
    cdef const uint8_t* at

    def __init__(self, list records, bint typed):
        self.stored, self.typed = Bytes(), typed
        for record in records:
            for part in record:
                self.stored.append_sized(Bytes(part).view())
        self.at = self.stored.data

    cdef int advance(self) except -1 nogil:
        if self.at == self.stored.data + self.stored.size:
            return False
        self.key = read_sized(&self.at)
        self.value = read_sized(&self.at)
        return True
