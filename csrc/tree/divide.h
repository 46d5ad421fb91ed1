/* Sends the samples of a node to its children, by its split and its surrogates. */
#ifndef SX_DIVIDE_H
#define SX_DIVIDE_H
#include "tree/grower.h"

/* Writes the split into its node, and the samples of the left and then the right child to the
 * parent's `spare`. Samples that stop at the node are dropped. The split's `cut` becomes the
 * node's value. */
sx_status sx_divide(sx_run *run, sx_grower *grower, const sx_pending *parent, sx_split *split,
                    ptrdiff_t *n_left, ptrdiff_t *n_right);

/* The values about a cut are seldom in the cache, so sx_divide may leave its node's value and
 * margin to the next call. After the last, this writes them. */
void sx_write_last_cut(sx_grower *grower);

/* Adds the surrogates to the finished tree. */
sx_status sx_list_surrogates(sx_grower *grower, sx_grown *grown);

#endif
