"""The hash table that combines pairs: open addressing, linear probing, a batch at a time."""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcmp

from .bits cimport likely, load, prefetch, store, unlikely
from .hash cimport hash_words, scale_hash
from .memory cimport checkpoint, prefetch_to_write
from .numbers cimport INCOMPARABLE, add_exactly, compare, widened

from os import urandom

cdef enum:
    FIRST_CAPACITY = 4096
    SPARSE_SIZE = 1 << 20  # Up to here, room is cheaper than a mispredicted probe.


@cython.final
cdef class Table:
    """Grows to `limit` bytes.

    Each table has a random seed. So no input can be built to collide, and slots drained from one
    table in hash order do not pile up in the next.
    """

    def __init__(self, Shape shape, size_t limit):
        self.shape, self.limit = shape, limit
        self.slots, self.keys, self.spare = Bytes(), Bytes(), Bytes()
        self.seed = int.from_bytes(urandom(8), "little") | 1

    cdef int make_room(self, size_t count) except -1 nogil:
        """Get ready for `count` new keys, or return False if the table must be emptied first."""
        cdef size_t needed = self.count + count, size = slot_size(self.shape), affordable
        cdef bint small = self.slots.size < SPARSE_SIZE
        if self.count and self.slots.size + self.keys.size > self.limit:
            return False
        if 8 * needed <= (2 if small else 5) * self.capacity:
            return True
        # Long keys are expected to grow in step with the slots, filled to three quarters. They
        # get some room in any case, or the first to come would have the table emptied.
        size += max(3 * self.keys.size // (4 * self.count + 1), size // 4)
        affordable = min(self.limit // size, self.capacity * (4 if small else 2))
        if self.count == 0:
            affordable = max(affordable, <size_t>FIRST_CAPACITY)
        if affordable > self.capacity + self.capacity // 4:
            self.resize(affordable)
        return 4 * needed <= 3 * self.capacity

    cdef int resize(self, size_t capacity) except -1 nogil:
        cdef RangeSlot some[READ_AT_ONCE + 1]
        cdef size_t size = slot_size(self.shape), start = 0, i, at
        cdef const uint64_t* slot
        self.spare.fill_zeros(capacity * size)
        self.slots.swap(self.spare)
        self.capacity = capacity
        while start * size < self.spare.size:
            for i in range(gather(self.spare, start, size, 0, some)):
                slot = <const uint64_t*>(<uint8_t*>some + i * size)
                at = scale_hash(
                    hash_words(hashed_head(slot[0], slot[1]), slot[1], self.seed), capacity
                )
                while (<uint64_t*>(self.slots.data + at * size))[1]:
                    at = at + 1 if at + 1 < capacity else 0
                copy_slot(self.slots.data + at * size, slot, size)
            start += READ_AT_ONCE
            if start % (1 << 20) == 0:
                checkpoint()
        return self.spare.reset(0)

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
        return absorb_known(self, <RangeSlot*>slots, count)

    cdef size_t read(self, size_t start, void* out) noexcept nogil:
        """Copy the keys among READ_AT_ONCE slots from `start`, fit for use outside. Counts them."""
        return gather(self.slots, start, slot_size(self.shape), <uint64_t>self.keys.data, out)

    cdef int clear(self) except -1 nogil:
        self.count = self.keys.size = 0
        return self.slots.fill_zeros(self.slots.size)

    cdef int shrink(self) except -1 nogil:
        self.count = self.capacity = 0
        self.keys.reset(0)
        return self.slots.reset(0)


cdef size_t gather(Bytes slots, size_t start, size_t size, uint64_t keys, void* out) noexcept nogil:
    """Copies empty slots too, and writes over them: a branch would be mistaken half the time."""
    cdef const uint8_t* at = slots.data + start * size
    cdef const uint8_t* end = slots.data + min((start + READ_AT_ONCE) * size, slots.size)
    cdef uint8_t* next = <uint8_t*>out
    while at < end:
        prefetch(at + 4096)
        copy_slot(next, at, size)
        store(next, load(at) + (keys & -(load(at + 8) >> 63)))
        next += size & -<size_t>(load(at + 8) != 0)
        at += size
    return (next - <uint8_t*>out) // size


cdef int absorb(Table table, const Slot* incoming, size_t count, Bytes evicted) except -1 nogil:
    """Each loop asks memory for what the next one reads, so that none waits for a single slot."""
    cdef Slot* places[MOST_AT_ONCE]
    cdef uint32_t pending[MOST_AT_ONCE]
    cdef size_t i
    find_homes(table, incoming, places, count)
    if is_long(incoming.tail):
        find_long_keys(table, incoming, places, count)
        for i in range(count):
            probe(table, places[i], incoming + i, True, evicted)
    else:
        count = add_at_home(incoming, places, count, pending)
        walk(table, incoming, places, pending, count)
        for i in range(add_where_found(incoming, places, pending, count)):
            probe(table, places[pending[i]], incoming + pending[i], False, evicted)
    return 0


cdef size_t absorb_known(Table table, Slot* incoming, size_t count) noexcept nogil:
    cdef Slot* places[MOST_AT_ONCE]
    cdef uint32_t pending[MOST_AT_ONCE]
    cdef size_t left = 0, i
    find_homes(table, incoming, places, count)
    if is_long(incoming.tail):
        find_long_keys(table, incoming, places, count)
        for i in range(count):
            pending[left] = i
            left += not (
                holds_long_key(table, places[i], incoming + i)
                and add_if_alike(places[i], incoming + i, 0)
            )
    else:
        left = add_at_home(incoming, places, count, pending)
    for i in range(left):
        incoming[i] = incoming[pending[i]]
    return left


cdef inline void find_homes(
    Table table, const Slot* incoming, Slot** places, size_t count
) noexcept nogil:
    """A key's home is the first slot that is tried for it."""
    cdef Slot* first = <Slot*>table.slots.data
    cdef size_t capacity = table.capacity, i
    cdef uint64_t seed = table.seed, hashed = hashed_head(~0ULL, incoming.tail)
    for i in range(count):
        places[i] = first + scale_hash(
            hash_words(incoming[i].head & hashed, incoming[i].tail, seed), capacity
        )
        prefetch_to_write(places[i])
        if Slot is CountSlot:  # It may lie in two cache lines.
            prefetch_to_write(&places[i].count)


cdef inline size_t add_at_home(
    const Slot* incoming, Slot** places, size_t count, uint32_t* others
) noexcept nogil:
    """Add the short keys that are at home, and list the others."""
    cdef size_t missed = 0, i
    for i in range(count):
        others[missed] = i
        missed += not add_if_short_key(places[i], incoming + i)
    return missed


cdef inline size_t add_where_found(
    const Slot* incoming, Slot** places, uint32_t* pending, size_t count
) noexcept nogil:
    """Add the pending short keys that are in their places, and leave the others pending."""
    cdef size_t missed = 0, i, j
    for j in range(count):
        i = pending[missed] = pending[j]
        missed += not add_if_short_key(places[i], incoming + i)
    return missed


cdef inline bint add_if_short_key(Slot* slot, const Slot* new) noexcept nogil:
    return add_if_alike(slot, new, (slot.head ^ new.head) | (slot.tail ^ new.tail))


cdef inline void walk(
    Table table, const Slot* incoming, Slot** places, const uint32_t* pending, size_t count
) noexcept nogil:
    """Move the pending places on, a step for each in turn, up to a likely slot or an empty one."""
    cdef uint32_t moving[MOST_AT_ONCE]
    cdef Slot* last = <Slot*>table.slots.data + table.capacity - 1
    cdef uint64_t hashed = hashed_head(~0ULL, incoming.tail), unlike
    cdef size_t still, step, i, j
    cdef Slot* slot
    while count:
        still = 0
        for j in range(count):
            i = pending[j]
            slot = places[i]
            unlike = (slot.head ^ incoming[i].head) & hashed | (slot.tail ^ incoming[i].tail)
            step = (unlike != 0) & (slot.tail != 0) & (slot != last)
            places[i], moving[still] = slot + step, i
            prefetch_to_write(<uint8_t*>(slot + step + 1) - 1)
            still += step
        pending, count = moving, still


cdef inline void find_long_keys(
    Table table, const Slot* incoming, Slot** places, size_t count
) noexcept nogil:
    cdef uint32_t pending[MOST_AT_ONCE]
    cdef const uint8_t* key
    cdef size_t i
    for i in range(count):
        pending[i] = i
    walk(table, incoming, places, pending, count)
    for i in range(count):
        key = table.keys.data + (places[i].head & -(places[i].tail >> 63))
        prefetch(key)
        prefetch(key + (incoming[i].tail & LONGEST_KEY) - 1)


cdef inline int probe(
    Table table, Slot* slot, const Slot* new, bint long_key, Bytes evicted
) except -1 nogil:
    cdef Slot* first = <Slot*>table.slots.data
    while slot.tail:
        if (
            holds_long_key(table, slot, new) if long_key
            else (slot.head ^ new.head) | (slot.tail ^ new.tail) == 0
        ):
            return 0 if likely(add_if_alike(slot, new, 0)) else add_unlike(slot, new, evicted)
        slot = slot + 1 if slot + 1 < first + table.capacity else first
    slot[0] = new[0]
    table.count += 1
    if long_key:
        slot.head = table.keys.size
        table.keys.append(key_of(&new.head))
    return 0


cdef inline bint holds_long_key(Table table, const Slot* slot, const Slot* new) noexcept nogil:
    cdef const uint8_t* ours
    cdef const uint8_t* theirs = <const uint8_t*>new.head
    cdef size_t size = new.tail & LONGEST_KEY
    if slot.tail != new.tail:
        return False
    ours = table.keys.data + slot.head
    if size > 32:
        return memcmp(ours, theirs, size) == 0
    return not differ_in_16(ours, theirs) | differ_in_16(ours + size - 16, theirs + size - 16)


cdef inline uint64_t differ_in_16(const uint8_t* a, const uint8_t* b) noexcept nogil:
    return (load(a) ^ load(b)) | (load(a + 8) ^ load(b + 8))


cdef inline bint add_if_alike(Slot* slot, const Slot* new, uint64_t unlike) noexcept nogil:
    """Add `new` if `unlike` is 0 and its numbers have the slot's form. Sums take no branch."""
    cdef uint64_t kept
    if Slot is CountSlot:
        slot.count += new.count & -<uint64_t>(unlike == 0)
    else:
        unlike |= (slot.tally.low ^ new.tally.low) & FORM_BITS
        unlike |= (slot.tally.low + new.tally.low) & (MOST_IN_TALLY + 1ULL) << 16
        if Slot is RangeSlot:
            unlike |= (slot.least.form ^ new.least.form) | (slot.most.form ^ new.most.form)
            if unlikely(unlike != 0):
                return False
            slot.least.digits = min(slot.least.digits, new.least.digits)
            slot.most.digits = max(slot.most.digits, new.most.digits)
        kept = -<uint64_t>(unlike == 0)
        add_words(&slot.tally, new.tally.low & ~<uint64_t>FORM_BITS & kept, new.tally.high & kept)
    return unlike == 0


cdef inline void add_words(Tally* tally, uint64_t low, uint64_t high) noexcept nogil:
    cdef uint64_t total = tally.low + low
    tally.low, tally.high = total, tally.high + high + (total < low)


cdef int add_unlike(Slot* slot, const Slot* new, Bytes evicted) except -1 nogil:
    """Add numbers of another form, or else evict the slot's and start afresh."""
    cdef uint64_t head = slot.head
    if Slot is SumSlot:
        if add_other_form(&slot.tally, &new.tally):
            return 0
    elif Slot is RangeSlot:
        if widen_range(slot, new):
            return 0
    slot.head = new.head
    evicted.extend(slot, sizeof(Slot))
    slot[0] = new[0]
    slot.head = head
    return 0


cdef bint add_other_form(Tally* tally, const Tally* new) noexcept nogil:
    cdef Exact total = total_of(tally)
    cdef int64_t count = count_of(tally) + count_of(new)
    if count > MOST_IN_TALLY or not add_exactly(&total, total_of(new)):
        return False
    if not -count <= total.digits >> 80 < count:
        return count == 0
    tally[0] = tally_of(total.digits, total.form, count)
    return True


cdef bint widen_range(RangeSlot* slot, const RangeSlot* new) noexcept nogil:
    """Combine extremes of different forms. Of equal ones the coarser is kept: 3, not 3.0."""
    cdef int lower, higher
    if count_of(&slot.tally) == 0 or count_of(&new.tally) == 0:
        if count_of(&new.tally):
            slot.tally, slot.least, slot.most = new.tally, new.least, new.most
        return True
    lower = compare(widened(new.least), widened(slot.least))
    higher = compare(widened(new.most), widened(slot.most))
    if INCOMPARABLE in (lower, higher) or not add_other_form(&slot.tally, &new.tally):
        return False
    if lower < 0 or lower == 0 and new.least.form < slot.least.form:
        slot.least = new.least
    if higher > 0 or higher == 0 and new.most.form < slot.most.form:
        slot.most = new.most
    return True
