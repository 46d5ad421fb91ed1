/* Rows in the order of their values. */
#ifndef SX_SORT_H
#define SX_SORT_H
#include <stdint.h>

#include "runtime/matrix.h"

typedef struct {
    double value;
    int32_t index, tag; /* the caller's own; they travel with the value */
} sx_ranked;

/* Stable and ascending. Requires no NaN, and room for n items in `spare`. O(n). */
void sx_sort(sx_ranked *items, sx_ranked *spare, ptrdiff_t n);

/* Sorts the rows where a column is not missing, with the row as `index`, and returns their number.
 * Both arrays need room for every row. */
ptrdiff_t sx_sort_column(const double *values, ptrdiff_t n_rows, sx_ranked *items,
                         sx_ranked *spare);

/* A finite cut with below < cut <= above, midway where float64 has a value between them. */
static inline double sx_cut_between(double below, double above) {
    double middle = below / 2 + above / 2;
    return middle > below && middle <= above ? middle : above;
}

#endif
