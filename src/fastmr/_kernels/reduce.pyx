"""Native reducers: cursors that fold the summaries of each key into one record."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport Span, after, as_bytes, read_varint, same, span, starts_with, unlikely
from .cursor cimport Cursor
from .keys cimport DISTINCT_VALUE, group_size
from .memory cimport Bytes
from .numbers cimport INTEGER, Exact, exact
from .summary cimport DISTINCT, LISTED, SUM, Selection, Summary
from .values cimport (
    INT, LIST, NONE, PICKLE, TUPLE, objects, put_integer, put_object, put_rounded, put_tagged,
    read_exact, read_object,
)

cdef enum:
    LIST_IN_RECORD = 16 << 10  # bytes

cdef enum Answer:
    COUNT
    TOTAL
    MEAN
    SINGLE_MEAN
    MINIMUM
    MAXIMUM
    EARLIEST
    MEDIAN
    DISTINCT_COUNT

ANSWERS = {
    "count": COUNT, "sum": TOTAL, "mean": MEAN, "mean32": SINGLE_MEAN, "min": MINIMUM,
    "max": MAXIMUM, "first": EARLIEST, "median": MEDIAN, "distinct": DISTINCT_COUNT,
}


cdef class Fold(Cursor):
    """`source` is always one record ahead, so the current key is a copy."""

    cdef Cursor source
    cdef Summary summary
    cdef Bytes held_key, held_value
    cdef bint started, more
    cdef size_t longest_list

    def __init__(self, Cursor source not None, int needs):
        self.source, self.typed, self.summary = source, source.typed, Summary(needs)
        self.held_key, self.held_value, self.longest_list = Bytes(), Bytes(), LIST_IN_RECORD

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
        while self.absorb() and self.next_has_key():
            pass
        return False

    cdef inline int absorb(self) except -1 nogil:
        """Add the source's summary, or return False and leave it for another record."""
        if unlikely(self.summary.listed.size > self.longest_list) and self.is_done_listing():
            return False
        self.summary.absorb(self.source.value)
        return True

    cdef int is_done_listing(self) except -1 nogil:
        return True


@cython.final
cdef class Combined(Fold):
    """One summary for each key, or several if it has a long list."""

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
    """One final value for each group: an answer, or with `as_tuple` a tuple of them.

    Only about `room` bytes of a list are held. The rest is read from the source's `bookmark`.
    """

    cdef Bytes answers, previous
    cdef bint as_tuple
    cdef int only_answer  # or -1
    cdef Selection middle
    cdef Summary two
    cdef size_t held  # how much of the list is held, or 0 for all
    cdef uint64_t distinct

    def __init__(self, Cursor source, int needs, bytes answers, bint as_tuple, size_t room):
        super().__init__(source, needs)
        self.answers, self.as_tuple = Bytes(answers), as_tuple
        self.only_answer = -1 if as_tuple else answers[0]
        self.previous, self.longest_list = Bytes(), room
        if needs & LISTED:
            from fastmr._kernels.middle import Middle

            self.middle, self.two = Middle(needs), Summary(SUM)

    cdef int advance(self) except -1 nogil:
        cdef size_t i
        if not self.start_key():
            return False
        self.held = 0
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
        cdef const uint8_t* summary
        cdef Span behind
        self.distinct = self.previous.size = 0
        while self.more and starts_with(self.source.key, group):
            behind = after(self.source.key, group.size)
            if behind.size == 0 or behind.data[0] != DISTINCT_VALUE:
                self.absorb()
            elif behind.size == 1:
                summary = self.source.value.data
                self.distinct += read_varint(&summary)
            elif not same(behind, self.previous.view()):
                self.previous.assign(behind)
                self.distinct += 1
            self.more = self.source.advance()
        return 0

    cdef int is_done_listing(self) except -1 nogil:
        """The rest of a long list stays in the runs, and is read from there when it is needed."""
        if self.held == 0:
            self.held = self.summary.listed.size
            self.mark_rest()
        self.summary.listed.size = self.held
        return False

    cdef int mark_rest(self) except -1 with gil:
        end = as_bytes(self.key) + b"\0"
        if self.typed:
            end = end[:group_size(self.key)] + bytes([DISTINCT_VALUE])
        self.middle.go_on_with(self.source.bookmark(end))
        return 0

    cdef int write_answer(self, Answer answer, Bytes out) except -1 nogil:
        cdef Span first = self.summary.first.view()
        if answer == COUNT or answer == DISTINCT_COUNT:
            return put_integer(out, self.summary.count if answer == COUNT else self.distinct)
        if answer == MEDIAN:
            return self.write_median(out)
        if answer == EARLIEST and first.size:
            return self.put_final(out, after(first, 1 + first.data[0]))
        if self.summary.count == 0:
            return out.push(NONE)
        if answer == TOTAL:
            return self.summary.write_sum(out)
        if answer == MEAN or answer == SINGLE_MEAN:
            return self.summary.write_mean(out, answer == SINGLE_MEAN)
        if answer == MINIMUM:
            return self.put_final(out, self.summary.least.view())
        return self.put_final(out, self.summary.most.view())

    cdef int write_median(self, Bytes out) except -1 nogil:
        cdef Span listed = self.summary.listed.view()
        self.middle.find(span(listed.data, self.held or listed.size), self.held > 0)
        if self.middle.count == 0:
            return out.push(NONE)
        if self.middle.count % 2:
            return self.put_final(out, self.middle.lower.view())
        self.two.clear()
        self.two.add(self.middle.lower.view())
        self.two.add(self.middle.upper.view())
        self.two.count = 2
        return self.two.write_mean(out, False)

    cdef int put_final(self, Bytes out, Span value) except -1 nogil:
        cdef const uint8_t* at = value.data
        cdef Exact number = exact(0, INTEGER)
        if value.data[0] in (PICKLE, LIST) and self.summary.needs & (SUM | DISTINCT | LISTED):
            with gil:  # It may be, or hold, an Unrounded.
                return put_object(out, objects().rounded(read_object(&at)))
        return put_rounded(out, number) if read_exact(&at, &number) else out.append(value)
