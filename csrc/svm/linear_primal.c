#include "svm/linear_primal.h"

#include <string.h>

#include "runtime/arena.h"
#include "simd/lbfgs.h"
#include "svm/row_products.h"

enum { VALUES_PER_POLL = 1 << 20 };

typedef struct {
    sx_run *run;
    const sx_linear_svm_problem *problem;
    ptrdiff_t positive;
} primal;

static sx_status evaluate(void *data, const double *w, double *value, double *gradient) {
    const primal *job = data;
    const sx_linear_svm_problem *problem = job->problem;
    const sx_dense_kernels *dense = sx_dense_kernels_at(job->run->level);
    const sx_row_matrix *x = &problem->x;
    ptrdiff_t p = x->n_columns;
    double at_origin = w[p] - dense->dot(w, problem->centre, p), loss = 0, total_derivative = 0;
    memcpy(gradient, w, (size_t)(p + 1) * sizeof *w);
    for (ptrdiff_t i = 0, work = 0; i < x->n_rows; i++) {
        ptrdiff_t start = sx_row_start(x, i), n = sx_row_start(x, i + 1) - start;
        if ((work += n + 8) >= VALUES_PER_POLL) {
            if (sx_stopped(job->run)) return SX_STOPPED;
            work = 0;
        }
        double y = problem->y[i] == job->positive ? 1 : -1;
        double slack = 1 - y * (sx_row_dot(dense, x, start, n, w) + at_origin);
        if (slack <= 0) continue;
        double derivative = -2 * problem->cost[i] * slack * y; /* by the row's score */
        loss += problem->cost[i] * slack * slack;
        total_derivative += derivative;
        sx_row_add(dense, x, start, n, derivative, gradient);
    }
    dense->add_multiple(-total_derivative, problem->centre, p, gradient);
    gradient[p] += total_derivative;
    *value = dense->dot(w, w, p + 1) / 2 + loss;
    return sx_stopped(job->run) ? SX_STOPPED : SX_OK;
}

sx_status sx_finish_in_primal(sx_run *run, const sx_linear_svm_problem *problem, ptrdiff_t positive,
                              double *coefficients, double *objective, double *gap) {
    ptrdiff_t size = problem->x.n_columns + 1;
    primal job = {run, problem, positive};
    sx_objective function = {evaluate, &job, size, NULL};
    sx_stopping stopping = {
        .max_iterations = (ptrdiff_t)(problem->most_steps / problem->x.n_rows),
        .gradient_tolerance = problem->tolerance,
        .uncounted = true,
    };
    sx_minimum minimum;
    SX_TRY(sx_lbfgs(run, &function, &stopping, coefficients, &minimum));
    sx_arena arena = {0};
    double *gradient = SX_TAKE(&arena, double, size);
    sx_status status = gradient ? evaluate(&job, coefficients, objective, gradient) : SX_NO_MEMORY;
    if (status == SX_OK) *gap = sx_dense_kernels_at(run->level)->dot(gradient, gradient, size) / 2;
    sx_release(&arena);
    return status;
}
