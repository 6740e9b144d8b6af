"""What the field of a value says: a number, text, or that the value is missing."""

cimport cython
from libc.string cimport memchr

from .bits cimport PADDING, read_sized, span
from .numbers cimport DECIMAL, ENCODED, MISSING, compare, parse_number, widened
from .values cimport put_text

# The bytes beyond ASCII are those of full-width digits.
cdef const char* NUMERALS = b"0123456789+-\xef\xbc\x90\x91\x92\x93\x94\x95\x96\x97\x98\x99.,' eE"

cdef enum:
    LONGEST_GROUPED = 32
    OF_INTEGERS = 24  # of the NUMERALS
    OF_NUMBERS = 30


@cython.final
cdef class ValueReader:
    """Reads the values of tables with this layout."""

    def __init__(self, layout):
        cdef Number found
        cdef Bytes text
        self.numeric = layout.numeric
        self.mark = ord(layout.decimal or ".")
        if layout.decimal and layout.numeric:
            self.group = ord("," if layout.decimal == "." else ".")
        self.ambiguous_form = DECIMAL + 3 if layout.sep == ";" and not layout.decimal else ENCODED
        self.missing_marks, self.missing_numbers = Bytes(), Bytes()
        for mark in layout.missing:
            text = Bytes(mark.strip().encode())
            self.missing_marks.append_sized(text.view())
            if text.size and (
                parse_number(text.view(), self.mark, &found)
                or parse_number(text.view(), b".", &found)
            ):
                self.missing_numbers.extend(&found, sizeof(Number))

    cdef int read(self, Span text, Number* out, Bytes encoded) except -1 nogil:
        """False if Python must decide. Text is put into `encoded`."""
        cdef const uint8_t* at = self.missing_marks.data
        cdef const Number* numbers = <const Number*>self.missing_numbers.data
        cdef Span mark
        cdef size_t i
        while at < self.missing_marks.data + self.missing_marks.size:
            mark = read_sized(&at)
            if same_letters(mark, text):
                out.form = MISSING
                return True
        if text.data[0] <= b"9" and (
            parse_number(text, self.mark, out) or self.group and self.parse_grouped(text, out)
        ):
            for i in range(self.missing_numbers.size // sizeof(Number)):
                if compare(widened(out[0]), widened(numbers[i])) == 0:
                    out.form = MISSING
                    return True
            return out.form != self.ambiguous_form
        if self.numeric or made_of(text, NUMERALS, OF_INTEGERS) and not is_dashed(text):
            return False
        out.form = ENCODED
        encoded.size = 0
        put_text(encoded, text)
        return True

    cdef bint parse_grouped(self, Span text, Number* out) noexcept nogil:
        """Read the commonest spelling with thousands set off: `-1,234,567.5`."""
        cdef uint8_t plain[LONGEST_GROUPED + PADDING]
        cdef size_t first = text.data[0] == b"-", whole = text.size, size = 0, i
        cdef const uint8_t* mark = <const uint8_t*>memchr(text.data, self.mark, text.size)
        if mark:
            whole = mark - text.data
        if text.size > LONGEST_GROUPED or whole + 1 == text.size:
            return False
        if not b"1" <= text.data[first] <= b"9":
            return False
        for i in range(text.size):
            if first <= i < whole and (whole - i) % 4 == 0:
                if text.data[i] != self.group:
                    return False
            elif i < first or i == whole or b"0" <= text.data[i] <= b"9":
                plain[size] = text.data[i]
                size += 1
            else:
                return False
        return parse_number(span(plain, size), self.mark, out)


cdef inline bint made_of(Span text, const char* allowed, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(text.size):
        if memchr(allowed, text.data[i], count) == NULL:
            return False
    return text.size > 0


cdef bint may_be_number(Span text) noexcept nogil:
    return made_of(text, NUMERALS, OF_NUMBERS)


cdef inline bint is_dashed(Span text) noexcept nogil:
    """Such as a date."""
    return memchr(text.data + 1, b"-", text.size - 1) != NULL


cdef inline bint same_letters(Span a, Span b) noexcept nogil:
    """Equal but for the case of ASCII letters."""
    cdef size_t i
    if a.size != b.size:
        return False
    for i in range(a.size):
        if a.data[i] != b.data[i] and not (
            a.data[i] ^ b.data[i] == 0x20 and b"a" <= a.data[i] | 0x20 <= b"z"
        ):
            return False
    return True
