/* Some columns of a node, each sorted in a lane of its own, with the gains of their cuts. */
#ifndef SX_SORTED_LANES_H
#define SX_SORTED_LANES_H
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
    int32_t *lows;           /* each sample's low bits, with room for 8 more */
    bool is_described;       /* these three are up to date */
    int32_t *scratch;

    /* The results, as [position * n_lanes + lane]. The cut after a position has a rounded gain, or
     * minus infinity if there is no such cut. With missing values it is the better of both ways.
     * The first and last min_leaf - 1 cuts may be left out, if sizes count rows. */
    int32_t *keys; /* with room for 8 more positions */
    float *gains;
    /* If so, no value is missing, and `scratch` has the weight up to each position, plus 2^16 times
     * that of the second of two groups. */
    bool has_sums;
    float most[SX_SORTED_LANES]; /* each lane's largest */
    double scale;                /* of these gains */
    float relative_error, absolute_error;
} sx_sorted_screen;

#endif
