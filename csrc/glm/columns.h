/* A copy of a design by columns, each dense or sparse, for coordinate descent. Every fold of a
 * cross-validation reads the one copy. */
#ifndef SX_COLUMNS_H
#define SX_COLUMNS_H
#include "glm/design.h"

/* A dense column can be read to the end of its last strip (sweeps.h), and is finite there. */
typedef struct {
    const double *values;
    const int32_t *rows; /* ascending; NULL if the values are of the rows from `first` on */
    ptrdiff_t first, count;
} sx_column;

typedef struct {
    ptrdiff_t n_rows, n_columns; /* the last column is the intercept's, all ones */
    sx_column *columns;
    /* If the design has many numbers, which begin at column `first_number`, SX_COARSE_UNIT times
     * them rounded, in the groups of sweeps.h; or else NULL. */
    ptrdiff_t first_number;
    int32_t *coarse;
} sx_columns;

enum { SX_COARSE_UNIT = 32767 };

/* Copies the design into the arena. Requires z to lie within [-1, 1]. `centre` is subtracted from
 * the sparse columns, which stay sparse where it is 0. */
sx_status sx_copy_columns(sx_run *run, sx_arena *arena, const sx_design *design,
                          const double *centre, sx_columns *z);

/* The entries in rows [first, end). */
sx_column sx_column_part(const sx_column *column, ptrdiff_t first, ptrdiff_t end);

/* The vectors of these have an entry for every row. */
double sx_column_dot(sx_level level, const sx_column *z, const double *other);
double sx_column_squares(sx_level level, const sx_column *z, const double *weight);
/* to += factor * z */
void sx_column_add(sx_level level, double factor, const sx_column *z, double *to);
/* to += factor * weight * z */
void sx_column_add_weighted(sx_level level, double factor, const sx_column *z, const double *weight,
                            double *to);

#endif
