"""Values as bytes: a tag, then what the tag needs.

    NONE, FALSE, TRUE
    INT                   zigzag varint
    FLOAT                 8 bytes
    EXACT                 varints of form, low word and high word; only in summaries
    TEXT, BYTES, PICKLE   varint size, bytes
    TUPLE, LIST           varint count, values
"""

from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8

from .bits cimport as_bytes, between, int128, read_sized, uint128
from .numbers cimport BINARY, DECIMAL, INTEGER, divide, exact

cdef object objects_module = None


cdef object objects():
    """The Python half of the kernels, which is slow to import and seldom needed."""
    global objects_module
    if objects_module is None:
        import fastmr._kernels.objects as objects_module
    return objects_module


cdef int put_object(Bytes out, object value) except -1:
    cdef size_t start = out.size
    if not put_nested(out, value, DEEPEST):
        out.size = start
        put_string(out, PICKLE, objects().dumps(value))
    return 0


cdef int put_string(Bytes out, Tag tag, bytes data) except -1:
    put_tagged(out, tag, len(data))
    return out.extend(<const char*>data, len(data))


cdef int put_nested(Bytes out, object value, int depth) except -1:
    """Returns False for a value that must be pickled whole: one too deep, or not valid text."""
    cdef type kind = type(value)
    cdef int overflow = 0
    cdef int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow) if kind is int else 0
    cdef Py_ssize_t size = 0
    cdef const char* text
    if kind is int and not overflow:
        put_integer(out, integer)
    elif kind is str:
        try:
            text = PyUnicode_AsUTF8AndSize(value, &size)
        except UnicodeEncodeError:
            return False
        put_tagged(out, TEXT, size)
        out.extend(text, size)
    elif kind is float:
        put_double(out, value)
    elif kind is tuple or kind is list:
        items = tuple(value)
        put_tagged(out, TUPLE if kind is tuple else LIST, len(items))
        for item in items:
            if depth == 0 or not put_nested(out, item, depth - 1):
                return False
    elif value is None or kind is bool:
        out.push(NONE if value is None else TRUE if value else FALSE)
    elif kind is bytes:
        put_string(out, BYTES, value)
    else:
        put_string(out, PICKLE, objects().dumps(value))
    return True


cdef str as_text(Span text):
    """Only lines that pass through undecoded can need the escapes."""
    return PyUnicode_DecodeUTF8(<const char*>text.data, text.size, "surrogateescape")


cdef object read_object(const uint8_t** at):
    cdef Exact number = exact(0, INTEGER)
    cdef Tag tag = read_tag(at)
    if tag == INT:
        return read_integer(at)
    if tag == TEXT:
        return as_text(read_sized(at))
    if tag == FLOAT:
        return read_double(at)
    if tag == TUPLE or tag == LIST:
        return read_items(at, tag)
    if tag == BYTES:
        return as_bytes(read_sized(at))
    if tag == PICKLE:
        return objects().loads(as_bytes(read_sized(at)))
    if tag == EXACT:
        at[0] -= 1
        read_exact(at, &number)
        return exact_object(number)
    return None if tag == NONE else tag == TRUE


cdef object read_items(const uint8_t** at, Tag tag):
    cdef Py_ssize_t count = read_varint(at), i
    items = <object>PyTuple_New(count) if tag == TUPLE else <object>PyList_New(count)
    for i in range(count):
        item = read_object(at)
        Py_INCREF(item)
        if tag == TUPLE:
            PyTuple_SET_ITEM(items, i, item)
        else:
            PyList_SET_ITEM(items, i, item)
    return items


cdef int put_wide(Bytes out, Exact value) except -1 nogil:
    put_tagged(out, EXACT, value.form)
    out.append_varint(zigzag(<int64_t>value.digits))
    return out.append_varint(zigzag(
        <int64_t>((<uint128>value.digits - <uint128><int128><int64_t>value.digits) >> 64)
    ))


cdef bint read_exact(const uint8_t** at, Exact* out) noexcept nogil:
    """Read an INT or an EXACT. Anything else is left unread."""
    cdef uint128 digits
    if at[0][0] != INT and at[0][0] != EXACT:
        return False
    if read_tag(at) == INT:
        out[0] = exact(read_integer(at), INTEGER)
    else:
        out.form = <int>read_varint(at)
        digits = <uint128><int128>read_integer(at)
        digits += <uint128><uint64_t>read_integer(at) << 64
        out.digits = <int128>digits
    return True


cdef object exact_object(Exact value):
    digits = <object><int64_t>(value.digits >> 64) << 64 | <object><uint64_t>value.digits
    if value.form == INTEGER:
        return digits
    base, scale = (2, value.form - BINARY) if value.form >= BINARY else (10, value.form - DECIMAL)
    return objects().Unrounded(digits, <object>base ** <object>scale)


cdef int put_nearest(Bytes out, Exact value) except -1 nogil:
    cdef double nearest = 0
    if value.form != INTEGER and divide(value, 1, False, &nearest):
        return put_double(out, nearest)
    return put_rounded_object(out, value)


cdef int put_rounded_object(Bytes out, Exact value) except -1 with gil:
    return put_object(out, objects().rounded(exact_object(value)))


cdef Span read_value(const uint8_t** at) noexcept nogil:
    """Step over one value and return its bytes."""
    cdef const uint8_t* start = at[0]
    cdef size_t remaining = 1
    cdef Tag tag
    while remaining:
        remaining -= 1
        tag = read_tag(at)
        if tag == INT:
            read_varint(at)
        elif tag == FLOAT:
            at[0] += 8
        elif tag == EXACT:
            read_varint(at)
            read_varint(at)
            read_varint(at)
        elif tag == TUPLE or tag == LIST:
            remaining += read_varint(at)
        elif tag >= TEXT:
            read_sized(at)
    return between(start, at[0])
