/* The input of one split search: a node's rows, in the groups that a split should separate. */
#ifndef SX_SPLIT_PROBLEM_H
#define SX_SPLIT_PROBLEM_H
#include "tree/plan.h"

typedef struct {
    double weight;
    int32_t row, label;
} sx_sample;

/* Arrays of samples end in so many spare ones, which are read in vain and hold any row. */
enum { SX_SPARE_SAMPLES = 8 };

/* A class, or for surrogates a side. Its samples follow those of the group before. */
typedef struct {
    ptrdiff_t end;
    double weight, factor; /* a sample counts its weight times the factor */
    int32_t label;
} sx_group;

typedef struct {
    const sx_sample *samples;
    const sx_group *groups;
    ptrdiff_t n_rows;
    /* Sizes are in rows, or with `counts_cases` in the cases that their weights count. */
    ptrdiff_t size, min_leaf;
    bool counts_cases;
    int n_groups;
    double total, lightest, heaviest; /* of all, and of one row or case; with the factors */
    bool integral;                    /* every sample counts a whole number */
    sx_criterion criterion;
    bool missing_aside;   /* a column is judged on the rows that have it */
    const int32_t *tally; /* of all numeric columns, as in tallies.h; or NULL */
} sx_split_problem;

enum { SX_MOST_UNITS = 1000000000 }; /* leaves room in an int32 for rounding up */

static inline bool sx_has_whole_masses(const sx_split_problem *problem) {
    return problem->integral && problem->total <= SX_MOST_UNITS;
}

static inline ptrdiff_t sx_size_of(const sx_split_problem *problem, double weight) {
    return problem->counts_cases ? (ptrdiff_t)weight : 1;
}

/* Unlike fmin and fmax, these become one instruction. */
static inline double sx_smaller(double a, double b) { return a < b ? a : b; }
static inline double sx_larger(double a, double b) { return a > b ? a : b; }

/* The bin of a cell is at start[row * row_step + column * column_step]. */
typedef struct {
    const uint8_t *start;
    ptrdiff_t row_step, column_step;
} sx_bin_view;

/* Picks the copy of the bins in which a node of n_rows touches the fewest cache lines. */
static inline sx_bin_view sx_bin_view_for(const sx_bins *bins, ptrdiff_t n_rows) {
    if (n_rows * 8 > bins->x.n_rows || !bins->by_row)
        return (sx_bin_view){bins->by_column, 1, bins->x.n_rows};
    return (sx_bin_view){bins->by_row, bins->x.n_columns, 1};
}

#endif
