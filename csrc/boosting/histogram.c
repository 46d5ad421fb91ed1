#include "boosting/histogram.h"

#include <stdbool.h>

#include "runtime/matrix.h"
#include "simd/vector.h"

/* An sx_sums, so that one instruction adds both halves. */
typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

/* Rows of a deep node lie far apart, so they are fetched this many turns early. */
enum { AHEAD = 24, ROWS_PER_FETCH = 4, FEW_STRIPS = 3 };

SX_INLINE void gather_strips(const sx_panel *panel, const int n_strips, sx_batch *batch) {
    const uint8_t *bins = panel->bytes;
    const ptrdiff_t n = batch->n_rows, stride = panel->stride, n_columns = panel->n_columns;
    for (ptrdiff_t i = 0; i < n; i++) {
        if (n_strips > FEW_STRIPS) { /* otherwise the processor itself looks far enough ahead */
            const uint8_t *later = bins + batch->rows[i + AHEAD < n ? i + AHEAD : i] * stride;
            __builtin_prefetch(later);
            __builtin_prefetch(later + n_columns - 1);
        }
        const uint8_t *row = bins + batch->rows[i] * stride;
#pragma GCC unroll 8
        for (int s = 0; s < n_strips; s++) {
            if (n_strips > FEW_STRIPS && s * SX_STRIP_COLUMNS >= n_columns) break;
            memcpy(batch->strips[s][i], row + s * SX_STRIP_COLUMNS, SX_STRIP_COLUMNS);
        }
    }
}

static void gather(const sx_panel *panel, sx_batch *batch) {
    switch (sx_blocks(panel->n_columns, SX_STRIP_COLUMNS)) {
    case 1:
        gather_strips(panel, 1, batch);
        break;
    case 2:
        gather_strips(panel, 2, batch);
        break;
    case 3:
        gather_strips(panel, 3, batch);
        break;
    default:
        gather_strips(panel, SX_PANEL_COLUMNS / SX_STRIP_COLUMNS, batch);
    }
}

SX_INLINE void add_columns(const pair *row, ptrdiff_t n_rows, const uint8_t *bins,
                           const ptrdiff_t *first_slots, int n_columns, pair *slots,
                           sx_errand *errand) {
    pair *of_column[SX_STRIP_COLUMNS];
    for (int j = 0; j < n_columns; j++) of_column[j] = slots + (first_slots[j] - first_slots[0]);
    const pair *end = row + n_rows;
    const sx_errand later = *errand;
    ptrdiff_t n_fetched = sx_min(n_rows / ROWS_PER_FETCH, later.n_rows);
    for (ptrdiff_t i = 0; i < n_fetched; i++) {
        __builtin_prefetch((const char *)later.start + later.rows[i] * later.stride, 0, 2);
        for (int k = 0; k < ROWS_PER_FETCH; k++, bins += SX_STRIP_COLUMNS) {
            pair sums = *row++;
            for (int j = 0; j < n_columns; j++) of_column[j][bins[j]] += sums;
        }
    }
    errand->rows += n_fetched, errand->n_rows -= n_fetched;
    for (; row < end; bins += SX_STRIP_COLUMNS) {
        pair sums = *row++;
        for (int j = 0; j < n_columns; j++) of_column[j][bins[j]] += sums;
    }
}

static void add_strip(const sx_batch *batch, ptrdiff_t strip, ptrdiff_t n_columns,
                      const ptrdiff_t *first_slots, sx_sums *slots, sx_errand *errand) {
    for (ptrdiff_t j = 0, width = SX_STRIP_COLUMNS; j < n_columns; j += width) {
        const uint8_t *bins = (const uint8_t *)batch->strips[strip] + j;
        const ptrdiff_t *first = first_slots + j;
        while (j + width > n_columns) width /= 2;
        for (ptrdiff_t c = 0, n = batch->n_rows; c < batch->n_channels; c++) {
            const pair *sums = (const pair *)batch->sums[c];
            pair *channel = (pair *)slots + c * batch->channel_stride + (*first - *first_slots);
            /* A constant width lets the compiler unroll. */
            if (width == 1) add_columns(sums, n, bins, first, 1, channel, errand);
            if (width == 2) add_columns(sums, n, bins, first, 2, channel, errand);
            if (width == 4) add_columns(sums, n, bins, first, 4, channel, errand);
            if (width == 8) add_columns(sums, n, bins, first, 8, channel, errand);
        }
    }
}

static void add_listed_channel(const sx_slot_lists *lists, const sx_batch *batch,
                               const pair *by_row, sx_sums *slots) {
    const uint16_t *listed = lists->slots;
    const ptrdiff_t *starts = lists->starts;
    const uint32_t *rows = batch->rows;
    for (ptrdiff_t i = 0, n = batch->n_rows; i < n; i++) {
        if (i + AHEAD < n) {
            __builtin_prefetch(starts + rows[i + AHEAD]);
            __builtin_prefetch(listed + starts[rows[i + AHEAD / 2]]);
        }
        pair sums = by_row[i];
        for (ptrdiff_t e = starts[rows[i]], end = starts[rows[i] + 1]; e < end; e += SX_LIST_STEP)
            for (int k = 0; k < SX_LIST_STEP; k++) ((pair *)slots)[listed[e + k]] += sums;
    }
}

static void add_lists(const sx_slot_lists *lists, const sx_batch *batch, sx_sums *slots) {
    for (ptrdiff_t c = 0; c < batch->n_channels; c++)
        add_listed_channel(lists, batch, (const pair *)batch->sums[c],
                           slots + c * batch->channel_stride);
}

enum { N_VECTORS = 2 * SX_BIN_RUNS / SX_F64_LANES };

/* One sx_sums for each run of bins. */
typedef union {
    sx_f64v vectors[N_VECTORS];
    pair pairs[SX_BIN_RUNS];
} by_run;

SX_INLINE void add_step(by_run *sums, const sx_sums *slots) {
    for (int v = 0; v < N_VECTORS; v++)
        sums->vectors[v] += sx_load_f64((const double *)slots + v * SX_F64_LANES);
}

SX_INLINE by_run sum_runs(const sx_sums *slots, ptrdiff_t n) {
    by_run sums = {0};
    for (ptrdiff_t b = 0; b < n; b += SX_BIN_RUNS) add_step(&sums, slots + b);
    return sums;
}

/* The ratios are those of sx_hessian_ratio. A bin that has rows must not look empty, so no Hessian
 * is below 1. */
SX_INLINE void round_gradients(sx_gradients source, sx_f64v residuals, sx_f64v weights,
                               sx_sums *loaded) {
    sx_f64v gradients = residuals * source.scale * weights;
    sx_f64v ratios =
        source.loss == SX_LOG_LOSS ? 1 - sx_abs_f64(residuals) : sx_splat_f64(SX_EXPONENTIAL_RATIO);
    sx_f64v hessians = sx_abs_f64(gradients) * sx_max_f64(ratios, sx_splat_f64(SX_LEAST_RATIO));
    gradients = SX_NEAREST_WHOLE(gradients);
    hessians = SX_NEAREST_WHOLE(sx_max_f64(hessians, sx_splat_f64(1)));
    for (int lane = 0; lane < SX_F64_LANES; lane++)
        loaded[lane] = (sx_sums){gradients[lane], hessians[lane]};
}

static sx_sums load_gradients(sx_gradients source, sx_batch *batch) {
    const ptrdiff_t n = batch->n_rows, padded = sx_round_up(n, SX_BIN_RUNS);
    uint32_t *rows = batch->rows;
    sx_sums *loaded = batch->sums[0];
    for (ptrdiff_t i = n; i < padded; i++) rows[i] = 0;
    for (ptrdiff_t i = 0; i < padded; i += SX_F64_LANES) {
        sx_f64v residuals = {0}, weights = sx_splat_f64(1);
        for (int lane = 0; lane < SX_F64_LANES; lane++)
            residuals[lane] = source.residuals[rows[i + lane]];
        for (int lane = 0; source.weight && lane < SX_F64_LANES; lane++)
            weights[lane] = source.weight[rows[i + lane]];
        round_gradients(source, residuals, weights, loaded + i);
    }
    for (ptrdiff_t i = n; i < padded; i++) loaded[i] = (sx_sums){0, 0};
    by_run sums = sum_runs(loaded, padded);
    pair total = {0, 0};
    for (int run = 0; run < SX_BIN_RUNS; run++) total += sums.pairs[run];
    return (sx_sums){total[0], total[1]};
}

static void complete(sx_sums *slots, ptrdiff_t n, ptrdiff_t implied, sx_sums total) {
    by_run sums = sum_runs(slots, n);
    pair rest = {total.gradient, total.hessian};
    for (int run = 0; run < SX_BIN_RUNS; run++) rest -= sums.pairs[run];
    ((pair *)slots)[implied] += rest;
}

static void combine(sx_sums *slots, ptrdiff_t n, double sign, const sx_sums *others) {
    double *to = (double *)slots;
    const double *from = (const double *)others;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < 2 * n; i += SX_F64_LANES)
        sx_store_f64(to + i, sx_load_f64(to + i) + sign * sx_load_f64(from + i));
}

/* The gradients (half 0) or the Hessians (half 1) of two vectors of pairs. */
SX_INLINE sx_f64v halves(sx_f64v a, sx_f64v b, int half) {
#ifdef SX_X86
    return half ? SX_X86(unpackhi_pd)(a, b) : SX_X86(unpacklo_pd)(a, b);
#else
    sx_f64v picked = a;
    for (int i = 0; i < SX_F64_LANES; i += 2) picked[i] = a[i + half], picked[i + 1] = b[i + half];
    return picked;
#endif
}

/* The highest score if `divide`; otherwise a number that is positive if some score passes
 * `to_beat`. */
SX_INLINE double sweep(by_run running, const sx_sums *slots, ptrdiff_t n, sx_sums total,
                       double to_beat, const bool divide) {
    sx_f64v best = {0};
    for (ptrdiff_t b = 0; b < n; b += SX_BIN_RUNS) {
        add_step(&running, slots + b);
        for (int v = 0; v < N_VECTORS; v += 2) {
            sx_f64v left = halves(running.vectors[v], running.vectors[v + 1], 0);
            sx_f64v left_hessian = halves(running.vectors[v], running.vectors[v + 1], 1);
            sx_f64v right = total.gradient - left, right_hessian = total.hessian - left_hessian;
            sx_f64v found = divide ? SX_CUT_SCORE(left, left_hessian, right, right_hessian)
                                   : SX_CUT_NUMERATOR(left, left_hessian, right, right_hessian) -
                                         to_beat * (left_hessian * right_hessian);
            best = sx_max_f64(found, best);
        }
    }
    double highest = 0;
    for (int lane = 0; lane < SX_F64_LANES; lane++)
        highest = best[lane] > highest ? best[lane] : highest;
    return highest;
}

static double best_score(const sx_sums *slots, ptrdiff_t n, sx_sums extra, sx_sums total,
                         double to_beat) {
    by_run runs = sum_runs(slots, n), before;
    before.pairs[0] = (pair){extra.gradient, extra.hessian};
    for (int run = 1; run < SX_BIN_RUNS; run++)
        before.pairs[run] = before.pairs[run - 1] + runs.pairs[run - 1];
    /* Division is slow, and few columns pass `to_beat`. */
    if (to_beat > 0 && sweep(before, slots, n, total, to_beat, false) == 0) return 0;
    return sweep(before, slots, n, total, to_beat, true);
}

const sx_histogram_kernels SX_AT_LEVEL(sx_histogram_kernels) = {
    load_gradients, gather, add_strip, add_lists, complete, combine, best_score,
};
