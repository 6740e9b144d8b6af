"""Parse, add, compare and divide exact numbers.

Each function says when 128 bits are not enough; `objects.py` then does the work in Python.
"""

from libc.math cimport fabs, frexp, ldexp

from .bits cimport add_overflows, leading_zeros, load, product_overflows, uint128, vectorised

cdef enum:
    MOST_DIGITS = 18

cdef int128 powers_of_ten[FINEST_DECIMAL + 1]
powers_of_ten[0] = 1
for _scale in range(FINEST_DECIMAL):
    powers_of_ten[_scale + 1] = powers_of_ten[_scale] * 10


cdef bint parse_integers(Number* numbers, size_t count) noexcept nogil:
    """Read `unparsed` numbers in place. False unless each has one to eight digits and no more."""
    cdef uint64_t faults = 0
    parse_all(numbers, count, &faults)
    return faults == 0


cdef vectorised parse_all(Number* numbers, size_t count, uint64_t* faults) noexcept nogil:
    cdef uint64_t found = 0, size, word
    cdef size_t i
    for i in range(count):
        size = numbers[i].form
        word = digit_values(numbers[i].digits, size)
        found |= not_digits(word) | (size - 1) >> 3
        numbers[i].digits, numbers[i].form = eight_digits(word), INTEGER
    faults[0] = found


cdef inline bint is_digit(const uint8_t* at, const uint8_t* end) noexcept nogil:
    return at < end and <uint8_t>(at[0] - 0x30) <= 9


cdef inline int read_sign(const uint8_t** at, const uint8_t* end) noexcept nogil:
    cdef uint8_t byte = at[0][0] if at[0] < end else 0
    at[0] += byte == b"+" or byte == b"-"
    return -1 if byte == b"-" else 1


cdef inline int read_digits(const uint8_t** at, const uint8_t* end, int128* total) noexcept nogil:
    """Append digits to `total`, until it has one too many. Returns how many were read."""
    cdef const uint8_t* start = at[0]
    cdef uint64_t digits = <uint64_t>total[0], word
    while at[0] + 8 <= end and digits < 10000000000ULL and at[0] - start < 64:
        word = digit_values(load(at[0]), 8)
        if not_digits(word):
            break
        digits = digits * 100000000 + eight_digits(word)
        at[0] += 8
    while is_digit(at[0], end) and digits < 1000000000000000000ULL and at[0] - start < 64:
        digits = digits * 10 + at[0][0] - 0x30
        at[0] += 1
    total[0] = digits
    return <int>(at[0] - start)


cdef bint parse_long(Span text, uint8_t mark, Number* out) noexcept nogil:
    cdef const uint8_t* at = text.data
    cdef const uint8_t* end = text.data + text.size
    cdef int128 digits = 0, exponent = 0
    cdef int sign = read_sign(&at, end), whole = read_digits(&at, end, &digits)
    cdef int scale = 0, exponent_sign
    cdef const uint8_t* whole_end = at
    if at < end and at[0] == mark:
        at += 1
        scale = read_digits(&at, end, &digits)
    if whole + scale == 0:
        return False
    if at < end and at[0] | 0x20 == b"e":
        at += 1
        exponent_sign = read_sign(&at, end)
        if read_digits(&at, end, &exponent) == 0 or exponent > FINEST_DECIMAL:
            return False
        scale -= exponent_sign * <int>exponent
    if at != end or not -MOST_DIGITS <= scale <= FINEST_DECIMAL:
        return False
    if scale < 0:
        digits, scale = digits * powers_of_ten[-scale], 0
    out[0] = number(sign * <int64_t>(digits & 0x7FFFFFFFFFFFFFFFLL), DECIMAL + scale)
    if at == whole_end:
        out.form = INTEGER
    return digits >> 63 == 0


cdef bint from_double(double value, Number* out) noexcept nogil:
    cdef int exponent = 0, zeros
    cdef int64_t digits
    if not fabs(value) < 9e18:
        return False
    if value == <double><int64_t>value:
        out[0] = number(<int64_t>value, BINARY)
        return True
    digits = <int64_t>(frexp(value, &exponent) * 9007199254740992.0)
    zeros = trailing_zeros(digits)
    out[0] = number(digits >> zeros, BINARY + 53 - exponent - zeros)
    return True


cdef inline bint share_base(int coarse, int fine) noexcept nogil:
    return coarse == INTEGER or coarse >= BINARY or fine < BINARY


cdef inline bint refine(Exact* value, int form) noexcept nogil:
    """Rewrite `value` in a finer form of the same base, if it fits."""
    cdef int128 factor
    cdef int steps
    if value.digits != 0:
        if form >= BINARY:
            steps = form - max(value.form, <int>BINARY)
            if steps > 126:
                return False
            factor = <int128>1 << steps
        else:
            factor = powers_of_ten[form - max(value.form, <int>DECIMAL)]
        if product_overflows(value.digits, factor, &factor):
            return False
        value.digits = factor
    value.form = form
    return True


cdef bint add_exactly(Exact* total, Exact term) noexcept nogil:
    """Add `term`, or return False and leave `total` as it was."""
    cdef Exact fine = total[0]
    if fine.form < term.form:
        fine, term = term, fine
    if fine.form != term.form:
        if not share_base(term.form, fine.form) or not refine(&term, fine.form):
            return False
    if add_overflows(fine.digits, term.digits, &fine.digits):
        return False
    total[0] = fine
    return True


cdef int compare(Exact a, Exact b) noexcept nogil:
    """-1, 0 or 1; or INCOMPARABLE for a decimal and a binary fraction."""
    cdef int order
    if a.form > b.form:
        order = compare(b, a)
        return order if order == INCOMPARABLE else -order
    if a.form < b.form:
        if not share_base(a.form, b.form):
            return INCOMPARABLE
        if not refine(&a, b.form):
            return 1 if a.digits > 0 else -1
    return <int>(a.digits > b.digits) - <int>(a.digits < b.digits)


cdef inline int bit_length(uint128 value) noexcept nogil:
    if value >> 64:
        return 128 - leading_zeros(<uint64_t>(value >> 64))
    return 64 - leading_zeros(<uint64_t>value | 1)


cdef bint divide(Exact value, uint64_t count, bint single, double* out) noexcept nogil:
    """Round `value / count` once, to a double or to a `single`-precision float."""
    cdef uint128 top = -<uint128>value.digits if value.digits < 0 else <uint128>value.digits
    cdef uint128 quotient
    cdef int128 bottom = count
    cdef int exponent = 0, shift
    if value.form >= BINARY:
        exponent = BINARY - value.form
    elif value.form > DECIMAL:
        if product_overflows(bottom, powers_of_ten[value.form - DECIMAL], &bottom):
            return False
    # Near the smallest numbers, scaling would round a second time.
    if bottom >> 72 or exponent < (-50 if single else -900):
        return False
    if top >> 53 == 0 and bottom >> 53 == 0 and not single:
        out[0] = <double><int64_t>top / <double><int64_t>bottom
    else:
        # The quotient has at least 56 bits. Its last one records whether anything remained.
        shift = 128 - bit_length(top)
        top <<= shift
        exponent -= shift
        quotient = top // <uint128>bottom
        quotient |= quotient * <uint128>bottom != top
        out[0] = 2 * <double><float>(quotient >> 1 | quotient & 1) if single else <double>quotient
    if exponent:
        out[0] = ldexp(out[0], exponent)
    if value.digits < 0:
        out[0] = -out[0]
    return True
