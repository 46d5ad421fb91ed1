/* Histograms of the loss's gradient and Hessian, and the search for their best cut.
 *
 * Every sum is a whole number below 2^53 held in a double. Adding and subtracting are therefore
 * exact: results depend neither on the order of the rows nor on how work is shared out. */
#ifndef SX_BOOSTING_HISTOGRAM_H
#define SX_BOOSTING_HISTOGRAM_H
#include <stddef.h>
#include <stdint.h>

#include "boosting/residuals.h"

enum {
    /* A column's bins, padded with empty ones, are cut into this many equal runs, and its slots
     * hold the first bin of every run, then the second, and so on. Running sums then vectorise. */
    SX_BIN_RUNS = 8,
    SX_STRIP_COLUMNS = 8,  /* the histograms of so many columns about fill the first-level cache */
    SX_PANEL_COLUMNS = 64, /* a cache line of bins */
    SX_BATCH_ROWS = 2048,
    SX_LIST_STEP = 4, /* lists in whole steps have few lengths, which a processor can foresee */
};

/* The weighted derivatives of the loss, summed over a row, a bin or a node. The gradient is kept
 * with its sign reversed, so that gradient / hessian is the Newton step. */
typedef struct {
    double gradient, hessian;
} sx_sums;

/* For sizes up to 2^51, of doubles and of vectors. */
#define SX_NEAREST_WHOLE(x) ((x) + 0x1.8p52 - 0x1.8p52)

/* A row's gradient is its residual times its weight and `scale`. */
typedef struct {
    sx_loss loss;
    const double *residuals;
    const double *weight; /* NULL if all are 1 */
    double scale;
} sx_gradients;

/* A few columns, row by row, as slots counted from each column's first. A strip's worth of bytes
 * can be read from any cell. */
typedef struct {
    uint8_t *bytes;
    ptrdiff_t n_columns, stride;
} sx_panel;

/* Rows of an array that will soon be read, and can be fetched while the processor is busy adding.
 */
typedef struct {
    const void *start;
    ptrdiff_t stride; /* in bytes */
    const uint32_t *rows;
    ptrdiff_t n_rows;
} sx_errand;

/* Row i adds to the slots listed from starts[i] up to starts[i + 1]. */
typedef struct {
    uint16_t *slots;
    ptrdiff_t *starts;
} sx_slot_lists;

/* Rows on their way into a histogram. The extra room keeps strips in different cache sets.
 *
 * A histogram may have several channels, each a whole set of slots with its own sums by row. */
typedef struct {
    uint32_t rows[SX_BATCH_ROWS], next_rows[SX_BATCH_ROWS];
    uint8_t strips[SX_PANEL_COLUMNS / SX_STRIP_COLUMNS][SX_BATCH_ROWS + 8][SX_STRIP_COLUMNS];
    _Alignas(64) ptrdiff_t n_rows;
    ptrdiff_t n_next, n_channels, channel_stride;
    _Alignas(64) sx_sums sums[][SX_BATCH_ROWS]; /* by channel */
} sx_batch;

static inline sx_sums sx_plus(sx_sums a, sx_sums b) {
    return (sx_sums){a.gradient + b.gradient, a.hessian + b.hessian};
}

static inline sx_sums sx_minus(sx_sums a, sx_sums b) {
    return (sx_sums){a.gradient - b.gradient, a.hessian - b.hessian};
}

/* The split gain, times the node's Hessian H, for doubles and for vectors. With G for the sum of
 * the gradients, and L and R for the two sides,
 *
 *     gain = G_L^2 / H_L + G_R^2 / H_R - G^2 / H = (G_L H_R - G_R H_L)^2 / (H_L H_R H).
 *
 * The first form is twice equation 7 of Chen and Guestrin (2016), without its penalties. The second
 * subtracts no large terms from each other, and swapping the sides changes none of its bits. An
 * empty side gives NaN, which wins no comparison. */
#define SX_CUT_SCORE(left, left_hessian, right, right_hessian)                                     \
    (SX_CUT_NUMERATOR(left, left_hessian, right, right_hessian) /                                  \
     ((left_hessian) * (right_hessian)))
#define SX_CUT_NUMERATOR(left, left_hessian, right, right_hessian)                                 \
    (((left) * (right_hessian) - (right) * (left_hessian)) *                                       \
     ((left) * (right_hessian) - (right) * (left_hessian)))

typedef struct {
    /* Sets the sums of the batch's first channel, and returns their total. */
    sx_sums (*load_gradients)(sx_gradients source, sx_batch *batch);
    /* Copies the batch's rows of the panel to its strips. */
    void (*gather)(const sx_panel *panel, sx_batch *batch);
    /* Column j of the strip has the slots from first_slots[j] - first_slots[0]. The errand loses
     * the rows that were fetched. */
    void (*add_strip)(const sx_batch *batch, ptrdiff_t strip, ptrdiff_t n_columns,
                      const ptrdiff_t *first_slots, sx_sums *slots, sx_errand *errand);
    void (*add_lists)(const sx_slot_lists *lists, const sx_batch *batch, sx_sums *slots);
    /* The rest work on the n slots of one column. This gives one of them what the others leave of
     * `total`. */
    void (*complete)(sx_sums *slots, ptrdiff_t n, ptrdiff_t implied, sx_sums total);
    /* slots += sign * others */
    void (*combine)(sx_sums *slots, ptrdiff_t n, double sign, const sx_sums *others);
    /* The highest score, or 0, of a cut after any bin when `extra` joins the left side. A score
     * below `to_beat` may be given as 0. */
    double (*best_score)(const sx_sums *slots, ptrdiff_t n, sx_sums extra, sx_sums total,
                         double to_beat);
} sx_histogram_kernels;

SX_DECLARE_KERNELS(sx_histogram_kernels)

#endif
