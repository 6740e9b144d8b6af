"""A slot is two words of key and a tally of the key's values, or a short list of them.

    short key   head, tail = its bytes, with the size plus one in the last byte
    long key    head = where its bytes are; tail = 1, 47 bits of their hash, 16 bits of size

In a table a long key follows its slot, whose head is 0.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from .bits cimport Span, int128, load, span, store, unlikely
from .hash cimport hash_bytes
from .memory cimport Bytes
from .numbers cimport INCOMPARABLE, Exact, Number, add_exactly, compare, exact, widened

cdef enum:
    LONGEST_SHORT_KEY = 15
    LONGEST_KEY = 0xFFFF

cdef struct CountSlot:
    uint64_t head, tail
    uint64_t count

# One integer of 128 bits: 96 of sum, 16 of count, 16 of form. The sum stays within 2**80 for
# each value counted, so it cannot wrap before the count reaches its limit.
cdef struct Tally:
    uint64_t low, high

cdef enum:
    FORM_BITS = 0xFFFF
    MOST_IN_TALLY = 0x7FFF

cdef struct SumSlot:
    uint64_t head, tail
    Tally tally

cdef struct RangeSlot:
    uint64_t head, tail
    Tally tally
    Number least, most

cdef enum:
    LIST_ROOM = 47

cdef struct ListSlot:
    uint64_t head, tail
    uint8_t listed[LIST_ROOM]
    uint8_t size

ctypedef fused Slot:
    CountSlot
    SumSlot
    RangeSlot
    ListSlot

ctypedef fused Digits:
    int64_t
    int128

cdef enum Shape:
    COUNTS
    SUMS
    RANGES
    LISTS  # as large as RANGES


cdef inline size_t slot_size(Shape shape) noexcept nogil:
    if shape == COUNTS:
        return sizeof(CountSlot)
    return sizeof(SumSlot) if shape == SUMS else sizeof(RangeSlot)


cdef inline void copy_slot(void* out, const void* slot, size_t size) noexcept nogil:
    cdef uint64_t words[8]
    if size == sizeof(CountSlot):
        memcpy(out, memcpy(words, slot, sizeof(CountSlot)), sizeof(CountSlot))
    elif size == sizeof(SumSlot):
        memcpy(out, memcpy(words, slot, sizeof(SumSlot)), sizeof(SumSlot))
    else:
        memcpy(out, memcpy(words, slot, sizeof(RangeSlot)), sizeof(RangeSlot))


cdef inline bint is_long(uint64_t tail) noexcept nogil:
    return tail >> 63


cdef inline uint64_t hashed_head(uint64_t head, uint64_t tail) noexcept nogil:
    """A long key's place is no part of its hash."""
    return head & ((tail >> 63) - 1)


cdef inline void pack_long_key(uint64_t* slot, Span key, uint64_t seed) noexcept nogil:
    slot[0], slot[1] = <uint64_t>key.data, 1ULL << 63 | hash_bytes(key, seed) << 16 | key.size


cdef inline Span key_of(const uint64_t* slot) noexcept nogil:
    if is_long(slot[1]):
        return span(<const uint8_t*>slot[0], slot[1] & LONGEST_KEY)
    return span(<const uint8_t*>slot, (slot[1] >> 56) - 1)


cdef inline Exact total_of(const Tally* tally) noexcept nogil:
    return exact(
        <int128><int64_t>tally.high * (1LL << 32) + <int64_t>(tally.low >> 32),
        tally.low & FORM_BITS,
    )


cdef inline uint64_t count_of(const Tally* tally) noexcept nogil:
    return tally.low >> 16 & MOST_IN_TALLY


cdef inline Tally tally_of(Digits digits, uint64_t form, uint64_t count) noexcept nogil:
    return Tally(<uint64_t>digits << 32 | count << 16 | form, <uint64_t>(digits >> 32))


cdef inline bint add_if_alike(Slot* slot, const Slot* new, bint wanted) noexcept nogil:
    """Add `new` if it is `wanted`, its numbers have the slot's form, and there is room.

    Counts and sums take no branch on `wanted`.
    """
    cdef uint64_t kept = -<uint64_t>wanted
    if Slot is CountSlot:
        slot.count += new.count & kept
    elif Slot is ListSlot:
        wanted = wanted and extend_list(slot, new)
    else:
        if unlikely(<uint16_t>(slot.tally.low & kept) != <uint16_t>(new.tally.low & kept)):
            return False
        if unlikely(<int32_t>(slot.tally.low + new.tally.low & kept) < 0):
            return False
        if Slot is RangeSlot:
            if not wanted or slot.least.form != new.least.form or slot.most.form != new.most.form:
                return False
            slot.least.digits = min(slot.least.digits, new.least.digits)
            slot.most.digits = max(slot.most.digits, new.most.digits)
        add_words(&slot.tally, new.tally.low & ~<uint64_t>FORM_BITS & kept, new.tally.high & kept)
    return wanted


cdef inline bint extend_list(ListSlot* slot, const ListSlot* new) noexcept nogil:
    cdef size_t start = slot.size, size = new.size
    cdef uint8_t* out = slot.listed
    if unlikely(start + max(size, <size_t>8) > LIST_ROOM):
        return False
    store(out + start, load(new.listed))
    if unlikely(size > 16):
        memcpy(out + start, new.listed, size)
    elif size > 8:
        store(out + start + size - 8, load(<const uint8_t*>new.listed + size - 8))
    slot.size = <uint8_t>(start + size)
    return True


cdef inline void add_words(Tally* tally, uint64_t low, uint64_t high) noexcept nogil:
    cdef uint64_t total = tally.low + low
    tally.low, tally.high = total, tally.high + high + (total < low)


cdef inline int add_unlike(Slot* slot, const Slot* new, Bytes evicted) except -1 nogil:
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


cdef inline bint add_other_form(Tally* tally, const Tally* new) noexcept nogil:
    cdef Exact total = total_of(tally)
    cdef int64_t count = count_of(tally) + count_of(new)
    if count > MOST_IN_TALLY or not add_exactly(&total, total_of(new)):
        return False
    if not -count <= total.digits >> 80 < count:
        return count == 0
    tally[0] = tally_of[int128](total.digits, total.form, count)
    return True


cdef inline bint widen_range(RangeSlot* slot, const RangeSlot* new) noexcept nogil:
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
