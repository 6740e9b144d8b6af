"""Typed keys: bytes whose `memcmp` order is the order of the values that they stand for.

    key = group | whatever orders records within the group | spellings

The group is a kind, then:

    NONE_KEY
    NUMBER_KEY            the greatest double not above the number, in 8 ordered bytes; then a
                          size and that many bytes of what the number exceeds it by
    TEXT_KEY, BYTES_KEY   the bytes, with 00 as 01 01 and 01 as 01 02; then 00
    TUPLE_KEY             groups; then 00

No group is the start of another. Values that are equal in Python have the same group, so a
byte for each number, counted from the key's end, recalls whether it was 1, 1.0 or True.

Jobs whose keys are all text and that keep no order within a group use the bare UTF-8 instead.
"""

from libc.math cimport INFINITY, fabs, nextafter, signbit
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcpy

from .bits cimport (
    after, as_bytes, between, copy, find_range, int128, leading_zeros, load, read_sized,
    read_varint, span, store, swap_bytes,
)
from .values cimport (
    BYTES, DEEPEST, FALSE, FLOAT, INT, LIST, NONE, PICKLE, TEXT, TRUE, TUPLE, Tag, objects,
    put_double, put_integer, put_object, put_tagged, read_double, read_integer, read_object,
    read_tag,
)

cdef enum Spelling:
    AS_INT
    AS_FLOAT
    AS_BOOL
    AS_MINUS_ZERO

cdef uint64_t SIGN = 1ULL << 63


cdef inline bint needs_escapes(Span text) noexcept nogil:
    return find_range(text, 0, 1) < text.size


cdef int put_escaped(Bytes out, Span text) except -1 nogil:
    """Write bytes in a form that keeps their order and is the start of no other."""
    cdef size_t i
    if not needs_escapes(text):
        out.end_at(copy(out.reserve(text.size + 1), text))
    else:
        for i in range(text.size):
            if text.data[i] <= 1:
                out.push(1)
            out.push(text.data[i] + (text.data[i] <= 1))
    return out.push(END_OF_KEY)


cdef int put_text_key(Bytes out, Span text) except -1 nogil:
    out.push(TEXT_KEY)
    return put_escaped(out, text)


cdef int put_counter(Bytes out, uint64_t number) except -1 nogil:
    """Write a size and then that many big-endian bytes, so that order is kept."""
    cdef uint8_t size = 8 - leading_zeros(number) // 8 if number else 0
    cdef uint8_t* at = out.reserve(9)
    at[0] = size
    store(at + 1, swap_bytes(number << (4 * (8 - size)) << (4 * (8 - size))))
    return out.end_at(at + 1 + size)


cdef void reverse_order(Bytes out, size_t start) noexcept nogil:
    """Make what was written from `start` on sort the other way round."""
    cdef uint8_t* data = out.data
    cdef size_t i
    for i in range(start, out.size):
        data[i] = ~data[i]


cdef int put_floor(Bytes out, double floor) except -1 nogil:
    cdef uint8_t* at = out.reserve(9)
    at[0] = NUMBER_KEY
    store(at + 1, swap_bytes(ordered_bits(floor)))
    return out.end_at(at + 9)


cdef int put_ordered(Bytes out, Bytes spellings, const uint8_t** value) except -1 nogil:
    """Read one value, write its group and note its spellings. NaN sorts as None does."""
    cdef Tag tag = read_tag(value)
    cdef int64_t integer
    cdef double floor
    cdef size_t _item
    if tag == TEXT or tag == BYTES:
        out.push(TEXT_KEY if tag == TEXT else BYTES_KEY)
        return put_escaped(out, read_sized(value))
    if tag == INT or tag == FALSE or tag == TRUE:
        integer = read_integer(value) if tag == INT else tag == TRUE
        floor = <double>integer
        if fabs(floor) > 9e15 and <int128>floor > integer:
            floor = nextafter(floor, -INFINITY)
        spellings.push(AS_INT if tag == INT else AS_BOOL)
        put_floor(out, floor)
        return put_counter(out, integer - <int64_t>floor)
    if tag == TUPLE or tag == LIST:
        out.push(TUPLE_KEY)
        for _item in range(read_varint(value)):
            put_ordered(out, spellings, value)
        return out.push(END_OF_KEY)
    if tag == FLOAT:
        floor = read_double(value)
        if floor == floor:
            spellings.push(AS_MINUS_ZERO if floor == 0 and signbit(floor) else AS_FLOAT)
            put_floor(out, floor)
            return put_counter(out, 0)
    elif tag == PICKLE:
        value[0] -= 1
        return put_pickled(out, spellings, value)
    return out.push(NONE_KEY)


cdef int put_pickled(Bytes out, Bytes spellings, const uint8_t** value) except -1 with gil:
    return put_orderable(out, spellings, objects().orderable(read_object(value)), DEEPEST)


cdef int put_orderable(Bytes out, Bytes spellings, object value, int depth) except -1:
    cdef Bytes encoded = Bytes()
    cdef const uint8_t* at
    cdef double floor
    cdef bytes digits
    if type(value) is tuple:
        if depth == 0:
            raise TypeError(f"cannot order tuples nested more than {<int>DEEPEST} deep")
        out.push(TUPLE_KEY)
        for item in value:
            put_orderable(out, spellings, item, depth - 1)
        return out.push(END_OF_KEY)
    if type(value) is objects().Fraction or type(value) is int and value.bit_length() > 63:
        floor, digits = objects().floor_and_excess(value)
        spellings.push(AS_INT)
        put_floor(out, floor)
        out.push(len(digits))
        return out.extend(<const char*>digits, len(digits))
    if type(value) is str:
        value.encode()  # Raises for a lone surrogate.
    put_object(encoded, value)
    at = encoded.data
    return put_ordered(out, spellings, &at)


cdef int put_spellings(Bytes out, Bytes spellings) except -1 nogil:
    """End a key, and empty `spellings`."""
    while spellings.size:
        spellings.size -= 1
        out.push(spellings.data[spellings.size])
    return 0


cdef size_t group_size(Span key) noexcept nogil:
    """The size of the group that `key` starts with; all of `key` if that was cut short."""
    cdef const uint8_t* found
    cdef size_t at = 0, depth = 0
    cdef uint8_t kind
    while at < key.size:
        kind = key.data[at]
        at += 1
        if kind == TEXT_KEY or kind == BYTES_KEY:
            found = <const uint8_t*>memchr(key.data + at, END_OF_KEY, key.size - at)
            at = found + 1 - key.data if found else key.size
        elif kind == NUMBER_KEY:
            at += 9 + key.data[at + 8]
        elif kind == TUPLE_KEY:
            depth += 1
        elif kind == END_OF_KEY:
            depth -= 1
        if depth == 0:
            break
    return min(at, key.size)


def group_of(bytes key):
    cdef Bytes padded = Bytes(key)
    return key[:group_size(padded.view())]


cdef int key_as_value(Bytes out, Span key) except -1 nogil:
    cdef const uint8_t* spelling = key.data + key.size
    return group_as_value(out, span(key.data, group_size(key)), &spelling)


cdef int group_as_value(Bytes out, Span group, const uint8_t** spelling) except -1 nogil:
    cdef uint8_t kind = group.data[0]
    cdef Span inside = span(group.data + 1, group.size - 2), rest = inside
    cdef size_t count = 0, size
    if kind == TEXT_KEY or kind == BYTES_KEY:
        return put_unescaped(out, TEXT if kind == TEXT_KEY else BYTES, inside)
    if kind == NUMBER_KEY:
        spelling[0] -= 1
        return number_as_value(out, group, spelling[0][0])
    if kind == NONE_KEY:
        return out.push(NONE)
    while rest.size:
        rest = after(rest, group_size(rest))
        count += 1
    put_tagged(out, TUPLE, count)
    while inside.size:
        size = group_size(inside)
        group_as_value(out, span(inside.data, size), spelling)
        inside = after(inside, size)
    return 0


cdef int put_unescaped(Bytes out, Tag tag, Span text) except -1 nogil:
    cdef size_t size = text.size, i = 0
    if not needs_escapes(text):
        put_tagged(out, tag, size)
        return out.append(text)
    while i < text.size:
        size -= text.data[i] == 1
        i += 1 + (text.data[i] == 1)
    put_tagged(out, tag, size)
    i = 0
    while i < text.size:
        out.push(text.data[i + 1] - 1 if text.data[i] == 1 else text.data[i])
        i += 1 + (text.data[i] == 1)
    return 0


cdef int number_as_value(Bytes out, Span group, uint8_t spelling) except -1 nogil:
    cdef uint64_t word = swap_bytes(load(group.data + 1)), excess = 0
    cdef Span digits = between(group.data + 10, group.data + group.size)
    cdef double floor = 0
    cdef size_t i
    word = word ^ SIGN if word & SIGN else ~word
    memcpy(&floor, &word, 8)
    if spelling == AS_BOOL:
        return out.push(TRUE if floor else FALSE)
    if spelling != AS_INT:
        return put_double(out, floor if spelling == AS_FLOAT else -floor)
    if not -9223372036854775808.0 <= floor < 9223372036854775808.0:
        return put_large_integer(out, floor, digits)
    for i in range(digits.size):
        excess = excess << 8 | digits.data[i]
    return put_integer(out, <int64_t>floor + <int64_t>excess)


cdef int put_large_integer(Bytes out, double floor, Span excess) except -1 with gil:
    return put_object(out, int(floor) + int.from_bytes(as_bytes(excess), "big"))
