"""RFC 4180 quoting. A quote opens only at the start of a field; a stray one is plain text."""

cimport cython
from libc.string cimport memchr

from .bits cimport span, trailing_zeros
from .masks cimport blocks_of, mark_byte

cdef enum:
    QUOTE = 0x22


cdef inline uint64_t prefix_xor(uint64_t mask) noexcept nogil:
    mask ^= mask << 1
    mask ^= mask << 2
    mask ^= mask << 4
    mask ^= mask << 8
    mask ^= mask << 16
    return mask ^ mask << 32


@cython.final
cdef class Quotes:
    """Finds the bytes from each opening quote up to its closing one."""

    def __init__(self, bytes separator):
        self.separator = separator[len(separator) - 1]
        self.edges = Symbols([bytes([self.separator]), b"\n", b"\r"])
        self.masks = Bytes()

    cdef int find(self, Span text) except -1 nogil:
        """Fill `inside` for text that starts a row, or return False if it has no quote."""
        cdef size_t blocks = blocks_of(text.size), block
        cdef uint64_t carry = 0, closed = 0, edge = 1, quotes, inside
        cdef uint64_t* edges
        if memchr(text.data, QUOTE, text.size) == NULL:
            return False
        self.inside = <uint64_t*>self.masks.reserve(16 * blocks)
        edges = self.inside + blocks
        mark_byte(text, QUOTE, self.inside)
        self.edges.mark(text, edges)
        for block in range(blocks):
            quotes = self.inside[block]
            inside = prefix_xor(quotes) ^ carry
            # Parity is right if every opening quote follows an edge or, doubled, a closing one.
            if quotes & inside & ~((edges[block] | quotes & ~inside) << 1 | edge | closed):
                inside = self.walk(text, block, carry, closed)
            self.inside[block] = inside
            closed = (inside >> 62 & 1) & ~(inside >> 63)
            carry = -(inside >> 63)
            edge = edges[block] >> 63
        return True

    cdef bint may_be_misclosed(self, Span text, bint last) noexcept nogil:
        """After `find`: whether text follows a closing quote, or the `last` text ends in quotes."""
        cdef size_t blocks = blocks_of(text.size), block
        cdef uint64_t* edges = self.inside + blocks
        cdef uint64_t inside, closing, before = 0, closing_before = 0, stray = 0
        for block in range(blocks):
            inside = self.inside[block]
            closing = (inside << 1 | before >> 63) & ~inside
            stray |= (closing << 1 | closing_before >> 63) & ~(edges[block] | inside)
            before, closing_before = inside, closing
        return stray or (last and self.covers(text.size - 1))

    cdef uint64_t walk(self, Span text, size_t block, uint64_t inside, bint closed) noexcept nogil:
        """Decide a block quote by quote. `closed` says that a closing quote came just before."""
        cdef uint64_t quotes = self.inside[block]
        cdef int at, reopens_at = 0 if closed else -1
        while quotes:
            at = trailing_zeros(quotes)
            quotes &= quotes - 1
            if inside >> 63:
                reopens_at = at + 1
            elif at != reopens_at and not self.starts_field(text, 64 * block + at):
                continue
            inside ^= ~0ULL << at
        return inside

    cdef bint starts_field(self, Span text, size_t at) noexcept nogil:
        while at and text.data[at - 1] == b" ":
            at -= 1
        return at == 0 or text.data[at - 1] == self.separator or text.data[at - 1] in b"\r\n"


cdef int unquote(Span* field, Bytes out) except -1 nogil:
    """Take the quotes off a field that starts with one; False if they do not enclose it whole.

    A field with doubled quotes is rewritten at the end of `out`, which must have room for it.
    """
    cdef size_t start = out.size, i = 0
    cdef Span text = span(field.data + 1, field.size - 2)
    if field.size < 2 or field.data[field.size - 1] != QUOTE:
        return False
    if memchr(text.data, QUOTE, text.size) == NULL:
        field[0] = text
        return True
    while i < text.size:
        if text.data[i] == QUOTE:
            i += 1
            if i == text.size or text.data[i] != QUOTE:
                return False
        out.push(text.data[i])
        i += 1
    field[0] = span(out.data + start, out.size - start)
    return True
