/* The one traversal of trees, forests and boosters. */
#ifndef SX_WALK_H
#define SX_WALK_H
#include "runtime/matrix.h"
#include "runtime/run.h"
#include "tree/store.h"

typedef enum { SX_LEFT, SX_RIGHT, SX_UNDECIDED } sx_side;

/* Where one split or surrogate sends a value. */
sx_side sx_side_of(int32_t rule, double value, const int32_t *levels, double x);

/* Where node `at` (counted over all trees) sends a row, surrogates and missing values included.
 * SX_UNDECIDED if the row ends there. */
sx_side sx_route(const sx_trees *trees, ptrdiff_t at, const sx_matrix *x, ptrdiff_t row);

/* Working memory for one thread. Start with {0}, and release the arena at the end. */
typedef struct {
    struct sx_signpost *posts;
    ptrdiff_t n_posts;
    sx_arena arena;
} sx_walk_room;

/* Gives the node of one tree, counted from its root, at which each of n rows ends.
 * Fastest when there are more rows than nodes. */
sx_status sx_find_leaves(const sx_trees *trees, ptrdiff_t tree, const sx_matrix *x,
                         const ptrdiff_t *rows, ptrdiff_t n, sx_walk_room *room, int32_t *leaves);

/* Adds the leaves that each row reaches in the trees from `first` up to `last`, in that order, to
 * sums[row * n_outputs + key]. Requires trees without surrogates. */
sx_status sx_sum_leaves(sx_run *run, const sx_trees *trees, ptrdiff_t first, ptrdiff_t last,
                        const sx_matrix *x, ptrdiff_t n_outputs, double *sums);

/* sx_find_leaves for every row, on all threads. */
sx_status sx_apply_tree(sx_run *run, const sx_trees *trees, ptrdiff_t tree, const sx_matrix *x,
                        int32_t *leaves);

#endif
