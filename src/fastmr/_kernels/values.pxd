from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .bits cimport LONGEST_VARINT, Span, put_varint, read_varint
from .memory cimport Bytes
from .numbers cimport INTEGER, Exact

cdef enum Tag:
    NONE
    FALSE
    TRUE
    INT
    FLOAT
    EXACT
    TEXT
    BYTES
    TUPLE
    LIST
    PICKLE

cdef enum:
    DEEPEST = 32  # levels of tuples and lists


cdef object objects()
cdef int put_object(Bytes out, object value) except -1
cdef object read_object(const uint8_t** at)
cdef str as_text(Span text)
cdef int put_wide(Bytes out, Exact value) except -1 nogil
cdef int put_nearest(Bytes out, Exact value) except -1 nogil
cdef bint read_exact(const uint8_t** at, Exact* out) noexcept nogil
cdef object exact_object(Exact value)
cdef Span read_value(const uint8_t** at) noexcept nogil


cdef inline uint64_t zigzag(int64_t value) noexcept nogil:
    return (<uint64_t>value << 1) ^ <uint64_t>(value >> 63)


cdef inline int64_t unzigzag(uint64_t word) noexcept nogil:
    return <int64_t>((word >> 1) ^ -(word & 1))


cdef inline int64_t read_integer(const uint8_t** at) noexcept nogil:
    return unzigzag(read_varint(at))


cdef inline double read_double(const uint8_t** at) noexcept nogil:
    cdef double value = 0
    memcpy(&value, at[0], 8)
    at[0] += 8
    return value


cdef inline Tag read_tag(const uint8_t** at) noexcept nogil:
    at[0] += 1
    return <Tag>at[0][-1]


cdef inline int put_tagged(Bytes out, Tag tag, uint64_t number) except -1 nogil:
    cdef uint8_t* at = out.reserve(1 + LONGEST_VARINT)
    at[0] = tag
    return out.end_at(put_varint(at + 1, number))


cdef inline int put_integer(Bytes out, int64_t value) except -1 nogil:
    return put_tagged(out, INT, zigzag(value))


cdef inline bint is_small_integer(Exact value) noexcept nogil:
    return value.form == INTEGER and value.digits == <int64_t>value.digits


cdef inline int put_exact(Bytes out, Exact value) except -1 nogil:
    if is_small_integer(value):
        return put_integer(out, <int64_t>value.digits)
    return put_wide(out, value)


cdef inline int put_rounded(Bytes out, Exact value) except -1 nogil:
    """Write the int or float that users see."""
    if is_small_integer(value):
        return put_integer(out, <int64_t>value.digits)
    return put_nearest(out, value)


cdef inline int put_double(Bytes out, double value) except -1 nogil:
    cdef uint8_t* at = out.reserve(9)
    at[0] = FLOAT
    memcpy(at + 1, &value, 8)
    return out.end_at(at + 9)


cdef inline int put_text(Bytes out, Span text) except -1 nogil:
    out.push(TEXT)
    return out.append_sized(text)
