/* Rules out most cuts of several numeric columns at once, by sorting the node's rows.
 *
 * The histograms of screen.h cost classes times bins, however few rows a node has. Here each lane
 * of a vector holds a column, and a network sorts them all together. A key is a row's rank,
 * followed by what the gains need to know of its sample. */
#ifndef SX_SORTED_SCREEN_H
#define SX_SORTED_SCREEN_H
#include "runtime/cpu.h"
#include "tree/sorted_lanes.h"

typedef struct {
    int n_lanes;
    /* Sorts up to n_lanes columns. It reads past the end of the samples: see SX_SPARE_SAMPLES. If
     * sizes count cases and min_leaf is above 1, the problem must have whole masses. */
    void (*sort)(sx_sorted_screen *screen, const sx_split_problem *problem, const int32_t *columns,
                 int n_columns);
} sx_sorted_kernels;

SX_DECLARE_KERNELS(sx_sorted_kernels)

#endif
