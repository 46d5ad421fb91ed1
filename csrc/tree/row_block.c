#include "tree/row_block.h"

#include <string.h>

enum {
    /* Making keys for this many nodes costs about what they save on one row's whole walk, and for
     * this many cells what they save on one step. */
    NODES_WORTH_A_WALK = 64,
    CELLS_WORTH_A_STEP = 8,
    CHUNK_ROWS = 256,
    UNKEYED_ROWS = 32,
    STEPS_PER_PASS = 3,
};

/* A row has a first key of FORCED_TIE, and then a key for each column, in which a missing value is
 * lowest. If the block has any, a second set follows in which they are highest. The keys of
 * numbers, infinities included, lie strictly between these. */
static const uint32_t LEAF_CUT = 0, MISSING_LOW = 1, FORCED_TIE = 2, MISSING_HIGH = UINT32_MAX;

/* A tree as the walk wants it. A leaf sends every key right, to itself. A split on a category ties
 * with every row's first key. */
typedef struct {
    uint32_t *cuts, *key_indices, *right_children;
} compact_tree;

/* Adding zero makes the two zeros one. */
static inline uint32_t key_of(double value) {
    float rounded = (float)value + 0.0f;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits ^ (-(bits >> 31) | 1u << 31);
}

/* Without branches, so that it is vectorised. */
static inline uint32_t choose(uint32_t flag, uint32_t yes, uint32_t no) {
    return (yes & -flag) | (no & (flag - 1));
}

/* Returns whether a value is missing. */
static bool make_keys(const sx_row_block *block, ptrdiff_t n) {
    const sx_matrix *x = block->x;
    const ptrdiff_t p = x->n_columns, stride = x->column_stride;
    uint32_t any_missing = 0;
    for (ptrdiff_t i = 0; i < n && (block->has_missing || !any_missing); i++) {
        const double *row = sx_cell(x, block->first + i, 0);
        uint32_t *keys = block->keys + i * block->width;
        *keys++ = FORCED_TIE;
        for (ptrdiff_t j = 0; j < p; j++) {
            float value = (float)row[j * stride];
            uint32_t is_missing = value != value;
            keys[j] = choose(is_missing, MISSING_LOW, key_of(value)), any_missing |= is_missing;
        }
        for (ptrdiff_t j = 0; j < p && block->has_missing; j++)
            keys[p + j] = keys[j] == MISSING_LOW ? MISSING_HIGH : keys[j];
    }
    return any_missing;
}

static int balanced_depth(ptrdiff_t n_nodes) { return 63 - __builtin_clzll((uint64_t)n_nodes); }

sx_status sx_open_block(sx_row_block *block, const sx_matrix *x, ptrdiff_t first, ptrdiff_t n,
                        const sx_trees *trees, ptrdiff_t n_trees) {
    const ptrdiff_t p = x->n_columns;
    *block = (sx_row_block){.x = x, .first = first};
    if (!(block->rows = SX_TAKE(&block->arena, int32_t, 2 * n))) return SX_NO_MEMORY;
    block->leaves = block->rows + n;
    for (int32_t i = 0; i < n; i++) block->rows[i] = i;
    ptrdiff_t n_steps =
        n_trees * balanced_depth((ptrdiff_t)trees->starts[trees->n_trees] / trees->n_trees);
    if (n < SX_INTERLEAVED_ROWS || p == 0 || p > n_steps * CELLS_WORTH_A_STEP) return SX_OK;
    /* The first missing value makes it begin again, with both sets of keys. */
    for (int n_sets = 1; n_sets == 1 + block->has_missing; n_sets++) {
        block->width = (uint32_t)(1 + n_sets * p);
        block->keys =
            sx_retake(&block->arena, block->keys, 0, n * block->width, sizeof *block->keys);
        if (!block->keys) return SX_NO_MEMORY;
        block->has_missing = make_keys(block, n);
        if (block->has_missing && trees->surrogate_starts) { /* keys cannot follow surrogates */
            block->keys = NULL;
            break;
        }
    }
    return SX_OK;
}

static void compact_nodes(const sx_node *nodes, const double *values, uint32_t n_nodes,
                          const sx_row_block *block, compact_tree compact) {
    const uint32_t to_second_set = block->has_missing ? (uint32_t)block->x->n_columns : 0;
    for (uint32_t i = 0; i < n_nodes; i++) {
        uint32_t rule = (uint32_t)nodes[i].rule, is_leaf = rule / SX_LEAF % 2,
                 is_subset = rule / SX_SUBSET % 2;
        uint32_t index =
            1 + (rule & SX_KEY) + choose(rule / SX_MISSING_RIGHT % 2, to_second_set, 0);
        compact.cuts[i] =
            choose(is_leaf, LEAF_CUT, choose(is_subset, FORCED_TIE, key_of(values[i])));
        compact.key_indices[i] = choose(is_leaf | is_subset, 0, index);
        compact.right_children[i] = choose(is_leaf, i, (uint32_t)nodes[i].child + 1);
    }
}

/* One tree, and the block that walks it. */
typedef struct {
    const sx_trees *trees;
    ptrdiff_t root;
    const sx_row_block *block;
    compact_tree compact;
} tree_walk;

/* The node after `at`, both counted from the root; `at` itself if the row ends there. */
__attribute__((noinline)) static uint32_t next_node(const tree_walk *walk, uint32_t at,
                                                    int32_t row) {
    sx_node node = walk->trees->nodes[walk->root + at];
    if (node.rule & SX_LEAF) return at;
    sx_side side = sx_route(walk->trees, walk->root + at, walk->block->x, walk->block->first + row);
    return side == SX_UNDECIDED ? at : (uint32_t)node.child + side;
}

/* A row on its way down. */
typedef struct {
    const uint32_t *keys;
    uint32_t at, place; /* `place` is in block->rows */
} cursor;

/* Moves each cursor some steps, and returns the number that have not ended, which are then first.
 * Rows go in step, so that their loads overlap and no branch depends on the side taken. */
static ptrdiff_t advance(const tree_walk *walk, cursor *cursors, ptrdiff_t n, int n_steps) {
    const sx_row_block *block = walk->block;
    const compact_tree tree = walk->compact;
    ptrdiff_t n_going = 0;
    for (ptrdiff_t i = n; i % SX_INTERLEAVED_ROWS; i++) cursors[i] = cursors[0];
    for (ptrdiff_t first = 0; first < n; first += SX_INTERLEAVED_ROWS) {
        const cursor *team = cursors + first;
        size_t at[SX_INTERLEAVED_ROWS];
#pragma GCC unroll 8
        for (int k = 0; k < SX_INTERLEAVED_ROWS; k++) at[k] = team[k].at;
        for (int step = 0; step < n_steps; step++)
#pragma GCC unroll 8
            for (int k = 0; k < SX_INTERLEAVED_ROWS; k++) {
                uint32_t key = team[k].keys[tree.key_indices[at[k]]], cut = tree.cuts[at[k]];
                if (__builtin_expect(key != cut, 1))
                    at[k] = (size_t)tree.right_children[at[k]] - (key < cut);
                else
                    at[k] = next_node(walk, (uint32_t)at[k], block->rows[team[k].place]);
            }
#pragma GCC unroll 8
        for (int k = 0; k < SX_INTERLEAVED_ROWS; k++) {
            cursor moved = {team[k].keys, (uint32_t)at[k], team[k].place};
            /* A row that did not move has stopped at a split, for want of a way. */
            bool goes_on = (tree.cuts[at[k]] != LEAF_CUT) & (at[k] != team[k].at) & (first + k < n);
            block->leaves[moved.place] = (int32_t)at[k];
            cursors[n_going] = moved, n_going += goes_on;
        }
    }
    return n_going;
}

static void walk_by_keys(const tree_walk *walk, ptrdiff_t n, uint32_t n_nodes) {
    const sx_row_block *block = walk->block;
    cursor cursors[CHUNK_ROWS];
    for (ptrdiff_t first = 0; first < n; first += CHUNK_ROWS) {
        ptrdiff_t n_going = sx_min(CHUNK_ROWS, n - first);
        for (ptrdiff_t i = 0; i < n_going; i++)
            cursors[i] = (cursor){block->keys + (ptrdiff_t)block->rows[first + i] * block->width, 0,
                                  (uint32_t)(first + i)};
        /* Few rows end above the depth of a balanced tree. */
        for (int n_steps = balanced_depth(n_nodes); n_going; n_steps = STEPS_PER_PASS)
            n_going = advance(walk, cursors, n_going, n_steps);
    }
}

/* Rows take turns, so that each one's next cell can be fetched meanwhile. */
static void walk_by_values(const tree_walk *walk, ptrdiff_t first, ptrdiff_t n_going) {
    const sx_row_block *block = walk->block;
    const sx_node *nodes = walk->trees->nodes + walk->root;
    int32_t going[UNKEYED_ROWS];
    for (ptrdiff_t i = 0; i < n_going; i++)
        going[i] = (int32_t)(first + i), block->leaves[first + i] = 0;
    while (n_going) {
        const ptrdiff_t n = n_going;
        n_going = 0;
        for (ptrdiff_t i = 0; i < n; i++) {
            const int32_t place = going[i], row = block->rows[place], at = block->leaves[place];
            const int32_t next = block->leaves[place] = (int32_t)next_node(walk, (uint32_t)at, row);
            const int32_t goes_on = (next != at) & !(nodes[next].rule & SX_LEAF);
            __builtin_prefetch(
                sx_cell(block->x, block->first + row, nodes[next].rule & SX_KEY & -goes_on));
            going[n_going] = place, n_going += goes_on;
        }
    }
}

sx_status sx_find_leaves(const sx_trees *trees, ptrdiff_t tree, sx_row_block *block, ptrdiff_t n) {
    tree_walk walk = {trees, (ptrdiff_t)trees->starts[tree], block, {0}};
    const ptrdiff_t n_nodes = (ptrdiff_t)trees->starts[tree + 1] - walk.root;
    if (block->keys && n * NODES_WORTH_A_WALK >= n_nodes) {
        SX_RESERVE(&block->arena, block->compact, block->compact_room, 3 * n_nodes);
        walk.compact =
            (compact_tree){block->compact, block->compact + n_nodes, block->compact + 2 * n_nodes};
        compact_nodes(trees->nodes + walk.root, trees->values + walk.root, (uint32_t)n_nodes, block,
                      walk.compact);
        walk_by_keys(&walk, n, (uint32_t)n_nodes);
        return SX_OK;
    }
    for (ptrdiff_t first = 0; first < n; first += UNKEYED_ROWS)
        walk_by_values(&walk, first, sx_min(UNKEYED_ROWS, n - first));
    return SX_OK;
}
