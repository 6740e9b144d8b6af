"""The lines of Streaming programs: cut into pairs, made into records, and written out again.

    key      part, if there are several | the escaped key | origin
    value    the value

Under a comparator, the key's fields stand in place of the key, the value is the whole line, and
the key ends with the sizes of the pair's key and value, in four bytes each.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr

from .batch cimport Batch, Origin, Sink, Stage
from .bits cimport after, copy, find_range, load, span, starts_with
from .chunk cimport Chunk
from .cursor cimport Cursor
from .hadoop cimport KeyFields
from .hash cimport hadoop_hash, hadoop_part
from .keyfields cimport find
from .keys cimport put_counter, put_escaped
from .memory cimport Bytes
from .numbers cimport ENCODED, number

cdef struct Pair:
    Span key, value

cdef Bytes DISTINCT = Bytes(b"UniqValueCount:"), HISTOGRAM = Bytes(b"ValueHistogram:")


def has_returns(Chunk chunk not None):
    cdef bint found
    with nogil:
        found = memchr(chunk.text.data, b"\r", chunk.text.size) != NULL
    return found


cdef inline Pair cut(Span line, Span separator, size_t fields) noexcept nogil:
    """With too few separators, all of the line is the key."""
    cdef size_t end = find(line, separator)
    while fields > 1 and end < line.size:
        end += separator.size
        end += find(after(line, end), separator)
        fields -= 1
    return Pair(span(line.data, end), after(line, min(end + separator.size, line.size)))


cdef inline int write_line(Bytes out, Span key, Span separator, Span value) except -1 nogil:
    cdef uint8_t* at = out.reserve(key.size + separator.size + value.size + 1)
    out.prefetch_room()
    at = copy(copy(copy(at, key), separator), value)
    at[0] = b"\n"
    return out.end_at(at + 1)


cdef Span counted_value(Span key, Span value) noexcept nogil:
    """What `aggregate` counts under this key. A histogram's value may end in a tab and a count."""
    cdef size_t size = value.size
    if not starts_with(key, HISTOGRAM.view()):
        return span(value.data, value.size if starts_with(key, DISTINCT.view()) else 0)
    while size > 1:
        size -= 1
        if value.data[size] == b"\t":
            return span(value.data, size)
    return value


@cython.final
cdef class Rewriter(Sink):
    """Takes lines as keys, and adds them to `text` with `glue` between key and value."""

    cdef Bytes separator, glue
    cdef size_t fields
    cdef readonly Bytes text

    def __init__(self, bytes separator, size_t fields, bytes glue):
        self.separator, self.fields, self.glue = Bytes(separator), fields, Bytes(glue)
        self.text = Bytes()

    cdef int take(self, Batch batch) except -1 nogil:
        cdef Pair pair
        cdef size_t i
        for i in range(batch.count):
            pair = cut(batch.keys[i], self.separator.view(), self.fields)
            write_line(self.text, pair.key, self.glue.view(), pair.value)
        return 0


@cython.final
cdef class Shuffler(Stage):
    """Takes lines as keys, and gives their records.

    With no `origin`, the values that `aggregate` counts are in their own order.
    """

    cdef Bytes separator
    cdef size_t fields
    cdef uint32_t parts
    cdef KeyFields partitioner, comparator
    cdef Origin origin
    cdef readonly uint64_t size

    def __init__(
        self, Sink sink, bytes separator, size_t fields, uint32_t parts, KeyFields partitioner,
        KeyFields comparator, Origin origin,
    ):
        super().__init__(sink)
        self.separator, self.fields, self.parts = Bytes(separator), fields, parts
        self.partitioner, self.comparator, self.origin = partitioner, comparator, origin

    cdef int take(self, Batch batch) except -1 nogil:
        cdef Pair pair
        cdef Span value
        cdef size_t start, i
        for i in range(batch.count):
            pair = cut(batch.keys[i], self.separator.view(), self.fields)
            self.size += pair.key.size + pair.value.size
            value = pair.value if self.comparator is None else batch.keys[i]
            start = self.out.kept.size
            self.write_key(self.out.kept, pair)
            self.out.add_written(start, self.out.kept.size, number(0, ENCODED), value)
        return self.out.send()

    cdef inline int write_key(self, Bytes out, Pair pair) except -1 nogil:
        cdef uint64_t sizes = pair.key.size << 32 | pair.value.size
        if self.parts > 1:
            put_counter(out, hadoop_part(self.hash(pair.key), self.parts))
        if self.comparator is not None:
            self.comparator.put_order(out, pair.key)
        if self.comparator is None or self.origin is None:
            put_escaped(out, pair.key)
        if self.origin is None:
            put_escaped(out, counted_value(pair.key, pair.value))
        else:
            self.origin.write_next(out)
        return 0 if self.comparator is None else out.extend(&sizes, 8)

    cdef inline uint32_t hash(self, Span key) except? 0 nogil:
        return hadoop_hash(key, 1) if self.partitioner is None else self.partitioner.hash(key)


@cython.final
cdef class Shuffled(Cursor):
    """The pairs of a Shuffler's records. `whole` says that it had a comparator."""

    cdef Cursor source
    cdef bint parted, whole
    cdef Bytes unescaped

    def __init__(self, Cursor source not None, bint parted, bint whole):
        self.source, self.parted, self.whole, self.unescaped = source, parted, whole, Bytes()

    cdef int advance(self) except -1 nogil:
        cdef uint64_t sizes
        cdef size_t at
        cdef Span key
        if not self.source.advance():
            return False
        key, self.value = self.source.key, self.source.value
        if self.whole:
            sizes = load(key.data + key.size - 8)
            self.key = span(self.value.data, sizes >> 32)
            self.value = after(self.value, self.value.size - <uint32_t>sizes)
            return True
        if self.parted:
            key = after(key, 1 + key.data[0])
        at = find_range(key, 0, 1)
        self.key = span(key.data, at)
        if key.data[at]:
            self.unescaped.size = at = 0
            while key.data[at]:
                self.unescaped.push(key.data[at + 1] - 1 if key.data[at] == 1 else key.data[at])
                at += 1 + (key.data[at] == 1)
            self.key = self.unescaped.view()
        return True


def fill_lines(Cursor pairs not None, bytes separator, Bytes out not None, size_t size):
    """Replace the contents of `out` with about `size` bytes. Returns how many pairs."""
    cdef Bytes glue = Bytes(separator)
    cdef size_t count = 0
    with nogil:
        out.size = 0
        out.reserve(size + size // 16)
        while out.size < size and pairs.advance():
            write_line(out, pairs.key, glue.view(), pairs.value)
            count += 1
    return count
