#include "svm/gram.h"

#include <string.h>

/* A task computes a batch of rows over a span of positions, and adds them up while they are in the
 * processor's cache. Both are multiples of every panel width. */
enum { BATCH = 48, SPAN = 384 };

/* Less than this many multiplications are not worth waking a thread. */
static const double LEAST_SHARED_WORK = 3e5;

static char *in_panels(const sx_gram *gram, char *panels, ptrdiff_t position) {
    ptrdiff_t lane = position % gram->loops->width;
    return panels + ((position - lane) * gram->depth + lane) * gram->loops->size;
}

static void *lone_point(const sx_gram *gram, ptrdiff_t index) {
    return gram->lone_points + index * gram->depth * gram->loops->size;
}

static void *extract(const sx_gram *gram, ptrdiff_t position, ptrdiff_t index) {
    const char *from = in_panels(gram, gram->panels, position);
    gram->loops->copy(from, gram->loops->width, lone_point(gram, index), 1, gram->depth);
    return lone_point(gram, index);
}

static sx_status share(sx_run *run, double work, ptrdiff_t n_tasks, sx_task task, void *data) {
    if (work >= LEAST_SHARED_WORK) return sx_parallel_for(run, n_tasks, task, data);
    for (ptrdiff_t t = 0; t < n_tasks; t++) SX_TRY(task(data, t, 0));
    return SX_OK;
}

typedef struct {
    const sx_gram *gram;
    const sx_points *points;
    double *half_squares;
} packing;

static sx_status pack_span(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const packing *job = data;
    const sx_gram *gram = job->gram;
    for (ptrdiff_t i = task * SPAN; i < sx_min((task + 1) * SPAN, job->points->n); i++) {
        char *to = in_panels(gram, gram->panels, i);
        job->half_squares[i] = gram->loops->pack(job->points, i, to, gram->loops->width);
    }
    return SX_OK;
}

sx_status sx_gram_open(sx_gram *gram, sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, ptrdiff_t most_rows, double cache_bytes,
                       double *half_squares) {
    const sx_svm_loops *loops = sx_svm_loops_for(kernel, run->level);
    ptrdiff_t n = sx_round_up(points->n, loops->width), depth = points->x.n_columns + 1;
    size_t point_bytes = (size_t)(depth * loops->size);
    *gram = (sx_gram){
        .kernel = *kernel,
        .loops = loops,
        .n = n,
        .depth = depth,
        .panels = sx_take(arena, n, point_bytes),
        .lone_points = sx_take(arena, most_rows, point_bytes),
        .block_panels = sx_take(arena, most_rows, point_bytes),
        .scratch = sx_take(arena, sx_workers(run, sx_blocks(n, SPAN)),
                           (size_t)(BATCH * SPAN * loops->size)),
        .sources = SX_TAKE(arena, const void *, most_rows),
        .rows = SX_TAKE(arena, void *, most_rows),
    };
    bool worth_caching = kernel->kind != SX_LINEAR;
    sx_cache_open(&gram->cache, arena, n, n * loops->size, worth_caching ? cache_bytes : 0, depth);
    if (arena->failed) return SX_NO_MEMORY;

    sx_gram_activate(gram, n);
    memset(in_panels(gram, gram->panels, n - loops->width), 0, (size_t)loops->width * point_bytes);
    packing job = {gram, points, half_squares};
    return sx_parallel_for(run, sx_blocks(points->n, SPAN), pack_span, &job);
}

void sx_gram_swap(sx_gram *gram, ptrdiff_t a, ptrdiff_t b) {
    const sx_svm_loops *loops = gram->loops;
    char *first = in_panels(gram, gram->panels, a), *second = in_panels(gram, gram->panels, b);
    const void *held = extract(gram, a, 0);
    loops->copy(second, loops->width, first, loops->width, gram->depth);
    loops->copy(held, 1, second, loops->width, gram->depth);
}

void sx_gram_activate(sx_gram *gram, ptrdiff_t n_active) {
    gram->n_active = n_active;
    sx_cache_clear(&gram->cache, n_active * gram->loops->size);
}

typedef struct {
    const sx_gram *gram;
    const ptrdiff_t *positions;
    ptrdiff_t n;
    char *block;
} block_request;

static sx_status fill_batch(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const block_request *request = data;
    const sx_gram *gram = request->gram;
    const sx_svm_loops *loops = gram->loops;
    const void *points[BATCH];
    void *out[BATCH];
    ptrdiff_t n = request->n, n_missing = 0;
    for (ptrdiff_t i = task * BATCH; i < sx_min((task + 1) * BATCH, n); i++) {
        char *row = request->block + i * n * loops->size;
        if (gram->rows[i]) {
            loops->gather(gram->rows[i], request->positions, n, row);
        } else {
            points[n_missing] = lone_point(gram, i);
            out[n_missing++] = row;
        }
    }
    loops->evaluate(&gram->kernel, gram->depth, points, n_missing, gram->block_panels,
                    n / loops->width, out);
    return SX_OK;
}

sx_status sx_gram_block(sx_gram *gram, sx_run *run, const ptrdiff_t *positions, ptrdiff_t n,
                        void *block) {
    const sx_svm_loops *loops = gram->loops;
    for (ptrdiff_t i = 0; i < n; i++) {
        gram->rows[i] = sx_cache_find(&gram->cache, positions[i]);
        char *in_block = in_panels(gram, gram->block_panels, i);
        loops->copy(extract(gram, positions[i], i), 1, in_block, loops->width, gram->depth);
    }
    block_request request = {gram, positions, n, block};
    double work = (double)(n * n) * (double)gram->depth;
    return share(run, work, sx_blocks(n, BATCH), fill_batch, &request);
}

typedef struct {
    const sx_gram *gram;
    const double *factors;
    ptrdiff_t n, begin, end;
    double *sums;
} sum_request;

static sx_status add_span(void *data, ptrdiff_t task, int worker) {
    const sum_request *request = data;
    const sx_gram *gram = request->gram;
    const sx_svm_loops *loops = gram->loops;
    ptrdiff_t begin = request->begin + task * SPAN, length = sx_min(SPAN, request->end - begin);
    char *scratch = gram->scratch + (ptrdiff_t)worker * BATCH * SPAN * loops->size;
    for (ptrdiff_t first = 0; first < request->n; first += BATCH) {
        const void *points[BATCH];
        void *values[BATCH], *out[BATCH];
        ptrdiff_t n_rows = sx_min(BATCH, request->n - first), n_missing = 0;
        for (ptrdiff_t i = 0; i < n_rows; i++) {
            char *kept = gram->rows[first + i];
            values[i] = kept ? kept + begin * loops->size : scratch + i * SPAN * loops->size;
            if (!gram->sources[first + i]) continue;
            points[n_missing] = gram->sources[first + i];
            out[n_missing++] = values[i];
        }
        loops->evaluate(&gram->kernel, gram->depth, points, n_missing,
                        in_panels(gram, gram->panels, begin), length / loops->width, out);
        loops->accumulate(values, request->factors + first, n_rows, length, request->sums + begin);
    }
    return SX_OK;
}

/* Under the linear kernel a sum of rows is the row of a sum of points. */
static void merge_points(sx_gram *gram, const ptrdiff_t *positions, const double *factors,
                         ptrdiff_t n) {
    double *total = memset(lone_point(gram, 0), 0, (size_t)gram->depth * sizeof(double));
    for (ptrdiff_t i = 0; i < n; i++) {
        const double *point = extract(gram, positions[i], 1);
        for (ptrdiff_t k = 0; k < gram->depth; k++) total[k] += factors[i] * point[k];
    }
    gram->sources[0] = total;
    gram->rows[0] = NULL;
}

static void locate_rows(sx_gram *gram, const ptrdiff_t *positions, ptrdiff_t n, bool use_cache) {
    gram->cache.round++;
    for (ptrdiff_t i = 0; i < n; i++)
        gram->rows[i] = use_cache ? sx_cache_find(&gram->cache, positions[i]) : NULL;
    for (ptrdiff_t i = 0; i < n; i++) {
        gram->sources[i] = gram->rows[i] ? NULL : extract(gram, positions[i], i);
        if (use_cache && !gram->rows[i]) gram->rows[i] = sx_cache_admit(&gram->cache, positions[i]);
    }
}

sx_status sx_gram_add_rows(sx_gram *gram, sx_run *run, const ptrdiff_t *positions,
                           const double *factors, ptrdiff_t n, ptrdiff_t begin, ptrdiff_t end,
                           double *sums) {
    const double one = 1;
    sum_request request = {gram, factors, n, begin, end, sums};
    if (gram->kernel.kind == SX_LINEAR) {
        merge_points(gram, positions, factors, n);
        request.factors = &one;
        request.n = 1;
    } else {
        locate_rows(gram, positions, n, begin == 0 && end == gram->n_active);
    }
    double work = (double)request.n * (double)(end - begin) * (double)gram->depth;
    return share(run, work, sx_blocks(end - begin, SPAN), add_span, &request);
}
