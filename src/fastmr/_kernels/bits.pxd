"""Words, varints and spans of bytes. Every wide load in the kernels goes through here.

Each buffer in the kernels is followed by PADDING readable bytes, so a load that starts inside
a span may run that far past its end. Processors are taken to be little-endian.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from * nogil:
    ctypedef long long int128 "__int128"
    ctypedef unsigned long long uint128 "unsigned __int128"

    int trailing_zeros "__builtin_ctzll"(uint64_t word)
    int leading_zeros "__builtin_clzll"(uint64_t word)
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t word)
    void prefetch "__builtin_prefetch"(const void* address)
    bint add_overflows "__builtin_add_overflow"(int128 a, int128 b, int128* sum)
    bint product_overflows "__builtin_mul_overflow"(int128 a, int128 b, int128* product)
    bint likely(bint condition)
    bint unlikely(bint condition)

cdef extern from "match.h" nogil:
    uint64_t match_anywhere(const uint8_t* data, uint8_t low, uint8_t span)
    uint32_t find_in_16(const uint8_t* data, uint8_t byte)
    uint32_t differ_in_32(const uint8_t* a, const uint8_t* b)

# The return type of a loop that is written for the compiler to vectorise. Where the loader can
# choose, gcc builds it for the wider instruction sets too. Clang 14 would leave those bodies out.
cdef extern from *:
    """
    #if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__)
    #define FM_VECTORISED void
    #elif __GNUC__ >= 12
    #define FM_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"))) void
    #else
    #define FM_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default"))) void
    #endif
    """
    ctypedef void vectorised "FM_VECTORISED"

cdef enum:
    PADDING = 64
    LONGEST_VARINT = 10

cdef struct Span:
    const uint8_t* data
    size_t size


cdef inline Span span(const uint8_t* data, size_t size) noexcept nogil:
    cdef Span result
    result.data = data
    result.size = size
    return result


cdef inline Span between(const uint8_t* start, const uint8_t* end) noexcept nogil:
    return span(start, end - start)


cdef inline Span after(Span text, size_t skipped) noexcept nogil:
    return span(text.data + skipped, text.size - skipped)


cdef inline bytes as_bytes(Span text):
    return (<const char*>text.data)[:text.size]


cdef inline uint64_t load(const uint8_t* data) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, data, 8)
    return word


cdef inline void store(uint8_t* out, uint64_t word) noexcept nogil:
    memcpy(out, &word, 8)


cdef inline uint64_t low_bits(size_t count) noexcept nogil:
    """A mask of 0 to 63 bits."""
    return (1ULL << count) - 1


cdef inline uint64_t load_start(Span text) noexcept nogil:
    """The first eight bytes, filled up with zeros."""
    cdef size_t half = 4 * min(text.size, <size_t>8)
    return load(text.data) & ((1ULL << half << half) - 1)


cdef inline uint8_t* copy(uint8_t* out, Span text) noexcept nogil:
    """Copy `text` and return its end. Up to 32 further bytes are overwritten."""
    if text.size <= 32:
        memcpy(out, text.data, 32)
    else:
        memcpy(out, text.data, text.size)
    return out + text.size


cdef inline size_t first_difference(const uint8_t* a, const uint8_t* b, size_t size) noexcept nogil:
    """Or, if there is none, at least `size`."""
    cdef size_t at = 0
    cdef uint64_t differences = differ_in_32(a, b)
    while (differences == 0) & (at + 32 < size):
        at += 32
        differences = differ_in_32(a + at, b + at)
    return at + trailing_zeros(differences | 1ULL << 32)


cdef inline bint same_start(const uint8_t* a, const uint8_t* b, size_t size) noexcept nogil:
    return first_difference(a, b, size) >= size


cdef inline bint same(Span a, Span b) noexcept nogil:
    """Neighbours in a run often agree in size or in their start, but seldom in both."""
    return (a.size == b.size) & same_start(a.data, b.data, min(a.size, b.size))


cdef inline bint starts_with(Span text, Span prefix) noexcept nogil:
    return text.size >= prefix.size and same_start(text.data, prefix.data, prefix.size)


cdef inline size_t shared_size(Span a, Span b) noexcept nogil:
    """How many leading bytes the two have in common."""
    cdef size_t limit = min(a.size, b.size)
    return min(first_difference(a.data, b.data, limit), limit)


cdef inline bint precedes(Span a, Span b) noexcept nogil:
    """Byte order, with a prefix first."""
    cdef size_t at = shared_size(a, b)
    return (at < b.size) & ((at == a.size) | (a.data[at] < b.data[at]))


cdef inline size_t find_range(Span text, uint8_t low, uint8_t high) noexcept nogil:
    """The position of the first byte from `low` to `high`, else the size."""
    cdef uint64_t found
    cdef size_t at = 0
    while at < text.size:
        found = match_anywhere(text.data + at, low, high - low)
        at += trailing_zeros(found | 1ULL << 63) + (found == 0)
        if (found != 0) | (at >= text.size):
            break
    return min(at, text.size)


cdef inline size_t find_line_break(Span text) noexcept nogil:
    """The position of the first LF or CR, else the size."""
    cdef size_t at = find_range(text, b"\n", b"\r")
    while at < text.size and text.data[at] != b"\n" and text.data[at] != b"\r":
        at += 1 + find_range(after(text, at + 1), b"\n", b"\r")
    return at


cdef inline uint8_t* put_varint(uint8_t* out, uint64_t number) noexcept nogil:
    while number >= 0x80:
        out[0] = <uint8_t>number | 0x80
        out += 1
        number >>= 7
    out[0] = <uint8_t>number
    return out + 1


cdef inline uint8_t* put_uneven_varint(uint8_t* out, uint64_t number) noexcept nogil:
    """For numbers that take now one byte and now two, which no branch could foresee."""
    cdef uint64_t more = number >= 0x80
    if number >= 0x4000:
        return put_varint(out, number)
    out[0], out[1] = <uint8_t>(number | more << 7), <uint8_t>(number >> 7)
    return out + 1 + more


cdef inline uint64_t read_varint(const uint8_t** at) noexcept nogil:
    cdef uint64_t byte = at[0][0], number = byte & 0x7F
    cdef int shift = 7
    at[0] += 1
    while byte >= 0x80:
        byte = at[0][0]
        at[0] += 1
        number |= (byte & 0x7F) << shift
        shift += 7
    return number


cdef inline uint8_t* put_sized(uint8_t* out, Span text) noexcept nogil:
    return copy(put_varint(out, text.size), text)


cdef inline Span read_sized(const uint8_t** at) noexcept nogil:
    cdef size_t size = read_varint(at)
    at[0] += size
    return span(at[0] - size, size)
