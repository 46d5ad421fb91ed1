/* Rules out most cuts of several numeric columns at once, from histograms of their bins.
 *
 * The bounds allow for their own rounding, so the best cut and all that tie with it always remain:
 * the instruction set changes how many candidates there are, but never the tree. */
#ifndef SX_SCREEN_H
#define SX_SCREEN_H
#include "runtime/cpu.h"
#include "tree/problem.h"

enum {
    SX_SCREEN_LANES = 8,                     /* at most */
    SX_SCREEN_CELLS = 258 * SX_SCREEN_LANES, /* for each group */
    SX_SCREEN_YIELD = 64 * SX_SCREEN_LANES,  /* the most candidates from one call */
    SX_SCREEN_ROOM = 4 * SX_SCREEN_YIELD,
};

/* The cuts among the rows of bins `low` to `high`. Both of these have rows. */
typedef struct {
    double most; /* none gains more */
    int32_t column;
    uint8_t low, high;
} sx_cut_range;

typedef struct {
    _Alignas(64) int32_t *cells; /* aligned, and all zero between calls */
    sx_cut_range *candidates;
    ptrdiff_t n_candidates;
    ptrdiff_t batch; /* for the caller, who notes here which columns come next */
    /* Cuts that gain less are dropped. It rises to a gain that some cut is sure to reach, unless
     * the best cut of `each_column` is wanted. */
    double floor;
    bool each_column;
} sx_screen;

typedef struct {
    int n_lanes;
    /* Appends the candidates of up to n_lanes columns. `tally` may be NULL. */
    void (*screen)(sx_screen *screen, const sx_split_problem *problem, const sx_bins *bins,
                   bool between_bins, const int32_t *columns, int n_columns, const int32_t *tally);
    /* A tally of some columns has SX_SCREEN_CELLS for each class, and saves reading the rows of a
     * problem with whole masses. This adds samples, in the order of their classes, or with a `sign`
     * of -1 takes them away. */
    void (*add_to_tally)(int32_t *tally, int sign, const sx_sample *samples, ptrdiff_t n,
                         const sx_bins *bins, const int32_t *columns, int n_columns);
} sx_screen_kernels;

/* How many of the remaining columns to take together. The last two batches get equal sizes: with
 * few columns, each addition to a cell would have to wait for the one before. */
static inline int sx_batch_width(const sx_screen_kernels *kernels, ptrdiff_t remaining) {
    if (remaining <= kernels->n_lanes) return (int)remaining;
    return remaining < 2 * kernels->n_lanes ? (int)remaining / 2 : kernels->n_lanes;
}

static inline ptrdiff_t sx_batch_start(const sx_screen_kernels *kernels, ptrdiff_t n_columns,
                                       ptrdiff_t batch) {
    if (batch == 0) return 0;
    const ptrdiff_t previous = (batch - 1) * kernels->n_lanes;
    return previous + sx_batch_width(kernels, n_columns - previous);
}

SX_DECLARE_KERNELS(sx_screen_kernels)

#endif
