#include <math.h>
#include <string.h>

#include "glm/cholesky.h"
#include "glm/irls.h"
#include "glm/newton.h"
#include "glm/path.h"
#include "glm/products.h"
#include "glm/ranges.h"
#include "glm/scores.h"
#include "harness.h"

enum { TALL = 531, NARROW = 5, SHORT = 21, WIDE = 203, MOST_SCORES = 3, N_ALPHAS = 3 };
enum { N_INDICATORS = 5, MOST_WIDTH = N_INDICATORS + NARROW + 1, SIDE = 32 };

static double cells[SHORT * WIDE], weight[TALL], centre[WIDE], ones[WIDE];
static int32_t y[TALL];

/* Values in [-1/2, 1/2), most of them 0 in the odd columns, and labels that lean on the first. */
static sx_matrix make_rows(ptrdiff_t n, ptrdiff_t p, ptrdiff_t n_scores) {
    uint32_t state = 1;
    for (ptrdiff_t at = 0; at < n * p; at++) {
        state = state * 1664525u + 1013904223u;
        cells[at] = at % p % 2 && (state >> 8) % 8 ? 0 : state * 0x1p-32 - 0.5;
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        y[i] = (int32_t)(i % 3 ? cells[i * p] > 0 : i / 3 % sx_max(n_scores, 2));
        weight[i] = 1.0 / (double)n;
    }
    for (ptrdiff_t j = 0; j < WIDE; j++) centre[j] = j % 50 ? 0 : 0.01, ones[j] = 1;
    return (sx_matrix){cells, n, p, p, 1};
}

static sx_status survey(sx_run *run) {
    sx_matrix matrix = make_rows(TALL, NARROW, 1);
    sx_table_part part = {matrix.values, SX_FLOAT64, NARROW, NARROW, 1};
    sx_table x = {TALL, NARROW, 1, &part};
    double ranges[3 * NARROW], sums[2 * NARROW], products[NARROW * NARROW], shift[2 * NARROW] = {0};
    SX_TRY(sx_column_ranges(run, &x, weight, 1, ranges));
    SX_TRY(
        sx_cross_products(run, &(sx_centred_rows){x, y, weight, 2, shift, ones}, sums, products));
    for (int j = 0; j < NARROW; j++) {
        CHECK(ranges[j] < -0.4 && ranges[NARROW + j] > 0.4);
        CHECK(fabs(sums[j] + sums[NARROW + j] - ranges[2 * NARROW + j]) < 1e-14);
    }
    double scores[TALL], first[NARROW] = {2}, intercept = 1;
    SX_TRY(sx_linear_scores(run, &x, &(sx_linear_model){1, shift, first, &intercept}, scores));
    CHECK(scores[TALL - 1] == 2 * cells[(TALL - 1) * NARROW] + 1);
    return SX_OK;
}

/* The matrix is 0.5^|i - j|. Its variables come in two ways, and one goes again. */
static sx_status factorise(sx_run *run) {
    enum { SIZE = 45, STRIDE = 48, GONE = 7 };
    static double square[STRIDE * STRIDE];
    double work[SIZE], x[SIZE];
    sx_cholesky factor = {square, SIZE - 3, .stride = STRIDE};
    for (int i = 0; i < SIZE; i++)
        for (int j = i; j < factor.size; j++) square[i * STRIDE + j] = pow(0.5, j - i);
    SX_TRY(sx_factorise(run, &factor, work));
    sx_leave_out(run->level, &factor, GONE);
    for (int j = SIZE - 3; j < SIZE; j++) {
        for (int i = 0; i <= j; i++) square[i * STRIDE + j] = pow(0.5, j - i);
        sx_grow_factor(run->level, &factor, work);
    }
    for (int i = 0; i < SIZE; i++) x[i] = i;
    sx_solve(run->level, &factor, x);
    CHECK(x[GONE] == 0);
    for (int i = 0; i < SIZE; i++) {
        double sum = 0;
        for (int j = 0; j < SIZE; j++) sum += pow(0.5, fabs((double)(i - j))) * x[j];
        CHECK(i == GONE || fabs(sum - i) < 1e-12);
    }
    return SX_OK;
}

/* The first n_sparse columns as a sparse matrix, and the others as numbers. */
static sx_design split_columns(const sx_matrix *x, ptrdiff_t n_sparse) {
    static double values[SHORT * WIDE];
    static int32_t columns[SHORT * WIDE];
    static int64_t starts[TALL + 1];
    static sx_table_part part;
    for (ptrdiff_t i = 0, count = 0; i < x->n_rows; starts[++i] = count)
        for (int32_t j = 0; j < n_sparse; j++)
            if (*sx_cell(x, i, j) != 0) values[count] = *sx_cell(x, i, j), columns[count++] = j;
    part =
        (sx_table_part){x->values + n_sparse, SX_FLOAT64, x->n_columns - n_sparse, x->n_columns, 1};
    sx_design design = {n_sparse, .numbers = {x->n_rows, part.n_columns, 1, &part}, centre, ones};
    if (n_sparse) design.sparse = (sx_sparse_rows){values, columns, starts};
    return design;
}

/* Categories of four and three levels, the first of each without a column, and then the numbers. */
static sx_design with_categories(const sx_matrix *x) {
    static uint8_t codes[2 * TALL];
    static const int32_t column_of_level[] = {-1, 0, 1, 2, -1, 3, 4};
    static const int64_t level_starts[] = {0, 4, 7};
    static const sx_table_part part = {codes, SX_UINT8, 2, 2, 1};
    for (int i = 0; i < TALL; i++) codes[2 * i] = i % 4, codes[2 * i + 1] = (uint8_t)(i / 5 % 3);
    codes[0] = 200; /* is no level, and must not be looked up */
    sx_design design = split_columns(x, 0);
    design.n_sparse = N_INDICATORS, design.n_exclusive = 3;
    design.codes = (sx_table){TALL, 2, 1, &part};
    design.column_of_level = column_of_level, design.level_starts = level_starts;
    return design;
}

/* Gives the deviance at the last alpha, 0.001. */
static sx_status walk(sx_run *run, const sx_design *design, ptrdiff_t n_scores, double l1_ratio,
                      double *last) {
    static const double alphas[N_ALPHAS] = {0.05, 0.01, 0.001};
    sx_arena arena = {0};
    sx_columns z;
    sx_status status = sx_copy_columns(run, &arena, design, centre, &z);
    int64_t starts[N_ALPHAS + 1];
    double deviance[N_ALPHAS], spread[WIDE + 1];
    sx_path path = {.starts = starts, .deviance = deviance, .spread = spread};
    sx_path_problem problem = {&z,   y,      weight,   n_scores, l1_ratio, ones,
                               ones, alphas, N_ALPHAS, 1e-8,     NULL};
    if (status == SX_OK) status = sx_fit_path(run, &arena, &problem, &path);
    if (status == SX_OK) {
        CHECK(path.n_unconverged == 0 && deviance[0] > deviance[1] && deviance[1] > deviance[2]);
        CHECK(path.variables[starts[N_ALPHAS] - 1] == n_scores * z.n_columns - 1);
        *last = deviance[N_ALPHAS - 1];
    }
    sx_release(&arena);
    return status;
}

typedef struct {
    sx_run *run;
    const sx_logistic_rows *rows;
} partition;

static sx_status sum_partition(void *data, const sx_pass *pass, const sx_tiling *total) {
    const partition *only = data;
    sx_arena arena = {0};
    sx_tiling own;
    sx_status status = sx_partition_sums(only->run, &arena, only->rows, pass, &own);
    if (status == SX_OK) {
        CHECK(own.n_sums == total->n_sums);
        memcpy(total->sums, own.sums, (size_t)own.n_sums * sizeof *own.sums);
    }
    sx_release(&arena);
    return status;
}

static sx_status ridge_in_each_way(sx_run *run, const sx_design *design, ptrdiff_t n_scores) {
    sx_logistic_rows rows = {design, y, weight, n_scores, NULL, NULL};
    sx_elsewhere elsewhere = {sum_partition, &(partition){run, &rows}};
    sx_logistic_rows columns = {design, .n_scores = n_scores, .elsewhere = &elsewhere};
    ptrdiff_t width = sx_design_width(design), n_leading = n_scores == 1 ? design->n_exclusive : 0;
    double penalty[MOST_WIDTH] = {0}, step[MOST_SCORES * MOST_WIDTH], deviance;
    double square[SIDE * SIDE] = {0}, leading[3], border[3 * SIDE];
    for (int j = 0; j < width - 1; j++) penalty[j] = 0.001;
    sx_cholesky factor = {
        square, n_scores * width - (n_scores > 1) - n_leading, SIDE, n_leading, leading, border};
    SX_TRY(walk(run, design, n_scores, 0, &deviance));
    /* By partition each pass allocates, and so is failed in turn: one design is enough. */
    for (int way = 0; way < (n_scores > 1 ? 4 : 2); way++) {
        bool truncated = way % 2;
        double beta[MOST_SCORES * MOST_WIDTH] = {0};
        sx_newton_fit fit = {beta, step, .factor = truncated ? NULL : &factor};
        SX_TRY(sx_newton(run, way < 2 ? &rows : &columns,
                         &(sx_newton_settings){penalty, 1e-12, 0, 20, 200, true}, &fit));
        CHECK(fit.settled && fabs(fit.deviance - deviance) < 1e-8);
    }
    return SX_OK;
}

static sx_status coded_and_sparse(sx_run *run) {
    sx_matrix x = make_rows(TALL, NARROW, 1);
    sx_design design = with_categories(&x);
    double square[8 * 8], leading[3], border[3 * 8];
    ptrdiff_t longest;
    SX_TRY(sx_design_products(run, &(sx_logistic_rows){&design, y, weight, 1, NULL, NULL},
                              &(sx_cholesky){square, 8, 8, 3, leading, border}, &longest));
    CHECK(fabs(leading[0] - 133.0 / TALL) < 1e-14 && leading[0] == border[7]);
    SX_TRY(ridge_in_each_way(run, &design, 1));
    x = make_rows(TALL / 4, NARROW, MOST_SCORES);
    design = split_columns(&x, 3);
    return ridge_in_each_way(run, &design, MOST_SCORES);
}

static sx_status wide_two_ways(sx_run *run) {
    sx_matrix x = make_rows(SHORT, WIDE, 1);
    double dense, sparse;
    sx_design design = split_columns(&x, 2);
    SX_TRY(walk(run, &design, 1, 0.7, &dense));
    design = split_columns(&x, WIDE);
    SX_TRY(walk(run, &design, 1, 0.7, &sparse));
    CHECK(fabs(dense - sparse) < 1e-7);
    return SX_OK;
}

sx_status exercise(sx_run *run) {
    SX_TRY(survey(run));
    SX_TRY(factorise(run));
    SX_TRY(coded_and_sparse(run));
    return wide_two_ways(run);
}
