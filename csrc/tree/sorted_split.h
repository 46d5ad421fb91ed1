/* The best cuts of a node whose rows are few enough to sort. sorted_screen.h does the sorting. */
#ifndef SX_SORTED_SPLIT_H
#define SX_SORTED_SPLIT_H
#include "tree/splitter.h"

/* Takes room for splitter->sorted. Test splitter->arena.failed afterwards. */
void sx_open_sorting(sx_splitter *splitter, ptrdiff_t n_groups);

/* Whether sorting can serve splitter->problem, and is likely to be quicker than histograms of these
 * numeric columns. If so, prepares for it. */
bool sx_begin_sorting(sx_splitter *splitter, const int32_t *columns, ptrdiff_t n_columns);

/* Sorts the first of these columns, and returns how many. */
int sx_sort_batch(sx_splitter *splitter, const int32_t *columns, ptrdiff_t n_columns);

/* Replaces `best` if a cut in these lanes of the batch is better. Its `cut` and `below` are then
 * ranks. */
void sx_try_lanes(sx_splitter *splitter, const int32_t *columns, int first, int end,
                  sx_split *best);

/* Where the values on either side of a cut are. */
typedef struct {
    const double *below, *above;
} sx_gap;

/* For a split with ranks. Also gives the sx_side of each sample of the problem. */
sx_gap sx_find_gap(const sx_splitter *splitter, const sx_split *split, uint8_t *sides);

#endif
