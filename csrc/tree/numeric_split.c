#include "tree/numeric_split.h"

/* A candidate's rows. An end bin of one value needs no sorting: it lies wholly on its side. */
typedef struct {
    const sx_cut_range *candidate;
    const sx_binned_column *column;
    bool low_is_indivisible, high_is_indivisible;
    ptrdiff_t n_sorted, n_below, n_missing; /* the last two are sizes: see problem.h */
} range_rows;

/* The rows on the left so far, among those that count. */
typedef struct {
    ptrdiff_t n_left, size;
    double left, total;
    int32_t flags;
} sweep;

/* Sums the groups below the range and in the missing bin, and lists the samples within it. */
static void gather(sx_splitter *splitter, range_rows *s) {
    const sx_split_problem *problem = &splitter->problem;
    const sx_bin_view view = sx_bin_view_for(splitter->bins, problem->n_rows);
    const uint8_t *bins = view.start + s->candidate->column * view.column_step;
    const unsigned first = s->candidate->low + s->low_is_indivisible;
    const unsigned count = s->candidate->high + !s->high_is_indivisible - first;
    const sx_sample *samples = problem->samples;
    sx_ranked *item = splitter->items;
    ptrdiff_t n_below = 0, n_missing = 0, i = 0;
    double weight_below = 0, weight_missing = 0;
    for (int g = 0; g < problem->n_groups; g++) {
        double below = 0, missing = 0;
        for (ptrdiff_t end = problem->groups[g].end; i < end; i++) {
            unsigned bin = bins[samples[i].row * view.row_step];
            static const double as_factor[] = {0, 1}; /* a comparison would become a branch */
            below += samples[i].weight * as_factor[bin < first];
            n_below += bin < first;
            item->index = (int32_t)i, item->tag = g << 8 | (int32_t)bin;
            item += bin - first < count;
            if (bin == SX_MISSING_BIN) missing += samples[i].weight, n_missing++;
        }
        splitter->below[g] = below * problem->groups[g].factor;
        splitter->missing[g] = missing * problem->groups[g].factor;
        weight_below += below, weight_missing += missing;
    }
    if (problem->counts_cases)
        n_below = (ptrdiff_t)weight_below, n_missing = (ptrdiff_t)weight_missing;
    s->n_below = n_below, s->n_missing = n_missing, s->n_sorted = item - splitter->items;
}

static void sort_range(sx_splitter *splitter, const range_rows *s) {
    for (sx_ranked *item = splitter->items; item < splitter->items + s->n_sorted; item++) {
        int bin = item->tag & 255;
        ptrdiff_t row = splitter->problem.samples[item->index].row;
        item->value = sx_is_indivisible(splitter, s->column, bin)
                          ? s->column->lowest[bin]
                          : *sx_cell(&splitter->bins->x, row, s->candidate->column);
    }
    sx_sort(splitter->items, splitter->spare, s->n_sorted);
}

static void try_cut(const sx_splitter *splitter, const range_rows *s, const sweep *now,
                    sx_ranked lower, sx_ranked upper, sx_split *best) {
    const sx_split_problem *problem = &splitter->problem;
    if (now->n_left < problem->min_leaf || now->size - now->n_left < problem->min_leaf) return;
    double gain = sx_gain(problem, splitter->left, splitter->totals, now->left, now->total);
    if (gain < best->gain - sx_tolerance(problem)) return;
    int32_t bin = lower.tag & 255;
    if (splitter->between_bins) lower.value = s->column->highest[bin];
    double cut = sx_cut_between(lower.value, upper.value);
    if (!sx_beats(problem, gain, s->candidate->column, cut, best)) return;
    int32_t flags = sx_flags_of_cut(problem, splitter->left, splitter->totals, now->left,
                                    now->total, s->n_missing > 0, now->flags);
    bool within_bin = bin == (upper.tag & 255);
    *best = (sx_split){gain, s->candidate->column, flags, cut, lower.value, bin, within_bin, false};
}

static sweep begin_sweep(sx_splitter *splitter, const range_rows *s, bool missing_left) {
    const sx_split_problem *problem = &splitter->problem;
    sweep now = {s->n_below + missing_left * s->n_missing,
                 problem->size - problem->missing_aside * s->n_missing, 0, 0,
                 s->n_missing && !missing_left ? SX_MISSING_RIGHT : 0};
    for (int g = 0; g < problem->n_groups; g++) {
        double all = problem->groups[g].weight * problem->groups[g].factor;
        now.left += splitter->left[g] = splitter->below[g] + missing_left * splitter->missing[g];
        now.total += splitter->totals[g] = all - problem->missing_aside * splitter->missing[g];
    }
    return now;
}

static void sweep_range(sx_splitter *splitter, const range_rows *s, bool missing_left,
                        sx_split *best) {
    const sx_split_problem *problem = &splitter->problem;
    const int low = s->candidate->low, high = s->candidate->high;
    sweep now = begin_sweep(splitter, s, missing_left);
    sx_ranked lower = {s->low_is_indivisible ? s->column->lowest[low] : INFINITY, 0, low};
    for (const sx_ranked *item = splitter->items; item < splitter->items + s->n_sorted; item++) {
        if (item->value > lower.value) try_cut(splitter, s, &now, lower, *item, best);
        int g = item->tag >> 8;
        double weight = problem->samples[item->index].weight,
               mass = weight * problem->groups[g].factor;
        splitter->left[g] += mass, now.left += mass, now.n_left += sx_size_of(problem, weight);
        lower = *item;
    }
    if (s->high_is_indivisible)
        try_cut(splitter, s, &now, lower, (sx_ranked){s->column->lowest[high], 0, high}, best);
}

/* Tries the split that sends every row with a value left, and the missing rows right. */
static void try_isolating_missing(sx_splitter *splitter, const range_rows *s, sx_split *best) {
    const sx_split_problem *problem = &splitter->problem;
    sweep now = begin_sweep(splitter, s, false);
    now.n_left = problem->size - s->n_missing, now.left = 0;
    for (int g = 0; g < problem->n_groups; g++)
        now.left += splitter->left[g] = splitter->totals[g] - splitter->missing[g];
    try_cut(splitter, s, &now, (sx_ranked){0, 0, s->column->n_bins - 1},
            (sx_ranked){INFINITY, 0, SX_MISSING_BIN}, best);
}

void sx_try_cuts(sx_splitter *splitter, const sx_cut_range *candidate, sx_split *best) {
    const sx_binned_column *column = &splitter->bins->columns[candidate->column];
    range_rows s = {.candidate = candidate, .column = column};
    s.low_is_indivisible = sx_is_indivisible(splitter, column, candidate->low);
    s.high_is_indivisible =
        candidate->high > candidate->low && sx_is_indivisible(splitter, column, candidate->high);
    gather(splitter, &s);
    sort_range(splitter, &s);
    bool both_ways = s.n_missing && !splitter->problem.missing_aside;
    if (both_ways) sweep_range(splitter, &s, true, best);
    sweep_range(splitter, &s, false, best);
    if (both_ways) try_isolating_missing(splitter, &s, best);
}
