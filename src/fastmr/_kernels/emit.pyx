"""Call users' functions and encode the pairs that they give."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from .batch cimport Sink, Stage
from .bits cimport Span, load, span, uint128
from .keys cimport TEXT_KEY, put_ordered, put_spellings, put_text_key
from .memory cimport Bytes
from .numbers cimport ENCODED, INTEGER, MISSING, Number, from_double, number, parse_number
from .summary cimport DISTINCT, FIRST, LEAST, MOST, SUM
from .values cimport DEEPEST, objects, put_object

from fastmr.errors import excerpt

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)


@cython.final
cdef class Emitter(Stage):
    """Sends pairs on with typed keys. `position` is the index of the record being mapped.

    `needs` says what native reducers need of the values, and is -1 where there are none.
    """

    cdef int needs
    cdef bint ordered
    cdef Bytes key, value, spare, spellings
    cdef public Py_ssize_t position
    cdef readonly uint64_t missing

    def __init__(self, Sink sink, int needs, bint sort_values=False):
        super().__init__(sink)
        self.needs, self.ordered = needs, sort_values or needs > 0 and needs & DISTINCT
        self.key, self.value, self.spare, self.spellings = Bytes(), Bytes(), Bytes(), Bytes()

    def send(self):
        self.out.send()

    def map_each(self, mapper, list records):
        cdef Py_ssize_t position
        for position in range(len(records)):
            self.position = position
            self.emit_all(mapper(records[position]))

    def reduce_each(self, reducer, groups):
        for key, values in groups:
            self.emit_all(reducer(key, values))

    def combine_each(self, combiner, groups):
        for key, values in groups:
            self.emit(key, combiner(key, values))

    def add_columns(self, list keys, list values):
        """Pairs side by side. Without `values`, each is 1."""
        cdef Py_ssize_t position
        for position in range(len(keys)):
            self.position = position
            self.emit(keys[position], 1 if values is None else values[position])

    def add_texts(self, list keys, list texts, fallback, str decimal):
        """Pairs whose values are still text (a str, a buffer or None).

        `fallback(text)` reads all but plain numbers, and may give NotImplemented to drop a pair.
        """
        cdef Py_ssize_t position
        cdef Number amount
        cdef Span encoded
        cdef Py_buffer view
        cdef uint8_t mark = ord(decimal)
        for position in range(len(keys)):
            self.position = position
            text = texts[position]
            self.spare.size = 0
            if type(text) is str:
                append_text(self.spare, text)
            elif text is not None:
                PyObject_GetBuffer(text, &view, PyBUF_SIMPLE)
                try:
                    self.spare.extend(view.buf, view.len)
                finally:
                    PyBuffer_Release(&view)
            if self.spare.size and parse_number(self.spare.view(), mark, &amount):
                self.encode(keys[position], &encoded)
                self.add(encoded, amount)
            elif (value := fallback(text)) is not NotImplemented:
                self.emit(keys[position], value)

    cdef int emit_all(self, pairs) except -1:
        if pairs is None:
            return 0
        if isinstance(pairs, (str, bytes, dict, int, float)):
            raise TypeError(not_pairs(pairs))
        for pair in pairs:
            if type(pair) is tuple and PyTuple_GET_SIZE(pair) == 2:
                self.emit(<object>PyTuple_GET_ITEM(pair, 0), <object>PyTuple_GET_ITEM(pair, 1))
            elif isinstance(pair, (tuple, list)) and len(pair) == 2:
                self.emit(pair[0], pair[1])
            else:
                raise TypeError(not_pairs(pairs) if type(pairs) is tuple else not_a_pair(pair))
        return 0

    cdef int emit(self, key, value) except -1:
        cdef Number amount = number(1, INTEGER)
        cdef const uint8_t* at
        cdef Span encoded
        self.encode(key, &encoded)
        if self.needs != 0 and not self.read_number(value, &amount):
            if self.needs > 0 and self.needs & SUM:
                value = checked_number(value)
            if not self.read_number(value, &amount):
                amount.form, self.value.size = ENCODED, 0
                put_object(self.value, value)
                if self.ordered:  # Fail now, while the record is known.
                    at, self.spare.size = self.value.data, 0
                    put_ordered(self.spare, self.spellings, &at)
        return self.add(encoded, amount)

    cdef inline int add(self, Span key, Number amount) except -1:
        if key.data != self.key.data:  # `encode` has put it into the batch.
            if amount.form != ENCODED:
                self.out.kept.size += 16
                return self.out.add(key, amount, key)
            self.key.assign(key)
        return self.out.add_copy(self.key.view(), amount, self.value.view())

    cdef inline int encode(self, key, Span* out) except -1:
        """The key then lies in the batch already, or else in `self.key`."""
        out[0] = self.short_text_key(key)
        if out.size == 0:
            self.encode_key(key)
            out[0] = self.key.view()
        return 0

    cdef inline Span short_text_key(self, key) noexcept:
        """Encode the commonest kind of key where the batch keeps its bytes, or give no bytes.

        Such a string lies behind its object's header and ends in 00. So its last 16 bytes can be
        read whatever its size, and only the kind has to be put in front.
        """
        cdef uint8_t* out = self.out.kept.data + self.out.kept.size
        cdef const uint8_t* last
        cdef size_t size
        if type(key) is not str or not PyUnicode_IS_COMPACT_ASCII(key):
            return span(out, 0)
        size = PyUnicode_GET_LENGTH(key)
        last = <const uint8_t*>PyUnicode_DATA(key) + size - 15
        if size > 14 or self.out.kept.size + 16 > self.out.kept.capacity or (
            <uint128>under_two(load(last + 7)) << 64 | under_two(load(last - 1))
        ) >> (127 - 8 * size) >> 1:
            return span(out, 0)
        memcpy(out, last, 16)
        out[14 - size] = TEXT_KEY
        return span(out + 14 - size, size + 2)

    cdef inline int read_number(self, value, Number* out) except -1:
        """False for a value that must travel as bytes."""
        cdef int overflow = 0
        if type(value) is int:
            out.digits = PyLong_AsLongLongAndOverflow(value, &overflow)
            return not overflow
        if self.needs < 0:
            return False
        if type(value) is float:
            return from_double(value, out)
        if value is None and self.needs & (SUM | LEAST | MOST):
            self.missing += 1
            out.form = MISSING
            return True
        if type(value) is bool and not self.needs & (LEAST | MOST | FIRST):
            out.digits = value is True
            return True
        return False

    cdef inline int encode_key(self, key) except -1:
        cdef const uint8_t* at
        self.key.size = self.spare.size = self.spellings.size = 0
        if type(key) is str:
            append_text(self.spare, key)
            return put_text_key(self.key, self.spare.view())
        if not is_plain_key(key, DEEPEST):
            key = plain_key(key, DEEPEST)
        put_object(self.spare, key)
        at = self.spare.data
        put_ordered(self.key, self.spellings, &at)
        return put_spellings(self.key, self.spellings)


cdef inline uint64_t under_two(uint64_t word) noexcept:
    """The top bit of each ASCII byte that a key would have to escape."""
    return ~((word & 0x7F7F7F7F7F7F7F7FULL) + 0x7E7E7E7E7E7E7E7EULL) & 0x8080808080808080ULL


cdef inline int append_text(Bytes out, text) except -1:
    cdef Py_ssize_t size = 0
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
    return out.extend(data, size)


cdef int is_plain_key(key, int depth) except -1:
    cdef type kind = type(key)
    if kind is not tuple:
        return kind is int or kind is str or kind is bytes or kind is bool or key is None or (
            kind is float and <double>key == <double>key
        )
    for item in <tuple>key:
        if depth == 0 or not is_plain_key(item, depth - 1):
            return False
    return True


cdef object plain_key(key, int depth):
    key = objects().plain(key)
    if type(key) is tuple:
        if depth == 0:
            raise TypeError(f"a key may nest tuples {<int>DEEPEST} deep at most")
        return tuple([plain_key(item, depth - 1) for item in key])
    if is_plain_key(key, 0):
        return key
    advice = "use None for it" if type(key) is float else (
        "use a tuple" if isinstance(key, list) else "use its text, or a tuple of its parts"
    )
    raise TypeError(
        f"{excerpt(key)} cannot be a key: {advice}. "
        "Keys are None, numbers, str, bytes and tuples of them"
    )


cdef object checked_number(value):
    value = objects().plain(value)
    if not objects().is_number(value):
        raise TypeError(
            f"Sum, Mean and Median take numbers, not {excerpt(value)}: "
            "convert it with int() or float(), or write a reducer function"
        )
    return value


cdef str not_pairs(result):
    if isinstance(result, dict):
        return "the function returned a dict: return its .items()"
    return (
        f"the function returned {excerpt(result)}, which is not a series of pairs: "
        "write `yield key, value`, or return a list of pairs"
    )


cdef str not_a_pair(item):
    return f"the function gave {excerpt(item)} in place of a pair: write `yield key, value`"
