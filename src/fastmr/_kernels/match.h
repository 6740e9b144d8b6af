/* Comparisons that give a mask with a bit for each byte, lowest bit first.
 *
 * match: those among 64 bytes that lie from `low` to `low + span`. `match_anywhere` is the best
 * form that every processor of this kind runs. */
#pragma once
#include <stdint.h>

#define FM_INLINE static inline __attribute__((always_inline))

typedef uint8_t Sixteen __attribute__((vector_size(16), aligned(1), may_alias));

FM_INLINE uint64_t match_portable(const uint8_t *data, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i++) mask |= (uint64_t)((uint8_t)(data[i] - low) <= span) << i;
    return mask;
}

#if defined(__x86_64__)
#include <emmintrin.h>
#define match_anywhere match_sse2

FM_INLINE uint32_t mask_of(Sixteen flags) { return _mm_movemask_epi8((__m128i)flags); }

FM_INLINE uint64_t match_sse2(const uint8_t *data, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 16) {
        __m128i v = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)(data + i)), _mm_set1_epi8(low));
        v = _mm_cmpeq_epi8(v, _mm_min_epu8(v, _mm_set1_epi8(span)));
        mask |= (uint64_t)_mm_movemask_epi8(v) << i;
    }
    return mask;
}
#elif defined(__aarch64__)
#include <arm_neon.h>
#define match_anywhere match_neon

static const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};

FM_INLINE uint32_t mask_of(Sixteen flags) {
    uint8x16_t bits = vandq_u8((uint8x16_t)flags, weights);
    return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}

FM_INLINE uint64_t match_neon(const uint8_t *data, uint8_t low, uint8_t span) {
    uint8x16_t bits[4];
    for (int i = 0; i < 4; i++) {
        uint8x16_t v = vsubq_u8(vld1q_u8(data + 16 * i), vdupq_n_u8(low));
        bits[i] = vandq_u8(vcleq_u8(v, vdupq_n_u8(span)), weights);
    }
    uint8x16_t sum = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sum, sum)), 0);
}
#else
#define match_anywhere match_portable

FM_INLINE uint32_t mask_of(Sixteen flags) {
    uint32_t mask = 0;
    for (int i = 0; i < 16; i++) mask |= (flags[i] & 1u) << i;
    return mask;
}
#endif

FM_INLINE uint32_t find_in_16(const uint8_t *data, uint8_t byte) {
    return mask_of((Sixteen)(*(const Sixteen *)data == byte));
}

FM_INLINE uint32_t differ_in_32(const uint8_t *a, const uint8_t *b) {
    const Sixteen *x = (const Sixteen *)a, *y = (const Sixteen *)b;
    return ~(mask_of((Sixteen)(x[0] == y[0])) | mask_of((Sixteen)(x[1] == y[1])) << 16);
}
