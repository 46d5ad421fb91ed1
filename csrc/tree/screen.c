/* Each lane holds a column. A cell holds a group's units in all the bins before it.
 *
 * A gain is a sum over groups of a convex function of two amounts on the left: the group's own and
 * that of the others. So no cut within some bins gains more than the sum of the largest corners
 * of these functions. Spans of bins are bounded first, and bins only in spans that remain. */
#include "tree/screen.h"

/* A node seldom has 16 columns to try, and their cells would not fit in the first cache. */
#if SX_VECTOR_BYTES > 32
#undef SX_VECTOR_BYTES
#define SX_VECTOR_BYTES 32
#endif
#include "tree/rounded_gain.h"

enum {
    LANES = SX_F32_LANES,
    GROUP_CELLS = SX_SCREEN_CELLS / LANES,
    SPAN = 8,
    CACHED_ROWS = 512,
    ROWS_AHEAD = 24,
    FEW_BINS = 24,
    NEAR_BINS = 8, /* candidates this close are joined, which bounds their number */
};

typedef struct {
    const sx_split_problem *problem;
    const sx_bins *bins;
    const int32_t *columns;
    int n_columns, n_bins;
    bool between_bins;
    /* Each group has a zero, then n_bins running sums, then its sum with the missing rows. */
    sx_i32v *cells;
    sx_rounding rounding;
    float possible_leaf, sure_leaf, two_rows; /* in units */
    bool missing_left;
    int last; /* the cell that holds a group's total */
} histogram;

static void choose_units(histogram *h) {
    const sx_split_problem *problem = h->problem;
    h->rounding = sx_rounding_for(problem);
    /* Rounding may move a sample's units by one either way from what is computed here. */
    double least = sx_larger((int32_t)(problem->lightest * h->rounding.scale), 1);
    double most = (int32_t)(problem->heaviest * h->rounding.scale) + 2 * h->rounding.round_up;
    /* The cases of one row are rounded together, so each may have less than a unit. */
    double least_each = problem->counts_cases ? problem->lightest * h->rounding.scale : least;
    h->possible_leaf = (float)(sx_larger((double)problem->min_leaf * least_each, 1) * (1 - 1e-6));
    h->sure_leaf = (float)((double)(problem->min_leaf - 1) * most * (1 + 1e-6) + 0.5);
    h->two_rows = (float)(2 * least * (1 - 1e-6));
}

/* Rows of one group, to be added to its cells. */
typedef struct {
    sx_bin_view view;
    const int32_t *columns;
    const sx_sample *samples, *end;
    bool prefetches;
    double scale;
    int32_t round_up;
} filling;

SX_INLINE void fill_lanes(const filling *f, sx_i32v *group_cells, const int n_lanes) {
    const sx_bin_view view = f->view;
    const double scale = f->scale;
    const int32_t round_up = f->round_up;
    ptrdiff_t offsets[LANES];
    for (int lane = 0; lane < n_lanes; lane++) offsets[lane] = f->columns[lane] * view.column_step;
    const sx_sample *sample = f->samples, *end = f->end;
    const sx_sample *last_ahead = f->prefetches ? end - sx_min(ROWS_AHEAD, end - sample) : sample;
    int32_t (*cells)[LANES] = (int32_t (*)[LANES])(group_cells + 1);
    for (; sample < end; sample++) {
        const uint8_t *row = view.start + sample->row * view.row_step;
        if (sample < last_ahead) {
            const uint8_t *ahead = view.start + sample[ROWS_AHEAD].row * view.row_step;
            __builtin_prefetch(ahead + offsets[0]),
                __builtin_prefetch(ahead + offsets[n_lanes - 1]);
        }
        int32_t units = (int32_t)(sample->weight * scale) + round_up;
#pragma GCC unroll 8
        for (int lane = 0; lane < n_lanes; lane++) cells[row[offsets[lane]]][lane] += units;
    }
}

static void fill_group(const filling *f, sx_i32v *cells, int n_columns) {
    switch (n_columns) {
    case 1:
        fill_lanes(f, cells, 1);
        break;
    case 2:
        fill_lanes(f, cells, 2);
        break;
    case 3:
        fill_lanes(f, cells, 3);
        break;
#if SX_VECTOR_BYTES > 16
    case 4:
        fill_lanes(f, cells, 4);
        break;
    case 5:
        fill_lanes(f, cells, 5);
        break;
    case 6:
        fill_lanes(f, cells, 6);
        break;
    case 7:
        fill_lanes(f, cells, 7);
        break;
#endif
    default:
        fill_lanes(f, cells, LANES);
    }
}

static filling begin_filling(const sx_bins *bins, const sx_sample *samples, ptrdiff_t n,
                             const int32_t *columns) {
    const sx_bin_view view = sx_bin_view_for(bins, n);
    return (filling){view, columns, samples, samples, view.row_step > 1 && n > CACHED_ROWS, 1, 0};
}

static void fill(const histogram *h) {
    const sx_split_problem *problem = h->problem;
    filling f = begin_filling(h->bins, problem->samples, problem->n_rows, h->columns);
    f.round_up = h->rounding.round_up;
    for (int g = 0; g < problem->n_groups; g++) {
        f.samples = f.end, f.end = problem->samples + problem->groups[g].end;
        f.scale = h->rounding.scale * problem->groups[g].factor;
        fill_group(&f, h->cells + g * GROUP_CELLS, h->n_columns);
    }
}

static void add_to_tally(int32_t *tally, int sign, const sx_sample *samples, ptrdiff_t n,
                         const sx_bins *bins, const int32_t *columns, int n_columns) {
    filling f = begin_filling(bins, samples, n, columns);
    f.scale = sign;
    while ((f.samples = f.end) < samples + n) {
        const int32_t label = f.samples->label;
        for (ptrdiff_t left = samples + n - f.end; left > 1; left -= left / 2)
            f.end += f.end[left / 2].label == label ? left / 2 : 0;
        f.end++;
        fill_group(&f, (sx_i32v *)tally + label * GROUP_CELLS, n_columns);
    }
}

/* Returns the units of the missing rows. */
static sx_i32v accumulate(const histogram *h, const sx_i32v *tally) {
    const int n = h->n_bins, missing_at = SX_MISSING_BIN + 1;
    sx_i32v all_missing = {0};
    for (int g = 0; g < h->problem->n_groups; g++) {
        sx_i32v *cells = h->cells + g * GROUP_CELLS;
        const sx_i32v *units = tally ? tally + h->problem->groups[g].label * GROUP_CELLS : cells;
        sx_i32v sum = {0}, missing = units[missing_at];
        cells[missing_at] = sum;
#pragma GCC unroll 4
        for (int b = 1; b <= n; b++) cells[b] = sum += units[b];
        cells[n + 1] = sum + missing;
        all_missing += missing;
    }
    return all_missing;
}

/* The gains of the cuts in a range of bins, negative where there is no such cut. */
typedef struct {
    sx_f32v end;    /* the gain of the cut after them */
    sx_f32v sure;   /* the same, where that cut is sure to leave enough rows on both sides */
    sx_f32v within; /* a bound for the cuts among their rows, apart from the two outer ones */
} bounds;

SX_INLINE sx_i32v left_of(const histogram *h, const sx_i32v *cells, int bin) {
    if (!h->missing_left) return cells[bin];
    return cells[bin] + cells[h->n_bins + 1] - cells[h->n_bins];
}

SX_INLINE bounds bound(const histogram *h, sx_criterion criterion, int n_groups, int from, int to) {
    sx_i32v before = {0}, after = {0}, total = {0};
    for (int g = 0; g < n_groups; g++) {
        const sx_i32v *cells = h->cells + g * GROUP_CELLS;
        before += left_of(h, cells, from), after += left_of(h, cells, to), total += cells[h->last];
    }
    /* With two groups both terms are the same, except for entropy. */
    const bool symmetric = n_groups == 2 && criterion != SX_ENTROPY;
    sx_f32v end = {0}, within = {0};
    for (int g = 0; g < (symmetric ? 1 : n_groups); g++) {
        const sx_i32v *cells = h->cells + g * GROUP_CELLS;
        sx_i32v a = left_of(h, cells, from), b = left_of(h, cells, to), all = cells[h->last];
        sx_both_sides own_out = {sx_floats(a), sx_floats(all - a)},
                      own_in = {sx_floats(b), sx_floats(all - b)};
        sx_both_sides others_out = {sx_floats(before - a), sx_floats(total - all - (before - a))};
        sx_both_sides others_in = {sx_floats(after - b), sx_floats(total - all - (after - b))};
        sx_f32v at_end = sx_term(criterion, own_in, others_in);
        /* A term is least where the left has the node's mix, so two corners bound the others. */
        end += at_end;
        within += sx_max_f32(sx_term(criterion, own_in, others_out),
                             sx_term(criterion, own_out, others_in));
    }
    if (criterion == SX_GINI) {
        sx_f32v factor = (symmetric ? 2.f : 1.f) / sx_max_f32(sx_floats(total), sx_splat_f32(1));
        end *= factor, within *= factor;
    }
    const sx_f32v none = sx_splat_f32(-INFINITY);
    sx_f32v l = sx_floats(after), smaller = sx_min_f32(l, sx_floats(total - after));
    sx_f32v held = sx_floats(after - before);
    sx_i32v has_cuts =
        (held >= h->two_rows) & (sx_min_f32(l, sx_floats(total - before)) >= h->possible_leaf);
    end = sx_select_f32((held > 0) & (smaller >= h->possible_leaf), end, none);
    return (bounds){end, sx_select_f32(smaller >= h->sure_leaf, end, none),
                    sx_select_f32(has_cuts, within, none)};
}

/* What a computed gain must reach, given the best sure gain of each lane. */
SX_INLINE sx_f32v raise_threshold(sx_screen *screen, const histogram *h, sx_f32v best) {
    const float kept = 1 - h->rounding.relative_error;
    best = best * kept - h->rounding.absolute_error;
    if (!screen->each_column) {
        float top = best[0];
        for (int lane = 1; lane < LANES; lane++) top = best[lane] > top ? best[lane] : top;
        if (top > screen->floor * h->rounding.scale) screen->floor = top / h->rounding.scale;
    }
    best = sx_max_f32(best, sx_splat_f32((float)(screen->floor * h->rounding.scale)));
    return best * kept - h->rounding.absolute_error;
}

static int next_occupied(const histogram *h, int lane, int bin) {
    for (int b = bin + 1; b < h->n_bins; b++)
        for (int g = 0; g < h->problem->n_groups; g++)
            if (h->cells[g * GROUP_CELLS + b + 1][lane] != h->cells[g * GROUP_CELLS + b][lane])
                return b;
    return bin;
}

typedef struct {
    sx_cut_range *candidate;
    int bin;
} last_candidate;

static void propose(sx_screen *screen, const histogram *h, int lane, int bin, float end,
                    float within, float threshold, last_candidate *last) {
    const sx_binned_column *column = &h->bins->columns[h->columns[lane]];
    uint8_t low = (uint8_t)bin;
    if (within >= threshold && (h->between_bins || column->lowest[low] == column->highest[low]))
        within = -INFINITY;
    if (end < threshold && within < threshold) return;
    int reach = end < threshold ? bin : next_occupied(h, lane, bin);
    if (!last->candidate || bin > last->bin + NEAR_BINS) {
        last->candidate = &screen->candidates[screen->n_candidates++];
        *last->candidate = (sx_cut_range){0, h->columns[lane], low, low};
    }
    double most = (end > within ? end : within) * (1 + 2 * h->rounding.relative_error) +
                  h->rounding.absolute_error;
    if (most / h->rounding.scale > last->candidate->most)
        last->candidate->most = most / h->rounding.scale;
    last->candidate->high = (uint8_t)reach;
    last->bin = bin;
}

SX_INLINE void scan(sx_screen *screen, const histogram *h, sx_criterion criterion, int n_groups) {
    const int n = h->n_bins;
    sx_f32v best = {0}, threshold = sx_splat_f32(-INFINITY), of_span[256 / SPAN];
    for (int b = 0; b < n && n > FEW_BINS; b += SPAN) {
        bounds found = bound(h, criterion, n_groups, b, b + SPAN < n ? b + SPAN : n);
        of_span[b / SPAN] = sx_max_f32(found.end, found.within);
        best = sx_max_f32(best, found.sure);
    }
    if (n > FEW_BINS) threshold = raise_threshold(screen, h, best);

    sx_f32v ends[256], withins[256];
    int bins[256], n_kept = 0;
    for (int first = 0; first < n; first += SPAN) {
        if (n > FEW_BINS && !sx_lanes_where(of_span[first / SPAN] >= threshold)) continue;
        for (int b = first; b < first + SPAN && b < n; b++) {
            bounds found = bound(h, criterion, n_groups, b, b + 1);
            best = sx_max_f32(best, found.sure);
            ends[n_kept] = found.end, withins[n_kept] = found.within, bins[n_kept++] = b;
        }
    }
    threshold = raise_threshold(screen, h, best);

    last_candidate last[LANES] = {0};
    for (int k = 0; k < n_kept; k++)
        for (unsigned lanes = sx_lanes_where(sx_max_f32(ends[k], withins[k]) >= threshold); lanes;
             lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            propose(screen, h, lane, bins[k], ends[k][lane], withins[k][lane], threshold[lane],
                    &last[lane]);
        }
}

static void scan_by_criterion(sx_screen *screen, const histogram *h) {
    const sx_split_problem *problem = h->problem;
    if (problem->criterion == SX_AGREEMENT)
        scan(screen, h, SX_AGREEMENT, 2);
    else if (problem->criterion == SX_ENTROPY)
        scan(screen, h, SX_ENTROPY, problem->n_groups);
    else if (problem->n_groups == 2)
        scan(screen, h, SX_GINI, 2);
    else
        scan(screen, h, SX_GINI, problem->n_groups);
}

static void screen_columns(sx_screen *screen, const sx_split_problem *problem, const sx_bins *bins,
                           bool between_bins, const int32_t *columns, int n_columns,
                           const int32_t *tally) {
    histogram h;
    h.problem = problem, h.bins = bins, h.columns = columns, h.n_columns = n_columns;
    h.between_bins = between_bins, h.cells = (sx_i32v *)screen->cells;
    choose_units(&h);
    h.n_bins = 0;
    for (int lane = 0; lane < n_columns; lane++)
        h.n_bins = (int)sx_max(h.n_bins, bins->columns[columns[lane]].n_bins);
    if (!tally) fill(&h);

    bool both_ways =
        sx_lanes_where(accumulate(&h, (const sx_i32v *)tally) > 0) && !problem->missing_aside;
    h.last = h.n_bins + both_ways;
    for (int way = 0; way <= both_ways; way++) {
        h.missing_left = way;
        scan_by_criterion(screen, &h);
    }
    for (int g = 0; g < problem->n_groups; g++)
        memset(h.cells + g * GROUP_CELLS, 0, (size_t)(h.n_bins + 2) * sizeof *h.cells);
}

const sx_screen_kernels SX_AT_LEVEL(sx_screen_kernels) = {LANES, screen_columns, add_to_tally};
