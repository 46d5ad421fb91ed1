/* Products with one tile of an additive model's rows, each a short list of runs of four numbers. */
#ifndef SX_SPLINES_H
#define SX_SPLINES_H
#include "additive/basis.h"
#include "simd/tiles.h"

/* Row i is zero but for count[i] runs. Run k lies at slot i * n_slots + k: it begins at column
 * first[slot], and its numbers at values[4 * slot]. The runs of a row ascend and do not overlap. */
typedef struct {
    ptrdiff_t n_rows, n_slots;
    double *values;
    int32_t *first;
    int32_t count[SX_TILE_ROWS];
} sx_runs;

/* The doubles of scratch that `expand` needs. */
static inline ptrdiff_t sx_runs_scratch(const sx_basis *basis) {
    return (sx_linear_groups(basis) + basis->n_smooth) * (4 * SX_TILE_ROWS + SX_TILE_ROWS / 2);
}

/* Arrays of a number per row have SX_TILE_ROWS of them. A square matrix has `width` columns. */
typedef struct {
    void (*expand)(const sx_basis *basis, const sx_matrix *x, ptrdiff_t first_row, ptrdiff_t n_rows,
                   double *scratch, sx_runs *rows);
    /* scores[i] = row i . coef */
    void (*score)(const sx_runs *rows, const double *coef, double *scores);
    /* Returns the deviance at the log-odds eta, and sets its derivatives by eta, over -2, 2 and 2.
     */
    double (*differentiate)(const double *eta, const double *y, const double *weight,
                            double *residual, double *hessian, double *third);
    /* sums += the sum of factors[i] row i */
    void (*add_rows)(const sx_runs *rows, const double *factors, double *sums);
    /* `add_rows` of the residuals, while half + half' gains the sum of hessian[i] (row i)' (row i)
     */
    void (*add_products)(const sx_runs *rows, const double *residual, const double *hessian,
                         double *sums, double *half, ptrdiff_t width);
    /* forms[i] = (row i) symmetric (row i)' */
    void (*quadratic_forms)(const sx_runs *rows, const double *symmetric, ptrdiff_t width,
                            double *forms);
} sx_spline_kernels;

SX_DECLARE_KERNELS(sx_spline_kernels)

#endif
