"""The stages that turn pairs into records whose keys sort as the job wants."""

cimport cython
from libc.stdint cimport uint8_t

from .batch cimport Batch, Origin, Sink, Stage, put_value
from .bits cimport Span, after, span
from .keys cimport DISTINCT_VALUE, group_size, put_ordered, put_text_key
from .memory cimport Bytes
from .numbers cimport ENCODED, Number, number


@cython.final
cdef class TypedKeys(Stage):
    """Gives text keys the typed form, which can be followed by more.

    The summary of a key's `distinct` values gets the key `group | DISTINCT_VALUE`.
    """

    cdef bint distinct

    def __init__(self, Sink sink, bint distinct=False):
        super().__init__(sink)
        self.distinct = distinct

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t start, i
        for i in range(batch.count):
            start = self.out.kept.size
            put_text_key(self.out.kept, batch.keys[i])
            if self.distinct:
                self.out.kept.push(DISTINCT_VALUE)
            self.out.add_written(start, self.out.kept.size, batch.numbers[i], batch.values[i])
        return self.out.send()


@cython.final
cdef class Lister(Stage):
    """Keeps every pair: key = group | value, if `sort_values` | origin | spellings."""

    cdef Origin origin
    cdef bint sort_values
    cdef Bytes value, spellings

    def __init__(self, Sink sink, Origin origin not None, bint sort_values=False):
        super().__init__(sink)
        self.origin, self.sort_values = origin, sort_values
        self.value, self.spellings = Bytes(), Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.write(self.out.kept, batch.keys[i], batch.numbers[i], batch.values[i])
        return self.out.send()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.spellings = Bytes()
        Stage.flush(self)

    cdef inline int write(self, Bytes out, Span key, Number amount, Span value) except -1 nogil:
        cdef size_t start = out.size, group = group_size(key), key_end
        cdef const uint8_t* at = value.data
        out.append(span(key.data, group))
        if self.sort_values:
            if amount.form != ENCODED:
                self.value.size = 0
                put_value(self.value, amount, value)
                at = self.value.data
            self.spellings.size = 0
            put_ordered(out, self.spellings, &at)
        self.origin.write_next(out)
        out.append(after(key, group))
        key_end = out.size
        if amount.form != ENCODED:
            put_value(out, amount, value)
            value.data = NULL
        return self.out.add_written(start, key_end, number(0, ENCODED), value)


@cython.final
cdef class Sequencer(Stage):
    """Keeps pairs in input order: key = origin, value = sized key | value."""

    cdef Origin origin

    def __init__(self, Sink sink, Origin origin not None):
        super().__init__(sink)
        self.origin = origin

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t start, key_end, i
        for i in range(batch.count):
            start = self.out.kept.size
            self.origin.write_next(self.out.kept)
            key_end = self.out.kept.size
            self.out.kept.append_sized(batch.keys[i])
            put_value(self.out.kept, batch.numbers[i], batch.values[i])
            self.out.add_written(start, key_end, number(0, ENCODED), span(NULL, 0))
        return self.out.send()
