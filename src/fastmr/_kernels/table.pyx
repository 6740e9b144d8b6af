# distutils: extra_compile_args = -funroll-loops
"""The hash table that combines pairs, a batch at a time.

    entries   blank | entry ... entry      in the order in which their keys came
    entry     slot | a long key's bytes, up to a multiple of eight
    index     buckets of one cache line: a byte of each key's hash, and where its entry is

A key whose bucket is full goes into the next. Growing moves no entry, and only builds a new index.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from .bits cimport (
    copy, find_in_16, likely, load, low_bits, prefetch, same_start, store, trailing_zeros, unlikely,
)
from .hash cimport hash_words, scale_hash
from .memory cimport checkpoint, prefetch_to_write
from .slots cimport (
    COUNTS, LISTS, LONGEST_KEY, SUMS, CountSlot, ListSlot, Slot, SumSlot, add_if_alike, add_unlike,
    copy_slot, is_long, key_of, slot_size,
)

from os import urandom

cdef enum:
    WAYS = 12
    FULLEST = 7  # keys in the average bucket, of which one in 150 then overflows
    MARGIN = 2  # buckets' worth of alignment and padding, with which an index fills whole pages
    FIRST_BUCKETS = 256 - MARGIN
    SPARSE_BUCKETS = 4096 - MARGIN  # Up to here, half the load is worth its room.
    STEADY = 16  # A branch on finding a key pays if it goes the other way once in so many.
    BLANK = 192  # zeros, enough for the largest slot at a place of WAYS

# A search that finds no tag takes `places[WAYS]`. That holds the count, so it leads into the blank.
cdef struct Bucket:
    uint8_t tags[WAYS]
    uint32_t places[WAYS + 1]  # in units of eight bytes

# Where to look for each slot of a batch.
cdef struct Homes:
    Bucket* buckets[MOST_AT_ONCE]
    uint8_t tags[MOST_AT_ONCE]


@cython.final
cdef class Table:
    """Grows to `limit` bytes. Its seed is random, so no input can be built to collide."""

    def __init__(self, Shape shape, size_t limit):
        self.shape, self.limit = shape, min(limit, 16ULL << 30)
        self.index, self.entries = Bytes(), Bytes()
        self.seed = int.from_bytes(urandom(8), "little") | 1
        self.shrink()

    cdef int make_room(self, size_t count) except -1 nogil:
        """Get ready for `count` new keys, or return False if the table must be emptied first."""
        cdef size_t needed = self.count + count, size = slot_size(self.shape), buckets
        cdef bint sparse = self.buckets < SPARSE_BUCKETS
        if self.count and self.index.size + self.entries.size > self.limit:
            return False
        if needed << sparse <= FULLEST * self.buckets:
            return True
        size = max(size, self.entries.size // (self.count + 1))
        buckets = min(
            self.limit // (FULLEST * size + sizeof(Bucket)),
            (self.buckets + MARGIN) * (4 if sparse else 2) - MARGIN,
        )
        if self.count == 0:
            buckets = max(buckets, <size_t>FIRST_BUCKETS, count // FULLEST + 1)
        if buckets > self.buckets + (self.buckets // 4 if self.count else 0):
            self.rebuild(buckets)
        return needed <= (FULLEST + 1) * self.buckets

    cdef int rebuild(self, size_t buckets) except -1 nogil:
        cdef uint32_t places[MOST_AT_ONCE]
        cdef Homes homes
        cdef size_t size = slot_size(self.shape), at = BLANK, rounds = 0, count, i
        cdef const uint64_t* slot
        self.index.fill_zeros((buckets + 1) * sizeof(Bucket))
        self.buckets = buckets
        while at < self.entries.size:
            count = 0
            while count < MOST_AT_ONCE and at < self.entries.size:
                slot, places[count] = <const uint64_t*>(self.entries.data + at), at // 8
                find_home(search_of(self), slot[0], slot[1], &homes, count)
                prefetch(self.entries.data + at + 4096)
                at += entry_size(slot[1], size)
                count += 1
            for i in range(count):
                enlist(search_of(self), homes.buckets[i], homes.tags[i], places[i])
            rounds += 1
            if rounds % 512 == 0:
                checkpoint()
        return 0

    cdef int absorb(self, const void* slots, size_t count, Bytes evicted) except -1 nogil:
        """Add slots whose keys are all short or all long, after `make_room`.

        A tally that cannot take a slot's numbers is appended to `evicted`, and starts afresh.
        """
        if count == 0:
            return 0
        if self.shape == COUNTS:
            return absorb(self, <const CountSlot*>slots, count, evicted)
        if self.shape == SUMS:
            return absorb(self, <const SumSlot*>slots, count, evicted)
        if self.shape == LISTS:
            return absorb(self, <const ListSlot*>slots, count, evicted)
        return absorb(self, <const RangeSlot*>slots, count, evicted)

    cdef size_t absorb_known(self, void* slots, size_t count) noexcept nogil:
        """Add only what is quick to add, and take no new key. Counts the slots that are left,
        which are moved to the front."""
        if count == 0:
            return 0
        if self.shape == COUNTS:
            return absorb_known(self, <CountSlot*>slots, count)
        if self.shape == SUMS:
            return absorb_known(self, <SumSlot*>slots, count)
        if self.shape == LISTS:
            return absorb_known(self, <ListSlot*>slots, count)
        return absorb_known(self, <RangeSlot*>slots, count)

    cdef size_t read(self, size_t position, Handful* out) noexcept nogil:
        """Copy some slots from `position`, at first 0. Returns the next, which is 0 at the end."""
        cdef const uint8_t* at = self.entries.data + max(position, <size_t>BLANK)
        cdef const uint8_t* end = self.entries.data + self.entries.size
        cdef size_t size = slot_size(self.shape), shorts = 0, longs = 0
        cdef uint8_t* long_slot
        cdef uint64_t tail
        while at < end and shorts + longs < READ_AT_ONCE:
            # Each goes into both lists and counts in one, since a branch would often be wrong.
            tail, long_slot = load(at + 8), <uint8_t*>out.slots[1] + longs * size
            prefetch(at + 4096)
            copy_slot(<uint8_t*>out.slots[0] + shorts * size, at, size)
            copy_slot(long_slot, at, size)
            store(long_slot, <uint64_t>(at + size))
            shorts, longs = shorts + 1 - is_long(tail), longs + is_long(tail)
            at += entry_size(tail, size)
        out.counts[0], out.counts[1] = shorts, longs
        return at - self.entries.data if at < end else 0

    cdef int clear(self) except -1 nogil:
        self.count, self.entries.size = 0, BLANK
        return self.index.fill_zeros((self.buckets + 1) * sizeof(Bucket))

    cdef int shrink(self) except -1 nogil:
        self.count = self.buckets = 0
        self.entries.fill_zeros(BLANK)
        return self.index.reset(0)


cdef inline size_t entry_size(uint64_t tail, size_t slot) noexcept nogil:
    cdef size_t key = tail & LONGEST_KEY & -(tail >> 63)  # 0 for a short one
    return slot + (key + 7) // 8 * 8


# A table's fields, in a form that the compiler keeps in registers.
cdef struct Search:
    Bucket* first
    size_t buckets
    uint64_t seed


cdef inline Search search_of(Table table) noexcept nogil:
    cdef Bucket* first = <Bucket*>((<size_t>table.index.data + 63) // 64 * 64)
    return Search(first, table.buckets, table.seed)


cdef inline void find_home(
    Search search, uint64_t head, uint64_t tail, Homes* homes, size_t i
) noexcept nogil:
    cdef uint64_t code = hash_words(head, tail, search.seed)
    cdef Bucket* bucket = search.first + scale_hash(code, search.buckets)
    homes.buckets[i], homes.tags[i] = bucket, <uint8_t>code
    prefetch(bucket)


cdef inline Bucket* next_bucket(Search search, Bucket* bucket) noexcept nogil:
    return bucket + 1 if bucket + 1 < search.first + search.buckets else search.first


cdef inline void enlist(Search search, Bucket* bucket, uint8_t tag, uint32_t place) noexcept nogil:
    cdef size_t way
    while unlikely(bucket.places[WAYS] == WAYS):
        bucket = next_bucket(search, bucket)
    way = bucket.places[WAYS]
    bucket.tags[way], bucket.places[way], bucket.places[WAYS] = tag, place, way + 1


cdef inline uint8_t* entry_at(uint8_t* entries, const Bucket* bucket, uint32_t ways) noexcept nogil:
    """The entry for the lowest of these bits, or else the blank."""
    return entries + 8 * <size_t>bucket.places[trailing_zeros(ways | 1 << WAYS)]


cdef int absorb(Table table, const Slot* incoming, size_t count, Bytes evicted) except -1 nogil:
    cdef Homes homes
    cdef uint32_t pending[MOST_AT_ONCE]
    cdef size_t left = add_likeliest(table, incoming, count, &homes, pending), i
    cdef uint32_t ways
    cdef Bucket* bucket
    for i in range(left):  # Ask memory for what the full search may read.
        bucket = homes.buckets[pending[i]]
        ways = find_in_16(bucket.tags, homes.tags[pending[i]])
        prefetch(entry_at(table.entries.data, bucket, ways & (ways - 1)))
        prefetch_to_write(bucket + (bucket.places[WAYS] == WAYS))
    for i in range(left):
        add_anywhere(
            table, homes.buckets[pending[i]], homes.tags[pending[i]], incoming + pending[i], evicted
        )
    return 0


cdef size_t absorb_known(Table table, Slot* incoming, size_t count) noexcept nogil:
    cdef Homes homes
    cdef uint32_t pending[MOST_AT_ONCE]
    cdef size_t left = add_likeliest(table, incoming, count, &homes, pending), i
    for i in range(left):
        incoming[i] = incoming[pending[i]]
    return left


cdef inline size_t add_likeliest(
    Table table, const Slot* incoming, size_t count, Homes* homes, uint32_t* others
) noexcept nogil:
    """Add each slot to the first entry with its tag, and list those that do not belong there.

    Each loop asks memory for what the next one reads.
    """
    if is_long(incoming.tail):  # Each call is compiled into loops of its own.
        return add_of_kind(table, incoming, count, homes, others, True)
    return add_of_kind(table, incoming, count, homes, others, False)


cdef inline size_t add_of_kind(
    Table table, const Slot* incoming, size_t count, Homes* homes, uint32_t* others, bint long
) noexcept nogil:
    cdef Slot* likeliest[MOST_AT_ONCE]
    cdef Search search = search_of(table)
    cdef uint8_t* entries = table.entries.data
    cdef uint8_t* entry
    cdef size_t missed = 0, i
    for i in range(count):
        find_home(search, 0 if long else incoming[i].head, incoming[i].tail, homes, i)
    for i in range(count):
        entry = entry_at(
            entries, homes.buckets[i], find_in_16(homes.buckets[i].tags, homes.tags[i])
        )
        likeliest[i] = <Slot*>entry
        prefetch_to_write(entry)
        if long:
            prefetch_key(entry + sizeof(Slot), incoming[i].tail & LONGEST_KEY)
        else:
            prefetch_to_write(entry + sizeof(Slot) - 1)
    if table.steady[long]:
        for i in range(count):
            if unlikely(differs(likeliest[i], incoming + i, long) != 0) or not add_if_alike(
                likeliest[i], incoming + i, True
            ):
                others[missed] = i
                missed += 1
    else:
        for i in range(count):
            others[missed] = i
            missed += not add_if_alike(
                likeliest[i], incoming + i, not differs(likeliest[i], incoming + i, long)
            )
    table.steady[long] = STEADY * min(missed, count - missed) < count
    return missed


cdef inline void prefetch_key(const uint8_t* key, size_t size) noexcept nogil:
    """All that a comparison reads, 32 bytes at a time. The hardware follows a very long key."""
    cdef size_t last = min((size - 1) | 31, <size_t>511)
    prefetch(key + 31)
    prefetch(key + last)
    while unlikely(last > 95):
        last -= 64
        prefetch(key + last)


cdef inline uint64_t differs(const Slot* slot, const Slot* new, bint long) noexcept nogil:
    """Not 0 unless the keys are equal."""
    if not long:
        return (slot.head ^ new.head) | (slot.tail ^ new.tail)
    return slot.tail != new.tail or not same_start(
        <const uint8_t*>(slot + 1), <const uint8_t*>new.head, new.tail & LONGEST_KEY
    )


cdef inline int add_anywhere(
    Table table, Bucket* bucket, uint8_t tag, const Slot* new, Bytes evicted
) except -1 nogil:
    cdef size_t size = entry_size(new.tail, sizeof(Slot))
    cdef uint32_t ways
    cdef Slot* slot
    while True:
        ways = find_in_16(bucket.tags, tag) & low_bits(bucket.places[WAYS])
        while ways:
            slot, ways = <Slot*>entry_at(table.entries.data, bucket, ways), ways & (ways - 1)
            if not differs(slot, new, is_long(new.tail)):
                return 0 if add_if_alike(slot, new, True) else add_unlike(slot, new, evicted)
        if likely(bucket.places[WAYS] < WAYS):
            break
        bucket = next_bucket(search_of(table), bucket)
    if unlikely(table.entries.size + size > table.entries.capacity):
        table.entries.grow(size, table.limit - min(table.index.size, table.limit))
    table.entries.prefetch_room()
    slot = <Slot*>(table.entries.data + table.entries.size)
    slot[0] = new[0]
    if is_long(new.tail):
        slot.head = 0
        copy(<uint8_t*>(slot + 1), key_of(&new.head))
    enlist(search_of(table), bucket, tag, table.entries.size // 8)
    table.entries.size += size
    table.count += 1
    return 0
