#include "svm/expansion.h"

#include <string.h>

#include "runtime/arena.h"
#include "svm/loops.h"

enum { MOST_WIDTH = 48, BATCH = 64 };
/* Multiplications per task: enough to outweigh handing it out. */
enum { TASK_WORK = 1 << 22 };

typedef struct {
    const sx_kernel *kernel;
    const sx_svm_loops *loops;
    const sx_expansion *expansion;
    const sx_points *points;
    ptrdiff_t depth, task_points, n_values;
    char *vectors;
    char *panels, *values; /* for each worker: a panel, and its kernel values by vector */
    double *out;
} job;

/* Sets out[i] to the kernel values of a vector: the one that `which` names, or else first + i. */
static void evaluate_batch(const job *j, const ptrdiff_t *which, ptrdiff_t first, ptrdiff_t count,
                           const char *panel, char *values, void **out) {
    const void *vectors[BATCH];
    ptrdiff_t size = j->loops->size, line_bytes = j->loops->width * size;
    for (ptrdiff_t i = 0; i < count; i++) {
        vectors[i] = j->vectors + (which ? which[first + i] : first + i) * j->depth * size;
        out[i] = values + i * line_bytes;
    }
    j->loops->evaluate(j->kernel, j->depth, vectors, count, panel, 1, out);
}

static void evaluate_panel(const job *j, const char *panel, char *values) {
    ptrdiff_t n = j->expansion->vectors.n, line_bytes = j->loops->width * j->loops->size;
    void *out[BATCH];
    for (ptrdiff_t first = 0; first < n; first += BATCH)
        evaluate_batch(j, NULL, first, sx_min(BATCH, n - first), panel, values + first * line_bytes,
                       out);
}

/* A lone sum shares no values with another, so it takes them a batch at a time, from the cache. */
static void add_terms(const job *j, ptrdiff_t sum, const char *panel, char *values,
                      double *totals) {
    const sx_expansion *expansion = j->expansion;
    ptrdiff_t width = j->loops->width, end = expansion->starts[sum + 1];
    for (ptrdiff_t first = expansion->starts[sum]; first < end; first += BATCH) {
        void *rows[BATCH];
        ptrdiff_t count = sx_min(BATCH, end - first);
        if (expansion->n_sums == 1)
            evaluate_batch(j, expansion->vector_of_term, first, count, panel, values, rows);
        else
            for (ptrdiff_t i = 0; i < count; i++)
                rows[i] = values + expansion->vector_of_term[first + i] * width * j->loops->size;
        j->loops->accumulate(rows, expansion->factor_of_term + first, count, width, totals);
    }
}

static sx_status expand_points(void *data, ptrdiff_t task, int worker) {
    const job *j = data;
    ptrdiff_t width = j->loops->width, size = j->loops->size, n_sums = j->expansion->n_sums;
    char *panel = j->panels + worker * j->depth * width * size;
    char *values = j->values + worker * j->n_values * width * size;
    ptrdiff_t end = sx_min((task + 1) * j->task_points, j->points->n);
    for (ptrdiff_t first = task * j->task_points; first < end; first += width) {
        ptrdiff_t count = sx_min(width, end - first);
        for (ptrdiff_t i = 0; i < count; i++)
            j->loops->pack(j->points, j->points->rows[first + i], panel + i * size, width);
        if (n_sums > 1) evaluate_panel(j, panel, values);
        for (ptrdiff_t sum = 0; sum < n_sums; sum++) {
            double totals[MOST_WIDTH] = {0};
            add_terms(j, sum, panel, values, totals);
            for (ptrdiff_t i = 0; i < count; i++) j->out[(first + i) * n_sums + sum] = totals[i];
        }
    }
    return SX_OK;
}

sx_status sx_expand(sx_run *run, const sx_kernel *kernel, const sx_expansion *expansion,
                    const sx_points *points, double *out) {
    const sx_svm_loops *loops = sx_svm_loops_for(kernel, run->level);
    ptrdiff_t depth = points->x.n_columns + 1, n_vectors = expansion->vectors.n;
    ptrdiff_t point_work = (n_vectors + 8) * (depth + 8) + expansion->n_sums;
    ptrdiff_t task_points = sx_round_up(sx_blocks(TASK_WORK, point_work), loops->width);
    ptrdiff_t n_tasks = sx_blocks(points->n, task_points), n_workers = sx_workers(run, n_tasks);
    ptrdiff_t n_values = expansion->n_sums == 1 ? BATCH : n_vectors;
    size_t line_bytes = (size_t)(loops->width * loops->size);

    sx_arena arena = {0};
    job j = {
        kernel,
        loops,
        expansion,
        points,
        depth,
        task_points,
        n_values,
        .vectors = sx_take(&arena, n_vectors * depth, (size_t)loops->size),
        .panels = sx_take_zeroed(&arena, n_workers * depth, line_bytes),
        .values = sx_take(&arena, n_workers * n_values, line_bytes),
        .out = out,
    };
    sx_status status = SX_NO_MEMORY;
    if (!arena.failed) {
        for (ptrdiff_t i = 0; i < n_vectors; i++)
            loops->pack(&expansion->vectors, expansion->vectors.rows[i],
                        j.vectors + i * depth * loops->size, 1);
        status = sx_parallel_for(run, n_tasks, expand_points, &j);
    }
    sx_release(&arena);
    return status;
}
