"""Find the middle of a key's numbers without sorting them, and in bounded memory.

Tallying their codes on ever finer grids leaves a few numbers, or many that nearly share a code.
Only those are compared exactly.
"""

cimport cython
from libc.math cimport NAN
from libc.string cimport memset

from .bits cimport between, leading_zeros, precedes, same, uint128, unlikely
from .hash cimport hash_words, scale_hash
from .lists cimport SLACK
from .summary cimport compare_values
from .values cimport put_double

from os import urandom

cdef enum:
    SAMPLE = 8  # The first grid spans this many numbers, which seldom include an outlier.

cdef uint64_t seed = int.from_bytes(urandom(8), "little") | 1


cdef inline size_t cell_of(Grid grid, uint64_t code) noexcept nogil:
    return 1 + min((code - grid.low) >> grid.shift, grid.cells) & -<uint64_t>(code >= grid.low)


cdef inline uint64_t start_of(Grid grid, size_t cell) noexcept nogil:
    """The last cell may reach beyond all codes, but not wrap around."""
    return <uint64_t>min(grid.low + (<uint128>(cell - 1) << grid.shift), <uint128>(~0ULL - SLACK))


@cython.final
cdef class Middle:
    """`find` leaves the `count` of numbers, the `lower` middle one and, of two, the `upper`."""

    def __init__(self, int needs):
        self.numbers, self.lower, self.upper = ListReader(needs), Bytes(), Bytes()
        self.kept, self.keeping, self.floor, self.ceiling = Bytes(), Bytes(), Bytes(), Bytes()
        self.less, self.more = Bytes(), Bytes()

    cdef int find(self, Span listed, bint has_rest) except -1 nogil:
        """With a NaN among them, it alone counts."""
        cdef uint64_t rank, below, left
        cdef size_t first, last, i
        self.numbers.use(listed, has_rest)
        self.numbers.rewind()
        self.low, self.high, self.count = ~0ULL, 0, self.numbers.read()
        if self.count == 0:
            return 0
        for i in range(min(self.count, <uint64_t>SAMPLE)):
            self.low = min(self.low, self.numbers.codes[i])
            self.high = max(self.high, self.numbers.codes[i])
        self.count = self.tally(self.count)
        if self.numbers.has_nan:
            self.count, self.lower.size = 1, 0
            return put_double(self.lower, NAN)
        rank = (self.count - 1) // 2
        while True:
            first = below = 0
            while below + self.tallies[first] <= rank:
                below, first = below + self.tallies[first], first + 1
            last, left = first, self.tallies[first]
            while below + left <= rank + 1 - self.count % 2:
                last, left = last + 1, left + self.tallies[last + 1]
            if self.keep(
                start_of(self.grid, first) - SLACK if first else 0,
                start_of(self.grid, last + 1) + SLACK if last <= self.grid.cells else ~0ULL,
                listed.size,
            ):
                rank, self.below = rank - self.below, 0
            if self.high - self.low <= 4 * SLACK or first != last or left <= 2:
                break
            self.tally(left)
        self.select(rank - self.below, self.lower)
        return 0 if self.count % 2 else self.select(rank - self.below + 1, self.upper)

    cdef int64_t tally(self, uint64_t about) except -1 nogil:
        """Lay a grid for `about` so many numbers over `low` to `high`. Counts all that are read."""
        cdef int bits = min(66 - leading_zeros(about), <int>FINEST_GRID)
        cdef int shift = max(64 - leading_zeros(self.high - self.low | 1) - bits, 0)
        cdef Grid grid = Grid(self.low, ((self.high - self.low) >> shift) + 1, shift)
        cdef size_t total = 0, count, i
        self.grid = grid
        memset(self.tallies, 0, (grid.cells + 2) * sizeof(uint64_t))
        self.numbers.rewind()
        while (count := self.numbers.read()):
            for i in range(count):
                self.tallies[cell_of(grid, self.numbers.codes[i])] += 1
            total += count
        return total

    cdef int keep(self, uint64_t low, uint64_t high, size_t room) except -1 nogil:
        """Narrow `low` and `high` to within these. If their numbers fit, only those are read on."""
        cdef uint64_t below = 0, code
        cdef size_t count, i
        self.low, self.high, self.keeping.size = ~0ULL, 0, 0
        self.numbers.rewind()
        while (count := self.numbers.read()):
            for i in range(count):
                code = self.numbers.codes[i]
                below += code < low
                if unlikely(code - low <= high - low):
                    self.low, self.high = min(self.low, code), max(self.high, code)
                    if self.keeping.size <= room:
                        self.keeping.append(
                            between(self.numbers.starts[i], self.numbers.starts[i + 1])
                        )
        self.below = below
        if self.keeping.size > room:
            return False
        self.kept.swap(self.keeping)
        self.numbers.use(self.kept.view(), False)
        return True

    cdef int select(self, uint64_t rank, Bytes out) except -1 nogil:
        """Quickselect that moves nothing: each pass brings `floor` or `ceiling` nearer."""
        cdef uint64_t sides[3]
        self.floor.size = self.ceiling.size = out.size = 0
        while True:
            self.compare_all(out, sides)
            if rank < sides[0]:
                self.ceiling.swap(out)
                out.swap(self.less)
            elif rank >= sides[0] + sides[1]:
                rank -= sides[0] + sides[1]
                self.floor.swap(out)
                out.swap(self.more)
            else:
                return 0

    cdef int compare_all(self, Bytes pivot, uint64_t* sides) except -1 nogil:
        """Count the numbers below, at and above `pivot`, and draw one at random from each side.

        Of equal numbers the pivot becomes the least: 3 and not 3.0, in whatever order they come.
        """
        cdef Span value
        cdef size_t count, i
        cdef int order
        sides[0] = sides[1] = sides[2] = 0
        self.numbers.rewind()
        while (count := self.numbers.read()):
            for i in range(count):
                if not self.low <= self.numbers.codes[i] <= self.high:
                    continue
                self.numbers.value(i, &value)
                if self.floor.size and compare_values(value, self.floor.view(), 0) <= 0:
                    continue
                if self.ceiling.size and compare_values(value, self.ceiling.view(), 0) >= 0:
                    continue
                if pivot.size == 0:
                    pivot.assign(value)
                order = 0 if same(value, pivot.view()) else compare_values(value, pivot.view(), 0)
                sides[1 + order] += 1
                if order == 0:
                    if precedes(value, pivot.view()):
                        pivot.assign(value)
                elif is_drawn(sides[1 + order], self.numbers.reads):
                    if order < 0:
                        self.less.assign(value)
                    else:
                        self.more.assign(value)
        return 0


cdef inline bint is_drawn(uint64_t candidates, uint64_t salt) noexcept nogil:
    """True once in so many times."""
    return scale_hash(hash_words(candidates, salt, seed), candidates) == 0
