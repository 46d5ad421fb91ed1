/* A split, and the working memory that the searches for one share. */
#ifndef SX_SPLITTER_H
#define SX_SPLITTER_H
#include "tree/criterion.h"
#include "tree/levels.h"
#include "tree/screen.h"
#include "tree/sort.h"
#include "tree/sorted_screen.h"
#include "tree/store.h"

typedef struct {
    double gain;       /* or the agreement of a surrogate */
    int32_t column;    /* -1 while there is none; `gain` is then what a split has to beat */
    int32_t flags;     /* bits of the rule */
    double cut, below; /* `below` is the largest value that goes left */
    int32_t bin;       /* of that value */
    bool within_bin;   /* that bin also has values from the cut up */
    bool is_ranked;    /* see sorted_split.h */
} sx_split;

typedef struct {
    const sx_bins *bins;
    sx_level level;
    const sx_screen_kernels *kernels;
    bool between_bins, guards_categories, has_categories;
    ptrdiff_t n_classes;
    sx_split_problem problem;
    sx_screen screen, *helpers; /* see sx_tree_plan */
    int n_helpers;
    sx_sorted_screen sorted;
    ptrdiff_t most_sorted;                   /* the rows that it has room for */
    int n_sorted_lanes;                      /* of its last batch */
    sx_ranked *items, *spare;                /* room for every row */
    double *left, *missing, *totals, *below; /* by group */
    /* Each sample's bin in the column last tried by sx_try_cuts, and in the last to be the best. */
    uint8_t *codes, *best_codes;
    double step_down[2 * (SX_MISSING_BIN + 1)]; /* ones, and then as many zeros */
    int32_t *numeric;                           /* the columns to screen */
    int32_t *entries, n_entries;                /* of the subset that last became the best */
    sx_level_table table;
    ptrdiff_t n_uninformative; /* counts the categories tried that did no better than chance */
    sx_arena arena;
} sx_splitter;

/* Whether no cut lies within a bin. */
static inline bool sx_is_indivisible(const sx_splitter *splitter, const sx_binned_column *column,
                                     int bin) {
    return splitter->between_bins || column->lowest[bin] == column->highest[bin];
}

/* Of equal gains, the first column wins, and then the lowest cut. */
static inline bool sx_beats(const sx_split_problem *problem, double gain, int32_t column,
                            double cut, const sx_split *best) {
    double tolerance = sx_tolerance(problem);
    if (gain > best->gain + tolerance) return true;
    if (!(gain >= best->gain - tolerance)) return false;
    return column < best->column || (column == best->column && cut < best->cut);
}

/* Whether nothing can gain more. */
static inline bool sx_is_perfect(const sx_split_problem *problem, const sx_split *split) {
    if (problem->n_groups != 2 || problem->criterion != SX_GINI) return false;
    double first = problem->groups[0].weight * problem->groups[0].factor;
    return split->gain >= 2 * first * (1 - first / problem->total) - sx_tolerance(problem) / 2;
}

/* The bits of a cut's rule; the arguments are as for sx_gain. Missing values keep the side that
 * `flags` gives them, or if the node has none, go to the heavier one. */
static inline int32_t sx_flags_of_cut(const sx_split_problem *problem, const double *left,
                                      const double *totals, double l, double total,
                                      bool has_missing, int32_t flags) {
    if (problem->criterion == SX_AGREEMENT)
        return 2 * (left[0] - left[1]) < totals[0] - totals[1] ? SX_REVERSED : 0;
    return !has_missing && 2 * l < total - sx_tolerance(problem) ? SX_MISSING_RIGHT : flags;
}

#endif
