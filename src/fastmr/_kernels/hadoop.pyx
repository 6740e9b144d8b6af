"""Hadoop's KeyFieldBasedComparator, as a key encoding, and its KeyFieldBasedPartitioner."""

cimport cython
from libc.stdint cimport uint8_t

from .bits cimport after, span
from .hash cimport hadoop_hash
from .keyfields cimport find, put_field

cdef enum:
    REPLACEMENT = 0xFFFD


@cython.final
cdef class KeyFields:
    """Each of `specs` has the members of a Spec. They count from 1, and a last 0 is the end."""

    def __init__(self, bytes separator, specs):
        cdef Spec spec
        self.separator, self.specs, self.repaired = Bytes(separator), Bytes(), Bytes()
        for given in specs:
            spec = given._asdict()
            self.specs.extend(&spec, sizeof(Spec))

    cdef size_t field_start(self, Span key, size_t field) noexcept nogil:
        """Beyond the key's size if there is no such field."""
        cdef size_t at = 0
        while field > 1 and at <= key.size:
            at += find(after(key, at), self.separator.view()) + self.separator.size
            field -= 1
        return at

    cdef bint select(self, Span key, Spec spec, Span* out) noexcept nogil:
        """False if the key ends first. Bytes are counted on past the end of their field."""
        cdef size_t start = self.field_start(key, spec.first_field) + spec.first_byte - 1
        cdef size_t end = self.field_start(key, spec.last_field) if spec.last_field else key.size
        if start >= key.size:
            return False
        if end < key.size:
            end += spec.last_byte or find(after(key, end), self.separator.view())
        out[0] = span(key.data + start, max(start, min(end, key.size)) - start)
        return True

    cdef int put_order(self, Bytes out, Span key) except -1 nogil:
        cdef const Spec* specs = <const Spec*>self.specs.data
        cdef Span field = key
        cdef bint present
        cdef size_t i
        for i in range(self.specs.size // sizeof(Spec)):
            present = self.select(key, specs[i], &field)
            out.push(present != specs[i].reverse)
            if present:
                put_field(out, field, specs[i].numeric, specs[i].reverse)
        return 0

    cdef uint32_t hash(self, Span key) except? 0 nogil:
        cdef const Spec* specs = <const Spec*>self.specs.data
        cdef Span field = key
        cdef uint32_t code = 0
        cdef size_t i
        if self.specs.size == 0:
            return string_hash(key)
        self.repair(&key)
        for i in range(self.specs.size // sizeof(Spec)):
            if self.select(key, specs[i], &field):
                code = hadoop_hash(field, code)
        return code

    cdef int repair(self, Span* key) except -1 nogil:
        """The partitioner sees a key that Java has decoded and encoded again."""
        cdef Span rest = key[0], before
        cdef uint8_t seen = 0
        cdef size_t i
        for i in range(rest.size):
            seen |= rest.data[i]
        if seen < 0x80:
            return 0
        self.repaired.size = 0
        while rest.size:
            before = rest
            if read_character(&rest) == REPLACEMENT:
                self.repaired.extend(b"\xef\xbf\xbd", 3)
            else:
                self.repaired.append(span(before.data, before.size - rest.size))
        key[0] = self.repaired.view()
        return 0


cdef uint32_t string_hash(Span text) noexcept nogil:
    """Java's, over UTF-16."""
    cdef uint32_t code = 0, character
    while text.size:
        character = read_character(&text)
        if character > 0xFFFF:
            code = 31 * code + 0xD800 + ((character - 0x10000) >> 10)
            character = 0xDC00 + (character & 0x3FF)
        code = 31 * code + character
    return code


cdef inline uint32_t read_character(Span* text) noexcept nogil:
    """Take one from UTF-8. As in Java, a broken sequence or a surrogate is one replacement."""
    cdef uint32_t lead = text.data[0], character = lead
    cdef size_t size = 1
    cdef size_t wanted = 2 + (lead >= 0xE0) + (lead >= 0xF0) if 0xC2 <= lead <= 0xF4 else 1
    cdef uint8_t low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    cdef uint8_t high = 0x8F if lead == 0xF4 else 0xBF
    if wanted > 1:
        character &= 0x7F >> wanted
    while size < min(wanted, text.size) and low <= text.data[size] <= high:
        character = character << 6 | text.data[size] & 0x3F
        size, low, high = size + 1, 0x80, 0xBF
    text[0] = after(text[0], size)
    if size < wanted or (size == 1 and lead >= 0x80) or 0xD800 <= character <= 0xDFFF:
        return REPLACEMENT
    return character
