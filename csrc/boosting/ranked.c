#include "boosting/ranked.h"

#include <math.h>

#include "boosting/tile.h"
#include "tree/sort.h"

enum {
    MISSING_RANK = 255,
    MOST_CUTS = MISSING_RANK - 1,
    MOST_NODES = 2 * 256 - 1, /* so that a byte can number the leaves */
    LEVELS_PER_SCALE = 8,
    /* Fewer rows or trees do not repay the ranking, and with more moves a walk is faster. */
    LEAST_ROWS = 256,
    LEAST_TREES = 8,
    MOST_MOVES_PER_TREE = 256,
    TREES_BETWEEN_POLLS = 1024,
};

/* How one byte of each row is made. */
typedef struct {
    ptrdiff_t column;
    const double *cuts; /* ascending; NULL for levels */
    int n_cuts;
    double first_level;
} scale;

typedef struct {
    double value;
    ptrdiff_t output;
} leaf;

typedef struct {
    sx_run *run;
    const sx_matrix *x;
    ptrdiff_t n_trees, n_outputs;
    double *sums;

    sx_move *moves;
    leaf *leaves;
    ptrdiff_t *first_moves, *first_leaves; /* by tree, and one more */
    /* For each move, its cut or first level as the value, itself as the index, and as the tag twice
     * its column, plus 1 for levels. */
    sx_ranked *tests;
    ptrdiff_t n_moves, move_room, test_room;
    scale *scales;
    ptrdiff_t n_scales;
    uint8_t *bytes; /* a tile for each worker */
    sx_arena arena;
} ranking;

static uint32_t four_times(int byte) { return (uint8_t)byte * 0x01010101u; }

/* Makes the move pass the masked bytes from `lowest` to `highest`, which are fewer than 256. */
static void pass_range(sx_move *move, int lowest, int highest) {
    move->offset = four_times(128 - lowest);
    move->limit = four_times(highest - lowest + 1 - 128);
}

static sx_status add_move(ranking *job, sx_move move, double value, int32_t tag) {
    SX_RESERVE(&job->arena, job->moves, job->move_room, job->n_moves + 1);
    SX_RESERVE(&job->arena, job->tests, job->test_room, job->n_moves + 1);
    job->tests[job->n_moves] = (sx_ranked){value, (int32_t)job->n_moves, tag};
    job->moves[job->n_moves++] = move;
    return SX_OK;
}

/* A move for each scale that has levels which go to `side`. */
static sx_status add_subset_moves(ranking *job, sx_move move, const int32_t *subset, int side,
                                  int32_t column) {
    pass_range(&move, 1, 255);
    for (int32_t i = 1; i <= subset[0];) {
        int32_t first_level = subset[i] >> 1 & -LEVELS_PER_SCALE;
        int bits = 0;
        for (; i <= subset[0] && (subset[i] >> 1 & -LEVELS_PER_SCALE) == first_level; i++)
            bits |= ((subset[i] & 1) == side) << ((subset[i] >> 1) - first_level);
        move.mask = four_times(bits);
        if (bits) SX_TRY(add_move(job, move, first_level, 2 * column + 1));
    }
    return SX_OK;
}

/* At a split, the side of the missing values keeps the node's number, and the other gets the next
 * that is free. So a missing value passes no test. */
static sx_status add_tree(ranking *job, const sx_trees *trees, ptrdiff_t tree, ptrdiff_t at) {
    const sx_node *nodes = trees->nodes + trees->starts[tree];
    const double *values = trees->values + trees->starts[tree];
    uint8_t numbers[MOST_NODES] = {0}, n_splits = 0;
    for (ptrdiff_t i = 0; i < trees->starts[tree + 1] - trees->starts[tree]; i++) {
        int32_t rule = nodes[i].rule, key = rule & SX_KEY;
        if (rule & SX_LEAF) {
            job->leaves[job->first_leaves[at] + numbers[i]] = (leaf){values[i], key};
            continue;
        }
        int side = rule & SX_MISSING_RIGHT ? SX_LEFT : SX_RIGHT;
        numbers[nodes[i].child + side] = ++n_splits;
        numbers[nodes[i].child + 1 - side] = numbers[i];
        /* Until its cut is ranked, the move's `scale` holds the side. */
        sx_move move = {four_times(255), 0, 0, four_times(numbers[i]), four_times(n_splits), side};
        if (rule & SX_SUBSET)
            SX_TRY(add_subset_moves(job, move, trees->levels + (ptrdiff_t)values[i], side, key));
        else
            SX_TRY(add_move(job, move, values[i], 2 * key));
    }
    job->first_moves[at + 1] = job->n_moves;
    job->first_leaves[at + 1] = job->first_leaves[at] + n_splits + 1;
    return SX_OK;
}

/* Gives each move its scale, and completes those of numbers. */
static sx_status make_scales(ranking *job) {
    ptrdiff_t n = job->n_moves;
    sx_ranked *order = SX_TAKE(&job->arena, sx_ranked, 2 * n);
    double *cuts = SX_TAKE(&job->arena, double, n);
    job->scales = SX_TAKE(&job->arena, scale, n);
    if (job->arena.failed) return SX_NO_MEMORY;
    sx_sort(job->tests, order, n);
    for (int32_t i = 0; i < n; i++) order[i] = (sx_ranked){job->tests[i].tag, i, 0};
    sx_sort(order, order + n, n);

    scale *current = NULL;
    sx_ranked last = {0, 0, -1};
    for (ptrdiff_t i = 0; i < n; i++) {
        sx_ranked test = job->tests[order[i].index];
        bool is_levels = test.tag % 2, is_new = test.tag != last.tag || test.value != last.value;
        if (is_new && (test.tag != last.tag || is_levels || current->n_cuts == MOST_CUTS)) {
            current = job->scales + job->n_scales++;
            *current = (scale){test.tag / 2, is_levels ? NULL : cuts, 0, test.value};
        }
        sx_move *move = job->moves + test.index;
        if (!is_levels) {
            if (is_new) *cuts++ = test.value, current->n_cuts++;
            if (move->scale == SX_LEFT)
                pass_range(move, 0, current->n_cuts - 1);
            else
                pass_range(move, current->n_cuts, MOST_CUTS);
        }
        move->scale = (int32_t)(job->n_scales - 1);
        last = test;
    }
    return SX_OK;
}

/* A value's rank is the number of cuts that it is not below. The rows search in step. */
static void rank_values(const scale *by, const double *values, ptrdiff_t n, uint8_t *ranks) {
    const double *cuts = by->cuts;
    int32_t below[SX_RANKED_ROWS] = {0};
    for (int left = by->n_cuts; left > 1; left -= left / 2)
        for (ptrdiff_t i = 0; i < n; i++)
            below[i] += left / 2 & -(cuts[below[i] + left / 2 - 1] <= values[i]);
    for (ptrdiff_t i = 0; i < n; i++)
        ranks[i] =
            isnan(values[i]) ? MISSING_RANK : (uint8_t)(below[i] + (cuts[below[i]] <= values[i]));
}

void sx_rank_column(const sx_matrix *x, ptrdiff_t column, const double *cuts, int n_cuts,
                    uint8_t *ranks) {
    double values[SX_RANKED_ROWS];
    for (ptrdiff_t first = 0; first < x->n_rows; first += SX_RANKED_ROWS) {
        ptrdiff_t n = sx_min(SX_RANKED_ROWS, x->n_rows - first);
        for (ptrdiff_t i = 0; i < n; i++) values[i] = *sx_cell(x, first + i, column);
        rank_values(&(scale){.cuts = cuts, .n_cuts = n_cuts}, values, n, ranks + first);
    }
}

static void mark_levels(const scale *by, const double *values, ptrdiff_t n, uint8_t *bits) {
    for (ptrdiff_t i = 0; i < n; i++) {
        double place = values[i] - by->first_level;
        int bit = (int)(place >= 0 && place < LEVELS_PER_SCALE ? place : LEVELS_PER_SCALE);
        bits[i] = (uint8_t)((bit + by->first_level == values[i]) << bit);
    }
}

static void add_leaves(const leaf *leaves, const uint8_t *found, ptrdiff_t n, ptrdiff_t n_outputs,
                       double *restrict sums) {
    if (n_outputs == 1)
        for (ptrdiff_t i = 0; i < n; i++) sums[i] += leaves[found[i]].value;
    else
        for (ptrdiff_t i = 0; i < n; i++)
            sums[i * n_outputs + leaves[found[i]].output] += leaves[found[i]].value;
}

static sx_status sum_tile(void *data, ptrdiff_t tile, int worker) {
    const ranking *job = data;
    ptrdiff_t first = tile * SX_RANKED_ROWS, n = sx_min(SX_RANKED_ROWS, job->x->n_rows - first);
    uint8_t *bytes = job->bytes + worker * job->n_scales * SX_RANKED_ROWS, found[SX_RANKED_ROWS];
    double values[SX_RANKED_ROWS];
    for (const scale *by = job->scales; by < job->scales + job->n_scales; by++) {
        if (by == job->scales || by->column != by[-1].column)
            for (ptrdiff_t i = 0; i < n; i++) values[i] = *sx_cell(job->x, first + i, by->column);
        (by->cuts ? rank_values : mark_levels)(by, values, n,
                                               bytes + (by - job->scales) * SX_RANKED_ROWS);
    }
    const sx_tile_kernels *kernels = sx_tile_kernels_at(job->run->level);
    for (ptrdiff_t t = 0; t < job->n_trees; t++) {
        if ((t + 1) % TREES_BETWEEN_POLLS == 0 && sx_stopped(job->run)) return SX_STOPPED;
        ptrdiff_t n_moves = job->first_moves[t + 1] - job->first_moves[t];
        kernels->find_leaves(job->moves + job->first_moves[t], n_moves, bytes, found);
        add_leaves(job->leaves + job->first_leaves[t], found, n, job->n_outputs,
                   job->sums + first * job->n_outputs);
    }
    return SX_OK;
}

/* Leaves *is_done false if the subsets turn out to need too many moves. */
static sx_status sum_ranked(ranking *job, const sx_trees *trees, ptrdiff_t first, bool *is_done) {
    ptrdiff_t n_nodes = (ptrdiff_t)(trees->starts[first + job->n_trees] - trees->starts[first]);
    job->leaves = SX_TAKE_ZEROED(&job->arena, leaf, n_nodes);
    job->first_moves = SX_TAKE_ZEROED(&job->arena, ptrdiff_t, job->n_trees + 1);
    job->first_leaves = SX_TAKE_ZEROED(&job->arena, ptrdiff_t, job->n_trees + 1);
    if (job->arena.failed) return SX_NO_MEMORY;
    ptrdiff_t most_moves = sx_min(job->n_trees * MOST_MOVES_PER_TREE, INT32_MAX / 2);
    for (ptrdiff_t t = 0; t < job->n_trees && job->n_moves <= most_moves; t++)
        SX_TRY(add_tree(job, trees, first + t, t));
    if (job->n_moves == 0 || job->n_moves > most_moves) return SX_OK;
    SX_TRY(make_scales(job));
    ptrdiff_t n_tiles = sx_blocks(job->x->n_rows, SX_RANKED_ROWS);
    job->bytes =
        sx_take_zeroed(&job->arena, job->n_scales * sx_workers(job->run, n_tiles), SX_RANKED_ROWS);
    if (job->arena.failed) return SX_NO_MEMORY;
    *is_done = true;
    return sx_parallel_for(job->run, n_tiles, sum_tile, job);
}

/* Whether every tree is small, and is made of plain splits and single leaves. */
static bool are_small_and_plain(const sx_trees *trees, ptrdiff_t first, ptrdiff_t last) {
    for (ptrdiff_t t = first; t < last; t++)
        if (trees->starts[t + 1] - trees->starts[t] > MOST_NODES) return false;
    for (int64_t i = trees->starts[first]; i < trees->starts[last]; i++) {
        sx_node node = trees->nodes[i];
        if (node.rule & SX_LEAF ? node.child : node.rule & SX_REVERSED) return false;
    }
    return true;
}

sx_status sx_sum_boosted_leaves(sx_run *run, const sx_trees *trees, ptrdiff_t first, ptrdiff_t last,
                                const sx_matrix *x, ptrdiff_t n_outputs, double *sums) {
    if (x->n_rows >= LEAST_ROWS && last - first >= LEAST_TREES &&
        are_small_and_plain(trees, first, last)) {
        ranking job = {
            .run = run, .x = x, .n_trees = last - first, .n_outputs = n_outputs, .sums = sums};
        bool is_done = false;
        sx_status status = sum_ranked(&job, trees, first, &is_done);
        sx_release(&job.arena);
        if (is_done || status != SX_OK) return status;
    }
    return sx_sum_leaves(run, trees, first, last, x, n_outputs, sums);
}
