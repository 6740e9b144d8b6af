"""Find the middle of a key's numbers without sorting them, and in bounded memory.

Tallying their codes on ever finer grids leaves a few numbers, or many that nearly share a code.
Only those are compared exactly.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from .bits cimport Span, between, leading_zeros, precedes, same, uint128, unlikely
from .hash cimport hash_words, scale_hash
from .lists cimport SLACK, ListReader
from .memory cimport Bytes
from .summary cimport Selection, compare_values
from .values cimport put_double

from os import urandom

cdef enum:
    FINEST_GRID = 11  # bits
    FEW = 32
    SAMPLE = 8  # The first grid spans this many numbers, which seldom include an outlier.

# Cells of equal width from `low` on, and one more on each side for all other codes.
cdef struct Grid:
    uint64_t low, cells
    int shift

cdef uint64_t seed = int.from_bytes(urandom(8), "little") | 1


cdef inline size_t cell_of(Grid grid, uint64_t code) noexcept nogil:
    return 1 + min((code - grid.low) >> grid.shift, grid.cells) & -<uint64_t>(code >= grid.low)


cdef inline uint64_t start_of(Grid grid, size_t cell) noexcept nogil:
    """The last cell may reach beyond all codes, but not wrap around."""
    return <uint64_t>min(grid.low + (<uint128>(cell - 1) << grid.shift), <uint128>(~0ULL - SLACK))


@cython.final
cdef class Middle(Selection):
    cdef ListReader numbers
    cdef uint64_t low, high  # the codes of the numbers that may still be the middle
    # Among the numbers that are read: the place of the lower, and how many lie under `low`.
    cdef uint64_t rank, below
    cdef size_t room
    cdef Grid grid
    cdef uint64_t tallies[(1 << FINEST_GRID) + 2]
    cdef Bytes kept, keeping, floor, ceiling, less, more

    def __init__(self, int needs):
        self.numbers, self.lower, self.upper = ListReader(needs), Bytes(), Bytes()
        self.kept, self.keeping, self.floor, self.ceiling = Bytes(), Bytes(), Bytes(), Bytes()
        self.less, self.more = Bytes(), Bytes()

    def go_on_with(self, rest):
        """`rest()` gives the summaries with the part of the next list that is not held."""
        self.numbers.rest = rest

    cdef int find(self, Span listed, bint has_rest) except -1 nogil:
        """With a NaN among them, it alone counts."""
        cdef bint has_next
        cdef size_t i
        self.numbers.use(listed, has_rest)
        self.numbers.rewind()
        self.low, self.high, self.count, self.room = ~0ULL, 0, self.numbers.read(), listed.size
        if self.count == 0:
            return 0
        for i in range(min(self.count, <uint64_t>SAMPLE)):
            self.low = min(self.low, self.numbers.codes[i])
            self.high = max(self.high, self.numbers.codes[i])
        self.count = self.tally(self.count)
        if self.numbers.has_nan:
            self.count, self.lower.size = 1, 0
            return put_double(self.lower, NAN)
        self.rank = (self.count - 1) // 2
        has_next = self.narrow()
        if self.select() or self.count % 2:
            return self.upper.assign(self.lower.view())
        if not has_next:
            self.numbers.use(listed, has_rest)
        return self.find_next()

    cdef int narrow(self) except -1 nogil:
        """Close in on `rank`. True if the number after it is still among those that are read."""
        cdef bint is_even = self.count % 2 == 0, has_next = True
        cdef uint64_t below, left
        cdef size_t first, last
        while True:
            first = below = 0
            while below + self.tallies[first] <= self.rank:
                below, first = below + self.tallies[first], first + 1
            last, left = first, self.tallies[first]
            while is_even and has_next and below + left == self.rank + 1:
                last, left = last + 1, left + self.tallies[last + 1]
            if last != first and left > FEW:
                last, left, has_next = first, self.tallies[first], False
            self.keep(
                start_of(self.grid, first) - SLACK if first else 0,
                start_of(self.grid, last + 1) + SLACK if last <= self.grid.cells else ~0ULL,
            )
            if self.high - self.low <= 4 * SLACK or last != first or left <= 2:
                return has_next
            self.tally(left)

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

    cdef int keep(self, uint64_t low, uint64_t high) except -1 nogil:
        """Narrow `low` and `high` to the codes within these."""
        cdef uint64_t below = 0, code
        cdef size_t count, i
        self.low, self.high = ~0ULL, 0
        self.numbers.rewind()
        while (count := self.numbers.read()):
            for i in range(count):
                code = self.numbers.codes[i]
                below += code < low
                if unlikely(code - low <= high - low):
                    self.low, self.high = min(self.low, code), max(self.high, code)
                    self.copy_number(i)
        self.below = below
        if self.use_copies():
            self.rank, self.below = self.rank - below, 0
        return 0

    cdef int copy_number(self, size_t i) except -1 nogil:
        if self.keeping.size <= self.room:
            self.keeping.append(between(self.numbers.starts[i], self.numbers.starts[i + 1]))
        return 0

    cdef bint use_copies(self) noexcept nogil:
        """If all that were copied had room, read only those from now on."""
        cdef bint fit = self.keeping.size <= self.room
        if fit:
            self.kept.swap(self.keeping)
            self.numbers.use(self.kept.view(), False)
        self.keeping.size = 0
        return fit

    cdef int select(self) except -1 nogil:
        """Quickselect for `lower`. True if the number after it is equal."""
        cdef uint64_t rank = self.rank - self.below
        cdef uint64_t sides[3]
        self.floor.size = self.ceiling.size = self.lower.size = 0
        while True:
            self.compare_all(self.lower, sides)
            if sides[0] <= rank < sides[0] + sides[1]:
                self.keeping.size = 0
                return rank + 1 < sides[0] + sides[1]
            self.use_copies()
            if rank < sides[0]:
                self.ceiling.swap(self.lower)
                self.lower.swap(self.less)
            else:
                rank -= sides[0] + sides[1]
                self.floor.swap(self.lower)
                self.lower.swap(self.more)

    cdef int find_next(self) except -1 nogil:
        """Put the least number above `lower` into `upper`. It is no greater than the ceiling."""
        cdef uint64_t high = ~0ULL
        cdef Span value
        cdef size_t count, i
        self.upper.assign(self.ceiling.view())
        self.numbers.rewind()
        while (count := self.numbers.read()):
            for i in range(count):
                if unlikely(self.numbers.codes[i] - self.low <= high - self.low):
                    self.numbers.value(i, &value)
                    if lies_between(value, self.lower, self.upper):
                        self.upper.assign(value)
                        high = self.numbers.codes[i] + SLACK
        return 0

    cdef int compare_all(self, Bytes pivot, uint64_t* sides) except -1 nogil:
        """Of the numbers between `floor` and `ceiling`, count those below, at and above `pivot`,
        and draw one at random from each side.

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
                if not lies_between(value, self.floor, self.ceiling):
                    continue
                self.copy_number(i)
                if pivot.size == 0:
                    pivot.assign(value)
                order = compare_with(value, pivot)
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


cdef inline int compare_with(Span value, Bytes other) except -2 nogil:
    return 0 if same(value, other.view()) else compare_values(value, other.view(), 0)


cdef inline int lies_between(Span value, Bytes floor, Bytes ceiling) except -1 nogil:
    """An empty bound is none."""
    return (floor.size == 0 or compare_with(value, floor) > 0) and (
        ceiling.size == 0 or compare_with(value, ceiling) < 0
    )


cdef inline bint is_drawn(uint64_t candidates, uint64_t salt) noexcept nogil:
    """True once in so many times."""
    return scale_hash(hash_words(candidates, salt, seed), candidates) == 0
