"""Take pairs straight from arrays in Arrow's layout, with no Python object for an item."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from .batch cimport Stage
from .bits cimport Span, span
from .keys cimport put_ordered, put_spellings, put_text_key
from .memory cimport Bytes
from .numbers cimport ENCODED, INTEGER, MISSING, Number, from_double, number
from .summary cimport LEAST, MOST, SUM
from .values cimport NONE, put_double, put_integer, put_text

cdef enum:
    INLINE_TEXT = 12  # A view holds so many bytes itself.

cdef struct TextView:
    uint32_t size, start_of_text, buffer, offset


@cython.final
cdef class Vector:
    """Reads items in order from chunks of `(length, validity, items, texts)`.

    `items` are int64 for the format l, doubles for g, int64 offsets into the one buffer in `texts`
    for U, and views into any of them for v. `validity` is empty or has a byte for each item.
    """

    cdef readonly str format
    cdef uint8_t kind
    cdef list chunks, texts
    cdef Bytes validity, items
    cdef size_t length, left, next_chunk, row
    # The item at hand.
    cdef bint present
    cdef int64_t integer
    cdef double real
    cdef Span text

    def __init__(self, str format, list chunks):
        self.format, self.kind, self.chunks = format, ord(format), chunks
        self.length = sum([chunk[0] for chunk in chunks])

    def __len__(self):
        return self.length

    cdef int open_chunk(self) except -1:
        self.left, validity, items, texts = self.chunks[self.next_chunk]
        self.validity, self.items = Bytes(validity), Bytes(items)
        self.texts = [Bytes(text) for text in texts]
        self.next_chunk, self.row = self.next_chunk + 1, 0
        size = self.left * (16 if self.kind == b"v" else 8) + 8 * (self.kind == b"U")
        if self.left and (self.items.size < size or 0 < self.validity.size < self.left):
            raise ValueError("an array is shorter than it says")
        return 0

    cdef inline int advance(self) except -1:
        cdef const uint8_t* item
        cdef int64_t bounds[2]
        cdef TextView view = TextView(0, 0, 0, 0)
        while self.left == 0:
            self.open_chunk()
        item = self.items.data + self.row * (16 if self.kind == b"v" else 8)
        self.present = self.validity.size == 0 or self.validity.data[self.row]
        self.row, self.left = self.row + 1, self.left - 1
        if self.kind == b"l":
            memcpy(&self.integer, item, 8)
        elif self.kind == b"g":
            memcpy(&self.real, item, 8)
        elif self.present and self.kind == b"U":
            memcpy(bounds, item, 16)
            self.find_text(0, bounds[0], bounds[1] - bounds[0])
        elif self.present:
            memcpy(&view, item, 16)
            self.text = span(item + 4, view.size)
            if view.size > INLINE_TEXT:
                self.find_text(view.buffer, view.offset, view.size)
        return 0

    cdef inline int find_text(self, size_t buffer, size_t start, size_t size) except -1:
        cdef Span whole = (<Bytes>self.texts[buffer]).view()
        if start > whole.size or size > whole.size - start:
            raise ValueError("an array's text lies outside its buffer")
        self.text = span(whole.data + start, size)
        return 0

    cdef inline int put_value(self, Bytes out) except -1:
        out.size = 0
        if not self.present:
            return out.push(NONE)
        if self.kind == b"l":
            return put_integer(out, self.integer)
        return put_double(out, self.real) if self.kind == b"g" else put_text(out, self.text)


def add_vectors(Stage stage not None, int needs, Vector keys not None, Vector values):
    """Send what an Emitter with these `needs` would. Returns how many values were missing.

    Without `values`, each is 1. No key may be NaN, and a sum's values may not be text.
    """
    cdef Bytes key = Bytes(), value = Bytes(), spellings = Bytes()
    cdef Number amount = number(1, INTEGER)
    cdef const uint8_t* at
    cdef size_t missing = 0, _row
    for _row in range(keys.length):
        keys.advance()
        key.size = 0
        if keys.present and keys.kind in b"Uv":
            put_text_key(key, keys.text)
        else:
            keys.put_value(value)
            at = value.data
            put_ordered(key, spellings, &at)
            put_spellings(key, spellings)
        if values is not None and needs != 0:
            values.advance()
            if values.present and values.kind == b"l":
                amount = number(values.integer, INTEGER)
            elif not values.present and needs > 0 and needs & (SUM | LEAST | MOST):
                amount = number(1, MISSING)
                missing += 1
            elif not (
                values.present and values.kind == b"g" and needs > 0
                and from_double(values.real, &amount)
            ):
                amount.form = ENCODED
                values.put_value(value)
        stage.out.add_copy(key.view(), amount, value.view())
    return missing
