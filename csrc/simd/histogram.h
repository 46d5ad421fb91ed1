/* Histograms of the loss's slope and curvature, and the search for their best cut.
 *
 * Every sum is a whole number below 2^53 held in a double. Adding and subtracting are therefore
 * exact: results depend neither on the order of the rows nor on how work is shared out. */
#ifndef SX_HISTOGRAM_H
#define SX_HISTOGRAM_H
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpu.h"

enum {
    /* A column's bins, padded with empty ones, are cut into this many equal runs, and its slots
     * hold the first bin of every run, then the second, and so on. Running sums then vectorise. */
    SX_BIN_RUNS = 8,
    SX_STRIP_COLUMNS = 8,  /* the histograms of so many columns about fill the first-level cache */
    SX_PANEL_COLUMNS = 64, /* a cache line of bins */
    SX_BATCH_ROWS = 2048,
    SX_LIST_STEP = 4, /* lists in whole steps have few lengths, which a processor can foresee */
};

/* Of a row, a bin or a node. The slope is downhill. */
typedef struct {
    double slope, curvature;
} sx_sums;

/* A few columns, row by row. Column j adds to the slot first_slots[j] + its byte. */
typedef struct {
    uint8_t *bytes;
    ptrdiff_t n_columns, stride; /* the stride is a whole number of strips */
    const ptrdiff_t *first_slots;
} sx_panel;

/* Row i adds to the slots listed from starts[i] up to starts[i + 1]. */
typedef struct {
    uint16_t *slots;
    ptrdiff_t *starts;
} sx_slot_lists;

/* Rows on their way into a histogram. The extra room keeps strips in different cache sets. */
typedef struct {
    sx_sums sums[SX_BATCH_ROWS];
    uint32_t rows[SX_BATCH_ROWS];
    uint8_t strips[SX_PANEL_COLUMNS / SX_STRIP_COLUMNS][SX_BATCH_ROWS + 8][SX_STRIP_COLUMNS];
    _Alignas(64) ptrdiff_t n_rows;
} sx_batch;

static inline sx_sums sx_plus(sx_sums a, sx_sums b) {
    return (sx_sums){a.slope + b.slope, a.curvature + b.curvature};
}

static inline sx_sums sx_minus(sx_sums a, sx_sums b) {
    return (sx_sums){a.slope - b.slope, a.curvature - b.curvature};
}

/* The node's curvature times the split's gain, for doubles and for vectors. The gain is slope^2 /
 * curvature summed over the sides, less that of the node. Swapping the sides changes no bit. An
 * empty side gives NaN, which wins no comparison. */
#define SX_CUT_SCORE(left, left_curvature, right, right_curvature)                                 \
    (SX_CUT_NUMERATOR(left, left_curvature, right, right_curvature) /                              \
     ((left_curvature) * (right_curvature)))
#define SX_CUT_NUMERATOR(left, left_curvature, right, right_curvature)                             \
    (((left) * (right_curvature) - (right) * (left_curvature)) *                                   \
     ((left) * (right_curvature) - (right) * (left_curvature)))

typedef struct {
    void (*add_panel)(const sx_panel *panel, sx_batch *batch, sx_sums *slots);
    void (*add_lists)(const sx_slot_lists *lists, const sx_batch *batch, sx_sums *slots);
    /* The rest work on the n slots of one column. This gives one of them what the others leave of
     * `total`. */
    void (*complete)(sx_sums *slots, ptrdiff_t n, ptrdiff_t implied, sx_sums total);
    /* slots += sign * others */
    void (*combine)(sx_sums *slots, ptrdiff_t n, double sign, const sx_sums *others);
    /* The highest score, or 0, of a cut after any bin when `extra` joins the left side. A score
     * below `bar` may be given as 0. */
    double (*best_score)(const sx_sums *slots, ptrdiff_t n, sx_sums extra, sx_sums total,
                         double bar);
} sx_histogram_kernels;

SX_DECLARE_KERNELS(sx_histogram_kernels)

#endif
