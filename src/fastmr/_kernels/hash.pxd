"""Hashes: a seeded one for tables and checksums, and Hadoop's for part files."""

from libc.stdint cimport int8_t, uint32_t, uint64_t

from .bits cimport Span, after, load, load_start, uint128


cdef inline uint64_t mix(uint64_t a, uint64_t b) noexcept nogil:
    """Both halves of the product. Taken from one variable, gcc would pass them through memory."""
    return a * b ^ <uint64_t>((<uint128>a * b) >> 64)


cdef inline uint64_t hash_words(uint64_t a, uint64_t b, uint64_t seed) noexcept nogil:
    return mix(a ^ seed, b ^ (seed * 0x9E3779B97F4A7C15ULL))


cdef inline uint64_t hash_bytes(Span text, uint64_t seed) noexcept nogil:
    """A sum over each 16 bytes. Their secrets differ, so no product waits for another."""
    cdef uint64_t secret = mix(text.size ^ seed, 0xD6E8FEB86659FD93ULL), other = seed, total = 0
    cdef const unsigned char* at = text.data
    cdef const unsigned char* last = text.data + text.size - 16
    if text.size < 16:
        other = load_start(after(text, 8)) if text.size > 8 else 0
        return hash_words(load_start(text) ^ secret, other, seed)
    while True:
        total += mix(load(at) ^ secret, load(at + 8) ^ other)
        other += secret
        secret += other
        at += 16
        if at >= last:
            break
    return total + mix(load(last) ^ secret, load(last + 8) ^ other)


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
