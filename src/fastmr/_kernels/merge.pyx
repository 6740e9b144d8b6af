"""Merge any number of runs with a tournament tree, over one range of keys."""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t

from .bits cimport Span, likely, load_start, precedes, swap_bytes, unlikely
from .cursor cimport Cursor
from .memory cimport Bytes
from .runs cimport RunReader

cdef struct Player:
    uint64_t prefix  # of the current key, which settles most matches
    size_t index


cdef inline uint64_t prefix_of(Span key) noexcept nogil:
    return swap_bytes(load_start(key))


@cython.final
cdef class Merge(Cursor):
    """The records with keys from `low` up to, but without, `high` (None for no end).

    `losers[n]` lost the match at node n, whose children are 2n and 2n + 1. Reader i is the leaf
    `count + i`.
    """

    cdef list owned
    cdef Bytes memory, high
    cdef PyObject** readers  # NULL for one that has ended
    cdef Player* losers
    cdef size_t count
    cdef uint64_t high_prefix
    cdef Player first  # the winner
    cdef bint bounded, started, ended

    def __init__(self, list readers, bytes low, bytes high, bint typed):
        cdef Bytes floor = Bytes(low)
        cdef size_t i
        self.owned, self.count, self.typed = readers, len(readers), typed
        self.high, self.bounded = Bytes(high or b""), high is not None
        self.high_prefix = prefix_of(self.high.view()) if self.bounded else ~0ULL
        self.memory = Bytes()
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
            player.prefix = prefix_of((<RunReader>self.readers[player.index]).key)
            return True
        player.prefix, self.readers[player.index] = ~0ULL, NULL
        return False

    cdef inline void match(self, Player* loser, Player* winner) noexcept nogil:
        """Exchange the two if they are the wrong way round. A branch would often be mistaken."""
        cdef uint64_t mask = -<uint64_t>(loser.prefix < winner.prefix), prefix, index
        if unlikely(loser.prefix == winner.prefix):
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
        return True


cdef bint wins_tie(PyObject* a, PyObject* b) noexcept nogil:
    return a != NULL and (b == NULL or precedes((<RunReader>a).key, (<RunReader>b).key))
