#include "simd/tiles.h"

#include <string.h>

#include "simd/dense.h"

enum { FEWEST_CHUNK_ROWS = 256, MOST_CHUNKS = 64, MOST_SUMS = 1 << 23 };

typedef struct {
    sx_run *run;
    const sx_tiling *tiling;
    sx_tile_adder add;
    const void *data;
} pass;

sx_tiling sx_plan_tiles(const sx_run *run, sx_arena *arena, ptrdiff_t n_rows, ptrdiff_t n_sums,
                        ptrdiff_t n_scratch) {
    return sx_plan_long_chunks(run, arena, n_rows, n_sums, n_scratch, FEWEST_CHUNK_ROWS);
}

sx_tiling sx_plan_long_chunks(const sx_run *run, sx_arena *arena, ptrdiff_t n_rows,
                              ptrdiff_t n_sums, ptrdiff_t n_scratch, ptrdiff_t fewest_rows) {
    sx_tiling plan = {NULL,        NULL,        n_rows, sx_padded(n_sums), sx_padded(n_scratch),
                      MOST_CHUNKS, SX_TILE_ROWS};
    while (plan.n_chunks > 2 && plan.n_chunks * plan.n_sums > MOST_SUMS) plan.n_chunks /= 2;
    while (plan.n_chunks > 1 && plan.n_chunks * fewest_rows > n_rows) plan.n_chunks /= 2;
    plan.sums = SX_TAKE(arena, double, plan.n_chunks *plan.n_sums);
    plan.scratch = SX_TAKE_ZEROED(arena, double, sx_workers(run, plan.n_chunks) * plan.n_scratch);
    return plan;
}

static sx_status sum_chunk(void *data, ptrdiff_t chunk, int worker) {
    const pass *job = data;
    const sx_tiling *plan = job->tiling;
    ptrdiff_t n_tiles = sx_blocks(plan->n_rows, plan->tile_rows);
    ptrdiff_t end = n_tiles * (chunk + 1) / plan->n_chunks;
    double *sums = plan->sums + chunk * plan->n_sums;
    memset(sums, 0, (size_t)plan->n_sums * sizeof *sums);
    for (ptrdiff_t tile = n_tiles * chunk / plan->n_chunks; tile < end; tile++) {
        if (sx_stopped(job->run)) return SX_STOPPED;
        ptrdiff_t first = tile * plan->tile_rows;
        job->add(job->data, first, sx_min(plan->tile_rows, plan->n_rows - first),
                 plan->scratch + worker * plan->n_scratch, sums);
    }
    return SX_OK;
}

sx_status sx_sum_tiles(sx_run *run, const sx_tiling *tiling, sx_tile_adder add, const void *data) {
    pass job = {run, tiling, add, data};
    SX_TRY(sx_parallel_for(run, tiling->n_chunks, sum_chunk, &job));
    const sx_dense_kernels *dense = sx_dense_kernels_at(run->level);
    for (ptrdiff_t chunk = 1; chunk < tiling->n_chunks; chunk++)
        dense->add_multiple(1, tiling->sums + chunk * tiling->n_sums, tiling->n_sums, tiling->sums);
    return SX_OK;
}
