#include "tree/walk.h"

#include <math.h>

enum { BLOCK_ROWS = 2 * SX_WALK_ROWS, TREES_BETWEEN_POLLS = 64 };

static sx_side side_of_level(const int32_t *subset, double level) {
    const int32_t *entry = subset + 1;
    for (int32_t n = subset[0]; n > 1; n -= n / 2) entry += (entry[n / 2] >> 1 <= level) * (n / 2);
    return *entry >> 1 == level ? (sx_side)(*entry & 1) : SX_UNDECIDED;
}

sx_side sx_side_of(int32_t rule, double value, const int32_t *levels, double x) {
    if (rule & SX_SUBSET) return side_of_level(levels + (ptrdiff_t)value, x);
    if (isnan(x)) return SX_UNDECIDED;
    return (x < value) == !(rule & SX_REVERSED) ? SX_LEFT : SX_RIGHT;
}

sx_side sx_route(const sx_trees *trees, ptrdiff_t at, const sx_matrix *x, ptrdiff_t row) {
    int32_t rule = trees->nodes[at].rule;
    sx_side side =
        sx_side_of(rule, trees->values[at], trees->levels, *sx_cell(x, row, rule & SX_KEY));
    if (trees->surrogate_starts) {
        int64_t end = trees->surrogate_starts[at + 1];
        for (int64_t s = trees->surrogate_starts[at]; s < end && side == SX_UNDECIDED; s++) {
            int32_t other = trees->surrogate_rules[s];
            side = sx_side_of(other, trees->surrogate_values[s], trees->levels,
                              *sx_cell(x, row, other & SX_KEY));
        }
    }
    if (side != SX_UNDECIDED || rule & SX_MISSING_STOPS) return side;
    return rule & SX_MISSING_RIGHT ? SX_RIGHT : SX_LEFT;
}

/* All rows go down one level at a time, so that their loads overlap and no branch depends on the
 * side taken. Rows that have arrived leave the list. */
static void walk_together(const sx_trees *trees, ptrdiff_t root, const sx_matrix *x,
                          ptrdiff_t first, const int32_t *rows, ptrdiff_t n, int32_t *leaves) {
    const sx_node *nodes = trees->nodes + root;
    const double *values = trees->values + root, *cells[SX_WALK_ROWS];
    const ptrdiff_t stride = x->column_stride;
    int32_t walking[SX_WALK_ROWS];
    for (int32_t i = 0; i < n; i++) {
        cells[i] = sx_cell(x, first + (rows ? rows[i] : i), 0);
        walking[i] = i;
        leaves[i] = 0;
    }
    if (nodes->rule & SX_LEAF) return;
    while (n > 0) {
        ptrdiff_t n_still = 0;
        for (ptrdiff_t w = 0; w < n; w++) {
            int32_t i = walking[w], at = leaves[i];
            sx_node node = nodes[at];
            double cell = cells[i][(node.rule & SX_KEY) * stride];
            int32_t side = cell >= values[at];
            if (__builtin_expect(node.rule & SX_SUBSET || isnan(cell), 0)) {
                side = (int32_t)sx_route(trees, root + at, x, first + (rows ? rows[i] : i));
                if (side == SX_UNDECIDED) continue;
            }
            leaves[i] = at = node.child + side;
            walking[n_still] = i;
            n_still += !(nodes[at].rule & SX_LEAF);
        }
        n = n_still;
    }
}

void sx_find_leaves(const sx_trees *trees, ptrdiff_t tree, const sx_matrix *x, ptrdiff_t first,
                    const int32_t *rows, ptrdiff_t n, int32_t *leaves) {
    for (ptrdiff_t done = 0; done < n; done += SX_WALK_ROWS)
        walk_together(trees, (ptrdiff_t)trees->starts[tree], x, rows ? first : first + done,
                      rows ? rows + done : NULL, sx_min(n - done, SX_WALK_ROWS), leaves + done);
}

typedef struct {
    sx_run *run;
    const sx_trees *trees;
    ptrdiff_t first, last;
    const sx_matrix *x;
    ptrdiff_t n_outputs;
    double *sums;
    int32_t *leaves;
} prediction;

static sx_status sum_block(void *data, ptrdiff_t block, int worker) {
    (void)worker;
    const prediction *job = data;
    ptrdiff_t first = block * BLOCK_ROWS, n = sx_min(BLOCK_ROWS, job->x->n_rows - first);
    int32_t leaves[BLOCK_ROWS];
    for (ptrdiff_t t = job->first; t < job->last; t++) {
        if ((t + 1) % TREES_BETWEEN_POLLS == 0 && sx_stopped(job->run)) return SX_STOPPED;
        const sx_node *nodes = job->trees->nodes + job->trees->starts[t];
        const double *values = job->trees->values + job->trees->starts[t];
        sx_find_leaves(job->trees, t, job->x, first, NULL, n, leaves);
        double *sums = job->sums + first * job->n_outputs;
        for (ptrdiff_t i = 0; i < n; i++, sums += job->n_outputs) {
            int32_t at = leaves[i];
            do sums[nodes[at].rule & SX_KEY] += values[at];
            while ((at = nodes[at].child));
        }
    }
    return SX_OK;
}

sx_status sx_sum_leaves(sx_run *run, const sx_trees *trees, ptrdiff_t first, ptrdiff_t last,
                        const sx_matrix *x, ptrdiff_t n_outputs, double *sums) {
    prediction job = {run, trees, first, last, x, n_outputs, sums, NULL};
    return sx_parallel_for(run, sx_blocks(x->n_rows, BLOCK_ROWS), sum_block, &job);
}

static sx_status apply_block(void *data, ptrdiff_t block, int worker) {
    (void)worker;
    const prediction *job = data;
    ptrdiff_t first = block * BLOCK_ROWS, n = sx_min(BLOCK_ROWS, job->x->n_rows - first);
    sx_find_leaves(job->trees, job->first, job->x, first, NULL, n, job->leaves + first);
    return SX_OK;
}

sx_status sx_apply_tree(sx_run *run, const sx_trees *trees, ptrdiff_t tree, const sx_matrix *x,
                        int32_t *leaves) {
    prediction job = {.trees = trees, .first = tree, .x = x, .leaves = leaves};
    return sx_parallel_for(run, sx_blocks(x->n_rows, BLOCK_ROWS), apply_block, &job);
}
