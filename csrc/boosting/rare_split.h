/* The best split among the rare columns of a sparse table, at a cost that follows their entries.
 *
 * In place of a histogram, a node keeps the sums G, H and Q = sum of g^2 / h of each band
 * (bands.h). Let m be the node's own G / H, and take each g less m h. A cut that sets apart rows
 * whose g then sum to D, and whose h to S, gains D^2 / S times H / (H - S); a penalty or a
 * constraint only lowers that. If those rows are the bands A and a part of the band B, the
 * inequality of Cauchy and Schwarz bounds D^2 / S by both
 *
 *     D_A^2 / H_A + Q_B    and    (|D_A + D_B / 2| + sqrt(Q_B H_B) / 2)^2 / H_A.
 *
 * Only a column whose bounds reach the best gain so far has its histogram made and searched. So the
 * split is the one that a search of every column would find. */
#ifndef SX_BOOSTING_RARE_SPLIT_H
#define SX_BOOSTING_RARE_SPLIT_H
#include "boosting/bands.h"
#include "boosting/targets.h"

typedef struct {
    const sx_slotted_column *column;
    double score;
} sx_column_score;

/* A node, as the search needs it. */
typedef struct {
    sx_column_sums sums;  /* but for its column and slots */
    void *band_sums;      /* sx_band_bytes of them: zeros, or as a search left them */
    ptrdiff_t label;      /* the last node on the way to this one whose rows were counted */
    const bool *is_drawn; /* by column; NULL if all are */
    double to_beat;
    /* Set by the search: every column that passed `to_beat`, until the next search. */
    sx_column_score *scored;
    ptrdiff_t n_scored;
} sx_rare_node;

typedef struct sx_rare_searcher sx_rare_searcher;

/* A whole number of cache lines. */
ptrdiff_t sx_band_bytes(const sx_rare_columns *rare);

/* NULL if the arena failed. */
sx_rare_searcher *sx_new_rare_searcher(sx_arena *arena, const sx_rare_columns *rare,
                                       const sx_partition *rows, ptrdiff_t n_channels);

/* Counts the rows of the node that is nodes[0].label; node 0 begins a tree. A second node is its
 * sibling, and comes with the band sums and the label of their parent. */
sx_status sx_search_rare(sx_run *run, sx_rare_searcher *searcher, const sx_targets *targets,
                         sx_rare_node *nodes, int n_nodes);

/* Returns `sums` with its slots in `room`, filled from the rows of the leaf that has this label. */
sx_column_sums sx_count_rare_column(const sx_rare_searcher *searcher, ptrdiff_t label,
                                    sx_column_sums sums, sx_lone_histogram *room);

#endif
