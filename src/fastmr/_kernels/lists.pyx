"""Read a key's lists of numbers, as often as is needed, and give each number a code.

The code is its nearest double, in bits that keep the order. A greater number never has a less one.
"""

cimport cython
from libc.math cimport ldexp

from .bits cimport between, likely
from .keys cimport ordered_bits
from .listed cimport OTHER, read_listed
from .memory cimport checkpoint
from .numbers cimport BINARY, DECIMAL, INTEGER, Number, widened
from .values cimport (
    FLOAT, objects, put_exact, put_nearest, read_double, read_object, read_tag, read_value,
)

cdef enum:
    FORMS = 2048

# What a form's digits are divided by, or 0 where no double is exactly that.
cdef double divisors[FORMS]
cdef int scale
divisors[INTEGER] = 1
for scale in range(23):
    divisors[DECIMAL + scale] = <object>10 ** <object>scale
for scale in range(1024):
    divisors[BINARY + scale] = ldexp(1, scale)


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
        cdef double nearest, slowly = 0
        cdef Number amount
        cdef bint exact_operands
        while at < end and count < DECODED:
            self.starts[count], exact_operands = at, False
            if likely(at[0] != OTHER):
                amount = read_listed(&at)
                exact_operands = amount.form == INTEGER or (
                    <uint64_t>((amount.digits >> 53) + 1) <= 1 and divisors[amount.form] != 0
                )
            if likely(exact_operands):
                nearest = amount.digits / divisors[amount.form]
            else:
                at = self.starts[count] + self.nearest(count, &slowly)
                nearest = slowly
            self.codes[count] = ordered_bits(nearest)
            count += 1
        self.starts[count], self.count, self.unread = at, count, between(at, end)
        return 0

    cdef int nearest(self, size_t i, double* out) except -1 nogil:
        """For what no single division rounds rightly. Returns the number's size in the list."""
        cdef const uint8_t* at = self.starts[i]
        cdef const uint8_t* value = at + 1
        if at[0] == OTHER:
            at += 1
            read_value(&at)
        else:
            self.spare.size = 0
            put_nearest(self.spare, widened(read_listed(&at)))
            value = self.spare.data
        if value[0] == FLOAT:
            read_tag(&value)
            out[0] = read_double(&value)
        else:
            with gil:
                out[0] = objects().nearest(read_object(&value))
        self.has_nan |= out[0] != out[0]
        return <int>(at - self.starts[i])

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
