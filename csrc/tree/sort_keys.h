/* Reads the ranks of a node's rows into keys, with a lane for each column. For files that are
 * compiled once per instruction set. */
#ifndef SX_SORT_KEYS_H
#define SX_SORT_KEYS_H
#include "tree/network.h"
#include "tree/sorted_lanes.h"

SX_INLINE void sx_read_cells(const sx_sorted_screen *screen, const int n_bytes,
                             const sx_split_problem *problem, const int32_t *columns,
                             int n_columns) {
    const sx_ranks ranks = screen->ranks;
    const ptrdiff_t n = problem->n_rows, column_bytes = ranks.column_step * n_bytes;
    /* A node with a row in most cache lines of a column asks for them all at once. */
    for (int lane = 0; lane < n_columns && ranks.row_step == 1 && 128 * n > column_bytes; lane++)
        for (ptrdiff_t at = 0; at < column_bytes; at += 64)
            __builtin_prefetch((const char *)ranks.start + columns[lane] * column_bytes + at);
    for (ptrdiff_t first = 0; first < n; first += SX_NETWORK_BLOCK) {
        const char *rows[SX_NETWORK_BLOCK];
#pragma GCC unroll 8
        for (int i = 0; i < SX_NETWORK_BLOCK; i++)
            rows[i] = (const char *)ranks.start +
                      problem->samples[first + i].row * (ranks.row_step * n_bytes);
        int32_t *keys = screen->keys + first * SX_F32_LANES;
        for (int lane = 0; lane < n_columns; lane++) {
            const ptrdiff_t at = columns[lane] * ranks.column_step;
#pragma GCC unroll 8
            for (int i = 0; i < SX_NETWORK_BLOCK; i++)
                keys[i * SX_F32_LANES + lane] = (int32_t)sx_rank_at(rows[i], n_bytes, at);
        }
    }
    /* Unused lanes get rank 0 throughout, and so have no cuts. */
    static const int32_t lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const sx_i32v used = sx_load_i32(lane_numbers) < n_columns;
    const int low_bits = screen->low_bits;
    for (ptrdiff_t first = 0; first < n; first += SX_NETWORK_BLOCK) {
        sx_i32v *keys = (sx_i32v *)screen->keys + first, block[SX_NETWORK_BLOCK];
#pragma GCC unroll 8
        for (int i = 0; i < SX_NETWORK_BLOCK; i++)
            block[i] = (keys[i] & used) << low_bits | screen->lows[first + i];
        sx_sort_block(block, keys);
    }
}

/* Leaves each block of screen->keys sorted. */
SX_INLINE void sx_make_keys(const sx_sorted_screen *screen, const sx_split_problem *problem,
                            const int32_t *columns, int n_columns) {
    if (screen->ranks.n_bytes == 1)
        sx_read_cells(screen, 1, problem, columns, n_columns);
    else if (screen->ranks.n_bytes == 2)
        sx_read_cells(screen, 2, problem, columns, n_columns);
    else
        sx_read_cells(screen, 4, problem, columns, n_columns);
}

#endif
