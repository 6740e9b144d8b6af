/* The loops that need vector instructions, each built once per instruction set.
 *
 * A mask holds one bit for each of 64 bytes, lowest bit first. */
#include <stddef.h>
#include <stdint.h>

#include "match.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define FM_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define FM_AVX512 __attribute__((target("avx512bw,avx512dq,avx512vbmi2,bmi,bmi2,popcnt")))

FM_AVX2 FM_INLINE uint64_t match_avx2(const uint8_t *data, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 32) {
        __m256i v = _mm256_loadu_si256((const __m256i *)(data + i));
        v = _mm256_sub_epi8(v, _mm256_set1_epi8(low));
        v = _mm256_cmpeq_epi8(v, _mm256_min_epu8(v, _mm256_set1_epi8(span)));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(v) << i;
    }
    return mask;
}

FM_AVX512 FM_INLINE uint64_t match_avx512(const uint8_t *data, uint8_t low, uint8_t span) {
    __m512i v = _mm512_sub_epi8(_mm512_loadu_si512(data), _mm512_set1_epi8(low));
    return _mm512_cmple_epu8_mask(v, _mm512_set1_epi8(span));
}
#endif

/* Lists the set bits' positions, eight at a time, so up to 8 more entries are overwritten. */
FM_INLINE size_t flatten_bits(const uint64_t *masks, size_t blocks, uint32_t *out) {
    uint32_t *next = out;
    for (size_t block = 0; block < blocks; block++) {
        uint64_t mask = masks[block];
        uint32_t *at = next;
        next += __builtin_popcountll(mask);
        do {
            for (int i = 0; i < 8; i++, mask &= mask - 1) {
                *at++ = 64 * block + (mask ? __builtin_ctzll(mask) : 64);
                __asm__("" : "+r"(at)); /* Packing the stores into a vector is slower. */
            }
        } while (mask);
    }
    return next - out;
}

#if defined(__x86_64__)
/* Sixteen at a time, so up to 16 more entries are overwritten. */
FM_AVX512 FM_INLINE size_t compress_bits(const uint64_t *masks, size_t blocks, uint32_t *out) {
    const __m512i ones = _mm512_set1_epi8(1), eights = _mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0);
    const __m512i places = _mm512_add_epi8(
        _mm512_set1_epi64(0x0706050403020100), _mm512_mullo_epi64(_mm512_slli_epi64(eights, 3), ones));
    uint32_t *next = out;
    for (size_t block = 0; block < blocks; block++) {
        /* The zeroing form waits for its last result on AMD's processors. */
        __m512i found = _mm512_mask_compress_epi8(places, masks[block], places);
        uint32_t *at = next;
        next += __builtin_popcountll(masks[block]);
        do {
            __m512i some = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found));
            _mm512_storeu_si512(at, _mm512_add_epi32(some, _mm512_set1_epi32(64 * block)));
            found = _mm512_alignr_epi32(found, found, 4);
        } while ((at += 16) < next);
    }
    return next - out;
}
#endif

/* Whether any byte breaks UTF-8, given the three before it, which are read too. Like all these
 * loops it reads up to 64 bytes too far. A macro, since the vectors' width is part of their type. */
#define FM_BREAKS_UTF8(name, target, width)                                                      \
    target static int utf8_##name(const uint8_t *data, ptrdiff_t size) {                         \
        typedef uint8_t Bytes __attribute__((vector_size(width), aligned(1), may_alias));        \
        typedef int8_t Signed __attribute__((vector_size(width)));                               \
        Signed faults = {0}, last = {0};                                                         \
        for (const uint8_t *at = data; at < data + size; at += width) {                          \
            __builtin_prefetch(at + 16384, 0, 2); /* Memory need not rest meanwhile. */          \
            Bytes byte = *(const Bytes *)at, lead = *(const Bytes *)(at - 1);                    \
            Signed must_follow = (lead >= 0xC0) | (*(const Bytes *)(at - 2) >= 0xE0) |           \
                                 (*(const Bytes *)(at - 3) >= 0xF0);                             \
            Signed low = (Signed)byte < -0x60, lowest = (Signed)byte < -0x70;                    \
            faults |= last;                                                                      \
            last = (must_follow ^ ((Signed)byte < -0x40)) | (byte > 0xF4) | ((byte | 1) == 0xC1) | \
                   (lead == (0xED ^ ((Bytes)low & (0xED ^ 0xE0)))) |                             \
                   (lead == (0xF4 ^ ((Bytes)lowest & (0xF4 ^ 0xF0))));                           \
        }                                                                                        \
        int8_t fault = 0;                                                                        \
        for (int i = 0; i < width; i++) fault |= faults[i] | (i <= (size - 1) % width ? last[i] : 0); \
        return fault != 0;                                                                       \
    }

typedef struct {
    const char *name;
    uint64_t (*mark)(const uint8_t *, size_t, const uint8_t *, uint64_t *);
    size_t (*flatten)(const uint64_t *, size_t, uint32_t *);
    size_t (*count)(const uint64_t *, size_t);
    int (*breaks_utf8)(const uint8_t *, ptrdiff_t);
} InstructionSet;

#define FM_INSTRUCTION_SET(name, target, width, flatten)                                         \
    /* Two ranges at once. Returns 0 if nothing matched. */                                      \
    target static uint64_t mark_##name(const uint8_t *restrict data, size_t blocks,              \
                                       const uint8_t *restrict ranges, uint64_t *masks) {        \
        uint64_t any = 0;                                                                        \
        for (size_t i = 0; i < blocks; i++, data += 64) {                                        \
            __builtin_prefetch(data + 8192, 0, 2); /* The hardware stops at pages. */            \
            any |= masks[i] = match_##name(data, ranges[0], ranges[1]) |                         \
                              match_##name(data, ranges[2], ranges[3]);                          \
        }                                                                                        \
        return any;                                                                              \
    }                                                                                            \
    target static size_t flatten_##name(const uint64_t *masks, size_t blocks, uint32_t *out) {   \
        return flatten(masks, blocks, out);                                                      \
    }                                                                                            \
    target static size_t count_##name(const uint64_t *masks, size_t blocks) {                    \
        size_t count = 0;                                                                        \
        for (size_t i = 0; i < blocks; i++) count += __builtin_popcountll(masks[i]);             \
        return count;                                                                            \
    }                                                                                            \
    FM_BREAKS_UTF8(name, target, width)                                                          \
    static const InstructionSet name = {#name, mark_##name, flatten_##name, count_##name, utf8_##name};

FM_INSTRUCTION_SET(portable, , 16, flatten_bits)
#if defined(__x86_64__)
FM_INSTRUCTION_SET(sse2, , 16, flatten_bits)
FM_INSTRUCTION_SET(avx2, FM_AVX2, 32, flatten_bits)
FM_INSTRUCTION_SET(avx512, FM_AVX512, 64, compress_bits)
#elif defined(__aarch64__)
FM_INSTRUCTION_SET(neon, , 16, flatten_bits)
#endif

/* Lists the sets that this processor runs, fastest last, and returns how many (at most 4). */
static int list_instruction_sets(const InstructionSet **sets) {
    int count = 0;
    sets[count++] = &portable;
#if defined(__x86_64__)
    sets[count++] = &sse2;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) sets[count++] = &avx2;
    if (__builtin_cpu_supports("avx512vbmi2")) sets[count++] = &avx512;
#elif defined(__aarch64__)
    sets[count++] = &neon;
#endif
    return count;
}
