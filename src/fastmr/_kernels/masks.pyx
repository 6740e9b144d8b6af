"""Find bytes 64 at a time, with the best instructions that the processor has."""

cimport cython
from libc.string cimport memset

from .bits cimport after, low_bits, read_sized, span, starts_with, trailing_zeros

cdef extern from "simd.h" nogil:
    ctypedef struct InstructionSet:
        const char* name
        uint64_t (*mark)(const uint8_t*, size_t, const uint8_t*, uint64_t*) noexcept nogil
        size_t (*flatten)(const uint64_t*, size_t, uint32_t*) noexcept nogil
        size_t (*count)(const uint64_t*, size_t) noexcept nogil
        int (*breaks_utf8)(const uint8_t*, Py_ssize_t) noexcept nogil

    int list_instruction_sets(const InstructionSet** sets)

cdef enum:
    BLOCKS_AT_ONCE = 64

cdef const InstructionSet* available[4]
cdef int available_count = list_instruction_sets(available)
cdef const InstructionSet* chosen = available[available_count - 1]


def instruction_sets():
    """The names of the sets that this processor runs. The last is the default."""
    return [available[i].name.decode() for i in range(available_count)]


def use_instruction_set(str name):
    global chosen
    chosen = available[<int>instruction_sets().index(name)]


cdef bint mark_ranges(Span text, Span ranges, uint64_t* masks) noexcept nogil:
    """Fill `blocks_of(text.size)` masks. False says that all are empty.

    `ranges` holds an even number of pairs, each a lowest byte and a span.
    """
    cdef uint64_t more[BLOCKS_AT_ONCE]
    cdef size_t blocks = blocks_of(text.size), start, count, block, i
    cdef bint found = ranges.size and chosen.mark(text.data, blocks, ranges.data, masks) != 0
    if ranges.size == 0:
        memset(masks, 0, 8 * blocks)
    for i in range(4, ranges.size, 4):
        start = 0
        while start < blocks:
            count = min(blocks - start, <size_t>BLOCKS_AT_ONCE)
            if chosen.mark(text.data + 64 * start, count, ranges.data + i, more):
                found = True
                for block in range(count):
                    masks[start + block] |= more[block]
            start += count
    masks[blocks - 1] &= low_bits(text.size % 64)
    return found


cdef void mark_byte(Span text, uint8_t byte, uint64_t* masks) noexcept nogil:
    cdef uint8_t[4] twice = [byte, 0, byte, 0]
    mark_ranges(text, span(twice, 4), masks)


cdef size_t flatten(const uint64_t* masks, size_t blocks, uint32_t* out) noexcept nogil:
    """List the positions of the set bits. `out` needs room for 16 more."""
    return chosen.flatten(masks, blocks, out)


cdef size_t count_bits(const uint64_t* masks, size_t blocks) noexcept nogil:
    return chosen.count(masks, blocks)


cdef bint breaks_utf8(const uint8_t* data, size_t size) noexcept nogil:
    """Whether any of these bytes is wrong after the three before it, which are read too."""
    return chosen.breaks_utf8(data, size)


cdef Bytes as_ranges(set values):
    ranges = bytearray()
    for value in sorted(values):
        if value - 1 in values:
            ranges[len(ranges) - 1] += 1
        else:
            ranges.extend((value, 0))
    return Bytes(bytes(ranges + ranges[:len(ranges) % 4]))


@cython.final
cdef class Symbols:
    """A set of byte strings to find. Each match marks its first byte, or all with `whole`."""

    def __init__(self, symbols, bint whole=False):
        self.whole = whole
        self.singles = as_ranges({symbol[0] for symbol in symbols if len(symbol) == 1})
        self.leads = as_ranges({symbol[0] for symbol in symbols if len(symbol) > 1})
        self.sequences = Bytes()
        for index, symbol in enumerate(symbols):
            if len(symbol) > 1:
                self.seconds[symbol[1]] |= 1ULL << <int>(index % 64)
                for byte in symbol[2:3] or range(256):
                    self.thirds[byte] |= 1ULL << <int>(index % 64)
                self.sequences.append_varint(len(symbol))
                self.sequences.extend(<const char*>symbol, len(symbol))

    cdef void mark(self, Span text, uint64_t* masks) noexcept nogil:
        """Fill `blocks_of(text.size)` masks."""
        mark_ranges(text, self.singles.view(), masks)
        if self.sequences.size:
            self.mark_sequences(text, masks)

    cdef void mark_sequences(self, Span text, uint64_t* masks) noexcept nogil:
        cdef uint64_t leads[BLOCKS_AT_ONCE + 1]
        cdef uint64_t candidates
        cdef bint found
        cdef size_t start = 0, size, block, at, i, matched, free_from = 0
        while start < text.size:
            size = min(text.size - start, <size_t>64 * BLOCKS_AT_ONCE)
            found = mark_ranges(span(text.data + start, size), self.leads.view(), leads)
            for block in range(blocks_of(size) if found else 0):
                candidates = leads[block]
                while candidates:
                    at = start + 64 * block + trailing_zeros(candidates)
                    candidates &= candidates - 1
                    matched = self.match(after(text, at)) if at >= free_from else 0
                    if matched:
                        free_from = at + matched
                        for i in range(at, free_from if self.whole else at + 1):
                            set_bit(masks, i)
            start += size

    cdef size_t match(self, Span text) noexcept nogil:
        """The size of the sequence that `text` starts with, or 0."""
        cdef const uint8_t* at = self.sequences.data
        cdef Span sequence
        if self.seconds[text.data[1]] & self.thirds[text.data[2]]:
            while at < self.sequences.data + self.sequences.size:
                sequence = read_sized(&at)
                if starts_with(text, sequence):
                    return sequence.size
        return 0
