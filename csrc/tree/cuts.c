/* The exact gains of the cuts that screening left. */
#include "tree/search.h"

/* A candidate's rows. An end bin of one value needs no sorting: it lies wholly on its side. */
typedef struct {
    const sx_candidate *candidate;
    const sx_binned_column *column;
    bool low_is_whole, high_is_whole;
    ptrdiff_t n_below, n_sorted, n_missing;
} stretch;

/* The rows on the left so far, among those that count. */
typedef struct {
    ptrdiff_t n_left, n_rows;
    double left, total;
    int32_t flags;
} sweep;

/* Sums the groups below the stretch and in the missing bin, and lists the samples within it. */
static void gather(sx_search *search, stretch *s) {
    const sx_question *q = &search->question;
    const sx_layout layout = sx_layout_for(search->bins, q->n_rows);
    const uint8_t *bins = layout.start + s->candidate->column * layout.column_step;
    const unsigned first = s->candidate->low + s->low_is_whole;
    const unsigned count = s->candidate->high + !s->high_is_whole - first;
    const sx_sample *samples = q->samples;
    sx_ranked *item = search->items;
    ptrdiff_t n_below = 0, n_missing = 0, i = 0;
    for (int g = 0; g < q->n_groups; g++) {
        double below = 0, missing = 0;
        for (ptrdiff_t end = q->groups[g].end; i < end; i++) {
            unsigned bin = bins[samples[i].row * layout.row_step];
            static const double as_factor[] = {0, 1}; /* a comparison would become a branch */
            below += samples[i].weight * as_factor[bin < first];
            n_below += bin < first;
            item->index = (int32_t)i, item->tag = g << 8 | (int32_t)bin;
            item += bin - first < count;
            if (bin == SX_MISSING_BIN) missing += samples[i].weight, n_missing++;
        }
        search->below[g] = below * q->groups[g].factor;
        search->missing[g] = missing * q->groups[g].factor;
    }
    s->n_below = n_below, s->n_missing = n_missing, s->n_sorted = item - search->items;
}

static void sort_stretch(sx_search *search, const stretch *s) {
    for (sx_ranked *item = search->items; item < search->items + s->n_sorted; item++) {
        int bin = item->tag & 255;
        ptrdiff_t row = search->question.samples[item->index].row;
        item->value = sx_is_whole(search, s->column, bin)
                          ? s->column->lowest[bin]
                          : *sx_cell(&search->bins->x, row, s->candidate->column);
    }
    sx_sort(search->items, search->spare, s->n_sorted);
}

static void try_cut(const sx_search *search, const stretch *s, const sweep *now, sx_ranked lower,
                    sx_ranked upper, sx_split *best) {
    const sx_question *q = &search->question;
    if (now->n_left < q->min_leaf || now->n_rows - now->n_left < q->min_leaf) return;
    double gain = sx_gain(q, search->left, search->totals, now->left, now->total);
    if (gain < best->gain - sx_tolerance(q)) return;
    int32_t bin = lower.tag & 255, flags = now->flags;
    if (search->between_bins) lower.value = s->column->highest[bin];
    double cut = sx_cut_between(lower.value, upper.value);
    if (!sx_beats(q, gain, s->candidate->column, cut, best)) return;
    if (q->criterion == SX_AGREEMENT) {
        const double *left = search->left, *totals = search->totals;
        flags = 2 * (left[0] - left[1]) < totals[0] - totals[1] ? SX_REVERSED : 0;
    } else if (s->n_missing == 0 && 2 * now->left < now->total - sx_tolerance(q)) {
        flags = SX_MISSING_RIGHT;
    }
    bool within_bin = bin == (upper.tag & 255);
    *best = (sx_split){gain, s->candidate->column, flags, cut, lower.value, bin, within_bin};
}

static sweep begin_sweep(sx_search *search, const stretch *s, bool missing_left) {
    const sx_question *q = &search->question;
    sweep now = {s->n_below + missing_left * s->n_missing,
                 q->n_rows - q->missing_aside * s->n_missing, 0, 0,
                 s->n_missing && !missing_left ? SX_MISSING_RIGHT : 0};
    for (int g = 0; g < q->n_groups; g++) {
        double all = q->groups[g].weight * q->groups[g].factor;
        now.left += search->left[g] = search->below[g] + missing_left * search->missing[g];
        now.total += search->totals[g] = all - q->missing_aside * search->missing[g];
    }
    return now;
}

static void sweep_stretch(sx_search *search, const stretch *s, bool missing_left, sx_split *best) {
    const sx_question *q = &search->question;
    const int low = s->candidate->low, high = s->candidate->high;
    sweep now = begin_sweep(search, s, missing_left);
    sx_ranked lower = {s->low_is_whole ? s->column->lowest[low] : INFINITY, 0, low};
    for (const sx_ranked *item = search->items; item < search->items + s->n_sorted; item++) {
        if (item->value > lower.value) try_cut(search, s, &now, lower, *item, best);
        int g = item->tag >> 8;
        double mass = q->samples[item->index].weight * q->groups[g].factor;
        search->left[g] += mass, now.left += mass, now.n_left++;
        lower = *item;
    }
    if (s->high_is_whole)
        try_cut(search, s, &now, lower, (sx_ranked){s->column->lowest[high], 0, high}, best);
}

/* Every value left, and the missing rows right. */
static void try_parting_missing(sx_search *search, const stretch *s, sx_split *best) {
    const sx_question *q = &search->question;
    sweep now = begin_sweep(search, s, false);
    now.n_left = q->n_rows - s->n_missing, now.left = 0;
    for (int g = 0; g < q->n_groups; g++)
        now.left += search->left[g] = search->totals[g] - search->missing[g];
    try_cut(search, s, &now, (sx_ranked){0, 0, s->column->n_bins - 1},
            (sx_ranked){INFINITY, 0, SX_MISSING_BIN}, best);
}

void sx_try_cuts(sx_search *search, const sx_candidate *candidate, sx_split *best) {
    const sx_binned_column *column = &search->bins->columns[candidate->column];
    stretch s = {.candidate = candidate, .column = column};
    s.low_is_whole = sx_is_whole(search, column, candidate->low);
    s.high_is_whole =
        candidate->high > candidate->low && sx_is_whole(search, column, candidate->high);
    gather(search, &s);
    sort_stretch(search, &s);
    bool both_ways = s.n_missing && !search->question.missing_aside;
    if (both_ways) sweep_stretch(search, &s, true, best);
    sweep_stretch(search, &s, false, best);
    if (both_ways) try_parting_missing(search, &s, best);
}
