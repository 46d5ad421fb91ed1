#include "boosting/bands.h"

#include <math.h>
#include <string.h>

enum {
    /* A share visits each row of a node, so it must have some entries to find there. */
    LEAST_ROW_ENTRIES = 8,
    LEAST_SHARE_ENTRIES = 1 << 12,
    FIRST_BAND_ENTRIES = 40,
    BAND_GROWTH = 6,
};

bool sx_is_rare(const sx_slotted_column *column, ptrdiff_t n_rows) {
    return column->rows && column->n_entries < sx_min(SX_MOST_RARE_ENTRIES, n_rows / 4);
}

typedef struct {
    int n_bands;
    sx_band bands[SX_MISSING_BIN + 1];
    uint8_t band_of[SX_MISSING_BIN + 1]; /* by bin */
} banding;

/* The gradients of m entries sum to about sqrt(m) by chance. Bands that grow at that rate add the
 * same slack to the bound all along the chain. */
static void add_chain(const int *counts, int bin, int zero_bin, banding *out) {
    int first = out->n_bands, step = bin < zero_bin ? 1 : -1;
    for (int n_before = 0, room = 0; bin != zero_bin; n_before += counts[bin], bin += step) {
        if (counts[bin] > room) {
            out->bands[out->n_bands++] = (sx_band){.chain = step < 0, .is_one_bin = true};
            room = (int)sx_max(FIRST_BAND_ENTRIES, (ptrdiff_t)(BAND_GROWTH * sqrt(n_before)));
        } else {
            out->bands[out->n_bands - 1].is_one_bin = false;
        }
        room -= counts[bin];
        out->band_of[bin] = (uint8_t)(out->n_bands - 1);
    }
    if (out->n_bands == first + 1) out->bands[first].is_alone = true;
}

static void band_column(const sx_slotted_column *column, banding *out) {
    if (column->source->has_missing) {
        out->n_bands = 1;
        out->bands[0] = (sx_band){.is_alone = true};
        memset(out->band_of, 0, sizeof out->band_of);
        return;
    }
    int n_bins = column->source->n_bins, counts[SX_MOST_BINS];
    memset(counts, 0, (size_t)n_bins * sizeof *counts);
    for (ptrdiff_t e = 0; e < column->n_entries; e++) counts[column->bins[e]]++;
    out->n_bands = 0;
    add_chain(counts, 0, column->commonest, out);
    add_chain(counts, n_bins - 1, column->commonest, out);
}

/* Leaves the number of bands in `last`, and in each start the end of its row's list. */
static sx_status measure_share(void *data, ptrdiff_t index, int worker) {
    (void)worker;
    const sx_rare_columns *rare = data;
    sx_band_share *share = rare->shares + index;
    ptrdiff_t n_bands = 0;
    for (ptrdiff_t j = index; j < rare->n_columns; j += rare->n_shares) {
        const sx_slotted_column *column = rare->columns + j;
        banding found;
        band_column(column, &found);
        n_bands += found.n_bands;
        for (ptrdiff_t e = 0; e < column->n_entries; e++)
            share->starts[column->rows[e]] += column->bins[e] != column->commonest;
    }
    for (ptrdiff_t i = 0; i < rare->n_rows; i++) share->starts[i + 1] += share->starts[i];
    share->last = n_bands;
    return SX_OK;
}

static ptrdiff_t list_column(const sx_rare_columns *rare, const sx_band_share *share, ptrdiff_t j,
                             ptrdiff_t first) {
    const sx_slotted_column *column = rare->columns + j;
    banding found;
    band_column(column, &found);
    for (int b = 0; b < found.n_bands; b++) {
        rare->bands[first + b] = found.bands[b];
        rare->bands[first + b].chain += 2 * (uint32_t)j;
    }
    for (ptrdiff_t e = 0; e < column->n_entries; e++)
        if (column->bins[e] != column->commonest)
            share->listed[--share->starts[column->rows[e]]] =
                (uint32_t)(first - share->first) + found.band_of[column->bins[e]];
    return found.n_bands;
}

/* The commoner columns come first. They share cache lines, and set the score to beat early. */
static sx_status fill_share(void *data, ptrdiff_t index, int worker) {
    (void)worker;
    const sx_rare_columns *rare = data;
    ptrdiff_t next = rare->shares[index].first;
    for (ptrdiff_t most = SX_MOST_RARE_ENTRIES; most > 0; most /= 4)
        for (ptrdiff_t j = index; j < rare->n_columns; j += rare->n_shares)
            if (most / 4 < rare->columns[j].n_entries && rare->columns[j].n_entries <= most)
                next += list_column(rare, rare->shares + index, j, next);
    return SX_OK;
}

sx_status sx_make_bands(sx_run *run, sx_arena *arena, int n_threads, sx_rare_columns *rare) {
    ptrdiff_t n_entries = 0;
    for (ptrdiff_t j = 0; j < rare->n_columns; j++) n_entries += rare->columns[j].n_entries;
    ptrdiff_t least = sx_max(LEAST_SHARE_ENTRIES, LEAST_ROW_ENTRIES * rare->n_rows);
    rare->n_shares =
        sx_max(sx_min(n_threads, n_entries / least + 1), sx_blocks(n_entries, 1 << 30));
    rare->shares = SX_TAKE_ZEROED(arena, sx_band_share, rare->n_shares);
    for (ptrdiff_t s = 0; s < rare->n_shares && !arena->failed; s++)
        rare->shares[s].starts = SX_TAKE_ZEROED(arena, ptrdiff_t, rare->n_rows + 1);
    if (arena->failed) return SX_NO_MEMORY;
    SX_TRY(sx_parallel_for(run, rare->n_shares, measure_share, rare));

    rare->n_bands = 0;
    for (sx_band_share *share = rare->shares; share < rare->shares + rare->n_shares; share++) {
        share->first = rare->n_bands;
        share->last = rare->n_bands += sx_round_up(share->last, SX_BAND_STEP);
        share->listed = SX_TAKE(arena, uint32_t, share->starts[rare->n_rows]);
    }
    rare->bands = SX_TAKE(arena, sx_band, rare->n_bands);
    return arena->failed ? SX_NO_MEMORY : sx_parallel_for(run, rare->n_shares, fill_share, rare);
}
