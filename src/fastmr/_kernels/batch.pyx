"""How pairs travel through a map task: in batches, from stage to stage, into a sink."""

cimport cython

from .keys cimport put_counter
from .numbers cimport INTEGER, MISSING, widened
from .values cimport NONE, put_rounded


cdef class Sink:
    """Takes batches. Their bytes are valid only during the call."""

    cdef int take(self, Batch batch) except -1 nogil:
        with gil:
            raise NotImplementedError

    def flush(self):
        """Pass on whatever is held back."""


@cython.final
cdef class Batch:
    """Pairs on their way to `sink`. Each number is 1 until it is set."""

    def __init__(self, Sink sink not None):
        cdef size_t i
        self.sink = sink
        self.kept = Bytes()
        self.kept.reset(KEPT)
        for i in range(BATCH):
            self.numbers[i] = number(1, INTEGER)

    cdef int send(self) except -1 nogil:
        cdef const uint8_t* at = self.kept.data
        cdef size_t i
        for i in range(self.count if self.written else 0):
            self.keys[i].data, at = at, at + self.keys[i].size
            if self.values[i].data == NULL:
                self.values[i].data, at = at, at + self.values[i].size
        if self.count:
            self.sink.take(self)
        self.sent += self.count
        self.count = self.written = 0
        return self.kept.reset(KEPT)

    cdef int send_with(self, Span key, Number amount, Span value) except -1 nogil:
        """A pair that `kept` has no room for leaves at once, and need not be copied."""
        self.add(key, amount, value)
        return self.send()


cdef int put_value(Bytes out, Number amount, Span value) except -1 nogil:
    """Write a pair's value as users will see it."""
    if amount.form == ENCODED:
        return out.append(value)
    return out.push(NONE) if amount.form == MISSING else put_rounded(out, widened(amount))


cdef class Stage(Sink):
    """Makes pairs for another sink, from batches or from elsewhere."""

    def __init__(self, Sink sink):
        self.out = Batch(sink)

    def flush(self):
        with nogil:
            self.out.send()
        self.out.sink.flush()


@cython.final
cdef class Fork(Sink):
    """Gives each batch to two sinks."""

    cdef Sink first, second

    def __init__(self, Sink first not None, Sink second not None):
        self.first, self.second = first, second

    cdef int take(self, Batch batch) except -1 nogil:
        self.first.take(batch)
        return self.second.take(batch)

    def flush(self):
        self.first.flush()
        self.second.flush()


@cython.final
cdef class Origin:
    """Stamps pairs with bytes that sort in input order, whichever worker maps them."""

    def __init__(self):
        self.split, self.order = Bytes(), ()

    def begin(self, tuple order):
        """Start the split with this place in the input. No earlier pair may be under way."""
        self.split.size = self.serial = 0
        self.went_back, self.order = self.went_back or order <= self.order, order
        for place in order:
            put_counter(self.split, place)

    cdef int write_next(self, Bytes out) except -1 nogil:
        self.serial += 1
        out.append(self.split.view())
        return put_counter(out, self.serial)
