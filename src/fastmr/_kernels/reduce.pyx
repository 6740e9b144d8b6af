"""Native reducers: cursors that fold the summaries of each key into one record."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport Span, after, read_varint, same, span, starts_with
from .cursor cimport Cursor
from .keys cimport END_OF_KEY, group_size
from .memory cimport Bytes
from .numbers cimport INTEGER, Exact, exact
from .summary cimport ORDER, SUM, Summary
from .values cimport (
    FLOAT, INT, LIST, NONE, PICKLE, TUPLE, objects, put_integer, put_object, put_rounded,
    put_tagged, read_double, read_exact, read_object, read_tag,
)

cdef enum Answer:
    COUNT
    TOTAL
    MEAN
    SINGLE_MEAN
    MINIMUM
    MAXIMUM
    EARLIEST
    MEDIAN
    DISTINCT

ANSWERS = {
    "count": COUNT, "sum": TOTAL, "mean": MEAN, "mean32": SINGLE_MEAN, "min": MINIMUM,
    "max": MAXIMUM, "first": EARLIEST, "median": MEDIAN, "distinct": DISTINCT,
}


cdef class Fold(Cursor):
    """`source` is always one record ahead, so the current key is a copy."""

    cdef Cursor source
    cdef Summary summary
    cdef Bytes held_key, held_value
    cdef bint started, more

    def __init__(self, Cursor source not None, int needs):
        self.source, self.typed, self.summary = source, source.typed, Summary(needs)
        self.held_key, self.held_value = Bytes(), Bytes()

    cdef inline int start_key(self) except -1 nogil:
        if not self.started:
            self.started, self.more = True, self.source.advance()
        if self.more:
            self.held_key.assign(self.source.key)
            self.key = self.held_key.view()
        return self.more

    cdef inline int next_has_key(self) except -1 nogil:
        self.more = self.source.advance()
        return self.more and same(self.source.key, self.key)

    cdef inline int read_key(self) except -1 nogil:
        """True if it has one record, which is then in `held_value`. More go into `summary`."""
        self.held_value.assign(self.source.value)
        if not self.next_has_key():
            return True
        self.summary.clear()
        self.summary.absorb(self.held_value.view())
        self.summary.absorb(self.source.value)
        while self.next_has_key():
            self.summary.absorb(self.source.value)
        return False


@cython.final
cdef class Combined(Fold):
    """One summary for each key."""

    cdef int advance(self) except -1 nogil:
        if not self.start_key():
            return False
        if not self.read_key():
            self.held_value.size = 0
            self.summary.write(self.held_value)
        self.value = self.held_value.view()
        return True


@cython.final
cdef class Reduced(Fold):
    """One final value for each group: an answer, or with `as_tuple` a tuple of them."""

    cdef Bytes answers, previous, lower
    cdef bint as_tuple
    cdef int only_answer  # or -1
    cdef Summary one, middle
    cdef uint64_t seen, distinct

    def __init__(self, Cursor source, int needs, bytes answers, bint as_tuple):
        super().__init__(source, needs)
        self.answers, self.as_tuple = Bytes(answers), as_tuple
        self.only_answer = -1 if as_tuple else answers[0]
        self.one, self.middle = Summary(needs), Summary(SUM)
        self.previous, self.lower = Bytes(), Bytes()

    cdef int advance(self) except -1 nogil:
        cdef size_t i
        if not self.start_key():
            return False
        if self.typed:
            self.summary.clear()
            self.read_group(span(self.key.data, group_size(self.key)))
        elif self.read_key():
            if self.answer_alone():
                return True
            self.summary.clear()
            self.summary.absorb(self.held_value.view())
        self.held_value.size = 0
        if self.as_tuple:
            put_tagged(self.held_value, TUPLE, self.answers.size)
        for i in range(self.answers.size):
            self.write_answer(<Answer>self.answers.data[i], self.held_value)
        self.value = self.held_value.view()
        return True

    cdef inline int answer_alone(self) except -1 nogil:
        """The count or the integer sum of a key that has one summary can be read off it."""
        cdef const uint8_t* at = self.held_value.data
        cdef uint64_t count = read_varint(&at)
        if self.only_answer == COUNT:
            self.held_value.size = 0
            put_integer(self.held_value, count)
            self.value = self.held_value.view()
            return True
        if self.only_answer == TOTAL and count and at[0] == INT:
            self.value = after(self.held_value.view(), at - self.held_value.data)
            return True
        return False

    cdef int read_group(self, Span group) except -1 nogil:
        self.seen = self.distinct = self.previous.size = 0
        self.middle.clear()
        while self.more and starts_with(self.source.key, group):
            if self.summary.needs & ORDER and self.source.key.data[group.size] != END_OF_KEY:
                self.count_value(after(self.source.key, group.size))
            else:
                self.summary.absorb(self.source.value)
            self.more = self.source.advance()
        return self.end_value()

    cdef int count_value(self, Span value) except -1 nogil:
        """Take the next of a key's values in order. Their total count is known by now."""
        if not same(value, self.previous.view()):
            self.end_value()
            self.previous.assign(value)
            self.distinct += 1
        return self.one.absorb(self.source.value)

    cdef inline int end_value(self) except -1 nogil:
        """Equal values count as one, the least: 3 and not 3.0, however they were combined."""
        cdef uint64_t start = self.seen
        self.seen += self.one.count
        if self.one.least.size and self.summary.needs & SUM:
            if start <= (self.summary.count - 1) // 2 < self.seen:
                self.lower.assign(self.one.least.view())
                self.middle.add(self.lower.view())
            if start <= self.summary.count // 2 < self.seen:
                self.middle.add(self.one.least.view())
        self.one.clear()
        return 0

    cdef int write_answer(self, Answer answer, Bytes out) except -1 nogil:
        cdef Span first
        if answer == COUNT or answer == DISTINCT:
            return put_integer(out, self.summary.count if answer == COUNT else self.distinct)
        if self.summary.count == 0:
            return out.push(NONE)
        if answer == TOTAL:
            return self.summary.write_sum(out)
        if answer == MEAN or answer == SINGLE_MEAN:
            return self.summary.write_mean(out, answer == SINGLE_MEAN)
        if answer == MINIMUM:
            return self.put_final(out, self.summary.least.view())
        if answer == MAXIMUM:
            return self.put_final(out, self.summary.most.view())
        if answer == EARLIEST:
            first = self.summary.first.view()
            return self.put_final(out, after(first, 1 + first.data[0]))
        if is_nan(self.summary.least.view()):  # NaN is the least wherever there is one.
            return out.append(self.summary.least.view())
        if self.summary.count % 2:
            return self.put_final(out, self.lower.view())
        self.middle.count = 2
        return self.middle.write_mean(out, False)

    cdef int put_final(self, Bytes out, Span value) except -1 nogil:
        cdef const uint8_t* at = value.data
        cdef Exact number = exact(0, INTEGER)
        if value.data[0] in (PICKLE, LIST) and self.summary.needs & (SUM | ORDER):
            with gil:  # It may be, or hold, an Unrounded.
                return put_object(out, objects().rounded(read_object(&at)))
        return put_rounded(out, number) if read_exact(&at, &number) else out.append(value)


cdef inline bint is_nan(Span value) noexcept nogil:
    return read_tag(&value.data) == FLOAT and isnan(read_double(&value.data))
