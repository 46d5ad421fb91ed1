/* Fills a node's histogram and finds its best split, on all threads. */
#ifndef SX_BOOSTING_NODE_SPLIT_H
#define SX_BOOSTING_NODE_SPLIT_H
#include "boosting/column_split.h"
#include "boosting/residuals.h"

/* Scores this close, relative to their size, count as tied. Otherwise rounding would tell a row of
 * weight 2 from the row given twice. */
#define SX_TIE_FACTOR (1 - 1e-9)

/* What a tree is fitted to, and how. Gradients and Hessians are multiplied by `scale` and rounded
 * to whole numbers, and so are weights by `weight_scale`. No sum of their sizes may pass 2^50. */
typedef struct {
    sx_loss loss;
    const double *residuals;
    const double *weight; /* NULL if all are 1 */
    double scale, weight_scale;
    sx_split_rules rules;
    ptrdiff_t n_drawn_columns; /* each node searches so many, drawn at random */
} sx_targets;

typedef struct {
    sx_sums *histogram; /* the caller's, with room for every slot of every channel */
    sx_sums totals[SX_MOST_CHANNELS];
    sx_bounds bounds;
    uint64_t seed;
    double gain; /* 0 if there is no split */
    const sx_slotted_column *column;
    double least_score; /* of the cuts that tie for the best */
    sx_bin_cut cut;     /* set by sx_find_cut */
} sx_node_search;

typedef struct sx_searcher sx_searcher;

/* It serves runs of up to n_threads threads. NULL if the arena failed. */
sx_searcher *sx_new_searcher(sx_arena *arena, const sx_histogram_layout *layout,
                             const sx_partition *rows, ptrdiff_t n_channels, int n_threads);

/* Sets the histogram, totals, gain and column of `found` from the rows of `node`. `sibling`, unless
 * NULL, comes with its own totals and with their parent's histogram, from which that of `found` is
 * subtracted. Ties go to the first column and then to the lowest cut. */
sx_status sx_search_nodes(sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                          ptrdiff_t node, sx_node_search *found, sx_node_search *sibling);

/* Sets the gain and column of a node that comes with its histogram and totals. */
void sx_search_histogram(const sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                         sx_node_search *found);

/* Sets the cut of a node that has a gain and still has its histogram. Half of all nodes are never
 * split, so this is left until it is needed. */
void sx_find_cut(const sx_searcher *searcher, const sx_split_rules *rules, sx_node_search *node);

#endif
