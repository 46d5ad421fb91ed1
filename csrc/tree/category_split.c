#include "tree/category_split.h"

#include <string.h>

enum { MOST_ENUMERATED_LEVELS = 12, MOST_UNGUARDED_LEVELS = 8, POWER_STEPS = 20 };

/* A guarded level is ordered as if it had this many more rows, with the node's class shares. */
static const double PRIOR_ROWS = 7;

/* The best division found. The sides of the levels are in their table. */
typedef struct {
    double gain;
    bool places_unseen, unseen_go_right; /* levels that the node lacks */
} division;

/* The levels on one side so far, and the best step of a walk through subsets. */
typedef struct {
    double mass, best_gain;
    ptrdiff_t size, best_step;
} subset_walk;

static void move_level(sx_splitter *splitter, const sx_level_sums *level, int sign, ptrdiff_t step,
                       subset_walk *walk) {
    const sx_split_problem *problem = &splitter->problem;
    const sx_level_table *table = &splitter->table;
    for (int g = 0; g < problem->n_groups; g++) splitter->left[g] += sign * level->masses[g];
    walk->mass += sign * level->mass, walk->size += sign * level->size;
    if (walk->size < problem->min_leaf || table->size - walk->size < problem->min_leaf) return;
    double gain = sx_gain(problem, splitter->left, table->totals, walk->mass, table->total);
    if (gain > walk->best_gain + sx_tolerance(problem))
        walk->best_gain = gain, walk->best_step = step;
}

/* In Gray's order, so that each subset differs from the last by one level. */
static division try_every_subset(sx_splitter *splitter) {
    sx_level_table *table = &splitter->table;
    subset_walk walk = {0};
    for (unsigned step = 1; step < 1u << (table->n_levels - 1); step++) {
        int i = __builtin_ctz(step);
        move_level(splitter, &table->levels[i], (step ^ step >> 1) >> i & 1 ? 1 : -1, step, &walk);
    }
    for (ptrdiff_t i = 0; i < table->n_levels; i++)
        table->levels[i].goes_right = (walk.best_step ^ walk.best_step >> 1) >> i & 1;
    return (division){.gain = walk.best_gain};
}

/* How far a level's class shares lie from the node's, along a direction. */
static double position(const sx_splitter *splitter, const sx_level_sums *level,
                       const double *along) {
    if (!(level->mass > 0)) return 0;
    double sum = 0;
    for (int g = 0; g < splitter->problem.n_groups; g++)
        sum += along[g] * (level->masses[g] / level->mass - splitter->totals[g]);
    return sum;
}

/* Turns `along` towards the first principal component of the levels' class shares. */
static void step_to_component(sx_splitter *splitter, double *along) {
    const sx_level_table *table = &splitter->table;
    const int n_groups = splitter->problem.n_groups;
    double *next = memset(splitter->missing, 0, (size_t)n_groups * sizeof(double)), largest = 0;
    for (const sx_level_sums *level = table->levels; level < table->levels + table->n_levels;
         level++) {
        double at = position(splitter, level, along);
        for (int g = 0; g < n_groups; g++) next[g] += at * level->masses[g];
    }
    for (int g = 0; g < n_groups; g++) largest = sx_larger(largest, fabs(next[g]));
    for (int g = 0; g < n_groups && largest > 0; g++) along[g] = next[g] / largest;
}

/* With two groups and no prior, the best subset is a cut in this order. Otherwise it is a
 * heuristic. A prior draws each level towards the node's shares, and puts a level with no rows
 * right there. */
static division try_cuts_in_order(sx_splitter *splitter, double prior_mass) {
    sx_level_table *table = &splitter->table;
    const int n_groups = splitter->problem.n_groups;
    const ptrdiff_t n = table->n_levels;
    double *along = splitter->below;
    for (int g = 0; g < n_groups; g++)
        along[g] = -sqrt(g), splitter->totals[g] = table->totals[g] / table->total;
    for (int step = 0; step < POWER_STEPS && n_groups > 2; step++)
        step_to_component(splitter, along);
    sx_ranked *order = table->order;
    for (int32_t i = 0; i < n; i++) {
        const sx_level_sums *level = &table->levels[i];
        double at = position(splitter, level, along);
        if (prior_mass > 0) at *= level->mass / (level->mass + prior_mass);
        order[i] = (sx_ranked){(float)at, i, 0}; /* as a float, so that rounding breaks no tie */
    }
    sx_sort(order, order + n, n);
    subset_walk walk = {0};
    for (ptrdiff_t i = 0; i + 1 < n; i++)
        move_level(splitter, &table->levels[order[i].index], 1, i + 1, &walk);
    ptrdiff_t n_left = walk.best_step;
    for (ptrdiff_t i = 0; i < n; i++) table->levels[order[i].index].goes_right = i >= n_left;
    bool cut_is_negative = n_left && order[n_left - 1].value + order[n_left].value < 0;
    return (division){walk.best_gain, prior_mass > 0, cut_is_negative};
}

/* A surrogate sends each level where most of it went, and on a tie to the heavier side. */
static division follow_majorities(sx_splitter *splitter) {
    const sx_split_problem *problem = &splitter->problem;
    sx_level_table *table = &splitter->table;
    double agreement = 0, tolerance = sx_tolerance(problem);
    bool right_is_heavier = problem->groups[1].weight > problem->groups[0].weight + tolerance;
    for (sx_level_sums *level = table->levels; level < table->levels + table->n_levels; level++) {
        double lead = level->masses[1] - level->masses[0];
        level->goes_right = fabs(lead) <= tolerance ? right_is_heavier : lead > 0;
        agreement += level->masses[level->goes_right];
    }
    return (division){.gain = agreement};
}

static division divide_levels(sx_splitter *splitter, bool guarded) {
    const sx_split_problem *problem = &splitter->problem;
    const sx_level_table *table = &splitter->table;
    if (problem->criterion == SX_AGREEMENT) return follow_majorities(splitter);
    memset(splitter->left, 0, (size_t)problem->n_groups * sizeof(double));
    if (guarded)
        return try_cuts_in_order(splitter, PRIOR_ROWS * table->total / (double)table->size);
    /* A least leaf size can rule out the best cut in order and still allow a better subset. With
     * two classes rpart accepts that loss, and so do we. */
    bool order_suffices =
        splitter->n_classes == 2 || (problem->n_groups == 2 && problem->min_leaf == 1);
    if (order_suffices || table->n_levels > MOST_ENUMERATED_LEVELS)
        return try_cuts_in_order(splitter, 0);
    return try_every_subset(splitter);
}

/* The first level goes left, unless this is a surrogate. */
static void keep_subset(sx_splitter *splitter, int32_t column, division found, sx_split *best) {
    const sx_level_table *table = &splitter->table;
    const sx_level_sums *levels = table->levels, *last = levels + table->n_levels - 1;
    bool flip = splitter->problem.criterion != SX_AGREEMENT && levels[0].goes_right;
    double right = 0;
    for (ptrdiff_t i = 0; i < table->n_levels; i++) {
        splitter->entries[i] = 2 * levels[i].code + (levels[i].goes_right ^ flip);
        right += (levels[i].goes_right ^ flip) * levels[i].mass;
    }
    bool has_missing = last->code == table->missing_code;
    bool missing_right = 2 * right > table->total + sx_tolerance(&splitter->problem);
    if (found.places_unseen) missing_right = found.unseen_go_right ^ flip;
    if (has_missing) missing_right = last->goes_right ^ flip;
    splitter->n_entries = (int32_t)table->n_levels - has_missing;
    int32_t flags = SX_SUBSET | missing_right * SX_MISSING_RIGHT;
    *best = (sx_split){.gain = found.gain, .column = column, .flags = flags};
}

void sx_try_subsets(sx_splitter *splitter, int32_t column, sx_split *best) {
    const sx_split_problem *problem = &splitter->problem;
    sx_level_table *table = &splitter->table;
    sx_count_levels(table, problem, splitter->bins, column);
    if (table->n_levels < 2 || !(table->total > 0)) return;
    bool guarded = splitter->guards_categories && table->missing_code > MOST_UNGUARDED_LEVELS;
    double real_share = 1;
    if (splitter->guards_categories) {
        sx_level_anova anova = sx_analyse_levels(table, problem);
        splitter->n_uninformative += anova.between <= anova.by_chance + 2 * anova.std;
        if (guarded) real_share = 1 - anova.by_chance / anova.between;
        /* No division in two gains more than a branch for each level would. That bound is
         * on the Gini scale; the share serves the entropy too. */
        double least = problem->criterion == SX_GINI ? best->gain - 2 * sx_tolerance(problem) : 0;
        if (!(anova.between * real_share >= least)) return;
    }
    division found = divide_levels(splitter, guarded);
    found.gain *= real_share;
    if (found.gain > 0 && sx_beats(problem, found.gain, column, 0, best))
        keep_subset(splitter, column, found, best);
}
