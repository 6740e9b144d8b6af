"""Merge any number of runs with a tournament tree, over one range of keys."""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t

from .bits cimport (
    Span, after, likely, load_start, precedes, shared_size, span, starts_with, swap_bytes, unlikely,
)
from .cursor cimport Cursor
from .memory cimport Bytes
from .runs cimport RunReader

cdef enum:
    LONGEST_STEM = 256
    TIES_PER_READER = 2  # After so many, a new stem is worth the prefixes that it takes.

cdef uint64_t BEYOND = ~0ULL

cdef struct Player:
    uint64_t prefix  # of the current key behind the stem, which settles most matches
    size_t index


cdef inline uint64_t prefix_of(Span key, Span stem) noexcept nogil:
    """Of a key that is not less than `stem`."""
    if stem.size and not starts_with(key, stem):
        return BEYOND
    return swap_bytes(load_start(after(key, stem.size)))


@cython.final
cdef class Merge(Cursor):
    """The records with keys from `low` up to, but without, `high` (None for no end).

    `losers[n]` lost the match at node n, whose children are 2n and 2n + 1. Reader i is the leaf
    `count + i`. Keys that meet here are neighbours, so they often start with the same `stem`.
    """

    cdef list owned
    cdef Bytes memory, high, held_stem
    cdef Span stem
    cdef PyObject** readers  # NULL for one that has ended
    cdef Player* losers
    cdef size_t count, ties
    cdef uint64_t high_prefix
    cdef Player first  # the winner
    cdef bint bounded, started, ended

    def __init__(self, list readers, bytes low, bytes high, bint typed):
        cdef Bytes floor = Bytes(low)
        cdef size_t i
        self.owned, self.count, self.typed = readers, len(readers), typed
        self.high, self.bounded = Bytes(high or b""), high is not None
        self.memory, self.held_stem = Bytes(), Bytes()
        self.high_prefix = prefix_of(self.high.view(), self.stem) if self.bounded else BEYOND
        self.losers = <Player*>self.memory.reserve(self.count * (sizeof(Player) + sizeof(void*)))
        self.readers = <PyObject**>(self.losers + self.count)
        self.ended = self.count == 0
        for i in range(self.count):
            self.readers[i] = <PyObject*><RunReader?>readers[i]
        with nogil:
            if self.count:
                self.play(1, floor.view(), &self.first)

    def bookmark(self, bytes high):
        """A function that gives new merges, each from the current record up to `high`."""
        marks = [self.owned[i].bookmark() for i in range(self.count) if self.readers[i] != NULL]
        typed = self.typed
        return lambda: Merge([mark() for mark in marks], b"", high, typed)

    cdef int play(self, size_t node, Span floor, Player* winner) except -1 nogil:
        """Play the first matches below `node`."""
        cdef size_t index = node - self.count
        if node >= self.count:
            winner.index = index
            while self.step(winner) and precedes((<RunReader>self.readers[index]).key, floor):
                pass
            return 0
        self.play(2 * node, floor, winner)
        self.play(2 * node + 1, floor, self.losers + node)
        self.match(self.losers + node, winner)
        return 0

    cdef inline int step(self, Player* player) except -1 nogil:
        if (<RunReader>self.readers[player.index]).step():
            player.prefix = prefix_of((<RunReader>self.readers[player.index]).key, self.stem)
            return True
        player.prefix, self.readers[player.index] = BEYOND, NULL
        return False

    cdef inline void match(self, Player* loser, Player* winner) noexcept nogil:
        """Exchange the two if they are the wrong way round. A branch would often be mistaken."""
        cdef uint64_t mask = -<uint64_t>(loser.prefix < winner.prefix), prefix, index
        if unlikely(loser.prefix == winner.prefix):
            self.ties += 1
            mask = -<uint64_t>wins_tie(self.readers[loser.index], self.readers[winner.index])
        prefix, index = (loser.prefix ^ winner.prefix) & mask, (loser.index ^ winner.index) & mask
        loser[0] = Player(loser.prefix ^ prefix, loser.index ^ index)
        winner[0] = Player(winner.prefix ^ prefix, winner.index ^ index)

    cdef int advance(self) except -1 nogil:
        cdef Player best = self.first
        cdef size_t node = (self.count + best.index) // 2
        cdef PyObject* reader
        if self.ended:
            return False
        if likely(self.started):
            self.step(&best)
            while node:
                self.match(self.losers + node, &best)
                node //= 2
        self.started, self.first.index, reader = True, best.index, self.readers[best.index]
        if best.prefix >= self.high_prefix and (
            reader == NULL
            or self.bounded and not precedes((<RunReader>reader).key, self.high.view())
        ):
            self.ended = True
            return False
        self.key, self.value = (<RunReader>reader).key, (<RunReader>reader).value
        if unlikely(self.ties > TIES_PER_READER * self.count):
            self.choose_stem()
        return True

    cdef int choose_stem(self) except -1 nogil:
        """Take what the winner shares with those that it beat. The order stays as it is."""
        cdef size_t node = (self.count + self.first.index) // 2
        cdef Span stem = span(self.key.data, min(self.key.size, <size_t>LONGEST_STEM))
        cdef PyObject* reader
        while node:
            reader = self.readers[self.losers[node].index]
            if reader != NULL:
                stem.size = shared_size(stem, (<RunReader>reader).key)
            node //= 2
        stem.size -= min(stem.size, <size_t>2)  # So it lasts longer.
        self.held_stem.assign(stem)
        self.stem, self.ties = self.held_stem.view(), 0
        for node in range(1, self.count):
            reader = self.readers[self.losers[node].index]
            if reader != NULL:
                self.losers[node].prefix = prefix_of((<RunReader>reader).key, stem)
        if self.bounded:
            self.high_prefix = prefix_of(self.high.view(), stem)
        return 0


cdef bint wins_tie(PyObject* a, PyObject* b) noexcept nogil:
    return a != NULL and (b == NULL or precedes((<RunReader>a).key, (<RunReader>b).key))
