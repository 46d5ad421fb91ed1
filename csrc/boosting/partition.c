#include "boosting/partition.h"

#include <math.h>
#include <string.h>

#include "boosting/division.h"
#include "runtime/random.h"

enum { ROWS_PER_TASK = 8192 };

typedef struct {
    sx_block_visitor visit;
    void *data;
    ptrdiff_t n_blocks, n_tasks;
} block_loop;

static sx_status visit_some(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const block_loop *plan = data;
    ptrdiff_t end = (task + 1) * plan->n_blocks / plan->n_tasks;
    for (ptrdiff_t block = task * plan->n_blocks / plan->n_tasks; block < end; block++)
        plan->visit(plan->data, block);
    return SX_OK;
}

sx_status sx_visit_blocks(sx_run *run, ptrdiff_t n_blocks, ptrdiff_t work, sx_block_visitor visit,
                          void *data) {
    block_loop plan = {visit, data, n_blocks, sx_min(n_blocks, work / ROWS_PER_TASK + 1)};
    return sx_parallel_for(run, plan.n_tasks, visit_some, &plan);
}

sx_partition sx_new_partition(sx_arena *arena, ptrdiff_t n_rows, ptrdiff_t max_nodes) {
    ptrdiff_t n_blocks = sx_blocks(n_rows, SX_BLOCK_ROWS);
    return (sx_partition){n_rows, n_blocks, SX_TAKE(arena, uint16_t, n_rows),
                          SX_TAKE(arena, sx_part, max_nodes * n_blocks)};
}

typedef struct {
    sx_partition *rows;
    sx_sampling sampling;
} row_draw;

/* Moves the rows whose value is positive to the front, keeping the order, and counts them. */
static uint16_t bring_positive_forward(const double *values, uint16_t *order, uint16_t n) {
    uint16_t others[SX_BLOCK_ROWS];
    ptrdiff_t n_positive = 0, n_others = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        ptrdiff_t is_positive = values[order[i]] > 0;
        order[n_positive] = others[n_others] = order[i];
        n_positive += is_positive, n_others += 1 - is_positive;
    }
    memcpy(order + n_positive, others, (size_t)n_others * sizeof *order);
    return (uint16_t)n_positive;
}

/* The same for `wanted` rows drawn at random: Algorithm S of Knuth's section 3.4.2. */
static void bring_drawn_forward(sx_random random, uint16_t wanted, uint16_t *order, uint16_t n) {
    uint16_t others[SX_BLOCK_ROWS];
    for (uint32_t i = 0, n_drawn = 0; i < n; i++) {
        bool is_drawn = sx_random_below(&random, n - i) < wanted - n_drawn;
        order[n_drawn] = others[i - n_drawn] = order[i];
        n_drawn += is_drawn;
    }
    memcpy(order + wanted, others, (size_t)(n - wanted) * sizeof *order);
}

static void sample_block(void *data, ptrdiff_t block) {
    const row_draw *job = data;
    const sx_sampling plan = job->sampling;
    ptrdiff_t first = block * SX_BLOCK_ROWS;
    uint16_t *order = job->rows->order + first;
    uint16_t n = (uint16_t)(sx_block_end(block, job->rows->n_rows) - first), n_sampled;
    for (int row = 0; row < n; row++) order[row] = (uint16_t)row;
    uint16_t n_training = plan.weight ? bring_positive_forward(plan.weight + first, order, n) : n;
    if (plan.given) {
        n_sampled = bring_positive_forward(plan.given + first, order, n_training);
    } else {
        double before = ceil(plan.share * (double)first);
        n_sampled =
            (uint16_t)fmin(ceil(plan.share * (double)(first + n_training)) - before, n_training);
        if (n_sampled < n_training)
            bring_drawn_forward(sx_random_stream(plan.seed, (uint64_t)block), n_sampled, order,
                                n_training);
    }
    *sx_part_of(job->rows, 0, block) =
        (sx_part){{{0, n_sampled}, {n_sampled, n_training}, {n_training, n}}};
}

sx_status sx_start_partition(sx_run *run, sx_partition *rows, sx_sampling sampling) {
    row_draw job = {rows, sampling};
    return sx_visit_blocks(run, rows->n_blocks, rows->n_rows, sample_block, &job);
}

typedef struct {
    sx_partition *rows;
    ptrdiff_t node, left;
    const uint8_t *bins, *goes_left;
    const sx_division_kernels *kernels;
} row_split;

/* Returns where the right side begins. */
static uint16_t split_span(const row_split *plan, ptrdiff_t block, sx_span span) {
    const ptrdiff_t first = block * SX_BLOCK_ROWS;
    uint16_t *rows = plan->rows->order + first + span.first, spare[SX_BLOCK_ROWS];
    return (uint16_t)(span.first + plan->kernels->divide(rows, sx_span_length(span),
                                                         plan->bins + first, plan->goes_left,
                                                         spare));
}

static void split_block(void *data, ptrdiff_t block) {
    const row_split *plan = data;
    sx_part left = *sx_part_of(plan->rows, plan->node, block), right = left;
    for (int role = 0; role < SX_N_ROLES; role++)
        if (sx_span_length(left.spans[role]) > 0)
            left.spans[role].last = right.spans[role].first =
                split_span(plan, block, left.spans[role]);
    *sx_part_of(plan->rows, plan->left, block) = left;
    *sx_part_of(plan->rows, plan->left + 1, block) = right;
}

sx_status sx_split_rows(sx_run *run, sx_partition *rows, ptrdiff_t node, ptrdiff_t left,
                        const uint8_t *bins, const uint8_t *goes_left) {
    row_split plan = {rows, node, left, bins, goes_left, sx_division_kernels_at(run->level)};
    /* However few the rows, each block's bins must be fetched. */
    ptrdiff_t work = sx_count_sampled(rows, node) + rows->n_rows / 16;
    return sx_visit_blocks(run, rows->n_blocks, work, split_block, &plan);
}

ptrdiff_t sx_count_sampled(const sx_partition *rows, ptrdiff_t node) {
    const sx_part *parts = sx_part_of(rows, node, 0);
    ptrdiff_t count = 0;
    for (ptrdiff_t block = 0; block < rows->n_blocks; block++)
        count += sx_span_length(parts[block].spans[SX_SAMPLED]);
    return count;
}
