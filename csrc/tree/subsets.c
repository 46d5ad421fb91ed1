/* The best way to part the levels of a category. */
#include <string.h>

#include "tree/search.h"

enum { POWER_STEPS = 20 };

/* The levels that a node has, in order; missing values, if they count, are a last one. The side of
 * level i is kept in search->spare[i].tag. */
typedef struct {
    int32_t column, missing_level;
    ptrdiff_t n_levels, n_rows, width;
    double *table; /* for each level: its groups' masses, their sum, and its rows */
    double total;
} tally;

static double mass_of(const tally *t, ptrdiff_t i) { return t->table[(i + 1) * t->width - 2]; }
static ptrdiff_t rows_of(const tally *t, ptrdiff_t i) {
    return (ptrdiff_t)t->table[(i + 1) * t->width - 1];
}

/* Notes each sample's level in search->spare, and lists the levels in search->items. */
static void list_levels(sx_search *search, tally *t) {
    const sx_question *q = &search->question;
    const sx_layout layout = sx_layout_for(search->bins, q->n_rows);
    const uint8_t *bins = layout.start + t->column * layout.column_step;
    for (ptrdiff_t i = 0; i < q->n_rows; i++) {
        int32_t row = q->samples[i].row, level = bins[row * layout.row_step];
        if (level == SX_MISSING_BIN)
            level = t->missing_level;
        else if (t->missing_level > SX_MOST_BINS)
            level = (int32_t)*sx_cell(&search->bins->x, row, t->column);
        search->spare[i].index = level;
        if (search->slots[level] >= 0 || (q->missing_aside && level == t->missing_level)) continue;
        search->slots[level] = 0;
        search->items[t->n_levels++] = (sx_ranked){level, level, 0};
    }
}

static sx_status count_levels(sx_search *search, tally *t) {
    const sx_question *q = &search->question;
    list_levels(search, t);
    sx_sort(search->items, search->items + t->n_levels, t->n_levels);
    SX_RESERVE(&search->arena, search->table, search->table_room, (t->n_levels + 1) * t->width);
    t->table = memset(search->table, 0, (size_t)(t->n_levels * t->width) * sizeof(double));
    for (int32_t i = 0; i < t->n_levels; i++) search->slots[search->items[i].index] = i;
    for (ptrdiff_t g = 0, i = 0; g < q->n_groups; g++)
        for (; i < q->groups[g].end; i++) {
            int32_t slot = search->slots[search->spare[i].index];
            if (slot < 0) continue;
            t->table[slot * t->width + g] += q->samples[i].weight;
            t->table[(slot + 1) * t->width - 1]++;
        }
    memset(search->totals, 0, (size_t)q->n_groups * sizeof(double));
    for (ptrdiff_t i = 0; i < t->n_levels; i++) {
        double *masses = t->table + i * t->width;
        for (int g = 0; g < q->n_groups; g++) {
            masses[g] *= q->groups[g].factor;
            masses[q->n_groups] += masses[g], search->totals[g] += masses[g];
        }
        t->total += mass_of(t, i), t->n_rows += rows_of(t, i);
        search->spare[i].index = search->items[i].index;
        search->slots[search->items[i].index] = -1;
    }
    return SX_OK;
}

/* The levels on one side so far, and the best step of a walk through subsets. */
typedef struct {
    double mass, best_gain;
    ptrdiff_t n_rows, best_step;
} subset_walk;

static void move_level(sx_search *search, const tally *t, ptrdiff_t i, int sign, ptrdiff_t step,
                       subset_walk *walk) {
    const sx_question *q = &search->question;
    for (int g = 0; g < q->n_groups; g++) search->left[g] += sign * t->table[i * t->width + g];
    walk->mass += sign * mass_of(t, i), walk->n_rows += sign * rows_of(t, i);
    if (walk->n_rows < q->min_leaf || t->n_rows - walk->n_rows < q->min_leaf) return;
    double gain = sx_gain(q, search->left, search->totals, walk->mass, t->total);
    if (gain > walk->best_gain + sx_tolerance(q)) walk->best_gain = gain, walk->best_step = step;
}

/* In Gray's order, so that each subset differs from the last by one level. */
static double try_every_subset(sx_search *search, const tally *t) {
    subset_walk walk = {0};
    for (unsigned step = 1; step < 1u << (t->n_levels - 1); step++) {
        int i = __builtin_ctz(step);
        move_level(search, t, i, (step ^ step >> 1) >> i & 1 ? 1 : -1, step, &walk);
    }
    for (ptrdiff_t i = 0; i < t->n_levels; i++)
        search->spare[i].tag = (walk.best_step ^ walk.best_step >> 1) >> i & 1;
    return walk.best_gain;
}

/* How far a level's class shares lie from the node's, along a direction. */
static double position(const sx_search *search, const tally *t, ptrdiff_t i, const double *along) {
    if (!(mass_of(t, i) > 0)) return 0;
    double sum = 0;
    for (int g = 0; g < search->question.n_groups; g++)
        sum +=
            along[g] * (t->table[i * t->width + g] / mass_of(t, i) - search->totals[g] / t->total);
    return sum;
}

/* Turns `along` towards the first principal component of the levels' class shares. */
static void step_to_component(sx_search *search, const tally *t, double *along) {
    const int n_groups = search->question.n_groups;
    double *next = memset(search->missing, 0, (size_t)n_groups * sizeof(double)), largest = 0;
    for (ptrdiff_t i = 0; i < t->n_levels; i++) {
        double at = position(search, t, i, along);
        for (int g = 0; g < n_groups; g++) next[g] += at * t->table[i * t->width + g];
    }
    for (int g = 0; g < n_groups; g++) largest = fmax(largest, fabs(next[g]));
    for (int g = 0; g < n_groups && largest > 0; g++) along[g] = next[g] / largest;
}

/* With two groups the best subset is a cut in this order. With more it is a heuristic. */
static double try_cuts_in_order(sx_search *search, const tally *t) {
    const int n_groups = search->question.n_groups;
    double *along = search->below;
    for (int g = 0; g < n_groups; g++) along[g] = -sqrt(g);
    for (int step = 0; step < POWER_STEPS && n_groups > 2; step++)
        step_to_component(search, t, along);
    sx_ranked *order = search->items;
    for (int32_t i = 0; i < t->n_levels; i++) /* as a float, so that rounding parts no ties */
        order[i] = (sx_ranked){(float)position(search, t, i, along), i, 0};
    sx_sort(order, order + t->n_levels, t->n_levels);
    subset_walk walk = {0};
    for (ptrdiff_t i = 0; i + 1 < t->n_levels; i++)
        move_level(search, t, order[i].index, 1, i + 1, &walk);
    for (ptrdiff_t i = 0; i < t->n_levels; i++)
        search->spare[order[i].index].tag = i >= walk.best_step;
    return walk.best_gain;
}

/* A surrogate sends each level where most of it went, and on a tie to the heavier side. */
static double follow_majorities(sx_search *search, const tally *t) {
    const sx_question *q = &search->question;
    double agreement = 0, tolerance = sx_tolerance(q);
    bool right_is_heavier = q->groups[1].weight > q->groups[0].weight + tolerance;
    for (ptrdiff_t i = 0; i < t->n_levels; i++) {
        const double *masses = t->table + i * t->width;
        double lead = masses[1] - masses[0];
        search->spare[i].tag = fabs(lead) <= tolerance ? right_is_heavier : lead > 0;
        agreement += masses[search->spare[i].tag];
    }
    return agreement;
}

/* The first level goes left, unless this is a surrogate. */
static void keep_subset(sx_search *search, const tally *t, double gain, sx_split *best) {
    const sx_ranked *levels = search->spare;
    int32_t flip = search->question.criterion != SX_AGREEMENT && levels[0].tag;
    double right = 0;
    for (ptrdiff_t i = 0; i < t->n_levels; i++) {
        search->entries[i] = 2 * levels[i].index + (levels[i].tag ^ flip);
        right += (levels[i].tag ^ flip) * mass_of(t, i);
    }
    bool has_missing = levels[t->n_levels - 1].index == t->missing_level;
    bool missing_right = has_missing ? search->entries[t->n_levels - 1] & 1
                                     : 2 * right > t->total + sx_tolerance(&search->question);
    search->n_entries = (int32_t)t->n_levels - has_missing;
    int32_t flags = SX_SUBSET | missing_right * SX_MISSING_RIGHT;
    *best = (sx_split){.gain = gain, .column = t->column, .flags = flags};
}

sx_status sx_try_subsets(sx_search *search, int32_t column, sx_split *best) {
    const sx_question *q = &search->question;
    tally t = {.column = column,
               .missing_level = search->bins->columns[column].n_levels,
               .width = q->n_groups + 2};
    SX_TRY(count_levels(search, &t));
    if (t.n_levels < 2 || !(t.total > 0)) return SX_OK;
    memset(search->left, 0, (size_t)q->n_groups * sizeof(double));
    /* A least leaf size can rule out the best cuts in order. With two classes rpart accepts that.
     */
    bool order_suffices = search->n_classes == 2 || (q->n_groups == 2 && q->min_leaf == 1);
    double gain;
    if (q->criterion == SX_AGREEMENT)
        gain = follow_majorities(search, &t);
    else if (!order_suffices && t.n_levels <= SX_MOST_ENUMERATED_LEVELS)
        gain = try_every_subset(search, &t);
    else
        gain = try_cuts_in_order(search, &t);
    if (gain > 0 && sx_beats(q, gain, column, 0, best)) keep_subset(search, &t, gain, best);
    return SX_OK;
}
