/* Grows the leaf-wise tree from histograms that come in batches, each of which is slow to ask for.
 *
 * Leaf-wise growth needs the gains of a split's children before it can choose the next split. Here
 * it goes on without them, and so wants the children of every leaf that could be among the best.
 * It starts again when those are known. Once it wants none, the tree is that of leafwise.h; that
 * takes as many batches as the tree has levels, and some explored splits are left unused. */
#ifndef SX_BOOSTING_LOOKAHEAD_H
#define SX_BOOSTING_LOOKAHEAD_H
#include "boosting/shard.h"

/* One tree. Callers read the first five lines. Nodes are numbered as in sx_told_split. */
typedef struct {
    sx_told_split *splits; /* all that have been explored */
    int32_t *wanted;       /* the splits whose children must be searched next, best first */
    int32_t *leaves;       /* of the tree so far */
    double *steps;         /* of those leaves */
    ptrdiff_t n_splits, n_wanted, n_leaves;

    sx_booster *booster;
    sx_bin_order order;
    sx_targets targets;
    ptrdiff_t score;
    sx_bin_node *explored;
    int32_t *sources; /* for each node of the booster's tree, which of the explored it is */
    ptrdiff_t split_room, node_room;
    sx_arena arena;
} sx_lookahead;

/* The booster supplies the rules, the bins and the record, and its own rows play no part. Its
 * `losses` and `total_weight` must be those of the whole table, as must `squares`. The trees of one
 * booster take turns on one thread. Release the arena whatever the status. */
sx_status sx_open_lookahead(sx_booster *booster, sx_bin_order order, ptrdiff_t round,
                            ptrdiff_t score, sx_sums squares, sx_lookahead *ahead);

/* Finds the best split of the root, or of a child of a wanted split, from the shards' sum. */
sx_status sx_search_summed(sx_run *run, sx_lookahead *ahead, ptrdiff_t node, const sx_sums *by_bin);

/* Grows the tree as far as can be told, or until it wants `most_wanted` splits. */
sx_status sx_look_ahead(sx_lookahead *ahead, ptrdiff_t most_wanted);

/* Adds a tree that wants nothing to the booster's record, given the weight of each of `leaves`. */
sx_status sx_record_lookahead(sx_lookahead *ahead, const double *weights);

#endif
