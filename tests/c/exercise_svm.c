#include <math.h>

#include "harness.h"
#include "svm/dual.h"
#include "svm/expansion.h"
#include "svm/gram.h"
#include "svm/pairs.h"

enum { FEW = 150, MANY = 4500, N_COLUMNS = 3 };
static const double TOLERANCE = 1e-3, CENTER[N_COLUMNS] = {0}, SCALE[N_COLUMNS] = {1, 1, 1};

static double x[MANY][N_COLUMNS], y[MANY], bound[MANY], coefficient[MANY], residual[MANY];
static double table[FEW][FEW], cells[FEW][2], sums[MANY], factors[MANY];
static ptrdiff_t rows[MANY], support[MANY];

static void make_data(void) {
    for (ptrdiff_t i = 0; i < MANY; i++) {
        rows[i] = i;
        y[i] = i % 2 ? 1 : -1;
        for (int k = 0; k < N_COLUMNS; k++) x[i][k] = sin((double)(i * (k + 3) + k)) + 0.9 * y[i];
    }
    for (ptrdiff_t i = 0; i < FEW; i++) {
        cells[i][0] = cells[i][1] = (double)i;
        for (ptrdiff_t j = 0; j < FEW; j++) table[i][j] = exp(-fabs(x[i][0] - x[j][0]));
    }
}

/* The expansion finds the residuals afresh. */
static sx_status check_solution(sx_run *run, const sx_kernel *kernel, const sx_points *points) {
    ptrdiff_t starts[2] = {0, 0};
    for (ptrdiff_t i = 0; i < points->n; i++) {
        support[starts[1]] = i;
        factors[starts[1]] = coefficient[i];
        starts[1] += coefficient[i] != 0;
    }
    sx_expansion expansion = {*points, 1, starts, rows, factors};
    expansion.vectors.rows = support;
    expansion.vectors.n = starts[1];
    SX_TRY(sx_expand(run, kernel, &expansion, points, sums));
    double max_up = -INFINITY, min_low = INFINITY;
    for (ptrdiff_t i = 0; i < points->n; i++) {
        double alpha = y[i] * coefficient[i];
        CHECK(alpha >= 0 && alpha <= bound[i] && fabs(y[i] - sums[i] - residual[i]) < 1e-9);
        if (y[i] > 0 ? alpha < bound[i] : alpha > 0) max_up = fmax(max_up, residual[i]);
        if (y[i] > 0 ? alpha > 0 : alpha < bound[i]) min_low = fmin(min_low, residual[i]);
    }
    CHECK(max_up - min_low <= TOLERANCE);
    return SX_OK;
}

static sx_status solve_two_costs(sx_run *run, sx_kernel kernel, sx_points points,
                                 double cache_bytes) {
    sx_arena arena = {0};
    sx_dual *dual;
    sx_status status = kernel.single ? sx_pack_rows(run, &arena, &points) : SX_OK;
    if (status == SX_OK)
        status = sx_dual_open(run, &arena, &kernel, &points, y, cache_bytes, &dual);
    for (int warm = 0; warm < 2 && status == SX_OK; warm++) {
        for (ptrdiff_t i = 0; i < points.n; i++) bound[i] = warm ? 3 : 1;
        sx_dual_settings settings = {bound, 3 * warm, TOLERANCE, 1000000};
        sx_dual_solution solution = {.coefficient = coefficient, .residual = residual};
        status = sx_dual_solve(run, dual, &settings, &solution);
        if (status == SX_OK) CHECK(solution.outcome == SX_SOLVED);
    }
    sx_release(&arena);
    return status == SX_OK ? check_solution(run, &kernel, &points) : status;
}

/* Three classes of 20 rows, at two costs, with a fold that lacks the last class. */
static sx_status solve_three_classes(sx_run *run, sx_points points) {
    enum { N = 60, N_COSTS = 2, N_PAIRS = 3 };
    static const ptrdiff_t starts[] = {0, 20, 40, N};
    static const sx_class_pair pairs[] = {{2, 1, 2}, {0, 0, 1}, {1, 0, 2}};
    double weights[2][N], coefficients[N_COSTS][2][N], scores[2][N_COSTS][2][N];
    double intercepts[N_COSTS * N_PAIRS], violations[N_COSTS * N_PAIRS], costs[] = {0.5, 20};
    uint8_t single[N_COSTS * N_PAIRS], outcomes[N_PAIRS] = {0};
    for (int i = 0; i < N; i++) weights[0][i] = 1, weights[1][i] = i < 40 && i % 3;
    points.n = points.x.n_rows = N;
    sx_kernel kernel = {.kind = SX_GAUSSIAN, .single = true};
    /* The tolerance is too fine for float32. */
    sx_pairs_problem problem = {kernel, points,  3, starts, pairs, *weights, 2,
                                costs,  N_COSTS, 1, 1,      1e-8,  1e6,      true};
    sx_pairs_solution solution = {**coefficients, ***scores, intercepts,
                                  violations,     single,    outcomes};
    SX_TRY(sx_solve_pairs(run, &problem, &solution));
    for (int k = 0; k < N_COSTS * N_PAIRS; k++)
        CHECK(violations[k] <= 1e-8 && !single[k] && outcomes[k % N_PAIRS] == SX_SOLVED);
    double total = 0;
    for (int i = 0; i < 40; i++) total += coefficients[1][0][i];
    CHECK(fabs(total) < 1e-9 && scores[1][1][1][50] == scores[0][1][1][50]);
    return SX_OK;
}

sx_status exercise(sx_run *run) {
    if (y[0] == 0) make_data();
    sx_points few = {{*x, MANY, N_COLUMNS, N_COLUMNS, 1}, rows, FEW, CENTER, SCALE, 1, NULL},
              many = few;
    sx_points in_table = {{*cells, FEW, 2, 2, 1}, rows, FEW, CENTER, SCALE, 1, NULL};
    many.n = MANY; /* enough to shrink */
    sx_kernel polynomial = {.kind = SX_POLYNOMIAL, .degree = 2, .offset = 1};
    sx_kernel tabulated = {.kind = SX_TABULATED, .table = {*table, FEW, FEW, FEW, 1}};
    SX_TRY(solve_three_classes(run, few));
    SX_TRY(solve_two_costs(run, polynomial, few, 4000));
    SX_TRY(solve_two_costs(run, tabulated, in_table, 1e6));
    SX_TRY(solve_two_costs(run, (sx_kernel){.kind = SX_LINEAR}, few, 0));
    return solve_two_costs(run, (sx_kernel){.kind = SX_GAUSSIAN, .single = true}, many, 1e8);
}
