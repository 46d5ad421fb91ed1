/* Gradient boosting where the rows lie: a shard is some rows of a table whose bins are agreed.
 *
 * It grows no tree itself. It makes the splits that it is told, and counts histograms, which add
 * up exactly over the shards. lookahead.h chooses the splits from those sums. */
#ifndef SX_BOOSTING_SHARD_H
#define SX_BOOSTING_SHARD_H
#include "boosting/booster.h"

/* Each shard has its own layout, so histograms travel by channel, column and bin. Column j has the
 * entries from starts[j] up to starts[j + 1], of which the last is for its missing values. */
typedef struct {
    ptrdiff_t n_columns;
    const int64_t *starts;
} sx_bin_order;

/* Whether a layout has the columns and bins of this order. */
bool sx_order_fits(sx_bin_order order, const sx_histogram_layout *layout);

/* Copies one channel of a histogram from the slots of a layout to this order, or else back. */
void sx_copy_bins(sx_bin_order order, const sx_histogram_layout *layout, const sx_sums *from,
                  sx_sums *to, bool from_slots);

/* A tree's i-th split makes the nodes 2 i + 1 and 2 i + 2. */
typedef struct {
    int32_t node, column;
    uint8_t goes_left[(SX_MISSING_BIN + 1) / 8]; /* a bit for each bin */
} sx_told_split;

/* It must stay where it is. Many shards, one for each fold, can share it. */
typedef struct {
    sx_bin_order order; /* borrowed */
    sx_bins bins;
    sx_histogram_layout layout;
} sx_coded_table;

/* `codes`, which is borrowed, has a bin of `order` for each column and row. Release the arena of
 * table->bins whatever the status. */
sx_status sx_open_coded_table(sx_run *run, sx_bin_order order, const uint8_t *codes,
                              ptrdiff_t n_rows, sx_coded_table *table);

typedef struct {
    sx_partition rows;
    ptrdiff_t n_nodes, part_room;
} sx_shard_tree;

/* Callers may read and write the scores in booster.rows. It must stay where it is. */
typedef struct {
    sx_booster booster;
    const sx_coded_table *table;
    sx_shard_tree *trees; /* by score: those of one round grow together */
    sx_sums *slots;
} sx_shard;

/* Of the plan it reads the rows, the start, the loss, and whether min_weight is 0. Close
 * shard->booster whatever the status. */
sx_status sx_open_shard(sx_run *run, const sx_coded_table *table, sx_gradient_plan plan,
                        sx_shard *shard);

/* Makes every tree a root. It learns from the training rows where `sample`, unless that is NULL,
 * is positive. Sets the residuals and the losses, and by score what sx_sum_squared_residuals does
 * if `squares` is not NULL. */
sx_status sx_start_shard_round(sx_run *run, sx_shard *shard, const double *sample,
                               sx_losses *losses, sx_sums *squares);

/* The node must not have been split before. */
sx_status sx_split_shard(sx_run *run, sx_shard *shard, ptrdiff_t score, const sx_told_split *split);

/* Sets `by_bin` to the histogram of any node, split or not. The training loss and weight are those
 * of the whole table, and set the scale. */
sx_status sx_count_shard(sx_run *run, sx_shard *shard, ptrdiff_t score, ptrdiff_t node, double loss,
                         double total_weight, sx_sums *by_bin);

/* Adds a step to the score of each of these nodes' rows, and sets the nodes' training weights. */
void sx_step_shard(sx_shard *shard, ptrdiff_t score, const int32_t *nodes, const double *steps,
                   ptrdiff_t n_nodes, double *weights);

#endif
