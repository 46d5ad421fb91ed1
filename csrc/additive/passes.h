/* The passes over the rows that fit a two-class additive model and predict with it. Z stands for
 * the basis's columns, and vectors and square matrices have sx_basis_width of them. */
#ifndef SX_PASSES_H
#define SX_PASSES_H
#include "additive/basis.h"
#include "runtime/run.h"

typedef struct {
    sx_basis basis;
    sx_matrix x;      /* finite */
    const uint8_t *y; /* 0 or 1 */
    const double *weight;
} sx_additive_rows;

/* At the log-odds Z coef, sets the deviance and score = Z' weight (y - mu). Unless `half` is NULL,
 * half + half' is then the information, Z' diag(weight mu (1 - mu)) Z. */
sx_status sx_additive_likelihood(sx_run *run, const sx_additive_rows *rows, const double *coef,
                                 double *deviance, double *score, double *half);

/* Sets the gradient by coef of trace(symmetric information). With the inverse of the penalised
 * information for `symmetric`, it is the gradient of that matrix's log determinant. */
sx_status sx_additive_trace_gradient(sx_run *run, const sx_additive_rows *rows, const double *coef,
                                     const double *symmetric, double *gradient);

/* Sets scores (n_rows by n_models) to Z coef', where coef has a row per model. */
sx_status sx_additive_scores(sx_run *run, const sx_basis *basis, const sx_matrix *x,
                             const double *coef, ptrdiff_t n_models, double *scores);

#endif
