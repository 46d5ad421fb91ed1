#include "glm/products.h"

#include <string.h>

#include "simd/dense.h"
#include "simd/tiles.h"

typedef struct {
    const sx_centred_rows *rows;
    const sx_dense_kernels *dense;
    ptrdiff_t stride;
} pass;

/* Reads the rows as z, and adds each to its class's sums, with which the totals begin. */
static void centre_and_sum(const pass *job, ptrdiff_t first, ptrdiff_t n_rows, double *tile,
                           double *totals) {
    const sx_centred_rows *rows = job->rows;
    ptrdiff_t stride = job->stride;
    job->dense->centre_tile(&rows->x, first, n_rows, rows->shift, rows->y, rows->scale, tile,
                            stride);
    for (ptrdiff_t i = first; i < first + n_rows; i++, tile += stride) {
        if (rows->weight[i] == 0) memset(tile, 0, (size_t)stride * sizeof *tile);
        job->dense->add_multiple(rows->weight[i], tile, stride, totals + rows->y[i] * stride);
    }
}

static void add_tile_products(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *tile,
                              double *totals) {
    const pass *job = data;
    const sx_centred_rows *rows = job->rows;
    centre_and_sum(job, first, n_rows, tile, totals);
    bool weighted = false;
    for (ptrdiff_t i = first; i < first + n_rows; i++) weighted |= rows->weight[i] != 1;
    if (weighted) job->dense->weigh_rows(tile, n_rows, job->stride, rows->weight + first, tile);
    job->dense->add_products_and_fetch(tile, n_rows, rows->x.n_columns, job->stride,
                                       totals + rows->n_classes * job->stride, job->stride,
                                       &rows->x, first + n_rows);
}

static void add_tile_squares(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *tile,
                             double *totals) {
    const pass *job = data;
    const sx_centred_rows *rows = job->rows;
    ptrdiff_t step = sx_light_rows(rows->x.n_columns);
    for (ptrdiff_t end = first + n_rows; first < end; first += step) {
        ptrdiff_t count = sx_min(step, end - first);
        centre_and_sum(job, first, count, tile, totals);
        for (ptrdiff_t i = 0; i < count; i++)
            job->dense->add_squares(rows->weight[first + i], tile + i * job->stride, job->stride,
                                    totals + (rows->n_classes + rows->y[first + i]) * job->stride);
    }
}

static void copy_rows(const double *padded, ptrdiff_t n_rows, ptrdiff_t n_columns, double *to) {
    for (ptrdiff_t i = 0; i < n_rows; i++)
        memcpy(to + i * n_columns, padded + i * sx_padded(n_columns),
               (size_t)n_columns * sizeof *to);
}

static sx_status sum_moments(sx_run *run, const sx_centred_rows *rows, bool crossed, double *sums,
                             double *second) {
    ptrdiff_t p = rows->x.n_columns, stride = sx_padded(p), n_classes = rows->n_classes;
    pass job = {rows, sx_dense_kernels_at(run->level), stride};
    sx_arena arena = {0};
    ptrdiff_t n_sums = (n_classes + (crossed ? stride : n_classes)) * stride;
    sx_tiling plan = sx_plan_tiles(run, &arena, rows->x.n_rows, n_sums,
                                   (crossed ? SX_TILE_ROWS : sx_light_rows(p)) * stride);
    sx_tile_adder add = crossed ? add_tile_products : add_tile_squares;
    sx_status status = arena.failed ? SX_NO_MEMORY : sx_sum_tiles(run, &plan, add, &job);
    if (status == SX_OK) {
        copy_rows(plan.sums, n_classes, p, sums);
        copy_rows(plan.sums + n_classes * stride, crossed ? p : n_classes, p, second);
    }
    sx_release(&arena);
    return status;
}

sx_status sx_cross_products(sx_run *run, const sx_centred_rows *rows, double *sums,
                            double *products) {
    SX_TRY(sum_moments(run, rows, true, sums, products));
    ptrdiff_t p = rows->x.n_columns;
    for (ptrdiff_t i = 0; i < p; i++)
        for (ptrdiff_t j = 0; j < i; j++) products[i * p + j] = products[j * p + i];
    return SX_OK;
}

sx_status sx_class_squares(sx_run *run, const sx_centred_rows *rows, double *sums,
                           double *squares) {
    return sum_moments(run, rows, false, sums, squares);
}
