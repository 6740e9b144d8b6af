"""The stages of CountDistinct. They make a record of each distinct value, or count them at once.

    pairs -> PairPacker -> Combiner -> PairUnpacker -> (keys are respelled) -> DistinctKeys
                                    -> PairKeys -> Combiner -> TypedKeys

Equal pairs are combined first, so the costly steps see each of them once. The second way is for
tables that in the end hold every pair, and none in two spellings.

    packed pair = varint size | key | varint form + 2 | digits, or the bytes of an ENCODED value
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from .batch cimport Batch, Sink, Stage, put_value
from .bits cimport (
    LONGEST_VARINT, PADDING, Span, between, copy, put_sized, put_uneven_varint, put_varint,
    read_sized, read_varint, span,
)
from .keys cimport DISTINCT_VALUE, group_size, put_ordered
from .memory cimport Bytes
from .numbers cimport BINARY, DECIMAL, ENCODED, INTEGER, MISSING, Number, number
from .values cimport PICKLE, TEXT, objects, put_object, read_integer, read_object, zigzag

cdef uint8_t empty_summary[1 + PADDING]


@cython.final
cdef class PairPacker(Stage):
    """Makes each whole pair a key, unless its value is missing."""

    cdef readonly bint ambiguous  # Some value may equal one that is packed otherwise.

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            if batch.numbers[i].form != MISSING:
                self.write(self.out.kept, batch.keys[i], batch.numbers[i], batch.values[i])
        return self.out.send()

    cdef inline int write(self, Bytes out, Span key, Number amount, Span value) except -1 nogil:
        cdef size_t start = out.size
        cdef size_t size = key.size + (value.size if amount.form == ENCODED else 0)
        cdef uint8_t* at = out.reserve(size + 3 * LONGEST_VARINT)
        while DECIMAL < amount.form < BINARY and amount.digits % 10 == 0:
            amount = number(amount.digits // 10, amount.form - 1)
        if amount.form == DECIMAL:
            amount.form = INTEGER
        if amount.form >= BINARY or amount.form == ENCODED and value.data[0] != TEXT:
            self.ambiguous = True
        at = put_varint(put_sized(at, key), amount.form - ENCODED)
        if amount.form == ENCODED:
            out.end_at(copy(at, value))
        else:
            out.end_at(put_uneven_varint(at, zigzag(amount.digits)))
        return self.out.add_written(start, out.size, number(1, INTEGER), span(key.data, 0))


@cython.final
cdef class PairUnpacker(Stage):
    """Makes packed pairs what they were."""

    cdef int take(self, Batch batch) except -1 nogil:
        cdef const uint8_t* at
        cdef Number amount
        cdef Span key
        cdef size_t i
        for i in range(batch.count):
            at = batch.keys[i].data
            key = read_sized(&at)
            amount = number(0, <int64_t>read_varint(&at) + ENCODED)
            if amount.form != ENCODED:
                amount.digits = read_integer(&at)
            self.out.add(key, amount, between(at, batch.keys[i].data + batch.keys[i].size))
        return self.out.send()


@cython.final
cdef class PairKeys(Stage):
    """Leaves the keys of packed pairs, to be counted."""

    cdef int take(self, Batch batch) except -1 nogil:
        cdef const uint8_t* at
        cdef size_t i
        for i in range(batch.count):
            at = batch.keys[i].data
            self.out.add(read_sized(&at), number(0, INTEGER), span(at, 0))
        return self.out.send()


@cython.final
cdef class DistinctKeys(Stage):
    """Gives each pair the key `group | DISTINCT_VALUE | value`, which equal values share.

    A decimal from text is not rounded: it is the integer below it, and then a byte for each digit
    of the rest.
    """

    cdef Bytes shown, spellings, fraction

    def __init__(self, Sink sink):
        super().__init__(sink)
        self.shown, self.spellings, self.fraction = Bytes(), Bytes(), Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.write(self.out.kept, batch.keys[i], batch.numbers[i], batch.values[i])
        return self.out.send()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.shown = Bytes()
        Stage.flush(self)

    cdef inline int write(self, Bytes out, Span key, Number amount, Span value) except -1 nogil:
        cdef const uint8_t* at = value.data
        cdef size_t start = out.size
        self.shown.size = self.spellings.size = self.fraction.size = 0
        if DECIMAL <= amount.form < BINARY:
            cut_fraction(&amount, self.fraction)
        if amount.form != ENCODED:
            put_value(self.shown, amount, value)
        elif value.data[0] == PICKLE:
            self.show_pickle(value)
        if self.shown.size:
            at = self.shown.data
        out.append(span(key.data, group_size(key)))
        out.push(DISTINCT_VALUE)
        put_ordered(out, self.spellings, &at)
        out.append(self.fraction.view())
        return self.out.add_written(start, out.size, number(0, ENCODED), span(empty_summary, 1))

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
