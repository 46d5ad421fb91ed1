/* The columns z = (x - centre) * scale of a penalised problem, each dense or sparse. Every fold of
 * a cross-validation reads the one copy. */
#ifndef SX_COLUMNS_H
#define SX_COLUMNS_H
#include "runtime/arena.h"
#include "runtime/matrix.h"
#include "runtime/run.h"

typedef struct {
    const double *values;
    const int32_t *rows; /* ascending; NULL if the values are of the rows from `first` on */
    ptrdiff_t first, count;
} sx_column;

typedef struct {
    ptrdiff_t n_rows, n_columns; /* the last column is the intercept's, all ones */
    sx_column *columns;
    /* Of a wide dense matrix, SX_COARSE_UNIT z rounded, in the groups of sweeps.h; or else NULL. */
    int32_t *coarse;
} sx_columns;

enum { SX_COARSE_UNIT = 32767 };

/* Compressed sparse columns, the rows of each ascending. */
typedef struct {
    ptrdiff_t n_rows, n_columns;
    const double *values;
    const int32_t *rows;
    const int64_t *starts;
} sx_sparse;

/* Both copy x into the arena, and require z to lie within [-1, 1]. A column of a sparse x stays
 * sparse if its centre is 0. */
sx_status sx_dense_columns(sx_run *run, sx_arena *arena, const sx_matrix *x, const double *centre,
                           const double *scale, sx_columns *z);
sx_status sx_sparse_columns(sx_run *run, sx_arena *arena, const sx_sparse *x, const double *centre,
                            const double *scale, sx_columns *z);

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
