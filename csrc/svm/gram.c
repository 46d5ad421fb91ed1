#include "svm/gram.h"

#include <string.h>

/* A task computes a batch of rows over a span of positions, and adds them up while they are in the
 * processor's cache. A span is a multiple of every panel width. */
enum { BATCH = 32, SPAN = 384, TASKS_PER_THREAD = 4 };

/* Less than this many multiplications are not worth waking a thread. */
static const double LEAST_SHARED_WORK = 3e5;

static char *in_panels(const sx_gram *gram, char *panels, ptrdiff_t position) {
    ptrdiff_t lane = position % gram->loops->width;
    return panels + ((position - lane) * gram->depth + lane) * gram->loops->size;
}

static void *lone_point(const sx_gram *gram, ptrdiff_t index) {
    return gram->lone_points + index * gram->depth * gram->loops->size;
}

/* The point with stride 1. If it must be copied out of its panel, it goes to this index. */
static const void *extract(const sx_gram *gram, ptrdiff_t position, ptrdiff_t index) {
    if (gram->kernel.single) return gram->packed[position];
    const char *from = in_panels(gram, gram->panels, position);
    gram->loops->copy(from, gram->loops->width, lone_point(gram, index), 1, gram->depth);
    return lone_point(gram, index);
}

static ptrdiff_t cached_length(const sx_gram *gram) {
    return gram->cache.row_bytes / gram->loops->size;
}

static sx_status share(sx_run *run, double work, ptrdiff_t n_tasks, sx_task task, void *data) {
    if (work >= LEAST_SHARED_WORK) return sx_parallel_for(run, n_tasks, task, data);
    for (ptrdiff_t t = 0; t < n_tasks; t++) SX_TRY(task(data, t, 0));
    return SX_OK;
}

typedef struct {
    const sx_svm_loops *loops;
    const sx_points *points;
    float *packed;
} row_packing;

static sx_status pack_rows(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const row_packing *job = data;
    const sx_matrix *x = &job->points->x;
    for (ptrdiff_t row = task * SPAN; row < sx_min((task + 1) * SPAN, x->n_rows); row++)
        job->loops->pack(job->points, row, job->packed + row * (x->n_columns + 1), 1);
    return SX_OK;
}

sx_status sx_pack_rows(sx_run *run, sx_arena *arena, sx_points *points) {
    ptrdiff_t n = points->x.n_rows, depth = points->x.n_columns + 1;
    row_packing job = {sx_svm_single_at(run->level), points, SX_TAKE(arena, float, n *depth)};
    if (!job.packed) return SX_NO_MEMORY;
    points->packed = job.packed;
    return share(run, 16 * (double)n * (double)depth, sx_blocks(n, SPAN), pack_rows, &job);
}

typedef struct {
    const sx_gram *gram;
    const sx_points *points;
    double *half_squares;
} panel_filling;

static sx_status fill_panels(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const panel_filling *job = data;
    const sx_gram *gram = job->gram;
    const sx_svm_loops *loops = gram->loops;
    ptrdiff_t first = task * SPAN, end = sx_min(first + SPAN, job->points->n);
    if (!gram->kernel.single) {
        for (ptrdiff_t i = first; i < end; i++)
            job->half_squares[i] = loops->pack(job->points, job->points->rows[i],
                                               in_panels(gram, gram->panels, i), loops->width);
        return SX_OK;
    }
    for (ptrdiff_t i = first; i < end; i += loops->width)
        loops->interleave(gram->packed + i, gram->depth, in_panels(gram, gram->panels, i));
    for (ptrdiff_t i = first; i < end; i++)
        job->half_squares[i] = ((const float *)gram->packed[i])[gram->depth - 1];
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
        .packed = SX_TAKE(arena, const void *, kernel->single ? n : 0),
        .lone_points = sx_take(arena, kernel->single ? 1 : most_rows, point_bytes),
        .block_panels = sx_take(arena, most_rows, point_bytes),
        .scratch =
            sx_take(arena, sx_workers(run, n / loops->width), (size_t)(BATCH * SPAN * loops->size)),
        .is_new = SX_TAKE(arena, bool, most_rows),
        .sources = SX_TAKE(arena, const void *, most_rows),
        .rows = SX_TAKE(arena, void *, most_rows),
    };
    /* Among few points in many columns, cached rows are the cheaper way. */
    gram->merges = kernel->kind == SX_LINEAR && n > 4 * depth;
    sx_cache_open(&gram->cache, arena, n, n * loops->size, gram->merges ? 0 : cache_bytes, depth);
    if (arena->failed) return SX_NO_MEMORY;

    sx_gram_widen(gram, n);
    memset(in_panels(gram, gram->panels, n - loops->width), 0, (size_t)loops->width * point_bytes);
    const void *origin = memset(gram->lone_points, 0, point_bytes);
    for (ptrdiff_t i = 0; kernel->single && i < n; i++)
        gram->packed[i] = i < points->n ? points->packed + points->rows[i] * depth : origin;
    panel_filling job = {gram, points, half_squares};
    double work = 16 * (double)n * (double)depth;
    return share(run, work, sx_blocks(points->n, SPAN), fill_panels, &job);
}

typedef struct {
    const sx_gram *gram;
    const sx_swap *swaps;
    ptrdiff_t n_swaps;
} reordering;

static sx_status reorder_cached_rows(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const reordering *job = data;
    const sx_cache *cache = &job->gram->cache;
    for (ptrdiff_t slot = task * BATCH; slot < sx_min((task + 1) * BATCH, cache->n_used); slot++)
        job->gram->loops->reorder(sx_cache_row_in(cache, slot), job->swaps, job->n_swaps);
    return SX_OK;
}

sx_status sx_gram_shrink(sx_gram *gram, sx_run *run, const sx_swap *swaps, ptrdiff_t n_swaps,
                         ptrdiff_t n_active) {
    const sx_svm_loops *loops = gram->loops;
    /* Long rows serve again when the points come back, but fewer of them fit. */
    if (!sx_cache_suits(&gram->cache, n_active))
        sx_cache_clear(&gram->cache, n_active * loops->size);
    for (const sx_swap *swap = swaps; swap < swaps + n_swaps; swap++) {
        loops->exchange(in_panels(gram, gram->panels, swap->a),
                        in_panels(gram, gram->panels, swap->b), loops->width, gram->depth);
        if (gram->kernel.single) {
            const void *held = gram->packed[swap->a];
            gram->packed[swap->a] = gram->packed[swap->b];
            gram->packed[swap->b] = held;
        }
        sx_cache_swap(&gram->cache, swap->a, swap->b);
    }
    reordering job = {gram, swaps, n_swaps};
    double work = 32 * (double)n_swaps * (double)gram->cache.n_used;
    return share(run, work, sx_blocks(gram->cache.n_used, BATCH), reorder_cached_rows, &job);
}

void sx_gram_widen(sx_gram *gram, ptrdiff_t n_active) {
    if (cached_length(gram) < n_active) sx_cache_clear(&gram->cache, n_active * gram->loops->size);
}

typedef struct {
    const sx_gram *gram;
    const ptrdiff_t *positions, *slots;
    ptrdiff_t n_slots;
    const sx_svm_block *block;
} block_request;

static sx_status fill_rows(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const block_request *request = data;
    const sx_gram *gram = request->gram;
    const sx_svm_loops *loops = gram->loops;
    const sx_svm_block *block = request->block;
    const void *points[BATCH];
    void *out[BATCH];
    ptrdiff_t n_missing = 0;
    for (ptrdiff_t i = task * BATCH; i < sx_min((task + 1) * BATCH, request->n_slots); i++) {
        char *row = (char *)block->kernel + request->slots[i] * block->stride * loops->size;
        if (gram->rows[i]) {
            loops->gather(gram->rows[i], request->positions, block->n, row);
        } else {
            points[n_missing] = gram->sources[i];
            out[n_missing++] = row;
        }
    }
    loops->evaluate(&gram->kernel, gram->depth, points, n_missing, gram->block_panels,
                    block->n / loops->width, out);
    return SX_OK;
}

static sx_status fill_columns(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const block_request *request = data;
    const sx_gram *gram = request->gram;
    for (ptrdiff_t i = task * BATCH; i < sx_min((task + 1) * BATCH, request->block->n); i++)
        if (!gram->is_new[i])
            gram->loops->mirror(request->block, i, request->slots, request->n_slots);
    return SX_OK;
}

sx_status sx_gram_block(sx_gram *gram, sx_run *run, const ptrdiff_t *positions,
                        const ptrdiff_t *slots, ptrdiff_t n_slots, sx_svm_block *block) {
    memset(gram->is_new, 0, (size_t)block->n * sizeof(bool));
    for (ptrdiff_t i = 0; i < n_slots; i++) {
        char *in_block = in_panels(gram, gram->block_panels, slots[i]);
        gram->is_new[slots[i]] = true;
        gram->rows[i] = sx_cache_find(&gram->cache, positions[slots[i]]);
        gram->sources[i] = extract(gram, positions[slots[i]], i);
        gram->loops->copy(gram->sources[i], 1, in_block, gram->loops->width, gram->depth);
    }
    block_request request = {gram, positions, slots, n_slots, block};
    double cells = (double)(n_slots * block->n), work = cells * (double)(gram->depth + 16);
    SX_TRY(share(run, work, sx_blocks(n_slots, BATCH), fill_rows, &request));
    return share(run, 8 * cells, sx_blocks(block->n, BATCH), fill_columns, &request);
}

typedef struct {
    const sx_gram *gram;
    const double *factors;
    ptrdiff_t n, begin, end;
    double *sums; /* NULL if rows are only to be stored */
    ptrdiff_t span;
} sum_request;

static sx_status add_span(void *data, ptrdiff_t task, int worker) {
    const sum_request *request = data;
    const sx_gram *gram = request->gram;
    const sx_svm_loops *loops = gram->loops;
    ptrdiff_t begin = request->begin + task * request->span;
    ptrdiff_t length = sx_min(request->span, request->end - begin);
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
        if (!request->sums) continue;
        loops->accumulate(values, request->factors + first, n_rows, length, request->sums + begin);
    }
    return SX_OK;
}

/* Each sum belongs to one task, so the length of the spans changes no result. */
static sx_status add_spans(sx_run *run, sum_request request) {
    ptrdiff_t length = request.end - request.begin, n_tasks = TASKS_PER_THREAD * run->n_threads;
    if (length == 0 || request.n == 0) return SX_OK;
    request.span =
        sx_min(SPAN, sx_round_up(sx_blocks(length, n_tasks), request.gram->loops->width));
    double work = (double)request.n * (double)length * (double)(request.gram->depth + 16);
    return share(run, work, sx_blocks(length, request.span), add_span, &request);
}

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

/* Lists where these rows are kept, and the points of those that must be computed. With `admits`,
 * such a row is given a place in the cache if it will have it. */
static void locate_rows(sx_gram *gram, const ptrdiff_t *positions, ptrdiff_t n, bool cached,
                        bool admits) {
    gram->cache.round += admits;
    /* Finding a row keeps it from being evicted. */
    for (ptrdiff_t i = 0; i < n; i++)
        gram->rows[i] = cached ? sx_cache_find(&gram->cache, positions[i]) : NULL;
    for (ptrdiff_t i = 0; i < n; i++) {
        gram->sources[i] = gram->rows[i] ? NULL : extract(gram, positions[i], i);
        if (admits && !gram->rows[i]) gram->rows[i] = sx_cache_admit(&gram->cache, positions[i]);
    }
}

sx_status sx_gram_add_rows(sx_gram *gram, sx_run *run, const ptrdiff_t *positions,
                           const double *factors, ptrdiff_t n, ptrdiff_t begin, ptrdiff_t end,
                           double *sums) {
    if (gram->merges) {
        merge_points(gram, positions, factors, n);
        return add_spans(run, (sum_request){gram, &(double){1}, 1, begin, end, sums, 0});
    }
    bool covered = end <= cached_length(gram), admits = covered && begin == 0;
    locate_rows(gram, positions, n, covered, admits);
    SX_TRY(add_spans(run, (sum_request){gram, factors, n, begin, end, sums, 0}));
    if (!admits) return SX_OK;
    /* The cache's rows may go on past the active positions. */
    ptrdiff_t n_admitted = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        if (gram->rows[i] && gram->sources[i]) {
            gram->rows[n_admitted] = gram->rows[i];
            gram->sources[n_admitted++] = gram->sources[i];
        }
    return add_spans(run, (sum_request){gram, NULL, n_admitted, end, cached_length(gram), NULL, 0});
}
