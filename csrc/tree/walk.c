#include "tree/walk.h"

#include <math.h>

enum {
    ABREAST = 8,
    NODES_WORTH_A_ROW = 64, /* putting up as many signposts costs what they save one row */
    LEAST_BLOCK_ROWS = 256,
    MOST_BLOCK_ROWS = 32768,
    TREES_BETWEEN_POLLS = 16,
};
_Static_assert(SX_SUBSET == 2 * SX_LEAF, "put_up_signposts reads the two bits as a number");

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

/* The node after `at`, both counted from the root; `at` itself if the row ends there. */
__attribute__((noinline)) static int32_t next_node(const sx_trees *trees, ptrdiff_t root,
                                                   int32_t at, const sx_matrix *x, ptrdiff_t row) {
    sx_node node = trees->nodes[root + at];
    if (node.rule & SX_LEAF) return at;
    sx_side side = sx_route(trees, root + at, x, row);
    return side == SX_UNDECIDED ? at : node.child + (int32_t)side;
}

/* A node as the fast walk wants it. A leaf sends every value right, to itself. A subset has NaN for
 * its cut, so that one test finds it or a missing value. */
struct sx_signpost {
    double cut;
    int32_t offset, child;
};

static void put_up_signposts(const sx_trees *trees, ptrdiff_t root, ptrdiff_t n_nodes,
                             ptrdiff_t stride, struct sx_signpost *posts) {
    for (int32_t i = 0; i < n_nodes; i++) {
        sx_node node = trees->nodes[root + i];
        int32_t if_split = !!(node.rule & SX_LEAF) - 1;
        const double cuts[] = {trees->values[root + i], -INFINITY, NAN, NAN};
        posts[i] = (struct sx_signpost){cuts[node.rule / (unsigned)SX_LEAF % 4],
                                        (node.rule & SX_KEY & if_split) * (int32_t)stride,
                                        (node.child & if_split) | ((i - 1) & ~if_split)};
    }
}

/* The rows go in step, so that their loads overlap and no branch depends on the side taken. */
static void walk_abreast(const sx_trees *trees, ptrdiff_t root, const struct sx_signpost *posts,
                         const sx_matrix *x, const ptrdiff_t rows[ABREAST], int32_t *leaves) {
    const double *cells[ABREAST];
    const struct sx_signpost *at[ABREAST];
    for (int k = 0; k < ABREAST; k++) cells[k] = sx_cell(x, rows[k], 0), at[k] = posts;
    for (uintptr_t moved = 1; moved;) {
        moved = 0;
#pragma GCC unroll 8
        for (int k = 0; k < ABREAST; k++) {
            double cell = cells[k][at[k]->offset];
            uint32_t next = (uint32_t)at[k]->child + !isless(cell, at[k]->cut);
            if (__builtin_expect(isunordered(cell, at[k]->cut), 0))
                next = (uint32_t)next_node(trees, root, (int32_t)(at[k] - posts), x, rows[k]);
            moved |= (uintptr_t)at[k] ^ (uintptr_t)(posts + next);
            at[k] = posts + next;
        }
    }
    for (int k = 0; k < ABREAST; k++) leaves[k] = (int32_t)(at[k] - posts);
}

sx_status sx_find_leaves(const sx_trees *trees, ptrdiff_t tree, const sx_matrix *x,
                         const ptrdiff_t *rows, ptrdiff_t n, sx_walk_room *room, int32_t *leaves) {
    ptrdiff_t root = (ptrdiff_t)trees->starts[tree], done = 0;
    ptrdiff_t n_nodes = (ptrdiff_t)trees->starts[tree + 1] - root;
    ptrdiff_t reach = x->n_columns * sx_max(x->column_stride, -x->column_stride);
    if (n >= ABREAST && n * NODES_WORTH_A_ROW >= n_nodes && reach <= INT32_MAX) {
        SX_RESERVE(&room->arena, room->posts, room->n_posts, n_nodes);
        put_up_signposts(trees, root, n_nodes, x->column_stride, room->posts);
        for (; done + ABREAST <= n; done += ABREAST)
            walk_abreast(trees, root, room->posts, x, rows + done, leaves + done);
    }
    for (; done < n; done++) {
        int32_t at = 0;
        for (int32_t next; (next = next_node(trees, root, at, x, rows[done])) != at;) at = next;
        leaves[done] = at;
    }
    return SX_OK;
}

/* One of `sums` and `leaves` is wanted. */
typedef struct {
    sx_run *run;
    const sx_trees *trees;
    ptrdiff_t first, last;
    const sx_matrix *x;
    ptrdiff_t n_outputs;
    double *sums;
    int32_t *leaves;
    ptrdiff_t block_rows;
} prediction;

static void add_leaves(const prediction *job, ptrdiff_t tree, const int32_t *leaves, ptrdiff_t n,
                       double *sums) {
    const sx_node *nodes = job->trees->nodes + job->trees->starts[tree];
    const double *values = job->trees->values + job->trees->starts[tree];
    for (ptrdiff_t i = 0; i < n; i++, sums += job->n_outputs) {
        int32_t at = leaves[i];
        do sums[nodes[at].rule & SX_KEY] += values[at];
        while ((at = nodes[at].child));
    }
}

static sx_status walk_rows(const prediction *job, ptrdiff_t first, ptrdiff_t n,
                           sx_walk_room *room) {
    ptrdiff_t *rows = SX_TAKE(&room->arena, ptrdiff_t, n);
    int32_t *leaves = job->leaves ? job->leaves + first : SX_TAKE(&room->arena, int32_t, n);
    if (room->arena.failed) return SX_NO_MEMORY;
    for (ptrdiff_t i = 0; i < n; i++) rows[i] = first + i;
    for (ptrdiff_t t = job->first; t < job->last; t++) {
        if ((t + 1) % TREES_BETWEEN_POLLS == 0 && sx_stopped(job->run)) return SX_STOPPED;
        SX_TRY(sx_find_leaves(job->trees, t, job->x, rows, n, room, leaves));
        if (job->sums) add_leaves(job, t, leaves, n, job->sums + first * job->n_outputs);
    }
    return SX_OK;
}

static sx_status walk_block(void *data, ptrdiff_t block, int worker) {
    (void)worker;
    const prediction *job = data;
    ptrdiff_t first = block * job->block_rows;
    sx_walk_room room = {0};
    sx_status status =
        walk_rows(job, first, sx_min(job->block_rows, job->x->n_rows - first), &room);
    sx_release(&room.arena);
    return status;
}

/* Every block reads all the trees, so larger trees take larger blocks. Rows do not affect each
 * other, so the blocks can be made to suit the threads. */
static sx_status predict(prediction *job) {
    const int64_t *starts = job->trees->starts;
    ptrdiff_t n = job->x->n_rows;
    if (n == 0 || job->first == job->last) return SX_OK;
    ptrdiff_t n_nodes =
        (ptrdiff_t)(starts[job->last] - starts[job->first]) / (job->last - job->first);
    ptrdiff_t wanted = sx_min(sx_max(2 * n_nodes, LEAST_BLOCK_ROWS), MOST_BLOCK_ROWS);
    ptrdiff_t n_workers = sx_workers(job->run, n / LEAST_BLOCK_ROWS);
    job->block_rows =
        sx_round_up(sx_blocks(n, sx_round_up(sx_blocks(n, wanted), n_workers)), ABREAST);
    return sx_parallel_for(job->run, sx_blocks(n, job->block_rows), walk_block, job);
}

sx_status sx_sum_leaves(sx_run *run, const sx_trees *trees, ptrdiff_t first, ptrdiff_t last,
                        const sx_matrix *x, ptrdiff_t n_outputs, double *sums) {
    return predict(&(prediction){run, trees, first, last, x, n_outputs, sums, NULL, 0});
}

sx_status sx_apply_tree(sx_run *run, const sx_trees *trees, ptrdiff_t tree, const sx_matrix *x,
                        int32_t *leaves) {
    return predict(&(prediction){run, trees, tree, tree + 1, x, 0, NULL, leaves, 0});
}
