"""Collect records in a buffer and sort them: MSD radix on cached prefixes, refilled on ties."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .batch cimport Batch, Sink
from .bits cimport (
    LONGEST_VARINT, PADDING, Span, copy, leading_zeros, load_start, precedes, prefetch,
    put_sized, read_sized, same, shared_size, span, swap_bytes, unlikely, vectorised,
)
from .cursor cimport Cursor
from .memory cimport Bytes, checkpoint

cdef enum:
    PREFIX = 7  # bytes of key in an entry; the eighth says how many of them exist, or 8 if more do
    FEW = 32  # up to here counting ranks beats another radix pass
    FEW_TIES = 4  # up to here comparing whole keys beats a refill
    LONGEST_SKIP = 256  # Comparing further, and in vain, could take more than linear time.
    WIDEST_DIGIT = 12
    AHEAD = 64  # keys that memory is asked for before they are read
    TIES_AHEAD = 12
    CACHED = 1024  # So many keys are still in the cache after a refill.
    FIRST_CAPACITY = 128 << 10
    SECOND_CAPACITY = 1536 << 10
    FIRST_ROOM = 16 << 20

cdef struct Entry:
    uint64_t prefix
    uint32_t offset, key_size

# Entries whose keys agree in their first `depth` bytes.
cdef struct Tie:
    uint32_t start, count, depth
    bint cold

cdef struct Spread:
    uint64_t differences, descents


cdef inline uint64_t prefix_of(Span key) noexcept nogil:
    return swap_bytes(load_start(key)) & ~0xFFULL | min(key.size, <size_t>PREFIX + 1)


cdef inline Span key_from(const uint8_t* base, const Entry* entry, size_t depth) noexcept nogil:
    return span(base + entry.offset + depth, entry.key_size - depth)


cdef vectorised find_ranks(const uint64_t* prefixes, size_t count, uint64_t* out) noexcept nogil:
    """For each of FEW prefixes, how many of the first `count` are less."""
    cdef uint64_t ranks[FEW]
    cdef uint64_t prefix
    cdef size_t i, j
    memset(ranks, 0, sizeof(ranks))
    for j in range(count):
        prefix = prefixes[j]
        for i in range(FEW):
            ranks[i] += prefix < prefixes[i]
    memcpy(out, ranks, sizeof(ranks))


cdef inline void sort_few(const Entry* entries, size_t count, Entry* out) noexcept nogil:
    """Comparing all with all takes no branch, which a sort would get wrong for most entries."""
    cdef uint64_t prefixes[FEW]
    cdef uint64_t ranks[FEW]
    cdef uint8_t taken[FEW]
    cdef size_t i
    memset(taken, 0, sizeof(taken))
    for i in range(0, FEW, 8):  # In pieces, for which no slow string instruction is chosen.
        memset(prefixes + i, 0, 64)
    for i in range(count):
        prefixes[i] = entries[i].prefix
    find_ranks(prefixes, count, ranks)
    for i in range(count):
        out[ranks[i] + taken[ranks[i]]] = entries[i]
        taken[ranks[i]] += 1


cdef inline void sort_few_in_place(Entry* entries, size_t count) noexcept nogil:
    cdef Entry unsorted[FEW]
    memcpy(unsorted, entries, count * sizeof(Entry))
    sort_few(unsorted, count, entries)


cdef vectorised inspect(const Entry* entries, size_t count, Spread* out) noexcept nogil:
    cdef uint64_t differences = 0, descents = 0
    cdef size_t i
    for i in range(1, count):
        differences |= entries[i].prefix ^ entries[i - 1].prefix
        descents += entries[i].prefix < entries[i - 1].prefix
    out[0] = Spread(differences, descents)


cdef int sort_prefixes(Entry* entries, Entry* spare, size_t count, bint stay) except -1 nogil:
    """The sorted entries `stay` where they are, or else end up in `spare`.

    Each level starts at the highest bit in which prefixes differ, so there are 11 at most.
    """
    cdef uint32_t ends[1 << WIDEST_DIGIT]
    cdef Spread spread
    cdef size_t i, start = 0, size
    cdef int width = min(max(63 - leading_zeros(count), 6), <int>WIDEST_DIGIT), shift
    cdef uint64_t mask = (1 << width) - 1
    inspect(entries, count, &spread)
    if spread.descents == 0:
        if not stay:
            memcpy(spare, entries, count * sizeof(Entry))
        return 0
    if count > 0x10000:
        checkpoint()
    shift = max(64 - leading_zeros(spread.differences) - width, 0)
    memset(ends, 0, sizeof(uint32_t) << width)
    for i in range(count):
        ends[entries[i].prefix >> shift & mask] += 1
    for i in range(mask + 1):
        size, ends[i] = ends[i], start
        start += size
    for i in range(count):
        size = ends[entries[i].prefix >> shift & mask]
        ends[entries[i].prefix >> shift & mask] = size + 1
        spare[size] = entries[i]
    start = size = 0
    for i in range(mask + 2):  # Neighbouring small buckets are sorted together.
        if i > mask or ends[i] - start > FEW:
            if stay:
                sort_few(spare + start, size - start, entries + start)
            else:
                sort_few_in_place(spare + start, size - start)
            start = size
            if i <= mask and ends[i] - start > FEW:
                sort_prefixes(spare + start, entries + start, ends[i] - start, not stay)
                start = ends[i]
        size = ends[min(i, mask)]
    return 0


cdef size_t sort_whole_keys(
    const uint8_t* base, Entry* entries, size_t count, size_t depth
) noexcept nogil:
    cdef size_t repeats = 0, i, at
    for i in range(1, count):
        at = i
        while at and precedes(
            key_from(base, entries + at, depth), key_from(base, entries + at - 1, depth)
        ):
            entries[at], entries[at - 1] = entries[at - 1], entries[at]
            at -= 1
        repeats += at > 0 and same(
            key_from(base, entries + at, depth), key_from(base, entries + at - 1, depth)
        )
    return repeats


cdef size_t refill(const uint8_t* base, Entry* entries, size_t count, size_t depth) noexcept nogil:
    """Load prefixes from behind what all the keys share, and return that depth."""
    cdef Span first = key_from(base, entries, depth), key
    cdef size_t shared = min(first.size, <size_t>LONGEST_SKIP), i
    for i in range(count):
        prefetch(base + entries[min(i + AHEAD, count - 1)].offset + depth)
        key = key_from(base, entries + i, depth)
        entries[i].prefix = prefix_of(key)
        if shared >= PREFIX:
            shared = shared_size(span(first.data, shared), key)
    if shared < PREFIX:
        return depth
    for i in range(count):
        prefetch(base + entries[min(i + AHEAD, count - 1)].offset + depth + shared)
        entries[i].prefix = prefix_of(key_from(base, entries + i, depth + shared))
    return depth + shared


cdef inline void prefetch_tie(const uint8_t* base, Entry* entries, Tie* tie) noexcept nogil:
    cdef size_t i
    for i in range(min(<size_t>tie.count, <size_t>AHEAD)):
        prefetch(base + entries[tie.start + i].offset + tie.depth)
        prefetch(base + entries[tie.start + i].offset + tie.depth + 31)
    tie.cold = False


cdef Py_ssize_t sort_keys(
    const uint8_t* base, Entry* entries, Entry* spare, size_t count
) except -1 nogil:
    """Counts the keys that repeat.

    Ties wait on a stack, so shared prefixes cost no recursion. They are taken from the right, so
    the stack fits into the part of `spare` that lies to the left of the one being sorted.
    """
    cdef Tie* ties = <Tie*>spare
    cdef Tie tie = Tie(0, <uint32_t>count, 0, False)
    cdef size_t waiting = 0, work = 0, repeats = 0
    while True:
        if tie.count <= FEW_TIES:
            repeats += sort_whole_keys(base, entries + tie.start, tie.count, tie.depth)
        else:
            if tie.depth:
                tie.depth = refill(base, entries + tie.start, tie.count, tie.depth)
            if tie.count <= FEW:
                sort_few_in_place(entries + tie.start, tie.count)
            else:
                sort_prefixes(entries + tie.start, spare + tie.start, tie.count, True)
            waiting += list_ties(entries, tie, ties + waiting, &repeats)
        if waiting == 0:
            return repeats
        waiting -= 1
        tie = ties[waiting]
        if waiting >= TIES_AHEAD and ties[waiting - TIES_AHEAD].cold:
            prefetch_tie(base, entries, ties + waiting - TIES_AHEAD)
        work += tie.count
        if work > 0x10000:
            work = 0
            checkpoint()


cdef inline size_t list_ties(
    const Entry* entries, Tie done, Tie* out, size_t* repeats
) noexcept nogil:
    """List the ties among entries that are sorted by prefix, and count the keys that repeat."""
    cdef Tie tie = Tie(done.start, 1, done.depth + PREFIX, done.count > CACHED)
    cdef size_t listed = 0, alike = 0, tied = 0, equal, goes_on, i
    for i in range(done.start + 1, done.start + done.count):
        equal = entries[i].prefix == entries[i - 1].prefix
        goes_on = equal & ((entries[i].prefix & 0xFF) > PREFIX)
        alike, tied = alike + equal, tied + goes_on
        out[listed] = tie
        listed += (tie.count > 1) & ~goes_on
        tie.count = (tie.count & -goes_on) + 1
        tie.start = i + 1 - tie.count
    out[listed] = tie
    repeats[0] += alike - tied
    return listed + (tie.count > 1)


@cython.final
cdef class Sorter(Sink):
    """Holds up to `limit` bytes. When full, and when flushed, it calls `spill(records, size)`.

    Records (key, sized value) grow from the buffer's start and their entries from its end. The
    gap between them keeps room for as many entries again, which the sort needs.
    """

    cdef Bytes buffer, smaller
    cdef size_t limit, count, spills
    cdef object spill
    cdef bint typed
    cdef readonly uint64_t taken

    def __init__(self, size_t limit, bint typed, spill):
        self.limit, self.typed, self.spill = limit // 16 * 16, typed, spill
        self.buffer, self.smaller = Bytes(), Bytes()
        self.buffer.reset(FIRST_CAPACITY)

    cdef inline Entry* entries(self) noexcept nogil:
        return <Entry*>(self.buffer.data + self.buffer.capacity) - self.count

    cdef int take(self, Batch batch) except -1 nogil:
        cdef Span key
        cdef size_t i, size
        cdef uint8_t* at
        for i in range(batch.count):
            key = batch.keys[i]
            size = key.size + batch.values[i].size + LONGEST_VARINT + PADDING + 2 * sizeof(Entry)
            if unlikely(
                self.buffer.size + size + 2 * sizeof(Entry) * self.count > self.buffer.capacity
            ):
                self.make_room(size)
            self.buffer.prefetch_room()
            at = self.buffer.data + self.buffer.size
            self.count += 1
            self.entries()[0] = Entry(
                prefix_of(key), <uint32_t>self.buffer.size, <uint32_t>key.size
            )
            self.buffer.end_at(put_sized(copy(at, key), batch.values[i]))
        self.taken += batch.count
        return 0

    cdef int make_room(self, size_t size) except -1 nogil:
        """The buffer starts small, so that a job with few keys touches no huge page."""
        cdef Entry* entries = self.entries()
        cdef size_t room = self.room()
        if size > 0x7FFF0000:
            with gil:
                raise ValueError("a key and its value must stay under 2 GB")
        if self.buffer.capacity + size < SECOND_CAPACITY:
            room = min(room, <size_t>SECOND_CAPACITY)
        if self.buffer.capacity + size < room:
            self.buffer.swap(self.smaller)
            self.buffer.reset(room)
            self.buffer.append(self.smaller.view())
            memcpy(self.entries(), entries, self.count * sizeof(Entry))
            return self.smaller.reset(0)
        self.hand_over()
        self.spills += 1
        return self.buffer.reset(max(self.room(), (size + 15) // 16 * 16))

    cdef inline size_t room(self) noexcept nogil:
        """A small buffer stays in the cache and is used again. A large one makes fewer runs."""
        return min(self.limit, <size_t>FIRST_ROOM << min(self.spills // 8, <size_t>8))

    cdef int hand_over(self) except -1 with gil:
        cdef Entry* entries = self.entries()
        cdef SortedRecords records = SortedRecords.__new__(SortedRecords)
        cdef size_t count = self.count, repeats, i
        if count == 0:
            return 0
        with nogil:
            for i in range(count // 2):  # Input that was in order stays so, and is not sorted.
                entries[i], entries[count - 1 - i] = entries[count - 1 - i], entries[i]
            repeats = sort_keys(self.buffer.data, entries, entries - count, count)
        records.base, records.entry, records.end = self.buffer.data, entries, entries + count
        records.typed, records.repeats = self.typed, repeats / <double>count
        try:
            self.spill(records, self.buffer.size + 2 * count)
        finally:
            records.entry = records.end
            self.count = self.buffer.size = 0
        return 0

    def drain(self):
        """Spill now, but keep the buffer for more."""
        self.hand_over()

    def flush(self):
        self.hand_over()
        with nogil:
            self.buffer.reset(FIRST_CAPACITY)


@cython.final
cdef class SortedRecords(Cursor):
    """A Sorter's records, valid during its call to `spill`."""

    cdef readonly double repeats  # the share of them whose key came before
    cdef const uint8_t* base
    cdef const Entry* entry
    cdef const Entry* end

    cdef int advance(self) except -1 nogil:
        cdef const uint8_t* at
        cdef size_t reach
        if self.entry == self.end:
            return False
        if self.entry + AHEAD < self.end:
            at = self.base + self.entry[AHEAD].offset
            prefetch(at)
            reach = self.entry[AHEAD].key_size + 1 + max(self.value.size, <size_t>32)  # of `copy`
            prefetch(at + min(reach // 2, <size_t>64))
            prefetch(at + min(reach, <size_t>128))
        self.key = key_from(self.base, self.entry, 0)
        at = self.key.data + self.key.size
        self.value = read_sized(&at)
        self.entry += 1
        return True
