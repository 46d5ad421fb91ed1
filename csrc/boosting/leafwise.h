/* Grows a tree on binned columns, always splitting the leaf that gains most. */
#ifndef SX_BOOSTING_LEAFWISE_H
#define SX_BOOSTING_LEAFWISE_H
#include "boosting/node_split.h"

typedef struct {
    sx_node_search search;
    ptrdiff_t left; /* the right child is next to it; 0 for a leaf */
    ptrdiff_t depth;
} sx_bin_node;

typedef struct {
    ptrdiff_t max_leaves, max_depth;
    /* Leaves keep their histograms within this, or two if that is more. It changes no result. */
    ptrdiff_t histogram_bytes;
} sx_leafwise_limits;

/* One tree after another is grown in the same memory. Children come after their parents. */
typedef struct {
    sx_bin_node *nodes;
    ptrdiff_t n_nodes;
    sx_partition rows;

    sx_searcher *searcher;
    sx_leafwise_limits limits;
    ptrdiff_t break_even_rows;
    uint8_t *row_bins; /* room for those of a sparse column */
    sx_sums **spare_histograms;
    ptrdiff_t n_spare;
} sx_leafwise;

/* For runs of up to n_threads threads. Test the arena afterwards. `tree` must stay where it is. */
void sx_init_leafwise(sx_leafwise *tree, sx_arena *arena, const sx_histogram_layout *layout,
                      sx_leafwise_limits limits, ptrdiff_t n_channels, int n_threads);

/* Requires tree->rows to have been started. Of leaves that gain alike the oldest is split. */
sx_status sx_grow_leafwise(sx_run *run, sx_leafwise *tree, const sx_targets *targets,
                           uint64_t seed);

static inline bool sx_is_full(const sx_leafwise *tree) {
    return tree->n_nodes >= 2 * tree->limits.max_leaves - 1;
}

/* The leaf to split next, or NULL if none gains. */
sx_bin_node *sx_best_leaf(sx_leafwise *tree);

/* Sets the totals and bounds of the children of a node that has its cut. */
void sx_set_children(const sx_split_rules *rules, const sx_node_search *split, sx_node_search *left,
                     sx_node_search *right);

#endif
