# distutils: extra_compile_args = -funroll-loops
"""The one door to native code, and the fused loop of a map task: pack, hash, combine, partition.

    batch -> slots -> this thread's table -> shared partitions -> summaries -> the next sink

The private table is small enough for the processor's caches and takes the frequent keys. The
partitions keep each of the others once, however many threads there are.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.pythread cimport (
    PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from fastmr._kernels.batch cimport BATCH, Batch, Sink, Stage
from fastmr._kernels.bits cimport Span, after, copy, likely, load, unlikely
from fastmr._kernels.hash cimport hash_words, scale_hash
from fastmr._kernels.listed cimport put_listed
from fastmr._kernels.memory cimport Bytes, checkpoint
from fastmr._kernels.numbers cimport ENCODED, INTEGER, MISSING, Number, number, widened
from fastmr._kernels.slots cimport (
    COUNTS, LISTS, LONGEST_KEY, LONGEST_SHORT_KEY, RANGES, SUMS, CountSlot, ListSlot, RangeSlot,
    Shape, Slot, SumSlot, copy_slot, count_of, hashed_head, is_long, key_of, pack_long_key,
    slot_size, tally_of, total_of,
)
from fastmr._kernels.summary cimport DISTINCT, FIRST, LEAST, LISTED, MOST, SUM, summarise
from fastmr._kernels.table cimport Handful, Table
from fastmr._kernels.values cimport put_exact

from os import urandom

cdef enum:
    # Slots wait for a partition in parcels, so that its lock is seldom taken. They take no
    # more memory than the private table.
    LARGEST_PARCEL = 1024
    SMALLEST_PARCEL = 256
    WAITING_SLOTS = 16 << 10
    WAITING_KEYS = 512 << 10
    TRIAL = 1 << 14  # pairs, after which a frozen table is judged by how many it missed
    BYPASS = 1 << 22  # pairs, after which a bypassed table gets another try
    LONGEST_SUMMARY = 128

# What a thread does with its private table.
cdef enum Mode:
    FILLING  # All keys go in.
    FROZEN  # It is full and its keys still come often. Other keys go to the partitions.
    BYPASSED  # Keys hardly repeated, so all go to the partitions.
    UNCOMBINED  # They hardly repeated there either, so all go straight on.

# The kernels' public names. Each module is loaded when a job first needs it.
_KERNELS = {
    "aggregate": "Aggregated",
    "arrow": "arrow_stream",
    "batch": "Fork Origin Sink Stage",
    "chunk": "CHUNK_PADDING Chunk Mapping",
    "columns": "KINDS Column fill_columns survey",
    "cursor": "Chained Cursor Listed",
    "distinct": "DistinctKeys PairKeys PairPacker PairUnpacker",
    "emit": "Emitter",
    "encode": "Lister Sequencer TypedKeys",
    "extract": "pluck search_lines",
    "firsts": "Firsts",
    "format": "STYLES Formatter",
    "hadoop": "KeyFields",
    "keys": "group_of",
    "lines": "Boundaries LineScanner",
    "masks": "instruction_sets use_instruction_set",
    "memory": "Bytes Cancelled check_stop this_thread",
    "merge": "Merge",
    "objects": "Unrounded",
    "pairs": "Groups fill_dict read_pairs",
    "parts": "Parted part_key",
    "piped": "Rewriter Shuffled Shuffler fill_lines has_returns",
    "reduce": "ANSWERS Combined Reduced",
    "respell": "Respeller",
    "rowkeys": "RowKeys",
    "rows": "RowScanner",
    "runs": "BLOCK_SIZE HEADER_SIZE FileStore MemoryStore RunReader RunWriter Store",
    "sort": "SortedRecords Sorter",
    "summary": "NEEDS_DISTINCT NEEDS_FIRST NEEDS_LEAST NEEDS_LISTED NEEDS_MOST NEEDS_SUM",
    "tokenize": "Characters Ngrams WordScanner",
    "vectors": "Vector add_vectors",
    "views": "ByKey Joined Numbered Ranked Unpacked",
}


def __getattr__(name):
    for kernel, names in _KERNELS.items():
        if name in names.split():
            module = __import__(f"fastmr._kernels.{kernel}", fromlist=[name])
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module 'fastmr._core' has no attribute {name!r}")


# How a short key of some size becomes two words. Treating both alike makes them one vector.
cdef struct Packing:
    uint64_t kept[2]
    uint64_t added[2]

cdef Packing packings[LONGEST_SHORT_KEY + 2]
for _size in range(LONGEST_SHORT_KEY + 1):
    packings[_size].kept = divmod((<object>1 << 8 * _size) - 1, 1 << 64)[::-1]
    packings[_size].added[1] = _size + 1 << 56

cdef uint64_t key_seed = int.from_bytes(urandom(8), "little") | 1
cdef uint64_t partition_seed = int.from_bytes(urandom(8), "little") | 1


cdef Shape shape_for(int needs) noexcept:
    if needs & LISTED:
        return LISTS
    return RANGES if needs & (LEAST | MOST) else SUMS if needs & SUM else COUNTS


cdef struct Partition:
    PyThread_type_lock lock
    PyObject* table  # read and replaced under the lock


@cython.final
cdef class Partitions:
    """Tables that threads share, of up to `limit` bytes each. A key's hash chooses its table."""

    cdef Bytes memory
    cdef Partition* items
    cdef readonly size_t count
    cdef size_t limit
    cdef list tables  # owns them, and the spares that they are exchanged with

    def __init__(self, int needs, size_t count, size_t limit):
        self.memory, self.limit = Bytes(), limit
        self.items = <Partition*>self.memory.reserve(count * sizeof(Partition))
        self.tables = [Table(shape_for(needs), limit) for _ in range(count)]
        for table in self.tables:
            self.items[self.count] = Partition(PyThread_allocate_lock(), <PyObject*>table)
            if self.items[self.count].lock == NULL:
                raise MemoryError
            self.count += 1

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.count):
            PyThread_free_lock(self.items[i].lock)


@cython.final
cdef class Combiner(Stage):
    """Combines pairs in a table of `limit` bytes, and sends on their keys with summaries.

    What a slot cannot hold goes on as a summary of its own, and is combined after the sort.
    """

    cdef int needs
    cdef Shape shape
    cdef size_t slot_size
    cdef Table table
    cdef Bytes packed, evicted, summary
    cdef Mode mode
    # Pairs since the mode was chosen: all, those not in the table, and those in a partition.
    cdef uint64_t seen, missed, found
    # With shared partitions: for each a parcel of short keys and one of long keys.
    cdef Partitions partitions
    cdef bint shared
    cdef PyObject* spare
    cdef size_t parcel_size, stride, waiting_room
    cdef Bytes parcels, parcel_sizes, waiting_keys

    def __init__(self, Sink sink, int needs, size_t limit, Partitions partitions):
        super().__init__(sink)
        self.needs, self.shape = needs, shape_for(needs)
        self.slot_size, self.table = slot_size(self.shape), Table(self.shape, limit)
        self.packed, self.evicted, self.summary = Bytes(), Bytes(), Bytes()
        self.packed.reserve((BATCH + 1) * self.slot_size)
        self.partitions, self.shared = partitions, partitions is not None
        self.parcels, self.parcel_sizes, self.waiting_keys = Bytes(), Bytes(), Bytes()
        if self.shared:
            spare = Table(self.shape, partitions.limit)
            partitions.tables.append(spare)
            self.spare = <PyObject*>spare
            self.parcel_size = min(
                max(WAITING_SLOTS // partitions.count, <size_t>SMALLEST_PARCEL),
                <size_t>LARGEST_PARCEL,
                limit // (4 * partitions.count * self.slot_size) + 1,
            )
            self.waiting_room = min(<size_t>WAITING_KEYS, limit // 4 + 1)
            # Parcels that start a power of two apart would share cache sets.
            self.stride = (self.parcel_size + 2) * self.slot_size
            self.parcels.reserve(2 * partitions.count * self.stride)
            self.parcel_sizes.fill_zeros(2 * partitions.count * sizeof(size_t))
            self.waiting_keys.reserve(self.waiting_room + LONGEST_KEY)

    cdef int take(self, Batch batch) except -1 nogil:
        self.choose_mode(batch.count)
        if self.shape == COUNTS:
            take_batch(self, batch, <CountSlot*>self.packed.data)
        elif self.shape == SUMS:
            take_batch(self, batch, <SumSlot*>self.packed.data)
        elif self.shape == LISTS:
            take_batch(self, batch, <ListSlot*>self.packed.data)
        else:
            take_batch(self, batch, <RangeSlot*>self.packed.data)
        self.seen += batch.count
        return 0

    cdef int choose_mode(self, size_t count) except -1 nogil:
        if self.mode == FILLING:
            if self.table.make_room(count):
                return 0
            if self.shared and 2 * self.seen >= 3 * self.table.count:
                return self.enter(FROZEN)
            self.empty_table()
            if self.shared:
                return self.enter(BYPASSED)
        elif self.mode == FROZEN:
            if self.seen < TRIAL:
                return 0
            if 5 * self.missed < 2 * self.seen:
                return self.enter(FROZEN)
            self.empty_table()
        elif self.seen < BYPASS:
            if self.mode == BYPASSED and self.seen >= 16 * TRIAL and 128 * self.found < self.seen:
                if self.out.sent or not self.needs & DISTINCT:  # It may yet be spared the sort.
                    self.mode = UNCOMBINED
            return 0
        self.table.make_room(count)
        return self.enter(FILLING)

    cdef inline int enter(self, Mode mode) noexcept nogil:
        self.mode, self.seen, self.missed, self.found = mode, 0, 0, 0
        return 0

    cdef int place(self, uint8_t* slots, size_t count) except -1 nogil:
        """Take slots whose keys are all short or all long."""
        if self.mode == FILLING:
            self.table.absorb(slots, count, self.evicted)
            return self.send_evicted()
        if self.mode == UNCOMBINED:
            return self.send_slots(slots, count)
        if self.mode == FROZEN:
            count = self.table.absorb_known(slots, count)
            self.missed += count
        return self.scatter(slots, count)

    cdef int empty_table(self) except -1 nogil:
        self.pass_on(self.table, self.shared)
        return self.table.clear()

    cdef int pass_on(self, Table table, bint to_partitions) except -1 nogil:
        cdef Handful some
        cdef size_t position = 0, rounds = 0, kind
        while position or rounds == 0:
            position = table.read(position, &some)
            for kind in range(2):
                if to_partitions:
                    self.scatter(<uint8_t*>some.slots[kind], some.counts[kind])
                else:
                    self.send_slots(<uint8_t*>some.slots[kind], some.counts[kind])
            rounds += 1
            if rounds % 512 == 0:
                checkpoint()
        return 0

    cdef int scatter(self, const uint8_t* slots, size_t count) except -1 nogil:
        """Put slots into parcels, and their long keys into `waiting_keys`."""
        cdef size_t* sizes = <size_t*>self.parcel_sizes.data
        cdef uint8_t* parcels = self.parcels.data
        cdef size_t size = self.slot_size, partitions = self.partitions.count, i, parcel
        cdef size_t stride = self.stride, full = self.parcel_size
        cdef const uint64_t* slot
        cdef uint64_t* out
        for i in range(count):
            slot = <const uint64_t*>(slots + i * size)
            parcel = is_long(slot[1]) + 2 * scale_hash(
                hash_words(hashed_head(slot[0], slot[1]), slot[1], partition_seed), partitions
            )
            out = <uint64_t*>(parcels + parcel * stride + sizes[parcel] * size)
            copy_slot(out, slot, size)
            sizes[parcel] += 1
            if is_long(slot[1]):
                out[0] = <uint64_t>(self.waiting_keys.data + self.waiting_keys.size)
                self.waiting_keys.end_at(copy(<uint8_t*>out[0], key_of(slot)))
            if unlikely(sizes[parcel] == full or self.waiting_keys.size >= self.waiting_room):
                self.deliver_parcels()
        return 0

    cdef int deliver_parcels(self) except -1 nogil:
        """Busy partitions are left for a second round."""
        cdef size_t* sizes = <size_t*>self.parcel_sizes.data
        cdef size_t i
        cdef int wait
        for wait in range(2):
            for i in range(self.partitions.count):
                if sizes[2 * i] + sizes[2 * i + 1] and PyThread_acquire_lock(
                    self.partitions.items[i].lock, wait
                ):
                    self.deliver(self.partitions.items + i, 2 * i)
        self.waiting_keys.size = 0
        return 0

    cdef int deliver(self, Partition* partition, size_t parcel) except -1 nogil:
        """Called with the lock, which it releases. A full table is sent on only after that."""
        cdef size_t* sizes = <size_t*>self.parcel_sizes.data
        cdef size_t count = sizes[parcel] + sizes[parcel + 1], i
        try:
            if not (<Table>partition.table).make_room(count):
                partition.table, self.spare = self.spare, partition.table
                (<Table>partition.table).make_room(count)
            self.found += (<Table>partition.table).count + count
            for i in range(parcel, parcel + 2):
                (<Table>partition.table).absorb(
                    self.parcels.data + i * self.stride, sizes[i], self.evicted
                )
                sizes[i] = 0
            self.found -= (<Table>partition.table).count
        finally:
            PyThread_release_lock(partition.lock)
        if (<Table>self.spare).count:
            self.pass_on(<Table>self.spare, False)
            (<Table>self.spare).clear()
        return self.send_evicted()

    cdef inline int send_evicted(self) except -1 nogil:
        if self.evicted.size:
            self.send_slots(self.evicted.data, self.evicted.size // self.slot_size)
            self.evicted.size = 0
        return 0

    cdef int send_slots(self, const uint8_t* slots, size_t count) except -1 nogil:
        """Keys and summaries go by reference, so the batch leaves before they change."""
        cdef const RangeSlot* slot
        cdef size_t i, start
        cdef Span key
        self.summary.size = 0
        self.summary.reserve(count * LONGEST_SUMMARY)
        for i in range(count):
            slot, start = <const RangeSlot*>(slots + i * self.slot_size), self.summary.size
            key = key_of(&slot.head)
            self.summarise_slot(slot)
            self.out.add(key, number(0, ENCODED), after(self.summary.view(), start))
        return self.out.send()

    cdef inline int summarise_slot(self, const RangeSlot* slot) except -1 nogil:
        """Reads only the fields that a slot of this shape has."""
        cdef uint64_t count = (
            (<const CountSlot*>slot).count if self.shape == COUNTS
            else 0 if self.shape == LISTS else count_of(&slot.tally)
        )
        self.summary.append_varint(count)
        if count:
            if self.needs & SUM:
                put_exact(self.summary, total_of(&slot.tally))
            if self.needs & LEAST:
                put_exact(self.summary, widened(slot.least))
            if self.needs & MOST:
                put_exact(self.summary, widened(slot.most))
        if self.needs & FIRST:
            self.summary.push(0)
        if self.shape == LISTS:
            self.summary.extend((<const ListSlot*>slot).listed, (<const ListSlot*>slot).size)
        return 0

    cdef int send_pair(self, Batch batch, size_t i) except -1 nogil:
        self.summary.size = 0
        summarise(self.summary, self.needs, batch.numbers[i], batch.values[i])
        return self.out.add_record(batch.keys[i], self.summary.view())

    def share(self):
        """Hand over all that this thread holds. Every thread does so before any partition goes."""
        with nogil:
            self.empty_table()
            self.table.shrink()
            self.enter(FILLING)  # More pairs may come, and no other mode makes room for them.
            if self.shared:
                self.deliver_parcels()
            self.out.send()

    def send_partition(self, Partitions partitions not None, size_t index):
        cdef Table table = <Table>partitions.items[range(partitions.count)[index]].table
        with nogil:
            self.pass_on(table, False)
            table.shrink()

    def flush(self):
        self.share()
        self.summary = Bytes()  # It may have grown for a long value.
        Stage.flush(self)


cdef inline void set_tally(Slot* slot, Number value) noexcept nogil:
    if Slot is CountSlot:
        slot.count = value.form != MISSING
    elif Slot is ListSlot:
        slot.size = put_listed(slot.listed, value) - slot.listed if value.form >= INTEGER else 0
    elif likely(value.form >= INTEGER):
        slot.tally = tally_of[int64_t](value.digits, value.form, 1)
    else:
        slot.tally = tally_of[int64_t](0, INTEGER, 0)
    if Slot is RangeSlot:
        slot.least = slot.most = value


cdef int take_batch(Combiner combiner, Batch batch, Slot* slots) except -1 nogil:
    """Short keys are packed with no branch on their size. The others are noted, and follow."""
    cdef uint16_t others[BATCH]
    cdef size_t count = batch.count, other_count = 0, first = 0, i, size
    cdef Slot* slot
    cdef Span key
    cdef Number value
    while first < count:  # Often there are no others.
        key, value = batch.keys[first], batch.numbers[first]
        if unlikely(key.size > LONGEST_SHORT_KEY or value.form < INTEGER):
            break
        pack_key(&slots[first].head, key.data, packings + key.size)
        set_tally(slots + first, value)
        first += 1
    for i in range(first, count):
        key, value, slot = batch.keys[i], batch.numbers[i], slots + (i - other_count)
        size = min(key.size, <size_t>LONGEST_SHORT_KEY + 1)
        if Slot is not CountSlot and unlikely(value.form == ENCODED):
            size = LONGEST_SHORT_KEY + 1
        pack_key(&slot.head, key.data, packings + size)
        set_tally(slot, value)
        others[other_count] = <uint16_t>i
        other_count += size // (LONGEST_SHORT_KEY + 1)
    combiner.place(<uint8_t*>slots, count - other_count)
    return take_others(combiner, batch, others, other_count, slots) if other_count else 0


cdef inline void pack_key(uint64_t* out, const uint8_t* key, const Packing* packing) noexcept nogil:
    cdef uint64_t head = load(key) & packing.kept[0] | packing.added[0]
    cdef uint64_t tail = load(key + 8) & packing.kept[1] | packing.added[1]
    out[0], out[1] = head, tail


cdef int take_others(
    Combiner combiner, Batch batch, const uint16_t* others, size_t count, Slot* slots
) except -1 nogil:
    cdef Slot* slot = slots
    cdef Span key
    cdef size_t i
    for i in range(count):
        key = batch.keys[others[i]]
        if key.size > LONGEST_KEY or (
            Slot is not CountSlot and batch.numbers[others[i]].form == ENCODED
        ):
            combiner.send_pair(batch, others[i])
            continue
        pack_long_key(&slot.head, key, key_seed)
        set_tally(slot, batch.numbers[others[i]])
        slot += 1
    return combiner.place(<uint8_t*>slots, slot - slots)
