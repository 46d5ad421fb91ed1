/* Vectors as wide as the level being compiled, for files that are compiled once per level.
 *
 * These are the vector types of GCC and Clang (clang-cl on Windows): arithmetic works lane by lane,
 * and a comparison gives a mask with all bits set in the lanes where it holds. */
#ifndef SX_VECTOR_H
#define SX_VECTOR_H
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "runtime/cpu.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define SX_INLINE static inline __attribute__((always_inline))

enum { SX_F32_LANES = SX_VECTOR_BYTES / 4, SX_F64_LANES = SX_VECTOR_BYTES / 8 };

typedef float sx_f32v __attribute__((vector_size(SX_VECTOR_BYTES)));
typedef double sx_f64v __attribute__((vector_size(SX_VECTOR_BYTES)));
typedef int32_t sx_i32v __attribute__((vector_size(SX_VECTOR_BYTES)));
typedef int64_t sx_i64v __attribute__((vector_size(SX_VECTOR_BYTES)));
typedef uint32_t sx_u32v __attribute__((vector_size(SX_VECTOR_BYTES)));
typedef uint64_t sx_u64v __attribute__((vector_size(SX_VECTOR_BYTES)));
/* As many lanes as sx_f64v, for __builtin_convertvector. */
typedef float sx_f32h __attribute__((vector_size(SX_VECTOR_BYTES / 2)));
typedef int32_t sx_i32h __attribute__((vector_size(SX_VECTOR_BYTES / 2)));

/* The x86 instruction of this width, where the compiler would not find it alone. */
#if defined(__AVX512F__) && SX_VECTOR_BYTES == 64
#define SX_X86(name) _mm512_##name
#elif defined(__AVX2__) && SX_VECTOR_BYTES == 32
#define SX_X86(name) _mm256_##name
#elif defined(__x86_64__) && SX_VECTOR_BYTES == 16
#define SX_X86(name) _mm_##name
#endif

#ifdef SX_X86
#define SX_LANEWISE(instruction, portable) SX_X86(instruction)(a, b)
#else
#define SX_LANEWISE(instruction, portable) portable
#endif

/* Defines sx_load_f32, sx_store_f32, sx_splat_f32 and sx_select_f32, and so for the other types.
 * Loads and stores need no alignment. */
#define SX_DEFINE_MOVES(name, scalar, mask)                                                        \
    SX_INLINE sx_##name##v sx_load_##name(const scalar *from) {                                    \
        sx_##name##v v;                                                                            \
        memcpy(&v, from, sizeof v);                                                                \
        return v;                                                                                  \
    }                                                                                              \
    SX_INLINE void sx_store_##name(scalar *to, sx_##name##v v) { memcpy(to, &v, sizeof v); }       \
    SX_INLINE sx_##name##v sx_splat_##name(scalar value) { return value - (sx_##name##v){0}; }     \
    SX_INLINE sx_##name##v sx_select_##name(mask where, sx_##name##v yes, sx_##name##v no) {       \
        return (sx_##name##v)((where & (mask)yes) | (~where & (mask)no));                          \
    }

SX_DEFINE_MOVES(f32, float, sx_i32v)
SX_DEFINE_MOVES(f64, double, sx_i64v)
SX_DEFINE_MOVES(i32, int32_t, sx_i32v)
SX_DEFINE_MOVES(i64, int64_t, sx_i64v)

/* Defines sx_min, sx_max (both give b where either is NaN), sx_sqrt and sx_sum over the lanes. */
#define SX_DEFINE_ARITHMETIC(name, scalar, x86, root)                                              \
    SX_INLINE sx_##name##v sx_min_##name(sx_##name##v a, sx_##name##v b) {                         \
        return SX_LANEWISE(min_##x86, sx_select_##name(a < b, a, b));                              \
    }                                                                                              \
    SX_INLINE sx_##name##v sx_max_##name(sx_##name##v a, sx_##name##v b) {                         \
        return SX_LANEWISE(max_##x86, sx_select_##name(a > b, a, b));                              \
    }                                                                                              \
    SX_INLINE sx_##name##v sx_sqrt_##name(sx_##name##v v) {                                        \
        for (size_t i = 0; i < sizeof v / sizeof(scalar); i++) v[i] = root(v[i]);                  \
        return v;                                                                                  \
    }                                                                                              \
    SX_INLINE scalar sx_sum_##name(sx_##name##v v) {                                               \
        scalar sum = v[0];                                                                         \
        for (size_t i = 1; i < sizeof v / sizeof(scalar); i++) sum += v[i];                        \
        return sum;                                                                                \
    }

SX_DEFINE_ARITHMETIC(f32, float, ps, sqrtf)
SX_DEFINE_ARITHMETIC(f64, double, pd, sqrt)

/* Lane i of the result is sx_sum_f64(v[i]), bit for bit. Transposing the vectors first is far
 * quicker than taking each apart. */
SX_INLINE sx_f64v sx_sum_each_f64(const sx_f64v v[SX_F64_LANES]) {
#if defined(__AVX512F__) && SX_VECTOR_BYTES == 64
    sx_f64v pairs[8], fours[8], lanes[8];
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm512_unpacklo_pd(v[i], v[i + 1]);
        pairs[i + 1] = _mm512_unpackhi_pd(v[i], v[i + 1]);
    }
    for (int i = 0; i < 8; i += 4)
        for (int j = i; j < i + 2; j++) {
            fours[j] = _mm512_shuffle_f64x2(pairs[j], pairs[j + 2], 0x88);
            fours[j + 2] = _mm512_shuffle_f64x2(pairs[j], pairs[j + 2], 0xdd);
        }
    for (int j = 0; j < 4; j++) {
        lanes[j] = _mm512_shuffle_f64x2(fours[j], fours[j + 4], 0x88);
        lanes[j + 4] = _mm512_shuffle_f64x2(fours[j], fours[j + 4], 0xdd);
    }
    return lanes[0] + lanes[1] + lanes[2] + lanes[3] + lanes[4] + lanes[5] + lanes[6] + lanes[7];
#elif defined(__AVX2__) && SX_VECTOR_BYTES == 32
    sx_f64v even[2] = {_mm256_unpacklo_pd(v[0], v[1]), _mm256_unpacklo_pd(v[2], v[3])};
    sx_f64v odd[2] = {_mm256_unpackhi_pd(v[0], v[1]), _mm256_unpackhi_pd(v[2], v[3])};
    return _mm256_permute2f128_pd(even[0], even[1], 0x20) +
           _mm256_permute2f128_pd(odd[0], odd[1], 0x20) +
           _mm256_permute2f128_pd(even[0], even[1], 0x31) +
           _mm256_permute2f128_pd(odd[0], odd[1], 0x31);
#else
    sx_f64v sums = {0};
    for (int i = 0; i < SX_F64_LANES; i++) sums[i] = sx_sum_f64(v[i]);
    return sums;
#endif
}

/* Lane i of the result is the sum of the lanes of v[i], in an order that depends on the level. */
SX_INLINE sx_f32h sx_sum_each_f32(const sx_f32v v[SX_F64_LANES]) {
#if defined(SX_X86) && SX_VECTOR_BYTES > 16
    /* Each 16 bytes of a `four` hold partial sums of four vectors. */
    sx_f32v pairs[SX_F64_LANES / 2], fours[SX_F64_LANES / 4];
    for (int i = 0; i < SX_F64_LANES; i += 2)
        pairs[i / 2] = SX_X86(unpacklo_ps)(v[i], v[i + 1]) + SX_X86(unpackhi_ps)(v[i], v[i + 1]);
    for (int i = 0; i < SX_F64_LANES / 2; i += 2)
        fours[i / 2] = SX_X86(shuffle_ps)(pairs[i], pairs[i + 1], 0x44) +
                       SX_X86(shuffle_ps)(pairs[i], pairs[i + 1], 0xee);
#if SX_VECTOR_BYTES == 64
    sx_f32v both = _mm512_shuffle_f32x4(fours[0], fours[1], 0x88) +
                   _mm512_shuffle_f32x4(fours[0], fours[1], 0xdd);
    return _mm512_castps512_ps256(_mm512_shuffle_f32x4(both, both, 0x88) +
                                  _mm512_shuffle_f32x4(both, both, 0xdd));
#else
    return _mm256_castps256_ps128(fours[0]) + _mm256_extractf128_ps(fours[0], 1);
#endif
#else
    sx_f32h sums = {0};
    for (int i = 0; i < SX_F64_LANES; i++) sums[i] = sx_sum_f32(v[i]);
    return sums;
#endif
}

SX_INLINE sx_f64v sx_abs_f64(sx_f64v v) { return (sx_f64v)((sx_i64v)v & INT64_MAX); }

#endif
