"""The stages that turn pairs into records whose keys sort as the job wants."""

cimport cython
from libc.stdint cimport uint8_t

from .batch cimport Batch, Origin, Sink, Stage, put_value
from .bits cimport Span, after, span
from .keys cimport group_size, put_ordered, put_text_key
from .memory cimport Bytes


cdef class Encoder(Stage):
    cdef Bytes key, value, spellings

    def __init__(self, Sink sink):
        super().__init__(sink)
        self.key, self.value, self.spellings = Bytes(), Bytes(), Bytes()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.key, self.value = Bytes(), Bytes()
        Stage.flush(self)

    cdef inline Span start_key(self, Span key) noexcept nogil:
        """Empty the buffers, and return the group of a typed key."""
        self.key.size = self.value.size = self.spellings.size = 0
        return span(key.data, group_size(key))

    cdef inline int order_by_value(self) except -1 nogil:
        cdef const uint8_t* at = self.value.data
        return put_ordered(self.key, self.spellings, &at)


@cython.final
cdef class TypedKeys(Encoder):
    """Gives text keys the typed form, which can be followed by more."""

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.key.size = 0
            put_text_key(self.key, batch.keys[i])
            self.out.add_copy(self.key.view(), batch.numbers[i], batch.values[i])
        return self.out.send()


@cython.final
cdef class Lister(Encoder):
    """Keeps every pair: key = group | value, if `sort_values` | origin | spellings."""

    cdef Origin origin
    cdef bint sort_values

    def __init__(self, Sink sink, Origin origin not None, bint sort_values=False):
        super().__init__(sink)
        self.origin, self.sort_values = origin, sort_values

    cdef int take(self, Batch batch) except -1 nogil:
        cdef Span group
        cdef size_t i
        for i in range(batch.count):
            group = self.start_key(batch.keys[i])
            put_value(self.value, batch.numbers[i], batch.values[i])
            self.key.append(group)
            if self.sort_values:
                self.order_by_value()
            self.origin.write_next(self.key)
            self.key.append(after(batch.keys[i], group.size))
            self.out.add_record(self.key.view(), self.value.view())
        return self.out.send()


@cython.final
cdef class Sequencer(Encoder):
    """Keeps pairs in input order: key = origin, value = sized key | value."""

    cdef Origin origin

    def __init__(self, Sink sink, Origin origin not None):
        super().__init__(sink)
        self.origin = origin

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.key.size = self.value.size = 0
            self.origin.write_next(self.key)
            self.value.append_sized(batch.keys[i])
            put_value(self.value, batch.numbers[i], batch.values[i])
            self.out.add_record(self.key.view(), self.value.view())
        return self.out.send()
