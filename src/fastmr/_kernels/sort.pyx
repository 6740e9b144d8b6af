"""Collect records in a buffer and sort them: MSD radix on cached prefixes, refilled on ties."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .batch cimport Batch, Sink
from .bits cimport (
    LONGEST_VARINT, PADDING, Span, copy, leading_zeros, load_start, precedes, prefetch,
    put_sized, read_sized, same, shared_size, span, swap_bytes, unlikely,
)
from .cursor cimport Cursor
from .memory cimport Bytes, checkpoint

cdef enum:
    PREFIX = 7  # bytes of key in an entry; the eighth says how many of them exist, or 8 if more do
    FEW = 24  # up to here insertion beats another radix pass
    FEW_TIES = 4  # up to here comparing whole keys beats a refill
    LONGEST_SKIP = 256  # Comparing further, and in vain, could take more than linear time.
    WIDEST_DIGIT = 12
    AHEAD = 16
    FIRST_CAPACITY = 128 << 10
    FIRST_ROOM = 24 << 20

cdef struct Entry:
    uint64_t prefix
    uint32_t offset, key_size

# Entries whose keys agree in their first `depth` bytes.
cdef struct Tie:
    uint32_t start, count, depth


cdef inline uint64_t prefix_of(Span key) noexcept nogil:
    return swap_bytes(load_start(key)) & ~0xFFULL | min(key.size, <size_t>PREFIX + 1)


cdef inline Span key_from(const uint8_t* base, const Entry* entry, size_t depth) noexcept nogil:
    return span(base + entry.offset + depth, entry.key_size - depth)


cdef inline void insertion_sort(Entry* entries, size_t count) noexcept nogil:
    cdef Entry entry
    cdef size_t i, at
    for i in range(1, count):
        entry, at = entries[i], i
        while at and entries[at - 1].prefix > entry.prefix:
            entries[at] = entries[at - 1]
            at -= 1
        entries[at] = entry


cdef int sort_prefixes(Entry* entries, Entry* spare, size_t count) except -1 nogil:
    """Each level starts at the highest bit in which prefixes differ, so there are 11 at most."""
    cdef uint32_t ends[1 << WIDEST_DIGIT]
    cdef uint64_t differences = 0, mask
    cdef bint disorder = False
    cdef size_t i, start = 0, size
    cdef int width = min(max(64 - leading_zeros(count), 6), <int>WIDEST_DIGIT), shift
    if count <= FEW:
        insertion_sort(entries, count)
        return 0
    for i in range(1, count):
        differences |= entries[i].prefix ^ entries[0].prefix
        disorder |= entries[i].prefix < entries[i - 1].prefix
    if not disorder:
        return 0
    if count > 0x10000:
        checkpoint()
    shift = max(64 - leading_zeros(differences) - width, 0)
    mask = (1 << width) - 1
    memset(ends, 0, sizeof(uint32_t) << width)
    for i in range(count):
        ends[entries[i].prefix >> shift & mask] += 1
    for i in range(mask + 1):
        size, ends[i] = ends[i], start
        start += size
    for i in range(count):
        spare[ends[entries[i].prefix >> shift & mask]] = entries[i]
        ends[entries[i].prefix >> shift & mask] += 1
    memcpy(entries, spare, count * sizeof(Entry))
    if shift == 0:
        return 0
    # Neighbouring small buckets share one insertion sort.
    start = size = 0
    for i in range(mask + 1):
        if ends[i] - size > FEW:
            insertion_sort(entries + start, size - start)
            sort_prefixes(entries + size, spare, ends[i] - size)
            start = ends[i]
        size = ends[i]
    insertion_sort(entries + start, count - start)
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


cdef inline void prefetch_tie(const uint8_t* base, Entry* entries, const Tie* tie) noexcept nogil:
    cdef size_t i
    for i in range(min(<size_t>tie.count, <size_t>AHEAD)):
        prefetch(base + entries[tie.start + i].offset + tie.depth)


cdef Py_ssize_t sort_keys(
    const uint8_t* base, Entry* entries, Entry* spare, size_t count, Bytes ties
) except -1 nogil:
    """Counts the keys that repeat. Ties wait on a stack, so shared prefixes cost no recursion."""
    cdef Tie tie = Tie(0, <uint32_t>count, 0)
    cdef size_t work = 0, repeats = 0
    while True:
        sort_prefixes(entries + tie.start, spare, tie.count)
        repeats += settle_ties(base, entries, tie, ties)
        if ties.size == 0:
            return repeats
        ties.size -= sizeof(Tie)
        memcpy(&tie, ties.data + ties.size, sizeof(Tie))
        if ties.size:
            prefetch_tie(base, entries, <const Tie*>(ties.data + ties.size) - 1)
        tie.depth = refill(base, entries + tie.start, tie.count, tie.depth)
        work += tie.count
        if work > 0x10000:
            work = 0
            checkpoint()


cdef Py_ssize_t settle_ties(
    const uint8_t* base, Entry* entries, Tie done, Bytes ties
) except -1 nogil:
    """Among entries sorted by prefix, sort small ties now and stack the others."""
    cdef size_t start = done.start, end = done.start + done.count, depth = done.depth + PREFIX, i
    cdef size_t repeats = 0
    cdef Tie tie
    for i in range(start + 1, end + 1):
        if i + AHEAD < end and entries[i + AHEAD].prefix == entries[i + AHEAD - 1].prefix:
            prefetch(base + entries[i + AHEAD - 1].offset + depth)
            prefetch(base + entries[i + AHEAD].offset + depth)
        if i < end and entries[i].prefix == entries[start].prefix:
            continue
        if i - start > 1:
            if entries[start].prefix & 0xFF <= PREFIX:
                repeats += i - start - 1
            elif i - start <= FEW_TIES:
                repeats += sort_whole_keys(base, entries + start, i - start, depth)
            else:
                tie = Tie(<uint32_t>start, <uint32_t>(i - start), <uint32_t>depth)
                ties.extend(&tie, sizeof(Tie))
        start = i
    return repeats


@cython.final
cdef class Sorter(Sink):
    """Holds up to `limit` bytes. When full, and when flushed, it calls `spill(records, size)`.

    Records (key, sized value) grow from the buffer's start and their entries from its end. The
    gap between them keeps room for as many entries again, which the sort needs.
    """

    cdef Bytes buffer, smaller, ties
    cdef size_t limit, count, spills
    cdef object spill
    cdef bint typed
    cdef readonly uint64_t taken

    def __init__(self, size_t limit, bint typed, spill):
        self.limit, self.typed, self.spill = limit // 16 * 16, typed, spill
        self.buffer, self.smaller, self.ties = Bytes(), Bytes(), Bytes()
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
        """The buffer starts small, so that a tiny job touches no huge page."""
        cdef Entry* entries = self.entries()
        if size > 0x7FFF0000:
            with gil:
                raise ValueError("a key and its value must stay under 2 GB")
        if self.buffer.capacity + size < self.room():
            self.buffer.swap(self.smaller)
            self.buffer.reset(self.room())
            self.buffer.append(self.smaller.view())
            memcpy(self.entries(), entries, self.count * sizeof(Entry))
            return self.smaller.reset(0)
        self.hand_over()
        self.spills += 1
        return self.buffer.reset(max(self.room(), (size + 15) // 16 * 16))

    cdef inline size_t room(self) noexcept nogil:
        """A small buffer stays in the cache and is used again. A large one makes fewer runs."""
        return min(self.limit, <size_t>FIRST_ROOM << min(self.spills // 2, <size_t>8))

    cdef int hand_over(self) except -1 with gil:
        cdef Entry* entries = self.entries()
        cdef SortedRecords records = SortedRecords.__new__(SortedRecords)
        cdef size_t count = self.count, repeats, i
        if count == 0:
            return 0
        with nogil:
            for i in range(count // 2):  # Input that was in order stays so, and is not sorted.
                entries[i], entries[count - 1 - i] = entries[count - 1 - i], entries[i]
            repeats = sort_keys(self.buffer.data, entries, entries - count, count, self.ties)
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
        if self.entry == self.end:
            return False
        if self.entry + AHEAD < self.end:
            at = self.base + self.entry[AHEAD].offset
            prefetch(at)
            prefetch(at + self.entry[AHEAD].key_size // 2 + 16)
            prefetch(at + self.entry[AHEAD].key_size + 33)  # `copy` reads this far.
        self.key = key_from(self.base, self.entry, 0)
        at = self.key.data + self.key.size
        self.value = read_sized(&at)
        self.entry += 1
        return True
