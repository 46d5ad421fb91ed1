/* Trees on bootstrap samples, and what the rows left out of each sample say about them. */
#ifndef SX_FOREST_H
#define SX_FOREST_H
#include "runtime/random.h"
#include "tree/grow.h"

/* The training rows, and the seed from which any tree's sample can be drawn again. */
typedef struct {
    sx_matrix x;
    const int32_t *y;
    const double *weight; /* positive */
    ptrdiff_t n_classes;
    uint64_t seed;
} sx_bagged_rows;

/* Counts how often tree t's sample holds each of n rows. Returns the tree's random stream. */
sx_random sx_draw_sample(uint64_t seed, ptrdiff_t t, ptrdiff_t n, double *counts);

/* Of the rows out of bag. A row's verdict comes from the trees so far that left it out. */
typedef struct {
    double *sums;   /* [row * n_classes + class]: the leaves of all those trees */
    double *judged; /* [tree * n_classes + class]: the weight of rows that have a verdict */
    double *wrong;  /* the same, of rows whose verdict is wrong */
} sx_out_of_bag;

/* Adds n_trees trees to the store, each column's gains to `gains`, and the results to `out_of_bag`,
 * which starts at zero. Counts a unit of progress per tree. The plan may not ask for surrogates. */
sx_status sx_grow_forest(sx_run *run, const sx_tree_plan *plan, const sx_bagged_rows *rows,
                         ptrdiff_t n_trees, sx_store *store, double *gains,
                         const sx_out_of_bag *out_of_bag);

/* Bit i % 64 of left_out[t * sx_blocks(n_rows, 64) + i / 64] tells that tree t lacks row i. */
sx_status sx_judge_out_of_bag(sx_run *run, const sx_trees *trees, const sx_bagged_rows *rows,
                              const uint64_t *left_out, const sx_out_of_bag *results);

/* Sets drops[(t - first) * n_columns + j] to the fall in tree t's accuracy on the rows that it left
 * out, when column j is shuffled among them; NaN if it left none out. */
sx_status sx_permutation_drops(sx_run *run, const sx_trees *trees, ptrdiff_t first, ptrdiff_t last,
                               const sx_bagged_rows *rows, double *drops);

#endif
