"""Streaming's `aggregate` reducer: a key's `Type:` says what becomes of its values."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from .bits cimport Span, after, as_bytes, precedes, same, span
from .cursor cimport Cursor
from .digits cimport write_double, write_integer
from .memory cimport Bytes
from .numbers cimport (
    DECIMAL, INTEGER, Exact, Number, add_exactly, divide, exact, parse_number, widened,
)
from .piped cimport counted_value
from .values cimport exact_object

cdef enum Kind:
    LONG_SUM
    LONG_MAX
    LONG_MIN
    DOUBLE_SUM
    TEXT_MAX
    TEXT_MIN
    DISTINCT
    HISTOGRAM

cdef Bytes NAMES = Bytes(b"".join([name.encode().ljust(16, b"\0") for name in (
    "LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum", "StringValueMax",
    "StringValueMin", "UniqValueCount", "ValueHistogram",
)]))

cdef struct Frequency:
    int64_t times, values  # So many values came so many times.


@cython.final
cdef class Aggregated(Cursor):
    """Each key without its type, and its answer as text. `pairs` is always one record ahead.

    What is rare is left to the functions of `helper`: see `fastmr.streaming.aggregate`.
    """

    cdef Cursor pairs
    cdef object helper, rest
    cdef bint started, more
    cdef Bytes group, answer, last, frequencies

    def __init__(self, Cursor pairs not None, helper):
        self.pairs, self.helper = pairs, helper
        self.group, self.answer, self.last, self.frequencies = Bytes(), Bytes(), Bytes(), Bytes()

    cdef int advance(self) except -1 nogil:
        cdef int kind
        if not self.started:
            self.started, self.more = True, self.pairs.advance()
        if not self.more:
            return False
        self.group.assign(self.pairs.key)
        self.answer.size = 0
        kind = self.read_kind()
        if kind <= LONG_MIN:
            self.fold_longs(kind)
        elif kind == DOUBLE_SUM:
            self.add_doubles()
        elif kind <= TEXT_MIN:
            self.choose_text(kind == TEXT_MAX)
        else:
            self.count_values(kind == HISTOGRAM)
        self.value = self.answer.view()
        return True

    cdef inline int next_in_group(self) except -1 nogil:
        self.more = self.pairs.advance()
        return self.more and same(self.pairs.key, self.group.view())

    cdef int read_kind(self) except -1 nogil:
        cdef const uint8_t* colon = <const uint8_t*>memchr(self.group.data, b":", self.group.size)
        cdef size_t size = colon - self.group.data if colon else 0
        cdef int kind
        for kind in range(HISTOGRAM + 1):
            if size == (12 if kind <= LONG_MIN else 14) and same(
                span(self.group.data, size), span(NAMES.data + 16 * kind, size)
            ):
                self.key = after(self.group.view(), size + 1)
                return kind
        with gil:
            raise self.helper.unknown_type(bytes(self.group))

    cdef int read_long(self, Span text, int64_t* out) except -1 nogil:
        cdef Number number
        if text.size and parse_number(text, b".", &number) and number.form == INTEGER:
            out[0] = number.digits
        else:
            with gil:
                out[0] = self.helper.read_long(bytes(self.group), as_bytes(text))
        return 0

    cdef int fold_longs(self, int kind) except -1 nogil:
        cdef int64_t value = 0
        cdef Exact total
        self.read_long(self.pairs.value, &value)
        total = exact(value, INTEGER)
        while self.next_in_group():
            self.read_long(self.pairs.value, &value)
            if kind == LONG_SUM:
                total.digits += value
            elif (value > total.digits) == (kind == LONG_MAX):
                total.digits = value
        if total.digits == <int64_t>total.digits:
            return write_integer(self.answer, <int64_t>total.digits)
        with gil:
            return self.say(exact_object(total))

    cdef int add_doubles(self) except -1 nogil:
        """What `total` cannot take is added up in `rest`."""
        cdef Exact total = exact(0, DECIMAL)
        cdef Number number
        cdef double nearest = 0
        cdef Span text
        while True:
            text = self.pairs.value
            if not (
                text.size and parse_number(text, b".", &number)
                and add_exactly(&total, widened(number))
            ):
                with gil:
                    self.rest = self.helper.add_double(self.rest, bytes(self.group), as_bytes(text))
            if not self.next_in_group():
                break
        if self.rest is None and (total.digits == 0 or divide(total, 1, False, &nearest)):
            return write_double(self.answer, nearest)
        with gil:
            self.say(self.helper.rounded(self.rest, exact_object(total)))
            self.rest = None
        return 0

    cdef int choose_text(self, bint greatest) except -1 nogil:
        self.answer.assign(self.pairs.value)
        while self.next_in_group():
            if precedes(self.answer.view(), self.pairs.value) == greatest:
                self.answer.assign(self.pairs.value)
        return 0

    cdef int count_values(self, bint histogram) except -1 nogil:
        """Equal values come together."""
        cdef int64_t distinct = 0, times = 0, weight
        cdef bint more = True
        cdef Span value = counted_value(self.pairs.key, self.pairs.value)
        self.frequencies.size = 0
        while more:
            self.last.assign(value)
            times, distinct = 0, distinct + 1
            while more and same(value, self.last.view()):
                weight = 1
                if value.size < self.pairs.value.size:
                    self.read_long(after(self.pairs.value, value.size + 1), &weight)
                times += weight
                more = self.next_in_group()
                if more:
                    value = counted_value(self.pairs.key, self.pairs.value)
            if histogram:
                self.note_frequency(times)
        if not histogram:
            return write_integer(self.answer, distinct)
        with gil:
            return self.say(self.helper.histogram(bytes(self.frequencies)))

    cdef int note_frequency(self, int64_t times) except -1 nogil:
        """Of n records, about √(2n) frequencies can differ, and the common ones are found first."""
        cdef Frequency* seen = <Frequency*>self.frequencies.data
        cdef Frequency new = Frequency(times, 1)
        cdef size_t i
        for i in range(self.frequencies.size // sizeof(Frequency)):
            if seen[i].times == times:
                seen[i].values += 1
                seen[i], seen[i // 2] = seen[i // 2], seen[i]
                return 0
        return self.frequencies.extend(&new, sizeof(Frequency))

    cdef int say(self, object answer) except -1:
        cdef bytes text = str(answer).encode()
        return self.answer.extend(<const char*>text, len(text))
