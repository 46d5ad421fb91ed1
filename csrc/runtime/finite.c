#include "runtime/finite.h"

#include <stdlib.h>
#include <string.h>

enum { CELLS_PER_TASK = 1 << 17 };

typedef struct {
    sx_matrix x; /* turned so that a row is the direction of the shorter stride */
    ptrdiff_t rows_per_task, tasks_per_row;
    atomic_bool found;
} scan;

/* Adding 1 to the exponent carries into the sign bit only for NaN and infinity. */
static inline uint64_t exponent_carries(const double *values, ptrdiff_t n, ptrdiff_t stride) {
    uint64_t carries = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, values + i * stride, sizeof bits);
        carries |= (bits & 0x7ff0000000000000u) + 0x0010000000000000u;
    }
    return carries >> 63;
}

static sx_status scan_block(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    scan *job = data;
    const sx_matrix *x = &job->x;
    ptrdiff_t first = task / job->tasks_per_row * job->rows_per_task;
    ptrdiff_t column = task % job->tasks_per_row * CELLS_PER_TASK;
    ptrdiff_t n = sx_min(CELLS_PER_TASK, x->n_columns - column);
    for (ptrdiff_t row = first; row < sx_min(first + job->rows_per_task, x->n_rows); row++) {
        const double *values = sx_cell(x, row, column);
        /* The literal stride lets the compiler vectorise the common case. */
        if (x->column_stride == 1 ? exponent_carries(values, n, 1)
                                  : exponent_carries(values, n, x->column_stride))
            atomic_store(&job->found, true);
    }
    return SX_OK;
}

static sx_matrix in_memory_order(sx_matrix x) {
    if (llabs(x.row_stride) < llabs(x.column_stride))
        x = (sx_matrix){x.values, x.n_columns, x.n_rows, x.column_stride, x.row_stride};
    if (x.row_stride == x.n_columns * x.column_stride)
        x = (sx_matrix){x.values, 1, x.n_rows * x.n_columns, 0, x.column_stride};
    return x;
}

sx_status sx_all_finite(sx_run *run, const sx_matrix *x, bool *all_finite) {
    *all_finite = true;
    if (x->n_rows == 0 || x->n_columns == 0) return SX_OK;
    scan job = {.x = in_memory_order(*x)};
    job.rows_per_task = sx_max(1, CELLS_PER_TASK / job.x.n_columns);
    job.tasks_per_row = sx_blocks(job.x.n_columns, CELLS_PER_TASK);
    ptrdiff_t n_tasks = sx_blocks(job.x.n_rows, job.rows_per_task) * job.tasks_per_row;
    SX_TRY(sx_parallel_for(run, n_tasks, scan_block, &job));
    *all_finite = !atomic_load(&job.found);
    return SX_OK;
}
