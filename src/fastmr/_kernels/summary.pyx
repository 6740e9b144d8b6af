"""What native reducers keep of a key's values, in a form that combines in any order.

    summary = varint count | sum | least | most | sized origin | first value | list

Only the parts that the job needs are there. With a count of 0 there is no sum, least or most, and
with an empty origin no first value. First values and the numbers of Median's list (`listed.pxd`)
set out in summaries of their own, in which they are not counted. A lone 0 is an empty summary.
"""

cimport cython
from libc.stdint cimport uint8_t

from .bits cimport between, precedes, read_sized, read_varint, span
from .digits cimport shortest_single
from .listed cimport OTHER, put_listed
from .numbers cimport (
    ENCODED, INCOMPARABLE, INTEGER, MISSING, add_exactly, compare, divide, exact, widened,
)
from .values cimport (
    INT, TEXT, exact_object, is_small_integer, objects, put_double, put_exact, put_object,
    put_rounded, read_exact, read_integer, read_object, read_value,
)

NEEDS_SUM, NEEDS_LEAST, NEEDS_MOST, NEEDS_FIRST = SUM, LEAST, MOST, FIRST
NEEDS_DISTINCT, NEEDS_LISTED = DISTINCT, LISTED


cdef int summarise(Bytes out, int needs, Number amount, Span value) except -1 nogil:
    """Write the summary of one pair, but for its first value. If it is LISTED, it is only that."""
    cdef bint counted = amount.form != MISSING and not needs & LISTED
    cdef int bit
    out.push(counted)
    for bit in range(3 * counted):
        if needs & SUM << bit:  # then LEAST, then MOST
            if amount.form == ENCODED:
                out.append(value)
            else:
                put_exact(out, widened(amount))
    if needs & FIRST:
        out.push(0)
    if needs & LISTED and amount.form == ENCODED:
        out.push(OTHER)
        out.append(value)
    elif needs & LISTED and amount.form != MISSING:
        out.end_at(put_listed(out.reserve(16), amount))
    return 0


@cython.final
cdef class Summary:
    """Summaries added together. What 128 bits cannot hold of the sum is in `overflow`."""

    def __init__(self, int needs):
        self.needs = needs
        self.least, self.most, self.first, self.listed = Bytes(), Bytes(), Bytes(), Bytes()

    cdef int absorb(self, Span summary) except -1 nogil:
        cdef const uint8_t* at = summary.data
        cdef uint64_t count = read_varint(&at)
        cdef int parts = self.needs if count else 0
        cdef const uint8_t* end = summary.data + summary.size
        cdef const uint8_t* first
        cdef Span origin
        self.count += count
        if parts & SUM:
            self.add(read_value(&at))
        if parts & LEAST:
            keep_extreme(self.least, read_value(&at), -1)
        if parts & MOST:
            keep_extreme(self.most, read_value(&at), 1)
        if self.needs & FIRST and at < end:
            first = at
            origin = read_sized(&at)
            if origin.size:
                read_value(&at)
                if self.first.size == 0 or precedes(origin, origin_of(self.first.view())):
                    self.first.assign(between(first, at))
        if self.needs & LISTED:
            self.listed.append(between(at, end))
        return 0

    cdef int add(self, Span value) except -1 nogil:
        cdef const uint8_t* at = value.data
        cdef Exact term = exact(0, INTEGER)
        if value.data[0] == INT and is_small_integer(self.total):
            at += 1
            self.total.digits += read_integer(&at)
            return 0
        if read_exact(&at, &term) and add_exactly(&self.total, term):
            return 0
        return self.add_object(value)

    cdef int add_object(self, Span value) except -1 with gil:
        self.overflow = objects().add(self.total_object(), read_object(&value.data))
        self.total, self.overflowed = exact(0, INTEGER), True
        return 0

    cdef object total_object(self):
        total = exact_object(self.total)
        return objects().add(self.overflow, total) if self.overflowed else total

    cdef int write(self, Bytes out) except -1 nogil:
        out.append_varint(self.count)
        if self.count and self.needs & SUM:
            if self.overflowed:
                self.write_object(out, False)
            else:
                put_exact(out, self.total)
        out.append(self.least.view())
        out.append(self.most.view())
        out.append(self.first.view())
        if self.needs & FIRST and self.first.size == 0:
            out.push(0)
        return out.append(self.listed.view())

    cdef int write_sum(self, Bytes out) except -1 nogil:
        return self.write_object(out, True) if self.overflowed else put_rounded(out, self.total)

    cdef int write_object(self, Bytes out, bint rounded) except -1 with gil:
        total = self.total_object()
        return put_object(out, objects().rounded(total) if rounded else total)

    cdef int write_mean(self, Bytes out, bint single) except -1 nogil:
        cdef double mean = 0
        if self.overflowed or not divide(self.total, self.count, single, &mean):
            return self.write_mean_object(out, single)
        return put_double(out, shortest_single(mean) if single else mean)

    cdef int write_mean_object(self, Bytes out, bint single) except -1 with gil:
        cdef double mean = objects().mean(self.total_object(), self.count, single)
        return put_double(out, shortest_single(mean) if single else mean)


cdef class Selection:
    """What a reducer sees of `Middle`, whose module only a job with a Median loads.

    `find` leaves the `count` of numbers, the `lower` middle one and, of two, the `upper`.
    """

    cdef int find(self, Span listed, bint has_rest) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef inline Span origin_of(Span first) noexcept nogil:
    return span(first.data + 1, first.data[0])


cdef int keep_extreme(Bytes kept, Span value, int direction) except -1 nogil:
    """Between equal values the encoding decides, so 3 beats 3.0 in whatever order they come."""
    cdef int order = direction
    if kept.size:
        order = compare_values(value, kept.view(), direction)
    if order == direction or order == 0 and precedes(value, kept.view()):
        kept.assign(value)
    return 0


cdef int compare_values(Span a, Span b, int nan_order) except -2 nogil:
    cdef const uint8_t* at_a = a.data
    cdef const uint8_t* at_b = b.data
    cdef Exact x = exact(0, INTEGER), y = x
    cdef int order = INCOMPARABLE
    if a.data[0] == TEXT and b.data[0] == TEXT:
        at_a, at_b = at_a + 1, at_b + 1
        a, b = read_sized(&at_a), read_sized(&at_b)
        return <int>precedes(b, a) - <int>precedes(a, b)
    if read_exact(&at_a, &x) and read_exact(&at_b, &y):
        order = compare(x, y)
    return compare_objects(a, b, nan_order) if order == INCOMPARABLE else order


cdef int compare_objects(Span a, Span b, int nan_order) except -2 with gil:
    return objects().compare(read_object(&a.data), read_object(&b.data), nan_order)
