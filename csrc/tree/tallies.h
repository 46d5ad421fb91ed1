/* Histograms of all numeric columns, kept from a node to its children.
 *
 * Where every node tries every column, only the smaller child's rows need counting: the larger one
 * has what is left of the parent. Whole masses make that exact. */
#ifndef SX_TALLIES_H
#define SX_TALLIES_H
#include "tree/screen.h"

enum { SX_MOST_PENDING = 64 }; /* nodes that wait to be examined */

typedef struct {
    const sx_tree_plan *plan;
    const sx_screen_kernels *kernels;
    int32_t *columns;
    ptrdiff_t n_columns;
    int32_t *unused[SX_MOST_PENDING];
    int n_unused;
    sx_arena arena;
} sx_tallies;

/* Some samples, in the order of their classes, and their tally or NULL. */
typedef struct {
    const sx_sample *samples;
    ptrdiff_t n_rows;
    int32_t **tally;
} sx_tallied;

/* Gives a tree's root a tally, if the plan and its problem allow one and it would pay. Start
 * `tallies` with {0}, and release its arena at the end. */
sx_status sx_tally_root(sx_run *run, sx_tallies *tallies, const sx_tree_plan *plan,
                        const sx_split_problem *problem, int32_t **tally);

/* Passes the parent's tally on to its children, which together must have all its samples. A child
 * with few rows gets none. */
sx_status sx_tally_children(sx_run *run, sx_tallies *tallies, int32_t *parent, sx_tallied smaller,
                            sx_tallied larger);

/* Takes back a tally that is no longer needed, or NULL. */
static inline void sx_return_tally(sx_tallies *tallies, int32_t *tally) {
    if (tally) tallies->unused[tallies->n_unused++] = tally;
}

#endif
