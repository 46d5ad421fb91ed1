/* Sorts each lane of an array of vectors, with no branch that depends on the keys. For files that
 * are compiled once per instruction set.
 *
 * This is the bitonic network of Batcher (1968), "Sorting networks and their applications". Every
 * comparator puts the lower key first, so those that reach past the end can be left out. */
#ifndef SX_NETWORK_H
#define SX_NETWORK_H
#include <stdbool.h>
#include <stddef.h>

#include "simd/vector.h"

enum { SX_NETWORK_BLOCK = 8 }; /* so many vectors are worked on in registers */

SX_INLINE void sx_order_pair(sx_i32v *low, sx_i32v *high) {
    const sx_i32v a = *low, b = *high;
#if defined(SX_X86) && SX_VECTOR_BYTES > 16
    typedef long long lanes __attribute__((vector_size(SX_VECTOR_BYTES)));
    *low = (sx_i32v)SX_X86(min_epi32)((lanes)a, (lanes)b);
    *high = (sx_i32v)SX_X86(max_epi32)((lanes)a, (lanes)b);
#else
    const sx_i32v swapped = (a ^ b) & (a > b);
    *low = a ^ swapped, *high = b ^ swapped;
#endif
}

/* Sorts `block`, which is best a local array, and writes it to `keys`. */
SX_INLINE void sx_sort_block(sx_i32v *block, sx_i32v *keys) {
    static const int pairs[19][2] = {{0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 4}, {1, 5}, {2, 6},
                                     {3, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7}, {2, 4}, {3, 5},
                                     {1, 4}, {3, 6}, {1, 2}, {3, 4}, {5, 6}};
#pragma GCC unroll 19
    for (int k = 0; k < 19; k++) sx_order_pair(block + pairs[k][0], block + pairs[k][1]);
#pragma GCC unroll 8
    for (int i = 0; i < SX_NETWORK_BLOCK; i++) keys[i] = block[i];
}

/* The stages of a merge that stay within `count` vectors, which lie `step` apart. */
SX_INLINE void sx_merge_among(sx_i32v *keys, const int count, ptrdiff_t step) {
    sx_i32v block[SX_NETWORK_BLOCK];
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) block[i] = keys[i * step];
#pragma GCC unroll 3
    for (int stride = count / 2; stride > 0; stride /= 2)
#pragma GCC unroll 8
        for (int i = 0; i < count; i++)
            if (!(i & stride)) sx_order_pair(block + i, block + i + stride);
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) keys[i * step] = block[i];
}

/* The stage that compares vectors `stride` apart, and with `and_next` also the one after it. */
SX_INLINE void sx_merge_stage(sx_i32v *keys, ptrdiff_t n, ptrdiff_t stride, bool and_next) {
    sx_i32v *const end = keys + n;
    for (; and_next && end - keys >= 2 * stride; keys += 2 * stride)
        for (sx_i32v *at = keys; at < keys + stride / 2; at += 4)
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++) sx_merge_among(at + i, 4, stride / 2);
    for (int stage = 0; stage <= and_next; stage++, stride /= 2)
        for (ptrdiff_t at = 0; at + stride < end - keys;
             at = (at + SX_NETWORK_BLOCK + stride) & ~stride) {
            sx_i32v *low = keys + at, *high = low + stride;
#pragma GCC unroll 8
            for (int i = 0; i < SX_NETWORK_BLOCK; i++) sx_order_pair(low + i, high + i);
        }
}

/* Merges the first `half` vectors with the rest, of which there are at most as many. */
SX_INLINE void sx_merge_lanes(sx_i32v *keys, ptrdiff_t half, ptrdiff_t n) {
    for (sx_i32v *high = keys + half, *low = high; high < keys + n;)
#pragma GCC unroll 8
        for (int i = 0; i < SX_NETWORK_BLOCK; i++) sx_order_pair(--low, high++);
    for (ptrdiff_t stride = half / 2; stride >= SX_NETWORK_BLOCK; stride /= 4)
        sx_merge_stage(keys, n, stride, stride > SX_NETWORK_BLOCK);
    for (ptrdiff_t at = 0; at < n; at += SX_NETWORK_BLOCK)
        sx_merge_among(keys + at, SX_NETWORK_BLOCK, 1);
}

/* Finishes the sort of n vectors that make up whole blocks, each sorted. O(n log^2 n). */
static inline void sx_merge_blocks(sx_i32v *keys, ptrdiff_t n) {
    for (ptrdiff_t half = SX_NETWORK_BLOCK; half < n; half *= 2)
        for (ptrdiff_t at = 0; at + half < n; at += 2 * half)
            sx_merge_lanes(keys + at, half, n - at < 2 * half ? n - at : 2 * half);
}

#endif
