/* The loops that need vector instructions, each built once per instruction set.
 *
 * A mask holds one bit for each of 64 bytes, lowest bit first. */
#include <stddef.h>
#include <stdint.h>

#define FM_INLINE static inline __attribute__((always_inline))

/* match: the mask of the bytes from `low` to `low + span`. Reads 64 bytes. */

FM_INLINE uint64_t match_portable(const uint8_t *data, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i++) mask |= (uint64_t)((uint8_t)(data[i] - low) <= span) << i;
    return mask;
}

#if defined(__x86_64__)
#include <immintrin.h>
#define FM_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

FM_INLINE uint64_t match_sse2(const uint8_t *data, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 16) {
        __m128i v = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)(data + i)), _mm_set1_epi8(low));
        v = _mm_cmpeq_epi8(v, _mm_min_epu8(v, _mm_set1_epi8(span)));
        mask |= (uint64_t)_mm_movemask_epi8(v) << i;
    }
    return mask;
}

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
#elif defined(__aarch64__)
#include <arm_neon.h>

FM_INLINE uint64_t match_neon(const uint8_t *data, uint8_t low, uint8_t span) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits[4];
    for (int i = 0; i < 4; i++) {
        uint8x16_t v = vsubq_u8(vld1q_u8(data + 16 * i), vdupq_n_u8(low));
        bits[i] = vandq_u8(vcleq_u8(v, vdupq_n_u8(span)), weights);
    }
    uint8x16_t sum = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sum, sum)), 0);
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

/* Whether any byte breaks UTF-8, given the three before it. Reads from data[-3]. */
FM_INLINE int breaks_utf8(const uint8_t *data, ptrdiff_t size) {
    uint8_t seen = 0, fault = 0;
    for (ptrdiff_t i = -3; i < size; i++) seen |= data[i];
    if (seen < 0x80) return 0;
    for (ptrdiff_t i = 0; i < size; i++) {
        uint8_t byte = data[i], lead = data[i - 1];
        uint8_t must_follow = (lead >= 0xC0) | (data[i - 2] >= 0xE0) | (data[i - 3] >= 0xF0);
        fault |= must_follow ^ ((int8_t)byte < -64);
        fault |= (byte > 0xF4) | ((byte & 0xFE) == 0xC0);
        fault |= lead == (uint8_t)(byte < 0xA0 ? 0xE0 : 0xED);
        fault |= lead == (uint8_t)(byte < 0x90 ? 0xF0 : 0xF4);
    }
    return fault;
}

typedef struct {
    const char *name;
    void (*mark)(const uint8_t *, size_t, uint8_t, uint8_t, uint64_t *);
    size_t (*flatten)(const uint64_t *, size_t, uint32_t *);
    size_t (*count)(const uint64_t *, size_t);
    int (*breaks_utf8)(const uint8_t *, ptrdiff_t);
} InstructionSet;

#define FM_INSTRUCTION_SET(name, target)                                                         \
    target static void mark_##name(const uint8_t *data, size_t blocks, uint8_t low,              \
                                   uint8_t span, uint64_t *masks) {                              \
        for (size_t i = 0; i < blocks; i++) masks[i] |= match_##name(data + 64 * i, low, span);  \
    }                                                                                            \
    target static size_t flatten_##name(const uint64_t *masks, size_t blocks, uint32_t *out) {   \
        return flatten_bits(masks, blocks, out);                                                 \
    }                                                                                            \
    target static size_t count_##name(const uint64_t *masks, size_t blocks) {                    \
        size_t count = 0;                                                                        \
        for (size_t i = 0; i < blocks; i++) count += __builtin_popcountll(masks[i]);             \
        return count;                                                                            \
    }                                                                                            \
    target static int utf8_##name(const uint8_t *data, ptrdiff_t size) {                         \
        return breaks_utf8(data, size);                                                          \
    }                                                                                            \
    static const InstructionSet name = {#name, mark_##name, flatten_##name, count_##name, utf8_##name};

FM_INSTRUCTION_SET(portable, )
#if defined(__x86_64__)
FM_INSTRUCTION_SET(sse2, )
FM_INSTRUCTION_SET(avx2, FM_AVX2)
#elif defined(__aarch64__)
FM_INSTRUCTION_SET(neon, )
#endif

/* Lists the sets that this processor runs, fastest last, and returns how many (at most 3). */
static int list_instruction_sets(const InstructionSet **sets) {
    int count = 0;
    sets[count++] = &portable;
#if defined(__x86_64__)
    sets[count++] = &sse2;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) sets[count++] = &avx2;
#elif defined(__aarch64__)
    sets[count++] = &neon;
#endif
    return count;
}
