cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport Span, copy, span, unlikely
from .memory cimport Bytes
from .numbers cimport ENCODED, Number, number

cdef enum:
    BATCH = 1032  # the words in 2 KB, and a few more
    KEPT = 64 << 10


cdef class Batch


cdef class Sink:
    cdef int take(self, Batch batch) except -1 nogil


@cython.final
cdef class Batch:
    cdef Span keys[BATCH]
    cdef Number numbers[BATCH]
    cdef Span values[BATCH]  # where the number's form is ENCODED
    cdef size_t count
    cdef readonly uint64_t sent
    cdef Sink sink
    cdef Bytes kept
    cdef bint written  # `kept` may still move, so the spans in it have no addresses yet

    cdef int send(self) except -1 nogil
    cdef int send_with(self, Span key, Number amount, Span value) except -1 nogil

    cdef inline int add(self, Span key, Number amount, Span value) except -1 nogil:
        """Add a pair whose bytes stay where they are until the batch is sent."""
        self.keys[self.count] = key
        self.numbers[self.count] = amount
        self.values[self.count] = value
        self.count += 1
        return self.send() if unlikely(self.count == BATCH) else 0

    cdef inline int add_copy(self, Span key, Number amount, Span value) except -1 nogil:
        cdef uint8_t* at
        if amount.form != ENCODED:
            value = span(key.data, 0)
        if unlikely(self.kept.size + key.size + value.size > self.kept.capacity):
            return self.send_with(key, amount, value)
        at = self.kept.data + self.kept.size
        self.kept.end_at(copy(copy(at, key), value))
        return self.add(span(at, key.size), amount, span(at + key.size, value.size))

    cdef inline int add_written(
        self, size_t start, size_t key_end, Number amount, Span value
    ) except -1 nogil:
        """Add a pair whose key was just written to `kept`, from `start`.

        Its value follows it there if `value` has no address. A copy of bytes that were just
        written would have to wait for them. Do not mix this with the other ways to add.
        """
        self.written = True
        if value.data == NULL:
            value.size = self.kept.size - key_end
        self.add(span(NULL, key_end - start), amount, value)
        return self.send() if unlikely(self.kept.size >= KEPT // 2) else 0

    cdef inline int add_record(self, Span key, Span value) except -1 nogil:
        return self.add_copy(key, number(0, ENCODED), value)


cdef int put_value(Bytes out, Number amount, Span value) except -1 nogil


cdef class Stage(Sink):
    cdef readonly Batch out


@cython.final
cdef class Origin:
    cdef Bytes split
    cdef uint64_t serial
    cdef tuple order
    cdef bint went_back  # to a split before the last one, since this was cleared

    cdef int write_next(self, Bytes out) except -1 nogil
