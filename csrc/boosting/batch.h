/* Reads a node's sampled rows, with their gradients, a batch at a time. */
#ifndef SX_BOOSTING_BATCH_H
#define SX_BOOSTING_BATCH_H
#include "boosting/targets.h"

/* Start with `n_read` 0. */
typedef struct {
    const sx_histogram_kernels *kernels;
    const sx_partition *rows;
    ptrdiff_t node, block, last_block;
    ptrdiff_t n_read; /* in `block` */
} sx_row_reader;

/* NULL if the arena failed. */
sx_batch *sx_new_batch(sx_arena *arena, ptrdiff_t n_channels, ptrdiff_t channel_stride);

/* Sets the rows that are to come next. The first batch needs this call before it. */
void sx_read_ahead(sx_row_reader *reader, sx_batch *batch);

/* Moves on to those rows, and adds their sums to `totals`, by channel. The batch is the last if no
 * more are to come. */
void sx_load_batch(sx_row_reader *reader, const sx_targets *targets, sx_batch *batch,
                   sx_sums *totals);

#endif
