/* Sums over rows, a tile at a time, on all threads and with the same bits for any number. */
#ifndef SX_TILES_H
#define SX_TILES_H
#include "runtime/arena.h"
#include "runtime/run.h"

enum { SX_TILE_ROWS = 64 };

/* Adds the part of rows [first, first + n_rows) to `sums`. The scratch starts as zeros, and then
 * holds what some earlier tile left there. */
typedef void (*sx_tile_adder)(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *scratch,
                              double *sums);

typedef struct {
    double *sums; /* the result; the sums of later chunks lie behind it */
    double *scratch;
    ptrdiff_t n_rows, n_sums, n_scratch, n_chunks;
    ptrdiff_t tile_rows; /* SX_TILE_ROWS, unless the caller sets another number */
} sx_tiling;

/* Takes room for the sums of up to 64 chunks of rows, fewer where they are large. Test
 * arena->failed afterwards. */
sx_tiling sx_plan_tiles(const sx_run *run, sx_arena *arena, ptrdiff_t n_rows, ptrdiff_t n_sums,
                        ptrdiff_t n_scratch);

/* The same with chunks of at least `fewest_rows`, for sums that cost as much to clear as many rows
 * do to add. */
sx_tiling sx_plan_long_chunks(const sx_run *run, sx_arena *arena, ptrdiff_t n_rows,
                              ptrdiff_t n_sums, ptrdiff_t n_scratch, ptrdiff_t fewest_rows);

/* Sets tiling->sums. A plan may be used many times. */
sx_status sx_sum_tiles(sx_run *run, const sx_tiling *tiling, sx_tile_adder add, const void *data);

#endif
