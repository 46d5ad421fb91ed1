#include "boosting/division.h"

#include "simd/vector.h"

/* So many rows fill a word. */
enum { GROUP = 4, ROW_BITS = 16 };

static ptrdiff_t divide(uint16_t *rows, ptrdiff_t n, const uint8_t *bins, const uint8_t *goes_left,
                        uint16_t *spare) {
    uint16_t *left = rows, *right = spare;
    const uint16_t *next = rows, *end = rows + n;
#if defined(SX_X86) && SX_VECTOR_BYTES > 16
/* If the mask has row k, this puts the positions of its two bytes before those of the later rows.
 */
#define PUSH(mask, k, later)                                                                       \
    ((mask) >> (k) & 1 ? (later) << ROW_BITS | (0x0100 + 0x0202 * (k)) : (later))
#define PICK(mask) PUSH(mask, 0, PUSH(mask, 1, PUSH(mask, 2, PUSH(mask, 3, UINT64_C(0)))))
#define BOTH(mask)                                                                                 \
    {                                                                                              \
        PICK(mask), PICK(15 - (mask))                                                              \
    }
    /* By the rows of a group that go left: the bytes of those, and then of the others. */
    _Alignas(16) static const uint64_t SHUFFLES[1 << GROUP][2] = {
        BOTH(0), BOTH(1), BOTH(2),  BOTH(3),  BOTH(4),  BOTH(5),  BOTH(6),  BOTH(7),
        BOTH(8), BOTH(9), BOTH(10), BOTH(11), BOTH(12), BOTH(13), BOTH(14), BOTH(15)};
    /* Four groups are read before any is written, since loads would wait for the stores' places. */
    for (; end - next >= 4 * GROUP; next += 4 * GROUP) {
        size_t lefts[4] = {0};
        __m128i sorted[4];
#pragma GCC unroll 4
        for (int g = 0; g < 4; g++) {
#pragma GCC unroll 4
            for (int k = GROUP - 1; k >= 0; k--)
                lefts[g] = 2 * lefts[g] + goes_left[bins[next[g * GROUP + k]]];
            sorted[g] = _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i *)(next + g * GROUP)),
                                         _mm_load_si128((const __m128i *)SHUFFLES[lefts[g]]));
        }
#pragma GCC unroll 4
        for (int g = 0; g < 4; g++) {
            const int n_left = __builtin_popcountll(lefts[g]);
            _mm_storel_epi64((__m128i *)left, sorted[g]);
            _mm_storeh_pi((__m64 *)right, _mm_castsi128_ps(sorted[g]));
            left += n_left, right += GROUP - n_left;
        }
    }
#endif
    for (; next < end; next++) {
        const uint16_t row = *next;
        const ptrdiff_t is_left = goes_left[bins[row]];
        *left = *right = row;
        left += is_left, right += 1 - is_left;
    }
    memcpy(left, spare, (size_t)(right - spare) * sizeof *rows);
    return left - rows;
}

const sx_division_kernels SX_AT_LEVEL(sx_division_kernels) = {divide};
