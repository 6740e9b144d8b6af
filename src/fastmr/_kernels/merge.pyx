"""Merge any number of runs with a tournament tree, over one range of keys."""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t, uint64_t

from .bits cimport Span, likely, load_start, precedes, swap_bytes
from .cursor cimport Cursor
from .memory cimport Bytes
from .runs cimport RunReader

cdef struct Player:
    uint64_t prefix  # of the current key, which settles most matches
    PyObject* reader  # NULL once it has ended


cdef inline uint64_t prefix_of(Span key) noexcept nogil:
    return swap_bytes(load_start(key))


cdef bint wins_tie(PyObject* a, PyObject* b) noexcept nogil:
    return a != NULL and (b == NULL or precedes((<RunReader>a).key, (<RunReader>b).key))


cdef inline bint wins(Player a, Player b) noexcept nogil:
    return a.prefix < b.prefix if likely(a.prefix != b.prefix) else wins_tie(a.reader, b.reader)


@cython.final
cdef class Merge(Cursor):
    """The records with keys from `low` up to, but without, `high` (None for no end).

    `losers[n]` lost the match at node n, whose children are 2n and 2n + 1. Player i is the leaf
    `count + i`, and `losers[0]` is the winner.
    """

    cdef list readers
    cdef Bytes memory, high
    cdef Player* players
    cdef uint32_t* losers
    cdef size_t count
    cdef uint64_t high_prefix
    cdef bint bounded, started, ended

    def __init__(self, list readers, bytes low, bytes high, bint typed):
        cdef Bytes floor = Bytes(low)
        cdef size_t i
        self.readers, self.count, self.typed = readers, len(readers), typed
        self.high, self.bounded = Bytes(high or b""), high is not None
        self.high_prefix = prefix_of(self.high.view()) if self.bounded else ~0ULL
        self.memory = Bytes()
        self.players = <Player*>self.memory.reserve(self.count * (sizeof(Player) + 4))
        self.losers = <uint32_t*>(self.players + self.count)
        self.ended = self.count == 0
        for i in range(self.count):
            self.players[i].reader = <PyObject*><RunReader?>readers[i]
        with nogil:
            for i in range(self.count):
                while step(self.players + i) and precedes(
                    (<RunReader>self.players[i].reader).key, floor.view()
                ):
                    pass
            if self.count:
                self.losers[0] = self.play(1)

    cdef uint32_t play(self, size_t node) noexcept nogil:
        """Play the first matches below `node`, and return their winner."""
        cdef uint32_t left, right
        if node >= self.count:
            return node - self.count
        left, right = self.play(2 * node), self.play(2 * node + 1)
        if wins(self.players[right], self.players[left]):
            left, right = right, left
        self.losers[node] = right
        return left

    cdef int advance(self) except -1 nogil:
        cdef uint32_t winner, other, exchange
        cdef size_t node
        cdef Player* best
        if self.ended:
            return False
        winner = self.losers[0]
        if likely(self.started):
            step(self.players + winner)
            node = (self.count + winner) // 2
            while node:
                other = self.losers[node]
                exchange = (winner ^ other) & -<uint32_t>wins(
                    self.players[other], self.players[winner]
                )
                self.losers[node] = other ^ exchange
                winner ^= exchange
                node //= 2
            self.losers[0] = winner
        self.started = True
        best = self.players + winner
        if best.prefix >= self.high_prefix and (
            best.reader == NULL
            or self.bounded and not precedes((<RunReader>best.reader).key, self.high.view())
        ):
            self.ended = True
            return False
        self.key, self.value = (<RunReader>best.reader).key, (<RunReader>best.reader).value
        return True


cdef inline int step(Player* player) except -1 nogil:
    if (<RunReader>player.reader).step():
        player.prefix = prefix_of((<RunReader>player.reader).key)
        return True
    player.prefix, player.reader = ~0ULL, NULL
    return False
