#include "tree/numeric_split.h"

#include <string.h>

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

/* Copies each sample's bin to splitter->codes, and sums the groups below the bin `first`. */
static void read_codes(const sx_splitter *splitter, int32_t column, unsigned first) {
    const sx_split_problem *problem = &splitter->problem;
    const sx_bin_view view = sx_bin_view_for(splitter->bins, problem->n_rows);
    const uint8_t *bins = view.start + column * view.column_step;
    const sx_sample *samples = problem->samples;
    const double *is_below = splitter->step_down + SX_MISSING_BIN + 1 - first; /* with no branch */
    uint8_t *restrict codes = splitter->codes;
    for (ptrdiff_t g = 0, i = 0; g < problem->n_groups; g++) {
        double below = 0;
#pragma GCC unroll 4
        for (const ptrdiff_t end = problem->groups[g].end; i < end; i++)
            below += samples[i].weight * is_below[codes[i] = bins[samples[i].row * view.row_step]];
        splitter->below[g] = below, splitter->missing[g] = 0;
    }
}

typedef uint8_t code_vector __attribute__((vector_size(16)));

/* Lists the samples whose codes are among `count` from `first`, and returns their number. */
static ptrdiff_t list_codes(const sx_splitter *splitter, uint8_t first, uint8_t count) {
    const ptrdiff_t n = splitter->problem.n_rows;
    const sx_group *groups = splitter->problem.groups;
    const uint8_t *codes = splitter->codes;
    sx_ranked *item = splitter->items;
    for (int32_t start = 0, g = 0; start < n && count; start += sizeof(code_vector)) {
        code_vector some;
        uint64_t halves[2];
        memcpy(&some, codes + start, sizeof some);
        some = (code_vector)((code_vector)(some - first) < count) & 1;
        memcpy(halves, &some, sizeof halves);
        /* Each byte's bit moves to the top byte, in the order of a little-endian machine. */
        const uint64_t to_top = 0x0102040810204080;
        for (uint64_t bits = halves[0] * to_top >> 56 | (halves[1] * to_top >> 56) << 8; bits;
             bits &= bits - 1) {
            const int32_t i = start + __builtin_ctzll(bits);
            if (i >= n) break;
            while (i >= groups[g].end) g++;
            item->index = i, item++->tag = g << 8 | codes[i];
        }
    }
    return item - splitter->items;
}

/* Sums the groups below the range and in the missing bin, and lists the samples within it. */
static void gather(sx_splitter *splitter, range_rows *s) {
    const sx_split_problem *problem = &splitter->problem;
    const uint8_t first = s->candidate->low + s->low_is_indivisible;
    read_codes(splitter, s->candidate->column, first);
    int32_t n_below = 0;
    for (ptrdiff_t i = 0; i < problem->n_rows; i++) n_below += splitter->codes[i] < first;
    s->n_below = n_below;
    s->n_missing = s->column->has_missing ? list_codes(splitter, SX_MISSING_BIN, 1) : 0;
    for (const sx_ranked *item = splitter->items; item < splitter->items + s->n_missing; item++)
        splitter->missing[item->tag >> 8] += problem->samples[item->index].weight;
    double weight_below = 0, weight_missing = 0;
    for (int g = 0; g < problem->n_groups; g++) {
        weight_below += splitter->below[g], weight_missing += splitter->missing[g];
        splitter->below[g] *= problem->groups[g].factor;
        splitter->missing[g] *= problem->groups[g].factor;
    }
    if (problem->counts_cases)
        s->n_below = (ptrdiff_t)weight_below, s->n_missing = (ptrdiff_t)weight_missing;
    s->n_sorted = list_codes(splitter, first,
                             (uint8_t)(s->candidate->high + !s->high_is_indivisible - first));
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
    if (best->column != candidate->column) return;
    uint8_t *codes = splitter->codes;
    splitter->codes = splitter->best_codes, splitter->best_codes = codes;
}
