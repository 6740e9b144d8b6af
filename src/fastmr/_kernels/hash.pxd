"""Hashes: a seeded one for tables and checksums, and Hadoop's for part files."""

from libc.stdint cimport int8_t, uint32_t, uint64_t

from .bits cimport Span, after, load, load_start, uint128


cdef inline uint64_t mix(uint64_t a, uint64_t b) noexcept nogil:
    cdef uint128 product = <uint128>a * b
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline uint64_t hash_words(uint64_t a, uint64_t b, uint64_t seed) noexcept nogil:
    return mix(a ^ seed, b ^ (seed * 0x9E3779B97F4A7C15ULL))


cdef inline uint64_t hash_bytes(Span text, uint64_t seed) noexcept nogil:
    """Two lanes of 16 bytes, so that their multiplications overlap."""
    cdef uint64_t even = mix(text.size ^ seed, 0xD6E8FEB86659FD93ULL), odd = seed
    cdef const unsigned char* at = text.data
    cdef const unsigned char* end = text.data + text.size
    if text.size < 16:
        odd = load_start(after(text, 8)) if text.size > 8 else 0
        return hash_words(load_start(text) ^ even, odd, seed)
    while end - at > 32:
        even = even + hash_words(load(at), load(at + 8) ^ even, seed)
        odd = odd + hash_words(load(at + 16), load(at + 24) ^ odd, seed)
        at += 32
    at = min(at, end - 16)
    even = even + hash_words(load(at), load(at + 8) ^ even, seed)
    return even + hash_words(load(end - 16), load(end - 8) ^ odd, ~seed)


cdef inline size_t scale_hash(uint64_t code, size_t limit) noexcept nogil:
    """Spread hashes evenly from 0 to below `limit`, keeping their order."""
    return <uint64_t>((<uint128>code * limit) >> 64)


cdef inline uint32_t hadoop_hash(Span text, uint32_t code) noexcept nogil:
    """Continue Java's hash of signed bytes. `Text.hashCode` starts from 1."""
    cdef size_t i
    for i in range(text.size):
        code = 31 * code + <uint32_t><int8_t>text.data[i]
    return code


cdef inline uint32_t hadoop_part(uint32_t code, uint32_t parts) noexcept nogil:
    return (code & 0x7FFFFFFF) % parts
