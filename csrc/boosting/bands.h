/* The rare columns of a sparse table, with their bins merged into a few bands.
 *
 * Such columns have nearly a bin for each entry, so their histograms would be as large as the
 * table. They get none: rare_split.h rules most of them out from the sums of their bands.
 *
 * One side of any cut lacks the bin of zero. So each column has a chain of bands from its highest
 * bin down to that one, and another from its lowest bin up, and that side holds the first bands of
 * a chain and a part of the next. Missing values can join either end, so a column that has any is
 * a single band. */
#ifndef SX_BOOSTING_BANDS_H
#define SX_BOOSTING_BANDS_H
#include "boosting/column.h"

enum {
    SX_BAND_STEP = 64,
    /* A column that its bands cannot rule out is read whole, however small the node. */
    SX_MOST_RARE_ENTRIES = 4096,
};

typedef struct {
    uint32_t chain; /* twice its column, plus 1 if the chain runs down */
    bool is_alone;  /* in its chain */
    bool is_one_bin;
} sx_band;

/* One thread's columns. Row i is in the bands listed from starts[i] up to starts[i + 1]. */
typedef struct {
    ptrdiff_t first, last; /* its bands, padded with unused ones to a whole number of steps */
    ptrdiff_t *starts;
    uint32_t *listed;
} sx_band_share;

typedef struct {
    ptrdiff_t n_rows, n_columns, n_bands, n_shares;
    const sx_slotted_column *columns;
    sx_band *bands;
    sx_band_share *shares;
} sx_rare_columns;

/* Whether a column does better in bands than in histograms. */
bool sx_is_rare(const sx_slotted_column *column, ptrdiff_t n_rows);

/* Sets the rest of `rare` from its n_rows, n_columns and columns. */
sx_status sx_make_bands(sx_run *run, sx_arena *arena, int n_threads, sx_rare_columns *rare);

#endif
