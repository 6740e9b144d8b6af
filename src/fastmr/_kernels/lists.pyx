"""Read a key's lists of numbers, as often as is needed, and give each number a code.

The code is a double near it, in bits that keep the order. It takes three roundings, so numbers
are sure to be in the order of their codes only where those differ by more than SLACK.
"""

cimport cython
from libc.math cimport ldexp

from .bits cimport between, likely
from .keys cimport ordered_bits
from .listed cimport OTHER, read_listed
from .memory cimport checkpoint
from .numbers cimport BINARY, DECIMAL, FINEST_DECIMAL, INTEGER, Number, widened
from .values cimport FLOAT, objects, put_exact, read_double, read_object

cdef enum:
    FINEST_BINARY = 1074  # that of the least double

cdef double units[BINARY + FINEST_BINARY + 1]  # for each form
cdef int scale
units[INTEGER] = 1
for scale in range(FINEST_DECIMAL + 1):
    units[DECIMAL + scale] = float(f"1e-{scale}")
for scale in range(FINEST_BINARY + 1):
    units[BINARY + scale] = ldexp(1, -scale)


@cython.final
cdef class ListReader:
    """Reads `first` and then, if there are more, the lists in the summaries of `rest()`."""

    def __init__(self, int needs):
        self.summary, self.spare = Summary(needs), Bytes()

    cdef void use(self, Span first, bint has_rest) noexcept nogil:
        self.first, self.has_rest = first, has_rest
        self.is_whole = self.has_nan = False

    cdef int rewind(self) except -1 nogil:
        self.unread, self.pending = self.first, True
        return self.open_rest() if self.has_rest else 0

    cdef int open_rest(self) except -1 with gil:
        self.cursor = None  # Its buffers go before the next one's come.
        self.cursor = <Cursor?>self.rest()
        return 0

    cdef int read(self) except -1 nogil:
        """Fill `codes` and say how many there are. A few numbers are decoded only once."""
        cdef bint at_start = self.pending
        self.pending = False
        if self.is_whole:
            return self.count if at_start else 0
        while self.unread.size == 0:
            if not (self.has_rest and self.read_record()):
                return 0
        self.decode()
        self.is_whole = at_start and self.unread.size == 0 and not self.has_rest
        self.reads += 1
        if self.reads % 256 == 0:
            checkpoint()
        return self.count

    cdef int read_record(self) except -1 nogil:
        if not self.cursor.advance():
            return False
        self.summary.clear()
        self.summary.absorb(self.cursor.value)
        self.unread = self.summary.listed.view()
        return True

    cdef int decode(self) except -1 nogil:
        cdef const uint8_t* at = self.unread.data
        cdef const uint8_t* end = at + self.unread.size
        cdef size_t count = 0
        cdef Number amount
        cdef double near
        while at < end and count < DECODED:
            self.starts[count] = at
            if likely(at[0] != OTHER):
                amount = read_listed(&at)
                near = amount.digits * units[amount.form]
            else:
                at += 1 + self.read_other(at + 1)
                near = self.other
            self.codes[count] = ordered_bits(near)
            count += 1
        self.starts[count], self.count, self.unread = at, count, between(at, end)
        return 0

    cdef Py_ssize_t read_other(self, const uint8_t* value) except -1 nogil:
        """Put the nearest double into `other`, and return the value's size."""
        cdef const uint8_t* at = value
        if value[0] == FLOAT:
            at += 1
            self.other = read_double(&at)
        else:
            with gil:
                self.other = objects().nearest(read_object(&at))
        self.has_nan |= self.other != self.other
        return at - value

    cdef int value(self, size_t i, Span* out) except -1 nogil:
        """Encoded, and valid until the next is asked for."""
        cdef const uint8_t* at = self.starts[i]
        if at[0] == OTHER:
            out[0] = between(at + 1, self.starts[i + 1])
            return 0
        self.spare.size = 0
        put_exact(self.spare, widened(read_listed(&at)))
        out[0] = self.spare.view()
        return 0
