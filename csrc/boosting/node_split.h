/* Fills a node's histogram and finds its best split, on all threads. */
#ifndef SX_BOOSTING_NODE_SPLIT_H
#define SX_BOOSTING_NODE_SPLIT_H
#include "boosting/targets.h"

typedef struct {
    sx_sums *histogram; /* the caller's, of sx_histogram_size */
    sx_sums totals[SX_MOST_CHANNELS];
    sx_bounds bounds;
    uint64_t seed;
    ptrdiff_t label; /* the last node on the way to this one whose rows were counted */
    double gain;     /* 0 if there is no split */
    const sx_slotted_column *column;
    double least_score; /* of the cuts that tie for the best */
    sx_bin_cut cut;     /* set by sx_find_cut */
} sx_node_search;

typedef struct sx_searcher sx_searcher;

/* In slots. Those of every channel come first, and then the sums of the rare columns' bands, which
 * must be zeros before their first use. */
ptrdiff_t sx_histogram_size(const sx_histogram_layout *layout, ptrdiff_t n_channels);

/* It serves runs of up to n_threads threads. NULL if the arena failed. */
sx_searcher *sx_new_searcher(sx_arena *arena, const sx_histogram_layout *layout,
                             const sx_partition *rows, ptrdiff_t n_channels, int n_threads);

/* Sets the histogram, totals, gain and column of `found` from the rows of `node`. `sibling`, unless
 * NULL, comes with its own totals and with their parent's histogram and label, from which that of
 * `found` is subtracted. Ties go to the first column and then to the lowest cut.
 *
 * `found` needs no histogram if its rows fit in a batch and no column is rare. */
sx_status sx_search_nodes(sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                          ptrdiff_t node, sx_node_search *found, sx_node_search *sibling);

/* Sets the gain and column of a node that comes with its histogram and totals. */
void sx_search_histogram(const sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                         sx_node_search *found);

/* Sets the cut of a node that has a gain and still has its histogram. Half of all nodes are never
 * split, so this is left until it is needed. */
void sx_find_cut(const sx_searcher *searcher, const sx_split_rules *rules, sx_node_search *node);

/* The same for a node without one. `bins` are those of its chosen column, by row. */
void sx_recount_cut(const sx_run *run, const sx_searcher *searcher, const sx_targets *targets,
                    ptrdiff_t node, const uint8_t *bins, sx_node_search *found);

#endif
