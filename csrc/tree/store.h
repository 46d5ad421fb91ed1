/* The one node format of trees, forests and boosters. It is also the saved format.
 *
 * A node is a `rule`, a `child` and a value. Positions count from the root of the node's own tree,
 * and a child always comes after its parent.
 *
 *   split   key = column; the children are `child` (left) and `child` + 1; x < value goes left.
 *   subset  a split on a category. The value is a position in `levels`, which there holds a count
 *           and then as many entries 2 * level + (1 if it goes right), ascending. A level that is
 *           not listed counts as missing.
 *   leaf    adds its value to the output named by the key. If `child` is not 0, it is a further
 *           leaf that is added too: a leaf of several classes is such a chain. */
#ifndef SX_STORE_H
#define SX_STORE_H
#include <stdint.h>

#include "runtime/arena.h"
#include "runtime/status.h"

/* The bits of a rule. */
enum {
    SX_KEY = (1 << 24) - 1,
    SX_LEAF = 1 << 24,
    SX_SUBSET = 1 << 25,
    SX_MISSING_RIGHT = 1 << 26, /* where no surrogate decides; left without this bit */
    SX_MISSING_STOPS = 1 << 27, /* such a row ends at this node instead */
    SX_REVERSED = 1 << 28,      /* of a surrogate: x < value goes right */
};

typedef struct {
    int32_t rule, child;
} sx_node;

/* Finished trees. Tree t has the nodes from starts[t] up to starts[t + 1]. */
typedef struct {
    const sx_node *nodes;
    const double *values;
    const int64_t *starts;
    const int32_t *levels;
    ptrdiff_t n_trees, n_levels;
    /* Node i tries the surrogates from surrogate_starts[i] up to surrogate_starts[i + 1], in order.
     * NULL if there are none. */
    const int64_t *surrogate_starts;
    const int32_t *surrogate_rules;
    const double *surrogate_values;
} sx_trees;

/* Trees being written. Start with {0}, and release the arena at the end. */
typedef struct {
    sx_node *nodes;
    double *values;
    int64_t *starts;
    int32_t *levels;
    ptrdiff_t n_nodes, n_trees, n_levels;
    ptrdiff_t node_room, tree_room, level_room;
    sx_arena arena;
} sx_store;

/* Makes room for `count` more nodes. */
sx_status sx_reserve_nodes(sx_store *store, ptrdiff_t count);

/* Adds `count` nodes to the open tree, as leaves of key 0 and value 0. The arrays may move. */
sx_status sx_add_nodes(sx_store *store, ptrdiff_t count);

/* Adds a subset's count and entries, and gives the value for its node. */
sx_status sx_add_subset(sx_store *store, const int32_t *entries, ptrdiff_t count, double *value);

/* Ends the open tree; the next node added is a root. */
sx_status sx_close_tree(sx_store *store);

/* Adds a copy of all the trees of `from`, without surrogates. No tree may be open. */
sx_status sx_append_trees(sx_store *store, const sx_trees *from);

/* Forgets the trees, and keeps the memory. */
static inline void sx_clear_store(sx_store *store) {
    store->n_nodes = store->n_trees = store->n_levels = 0;
}

/* Where the root of the open tree is, or will be. */
static inline ptrdiff_t sx_open_root(const sx_store *store) {
    return store->n_trees ? (ptrdiff_t)store->starts[store->n_trees] : 0;
}

/* The closed trees, until the store next changes. */
static inline sx_trees sx_trees_of(const sx_store *store) {
    return (sx_trees){.nodes = store->nodes,
                      .values = store->values,
                      .starts = store->starts,
                      .levels = store->levels,
                      .n_trees = store->n_trees,
                      .n_levels = store->n_levels};
}

/* Whether walking is safe, given arrays of these lengths. If so, gives the least numbers of columns
 * and outputs that the keys need. */
bool sx_trees_are_sound(const sx_trees *trees, ptrdiff_t n_nodes, ptrdiff_t n_surrogates,
                        ptrdiff_t *n_columns, ptrdiff_t *n_outputs);

/* Makes room for `needed` items in an array that grows, keeping those it has. */
#define SX_RESERVE(arena, array, room, needed)                                                     \
    do {                                                                                           \
        if ((needed) > (room)) {                                                                   \
            void *moved = sx_retake(arena, array, room, 2 * (needed), sizeof *(array));            \
            if (!moved) return SX_NO_MEMORY;                                                       \
            (array) = moved;                                                                       \
            (room) = 2 * (needed);                                                                 \
        }                                                                                          \
    } while (0)

#endif
