"""Drop the pairs that cannot be their key's first, before they are sorted."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .batch cimport BATCH, Batch, Origin, Sink, Stage, put_value
from .memory cimport Bytes
from .numbers cimport MISSING
from .slots cimport COUNTS, LONGEST_KEY, CountSlot, pack_long_key
from .table cimport Table


@cython.final
cdef class Firsts(Stage):
    """Sends a summary with the first value for each pair whose key it does not remember.

    It forgets all keys when they take `limit` bytes, or when its splits come out of order.
    """

    cdef Origin origin
    cdef Table known
    cdef Bytes summary, stamp

    def __init__(self, Sink sink, Origin origin not None, size_t limit):
        super().__init__(sink)
        self.origin, self.known = origin, Table(COUNTS, limit)
        self.summary, self.stamp = Bytes(), Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef CountSlot slots[BATCH]  # Each has its pair's place in the batch for a count.
        cdef uint8_t wanted[BATCH]
        cdef uint64_t seed = self.known.seed
        cdef size_t count = 0, i
        if self.origin.went_back or not self.known.make_room(batch.count):
            self.origin.went_back = False
            self.known.clear()
            self.known.make_room(batch.count)
        for i in range(batch.count):
            wanted[i] = batch.keys[i].size > LONGEST_KEY or batch.numbers[i].form == MISSING
            if not wanted[i]:
                pack_long_key(&slots[count].head, batch.keys[i], seed)
                slots[count].count = i
                count += 1
        count = self.known.absorb_known(slots, count)
        for i in range(count):
            wanted[slots[i].count] = True
        self.known.absorb(slots, count, self.summary)  # Counts evict nothing.
        for i in range(batch.count):
            if wanted[i]:
                self.send_pair(batch, i)
        return 0

    cdef int send_pair(self, Batch batch, size_t i) except -1 nogil:
        self.summary.size = self.stamp.size = 0
        self.summary.push(0)
        if batch.numbers[i].form != MISSING:
            self.origin.write_next(self.stamp)
            self.summary.append_sized(self.stamp.view())
            put_value(self.summary, batch.numbers[i], batch.values[i])
        return self.out.add_record(batch.keys[i], self.summary.view())

    def flush(self):
        self.summary = Bytes()  # It may have grown for a long value.
        with nogil:
            self.known.shrink()
        Stage.flush(self)
