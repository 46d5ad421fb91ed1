/* The search for one node's best split, shared by the files of the builder. */
#ifndef SX_SEARCH_H
#define SX_SEARCH_H
#include <math.h>

#include "simd/screen.h"
#include "tree/grow.h"
#include "tree/sort.h"

enum { SX_MOST_ENUMERATED_LEVELS = 12 };

typedef struct {
    double gain;       /* or the agreement of a surrogate */
    int32_t column;    /* -1 while there is none; `gain` is then what a split has to beat */
    int32_t flags;     /* bits of the rule */
    double cut, below; /* `below` is the largest value that goes left */
    int32_t bin;       /* of that value */
    bool within_bin;   /* that bin also has values from the cut up */
} sx_split;

typedef struct {
    const sx_bins *bins;
    const sx_screen_kernels *kernels;
    bool between_bins;
    ptrdiff_t n_classes;
    sx_question question;
    sx_screen screen;
    sx_ranked *items, *spare;                /* room for every row, and for every level */
    double *left, *missing, *totals, *below; /* by group */
    int32_t *numeric;                        /* the columns to screen */
    int32_t *slots;                          /* by level; -1 between uses */
    int32_t *entries, n_entries;             /* of the subset that last became the best */
    double *table;                           /* by level and group */
    ptrdiff_t table_room;
    sx_arena arena;
} sx_search;

/* Release search->arena afterwards, whatever the status. */
sx_status sx_open_search(sx_search *search, const sx_tree_plan *plan);

/* Replaces `best` if one of these columns answers search->question better. */
sx_status sx_find_split(sx_run *run, sx_search *search, const int32_t *columns, ptrdiff_t n,
                        sx_split *best);

/* The same, for the cuts of one candidate and for the subsets of one category. */
void sx_try_cuts(sx_search *search, const sx_candidate *candidate, sx_split *best);
sx_status sx_try_subsets(sx_search *search, int32_t column, sx_split *best);

/* Whether no cut lies within a bin. */
static inline bool sx_is_whole(const sx_search *search, const sx_binned_column *column, int bin) {
    return search->between_bins || column->lowest[bin] == column->highest[bin];
}

/* Gains that differ by less are equal: sums of fractional weights round. */
static inline double sx_tolerance(const sx_question *question) { return 1e-12 * question->total; }

static inline bool sx_beats(const sx_question *question, double gain, int32_t column, double cut,
                            const sx_split *best) {
    double tolerance = sx_tolerance(question);
    if (gain > best->gain + tolerance) return true;
    if (!(gain >= best->gain - tolerance)) return false;
    return column < best->column || (column == best->column && cut < best->cut);
}

static inline double sx_entropy_term(double found, double expected) {
    return found > 0 && expected > 0 ? found * log(found / expected) : 0;
}

/* The score of sending left[g] of each group's totals[g] to the left, which is `l` of `total`. */
static inline double sx_gain(const sx_question *question, const double *left, const double *totals,
                             double l, double total) {
    if (question->criterion == SX_AGREEMENT)
        return sx_larger(left[0] + totals[1] - left[1], left[1] + totals[0] - left[0]);
    double r = total - l, share = l / total, sum = 0;
    if (!(l > sx_tolerance(question) && r > sx_tolerance(question))) return 0;
    if (question->criterion == SX_ENTROPY) {
        for (int g = 0; g < question->n_groups; g++)
            sum += sx_entropy_term(left[g], totals[g] * share) +
                   sx_entropy_term(totals[g] - left[g], totals[g] * (r / total));
        return sum;
    }
    for (int g = 0; g < question->n_groups; g++) {
        double excess = left[g] - totals[g] * share;
        sum += excess * excess;
    }
    return sum / (share * r);
}

#endif
