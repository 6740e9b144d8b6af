"""The hash table that combines pairs: open addressing, linear probing, a batch at a time."""

cimport cython
from libc.string cimport memcpy

from .bits cimport likely, prefetch, same
from .hash cimport hash_words, scale_hash
from .memory cimport checkpoint
from .numbers cimport INCOMPARABLE, add_exactly, compare, widened

from os import urandom

cdef enum:
    FIRST_CAPACITY = 4096
    AHEAD = 16  # how many slots are on their way from memory
    SPARSE_SIZE = 4 << 20  # Up to here, room is cheaper than a mispredicted probe.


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
        if needed * (4 if small else 2) <= self.capacity:
            return True
        # Long keys are expected to grow in step with the slots, filled to three quarters.
        affordable = self.limit // (size + 3 * self.keys.size // (4 * self.count + 1))
        affordable = min(affordable, self.capacity * (4 if small else 2))
        if self.count == 0:
            affordable = max(affordable, <size_t>FIRST_CAPACITY)
        if affordable > self.capacity + self.capacity // 4:
            self.resize(affordable)
        return 4 * needed <= 3 * self.capacity

    cdef int resize(self, size_t capacity) except -1 nogil:
        cdef size_t size = slot_size(self.shape), count = self.count, i, at
        cdef const uint64_t* slot
        move_to_front(self.slots.data, self.capacity, size)
        self.spare.fill_zeros(capacity * size)
        self.slots.swap(self.spare)
        self.capacity = capacity
        for i in range(count):
            slot = <const uint64_t*>(self.spare.data + i * size)
            at = scale_hash(hash_words(hashed_head(slot[0], slot[1]), slot[1], self.seed), capacity)
            while (<uint64_t*>(self.slots.data + at * size))[1]:
                at = at + 1 if at + 1 < capacity else 0
            copy_slot(self.slots.data + at * size, slot, size)
            if i & 0xFFFFF == 0xFFFFF:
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

    cdef size_t compact(self) noexcept nogil:
        """Move the slots to the front, fit for use outside. Only `clear` or `shrink` may follow."""
        cdef size_t size = slot_size(self.shape), i
        cdef uint64_t* slot
        move_to_front(self.slots.data, self.capacity, size)
        for i in range(self.count if self.keys.size else 0):
            slot = <uint64_t*>(self.slots.data + i * size)
            slot[0] += <uint64_t>self.keys.data & -(slot[1] >> 63)
        return self.count

    cdef int clear(self) except -1 nogil:
        self.count = self.keys.size = 0
        return self.slots.fill_zeros(self.slots.size)

    cdef int shrink(self) except -1 nogil:
        self.count = self.capacity = 0
        self.keys.reset(0)
        return self.slots.reset(0)


cdef inline void copy_slot(void* out, const void* slot, size_t size) noexcept nogil:
    cdef uint64_t words[8]
    if size == sizeof(SumSlot):
        memcpy(out, memcpy(words, slot, sizeof(SumSlot)), sizeof(SumSlot))
    else:
        memcpy(out, memcpy(words, slot, sizeof(RangeSlot)), sizeof(RangeSlot))


cdef void move_to_front(uint8_t* slots, size_t capacity, size_t size) noexcept nogil:
    """Copies empty slots too, since a branch on them would be mispredicted half the time."""
    cdef uint8_t* out = slots
    cdef size_t i, step
    for i in range(capacity):
        step = size if (<uint64_t*>(slots + i * size))[1] else 0
        copy_slot(out, slots + i * size, size)
        out += step


cdef int absorb(Table table, const Slot* incoming, size_t count, Bytes evicted) except -1 nogil:
    cdef Slot* homes[MOST_AT_ONCE + AHEAD]
    cdef Slot* first = <Slot*>table.slots.data
    cdef Slot* end = first + table.capacity
    cdef Slot* slot
    cdef const Slot* new
    cdef size_t capacity = table.capacity, added = 0, i
    cdef uint64_t seed = table.seed
    cdef bint long_keys = is_long(incoming.tail)
    for i in range(count):
        homes[i] = first + scale_hash(
            hash_words(0 if long_keys else incoming[i].head, incoming[i].tail, seed), capacity
        )
    for i in range(AHEAD):
        homes[count + i] = first
        prefetch(homes[i])
    for i in range(count):
        prefetch(homes[i + AHEAD])
        new, slot = incoming + i, homes[i]
        if long_keys:
            prefetch_key(table, homes[i + AHEAD // 2])
        while slot.tail and not likely(
            slot.tail == new.tail and holds_long_key(table, slot, new) if long_keys
            else (slot.head ^ new.head) | (slot.tail ^ new.tail) == 0
        ):
            slot = slot + 1 if slot + 1 < end else first
        if not slot.tail:
            slot[0] = new[0]
            added += 1
            if long_keys:
                slot.head = table.keys.size
                table.keys.append(key_of(&new.head))
        elif not likely(combine(slot, new)):
            evict(slot, new, evicted)
    table.count += added
    return 0


cdef inline void prefetch_key(Table table, const Slot* slot) noexcept nogil:
    prefetch(table.keys.data + (slot.head & -(slot.tail >> 63)))


cdef inline bint holds_long_key(Table table, const Slot* slot, const Slot* new) noexcept nogil:
    cdef size_t size = new.tail & LONGEST_KEY
    return same(span(table.keys.data + slot.head, size), span(<const uint8_t*>new.head, size))


cdef int evict(Slot* slot, const Slot* new, Bytes evicted) except -1 nogil:
    cdef uint64_t head = slot.head
    slot.head = new.head
    evicted.extend(slot, sizeof(Slot))
    slot[0] = new[0]
    slot.head = head
    return 0


cdef inline bint combine(Slot* slot, const Slot* new) noexcept nogil:
    """Add `new` to `slot`, or return False and leave it as it was."""
    if Slot is CountSlot:
        slot.count += new.count
        return True
    elif Slot is SumSlot:
        return add_tally(&slot.tally, &new.tally)
    else:
        if not likely(slot.least.form == new.least.form and slot.most.form == new.most.form):
            return widen_range(slot, new)
        if not add_tally(&slot.tally, &new.tally):
            return False
        slot.least.digits = min(slot.least.digits, new.least.digits)
        slot.most.digits = max(slot.most.digits, new.most.digits)
        return True


cdef inline bint add_tally(Tally* tally, const Tally* new) noexcept nogil:
    cdef uint64_t low = tally.low + new.low
    cdef int32_t high = tally.high + new.high + (low < new.low)
    cdef int count = tally.count + new.count
    if likely(tally.form == new.form and count <= 0xFFFF and -(1 << 29) <= high < 1 << 29):
        tally.low, tally.high, tally.count = low, high, count
        return True
    return count <= 0xFFFF and add_other_form(tally, new)


cdef bint add_other_form(Tally* tally, const Tally* new) noexcept nogil:
    cdef Exact total = total_of(tally)
    if not add_exactly(&total, total_of(new)) or not -1 <= total.digits >> 93 <= 0:
        return False
    tally.low, tally.high = <uint64_t>total.digits, <int32_t>(total.digits >> 64)
    tally.form = total.form
    tally.count += new.count
    return True


cdef bint widen_range(RangeSlot* slot, const RangeSlot* new) noexcept nogil:
    """Combine extremes of different forms. Of equal ones the coarser is kept: 3, not 3.0."""
    cdef int lower, higher
    if slot.tally.count == 0 or new.tally.count == 0:
        if new.tally.count:
            slot.tally, slot.least, slot.most = new.tally, new.least, new.most
        return True
    lower = compare(widened(new.least), widened(slot.least))
    higher = compare(widened(new.most), widened(slot.most))
    if lower == INCOMPARABLE or higher == INCOMPARABLE or not add_tally(&slot.tally, &new.tally):
        return False
    if lower < 0 or lower == 0 and new.least.form < slot.least.form:
        slot.least = new.least
    if higher > 0 or higher == 0 and new.most.form < slot.most.form:
        slot.most = new.most
    return True
