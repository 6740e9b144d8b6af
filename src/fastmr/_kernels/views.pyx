"""Cursors that show a Result's pairs another way: ranked, numbered, unpacked or joined."""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from .batch cimport Origin
from .bits cimport Span, after, as_bytes, precedes, read_sized, same, span
from .cursor cimport Cursor
from .keys cimport (
    group_size, key_as_value, put_counter, put_ordered, put_spellings, put_text_key,
    reverse_order,
)
from .memory cimport Bytes
from .values cimport NONE, TUPLE, put_integer, put_tagged, put_text

cdef enum:
    HELD_MATCHES = 1 << 20  # A join reads a larger group again for each value on the left.


cdef class View(Cursor):
    cdef Cursor source
    cdef Bytes new_key, new_value, spellings

    def __init__(self, Cursor source not None):
        self.source, self.typed = source, source.typed
        self.new_key, self.new_value, self.spellings = Bytes(), Bytes(), Bytes()

    cdef inline int step(self) except -1 nogil:
        self.new_key.size = self.new_value.size = self.spellings.size = 0
        return self.source.advance()

    cdef inline int show(self) noexcept nogil:
        self.key, self.value = self.new_key.view(), self.new_value.view()
        return True


@cython.final
cdef class Unpacked(View):
    """The pairs of records that are kept in another order: value = sized key | value."""

    cdef int advance(self) except -1 nogil:
        cdef const uint8_t* at
        if not self.source.advance():
            return False
        at = self.source.value.data
        self.key = read_sized(&at)
        self.value = after(self.source.value, at - self.source.value.data)
        return True


@cython.final
cdef class Ranked(View):
    """Packed records whose keys sort by value, descending, and then by key."""

    cdef Bytes cutoff
    cdef readonly int64_t seen

    def __init__(self, Cursor source):
        super().__init__(source)
        self.cutoff = Bytes()

    def keep_below(self, bytes key):
        """From now on, pass over records that sort behind `key`."""
        self.cutoff = Bytes(key)

    cdef int advance(self) except -1 nogil:
        cdef const uint8_t* at
        while self.step():
            self.seen += 1
            at = self.source.value.data
            put_ordered(self.new_key, self.spellings, &at)
            reverse_order(self.new_key, 0)
            self.new_key.append(self.source.key)
            if self.cutoff.size == 0 or precedes(self.new_key.view(), self.cutoff.view()):
                self.new_value.append_sized(self.source.key)
                self.new_value.append(self.source.value)
                return self.show()
        return False


@cython.final
cdef class Numbered(View):
    """Pairs of a number, counted from `first`, and the key."""

    cdef int64_t number

    def __init__(self, Cursor source, int64_t first):
        super().__init__(source)
        self.number, self.typed = first, True

    cdef int advance(self) except -1 nogil:
        cdef const uint8_t* at
        if not self.step():
            return False
        put_integer(self.new_value, self.number)
        at = self.new_value.data
        put_ordered(self.new_key, self.spellings, &at)
        put_spellings(self.new_key, self.spellings)
        self.number += 1
        self.new_value.size = 0
        if self.source.typed:
            key_as_value(self.new_value, self.source.key)
        else:
            put_text(self.new_value, self.source.key)
        return self.show()


@cython.final
cdef class ByKey(View):
    """Records that sort by typed key, and within a key as they come."""

    cdef Origin origin

    def __init__(self, Cursor source, tuple order):
        super().__init__(source)
        self.typed, self.origin = True, Origin()
        self.origin.begin(order)

    cdef int advance(self) except -1 nogil:
        cdef Span key
        if not self.step():
            return False
        key = group_of(self.source)
        if self.source.typed:
            self.new_key.append(key)
        else:
            put_text_key(self.new_key, key)
        self.origin.write_next(self.new_key)
        self.new_key.append(after(self.source.key, key.size))
        self.key, self.value = self.new_key.view(), self.source.value
        return True


@cython.final
cdef class Joined(View):
    """Typed keys with `(left, right)` for every match between two cursors of one kind of key.

    `reopen(group)` gives the right side again, from that group on. A serial number in each key
    keeps the matches in order.
    """

    cdef Cursor right, again
    cdef object reopen
    cdef bint keep_left, keep_right, started, has_left, has_right, matching, held
    cdef Bytes group, matches
    cdef const uint8_t* match
    cdef int64_t serial

    def __init__(self, Cursor left, Cursor right not None, reopen, bint keep_left, bint keep_right):
        super().__init__(left)
        self.right, self.reopen, self.typed = right, reopen, True
        self.keep_left, self.keep_right = keep_left, keep_right
        self.group, self.matches = Bytes(), Bytes()

    cdef int advance(self) except -1 nogil:
        cdef Span nothing = span(NULL, 0), value
        if not self.started:
            self.started = True
            self.has_left, self.has_right = self.source.advance(), self.right.advance()
        while self.has_left or self.has_right and self.keep_right:
            if self.matching:
                if self.next_match(&value):
                    return self.pair(self.source.key, self.source.value, value)
                self.has_left = self.source.advance()
                self.matching = self.has_left and same(group_of(self.source), self.group.view())
                if self.matching:
                    self.rewind()
            elif not self.has_right or self.has_left and precedes(
                group_of(self.source), group_of(self.right)
            ):
                if self.keep_left:
                    self.pair(self.source.key, self.source.value, nothing)
                self.has_left = self.source.advance()
                if self.keep_left:
                    return True
            elif self.has_left and same(group_of(self.source), group_of(self.right)):
                self.gather()
            else:
                if self.keep_right:
                    self.pair(self.right.key, nothing, self.right.value)
                self.has_right = self.right.advance()
                if self.keep_right:
                    return True
        return False

    cdef int gather(self) except -1 nogil:
        """Move the right side past a group, holding its values if they are few."""
        self.group.assign(group_of(self.right))
        self.matches.size = 0
        self.matching = self.held = True
        while self.has_right and same(group_of(self.right), self.group.view()):
            self.held = self.held and self.matches.size < HELD_MATCHES
            if self.held:
                self.matches.append_sized(self.right.value)
            self.has_right = self.right.advance()
        return self.rewind()

    cdef int rewind(self) except -1 nogil:
        self.match = self.matches.data
        return 0 if self.held else self.read_again()

    cdef int read_again(self) except -1 with gil:
        self.again = self.reopen(as_bytes(self.group.view()))
        return 0

    cdef int next_match(self, Span* value) except -1 nogil:
        if self.held:
            if self.match == self.matches.data + self.matches.size:
                return False
            value[0] = read_sized(&self.match)
        else:
            if not (self.again.advance() and same(group_of(self.again), self.group.view())):
                return False
            value[0] = self.again.value
        return True

    cdef int pair(self, Span key, Span left, Span right) except -1 nogil:
        cdef size_t size = group_size(key) if self.source.typed else 0
        self.new_key.size = self.new_value.size = 0
        if self.source.typed:
            self.new_key.append(span(key.data, size))
        else:
            put_text_key(self.new_key, key)
        self.serial += 1
        put_counter(self.new_key, self.serial)
        if self.source.typed:
            self.new_key.append(after(key, size))
        put_tagged(self.new_value, TUPLE, 2)
        put_or_none(self.new_value, left)
        put_or_none(self.new_value, right)
        return self.show()


cdef inline Span group_of(Cursor cursor) noexcept nogil:
    return span(cursor.key.data, group_size(cursor.key)) if cursor.typed else cursor.key


cdef inline int put_or_none(Bytes out, Span value) except -1 nogil:
    return out.append(value) if value.size else out.push(NONE)
