"""The stages for reducers that need a key's values in order, as Median does.

    pairs -> PairPacker -> Combiner -> PairUnpacker -> (keys are respelled) -> ValueOrderer

Equal pairs are counted first, so the costly steps see each of them once.

    packed pair = varint size | key | value
    value       = varint form + 2 | digits, or sized bytes if ENCODED | origin, if First needs it
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from .batch cimport Batch, Origin, Sink, Stage, put_value
from .bits cimport (
    LONGEST_VARINT, PADDING, Span, after, between, put_sized, put_uneven_varint, put_varint,
    read_sized, read_varint, span,
)
from .keys cimport END_OF_KEY, group_size, put_ordered
from .memory cimport Bytes
from .numbers cimport BINARY, DECIMAL, ENCODED, INTEGER, MISSING, Number, number
from .summary cimport FIRST, SUM, summarise
from .values cimport PICKLE, objects, put_object, read_integer, read_object, zigzag


@cython.final
cdef class PairPacker(Stage):
    """Makes each whole pair a key."""

    cdef Origin origin

    def __init__(self, Sink sink, int needs, Origin origin):
        super().__init__(sink)
        self.origin = origin if needs & FIRST else None

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.write(self.out.kept, batch.keys[i], batch.numbers[i], batch.values[i])
        return self.out.send()

    cdef inline int write(self, Bytes out, Span key, Number amount, Span value) except -1 nogil:
        cdef size_t start = out.size
        cdef size_t size = key.size + (value.size if amount.form == ENCODED else 0)
        cdef uint8_t* at = out.reserve(size + 3 * LONGEST_VARINT + PADDING)
        at = put_varint(put_sized(at, key), amount.form - ENCODED)
        if amount.form == ENCODED:
            at = put_sized(at, value)
        elif amount.form != MISSING:
            at = put_uneven_varint(at, zigzag(amount.digits))
        out.end_at(at)
        if self.origin is not None:
            self.origin.write_next(out)
        return self.out.add_written(start, out.size, number(1, INTEGER), span(key.data, 0))


@cython.final
cdef class PairUnpacker(Stage):
    """Gives counted pairs their own keys again: value = varint count | value."""

    cdef Bytes value

    def __init__(self, Sink sink):
        super().__init__(sink)
        self.value = Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef const uint8_t* at
        cdef Span key
        cdef size_t i
        for i in range(batch.count):
            at = batch.keys[i].data
            key = read_sized(&at)
            self.value.assign(batch.values[i])
            self.value.append(after(batch.keys[i], at - batch.keys[i].data))
            self.out.add_record(key, self.value.view())
        return self.out.send()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.value = Bytes()
        Stage.flush(self)


@cython.final
cdef class ValueOrderer(Stage):
    """Passes on each counted pair's summary twice.

    `group | 00 | spellings` sums up the whole key and sorts first. `group | value` counts how
    often each value came. A decimal from text is ordered unrounded: as the integer below it, and
    then a byte for each digit of the rest.
    """

    cdef int needs
    cdef Bytes key, shown, spellings, summary, fraction

    def __init__(self, Sink sink, int needs):
        super().__init__(sink)
        self.needs = needs
        self.key, self.shown, self.spellings, self.summary = Bytes(), Bytes(), Bytes(), Bytes()
        self.fraction = Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.order(batch.keys[i], batch.values[i])
        return self.out.send()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.key, self.shown, self.summary = Bytes(), Bytes(), Bytes()
        Stage.flush(self)

    cdef int order(self, Span key, Span counted) except -1 nogil:
        cdef const uint8_t* at = counted.data
        cdef uint64_t count = read_varint(&at), repeats = 1, _repeat
        cdef Number amount = number(0, <int64_t>read_varint(&at) + ENCODED)
        cdef Span value = span(at, 0), group = span(key.data, group_size(key))
        if amount.form == ENCODED:
            value = read_sized(&at)
        elif amount.form != MISSING:
            amount.digits = read_integer(&at)
        if amount.form == ENCODED and self.needs & SUM:  # Only Python could multiply it.
            count, repeats = 1, count
        self.key.size = self.shown.size = self.spellings.size = self.summary.size = 0
        summarise(
            self.summary, self.needs, amount, value, count, between(at, counted.data + counted.size)
        )
        self.key.append(group)
        self.key.push(END_OF_KEY)
        self.key.append(after(key, group.size))
        for _repeat in range(repeats):
            self.out.add_record(self.key.view(), self.summary.view())
        if amount.form == MISSING:
            return 0
        self.fraction.size = 0
        if DECIMAL <= amount.form < BINARY:
            cut_fraction(&amount, self.fraction)
        if amount.form == ENCODED and value.data[0] == PICKLE:
            self.show_pickle(value)
        else:
            put_value(self.shown, amount, value)
        at, self.key.size = self.shown.data, group.size
        put_ordered(self.key, self.spellings, &at)
        self.key.append(self.fraction.view())
        for _repeat in range(repeats):
            self.out.add_record(self.key.view(), self.summary.view())
        return 0

    cdef int show_pickle(self, Span value) except -1 with gil:
        cdef const uint8_t* at = value.data
        cdef bytes digits
        found = read_object(&at)
        if type(found) is not objects().Unrounded:
            return self.shown.append(value)
        whole, digits = objects().whole_and_digits(found)
        self.fraction.extend(<const char*>digits, len(digits))
        return put_object(self.shown, whole)


cdef int cut_fraction(Number* decimal, Bytes out) except -1 nogil:
    """Leave the floor, and write the digits of the rest without the zeros at their end."""
    cdef size_t place = decimal.form - DECIMAL
    cdef uint8_t* digits = out.reserve(place)
    cdef int64_t whole = decimal.digits, digit
    while place:
        place -= 1
        digit = whole % 10  # As in C, so it may be negative.
        whole, digits[place] = whole // 10 - (digit < 0), digit + 10 * (digit < 0)
        if digit and not out.size:
            out.size = place + 1
    decimal[0] = number(whole, INTEGER)
    return 0
