/* Rules out most cuts of several numeric columns at once, by sorting the node's rows.
 *
 * The histograms of screen.h cost classes times bins, however few rows a node has. Here each lane
 * of a vector holds a column, and a network sorts them all together. A key is a row's rank,
 * followed by what the gains need to know of its sample. */
#ifndef SX_SORTED_SCREEN_H
#define SX_SORTED_SCREEN_H
#include "runtime/cpu.h"
#include "tree/problem.h"

enum {
    SX_SORTED_LANES = 16,         /* at most */
    SX_SORTED_ROOM_PER_ROW = 5,   /* vectors of `scratch` */
    SX_SORTED_ROOM_PER_GROUP = 3, /* and for each group */
};

typedef struct {
    sx_ranks ranks;
    int low_bits; /* of a key, below the rank */
    /* These hold the sample's position. If `packed`, they hold its weight and then its group in
     * `group_bits`, which saves looking those up. */
    bool packed;
    int group_bits;
    int32_t *groups, *units; /* of each sample, unless packed */
    int32_t *scratch;

    /* The results, as [position * n_lanes + lane]. The cut after a position has a rounded gain, or
     * minus infinity if there is no such cut. With missing values it is the better of both ways. */
    int32_t *keys; /* with room for 8 more positions */
    float *gains;
    float most[SX_SORTED_LANES]; /* each lane's largest */
    double scale;                /* of these gains */
    float relative_error, absolute_error;
} sx_sorted_screen;

typedef struct {
    int n_lanes;
    /* Sorts up to n_lanes columns. If sizes count cases and min_leaf is above 1, the problem must
     * have whole masses. */
    void (*sort)(sx_sorted_screen *screen, const sx_split_problem *problem, const int32_t *columns,
                 int n_columns);
} sx_sorted_kernels;

SX_DECLARE_KERNELS(sx_sorted_kernels)

#endif
