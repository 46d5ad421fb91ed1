/* The losses of gradient boosting, and their residuals: the directions of steepest descent. */
#ifndef SX_BOOSTING_RESIDUALS_H
#define SX_BOOSTING_RESIDUALS_H
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpu.h"

/* With scores f and true class y, a row loses log(sum over k of exp(f_k - f_y)), or else the sum
 * over k other than y of exp((f_k - f_y) / 2). Both are least where softmax(f) gives the true
 * probabilities. No residual is larger in size than its row's loss. */
typedef enum { SX_LOG_LOSS, SX_EXPONENTIAL_LOSS } sx_loss;

/* Two classes have one score, that of the second; the first's is 0. */
typedef struct {
    sx_loss loss;
    ptrdiff_t n_rows, n_scores;
    const int32_t *y;
    const double *weight;          /* NULL if all are 1 */
    const double *held_out_weight; /* NULL if all are 0 */
    double *scores, *residuals;    /* n_scores by n_rows */
} sx_boosted_rows;

/* The sums of the rows' losses times `weight`, and times `held_out_weight`. */
typedef struct {
    double training, held_out;
} sx_losses;

/* A row's Hessian over the size of its residual. Log loss is nearly straight where a row is far
 * on the wrong side; the floor keeps such a row from asking for a step longer than 4. */
#define SX_EXPONENTIAL_RATIO 0.5
#define SX_LEAST_RATIO 0.25
static inline double sx_hessian_ratio(sx_loss loss, double residual) {
    double exact = loss == SX_LOG_LOSS ? 1 - fabs(residual) : SX_EXPONENTIAL_RATIO;
    return exact > SX_LEAST_RATIO ? exact : SX_LEAST_RATIO;
}

typedef struct {
    /* Sets the residuals of rows [first, last), and returns their losses. */
    sx_losses (*evaluate)(const sx_boosted_rows *rows, ptrdiff_t first, ptrdiff_t last);
} sx_residual_kernels;

SX_DECLARE_KERNELS(sx_residual_kernels)

#endif
