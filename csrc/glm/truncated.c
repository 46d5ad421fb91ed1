#include "glm/truncated.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "glm/design_kernels.h"
#include "glm/likelihood.h"

enum { TILE = SX_TILE_ROWS, FEWEST_CHUNK_ROWS = 256, ROWS_FOR_TWO = 4096 };
/* Residuals are measured as r' M^-1 r, which is about a Newton decrement. The last step leaves this
 * share of the tolerance; any other at most this share of what it began with. */
static const double LAST_RESIDUAL = 1e-9, LOOSEST = 0.1;
/* After a step of less than this share of the first residual, the rows' weights have hardly
 * changed. */
static const double SLIGHT_CHANGE = 1e-3;
static const double DAMPING_DECAY = 3;
/* Centring can leave less of a column's squares than this only by rounding. */
static const double LEAST_VARIANCE = 1e-12;

sx_truncated sx_plan_truncated(const sx_run *run, sx_arena *arena, const sx_logistic_rows *rows,
                               const double *penalty, ptrdiff_t most_products) {
    const sx_design *design = rows->design;
    sx_truncated solver = {rows, penalty, run->level, sx_pack(design, rows->n_scores),
                           .most_products = most_products};
    ptrdiff_t n = design->numbers.n_rows, size = solver.packing.size;
    /* The chunks' sums take no more memory than the entries do, and little of the time. */
    ptrdiff_t fewest = sx_max(2 * size / 3, 8 * solver.packing.width) / sx_entries_per_row(design);
    fewest = sx_max(sx_min(fewest, sx_max(n, ROWS_FOR_TWO) / 2),
                    design->n_sparse ? FEWEST_CHUNK_ROWS : TILE);
    solver.tile_rows = sx_padded(sx_light_rows(4 * solver.packing.stride));
    ptrdiff_t n_scratch = sx_tile_scratch(design, solver.tile_rows) + 3 * TILE * rows->n_scores;
    solver.tiling = sx_plan_long_chunks(run, arena, n, size + 1, n_scratch, fewest);
    solver.proba = SX_TAKE(arena, double, sx_round_up(n, TILE) * rows->n_scores);
    solver.centre = SX_TAKE_ZEROED(arena, double, size);
    solver.inverse_diagonal = SX_TAKE_ZEROED(arena, double, size);
    solver.by_score = SX_TAKE(arena, double, rows->n_scores);
    if (rows->elsewhere) solver.beta = SX_TAKE(arena, double, size);
    return solver;
}

/* A few rows, which stay in the nearest cache between the two products that read them. */
typedef struct {
    const sx_truncated *solver;
    const sx_design_kernels *kernels;
    sx_design_tile tile;
    ptrdiff_t first;
    double *proba, *by_row; /* the second has room for three arrays */
    double *sums;
} strip;

static void differentiate_strip(const strip *s) {
    const sx_logistic_rows *rows = s->solver->rows;
    ptrdiff_t part = rows->n_scores * TILE;
    s->kernels->multiply(&s->tile, &s->solver->packing, s->solver->vector, s->by_row);
    sx_add_offset(rows->offset, s->first, s->tile.n_rows, s->by_row);
    sx_likelihood_rows scored = {s->tile.n_rows,
                                 rows->n_scores,
                                 TILE,
                                 rows->y + s->first,
                                 rows->weight + s->first,
                                 s->by_row,
                                 s->by_row + part,
                                 rows->n_scores == 1 ? s->proba : s->by_row + 2 * part,
                                 s->proba};
    s->sums[s->solver->packing.size] +=
        sx_likelihood_kernels_at(s->solver->level)->differentiate(&scored);
    s->kernels->add_rows(&s->tile, &s->solver->packing, scored.residual, false, s->sums);
}

/* A row's Hessian by its scores is weight (diag(p) - p p'). */
static void multiply_strip(const strip *s) {
    ptrdiff_t n = s->tile.n_rows, end = s->solver->rows->n_scores * TILE;
    const double *restrict p = s->proba, *restrict weight = s->solver->rows->weight + s->first;
    s->kernels->multiply(&s->tile, &s->solver->packing, s->solver->vector, s->by_row);
    double *u = s->by_row, mean[TILE] = {0};
    if (end == TILE) {
        for (ptrdiff_t i = 0; i < n; i++) u[i] *= p[i];
    } else {
        for (ptrdiff_t at = 0; at < end; at += TILE)
            for (ptrdiff_t i = 0; i < n; i++) mean[i] += p[at + i] * u[at + i];
        for (ptrdiff_t at = 0; at < end; at += TILE)
            for (ptrdiff_t i = 0; i < n; i++)
                u[at + i] = weight[i] * p[at + i] * (u[at + i] - mean[i]);
    }
    s->kernels->add_rows(&s->tile, &s->solver->packing, u, false, s->sums);
}

static void add_moment(const strip *s, bool squared) {
    ptrdiff_t n = s->tile.n_rows, end = s->solver->rows->n_scores * TILE;
    const double *p = s->proba, *weight = s->solver->rows->weight + s->first;
    for (ptrdiff_t at = 0; at < end; at += TILE)
        for (ptrdiff_t i = 0; i < n; i++)
            s->by_row[at + i] = end == TILE ? p[i] : weight[i] * p[at + i] * (1 - p[at + i]);
    for (ptrdiff_t at = 0; squared && at < n * s->tile.stride; at++)
        s->tile.numbers[at] *= s->tile.numbers[at];
    s->kernels->add_rows(&s->tile, &s->solver->packing, s->by_row, squared, s->sums);
}

static void sum_strip(const strip *s) { add_moment(s, false); }
static void square_strip(const strip *s) { add_moment(s, true); }

typedef struct {
    const sx_truncated *solver;
    void (*add)(const strip *);
} pass;

static void add_tile(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *scratch,
                     double *sums) {
    const pass *job = data;
    const sx_truncated *solver = job->solver;
    const sx_design *design = solver->rows->design;
    ptrdiff_t room = solver->tile_rows;
    for (ptrdiff_t i = 0; i < n_rows; i += room)
        job->add(&(strip){
            solver, sx_design_kernels_at(solver->level),
            sx_read_tile(solver->level, design, first + i, sx_min(room, n_rows - i), scratch, room),
            first + i, solver->proba + first * solver->rows->n_scores + i,
            scratch + sx_tile_scratch(design, room), sums});
}

static sx_status sum_strips(sx_run *run, sx_truncated *solver, void (*add)(const strip *),
                            const double *vector) {
    solver->vector = vector;
    return sx_sum_tiles(run, &solver->tiling, add_tile, &(pass){solver, add});
}

static sx_status sum_elsewhere(const sx_truncated *solver, sx_pass_kind kind,
                               const double *direction) {
    const sx_elsewhere *elsewhere = solver->rows->elsewhere;
    sx_pass wanted = {kind, solver->beta, direction, solver->packing.size};
    return elsewhere->sum(elsewhere->data, &wanted, &solver->tiling);
}

sx_status sx_gradient_pass(sx_run *run, sx_truncated *solver, const double *beta) {
    if (!solver->rows->elsewhere) return sum_strips(run, solver, differentiate_strip, beta);
    memcpy(solver->beta, beta, (size_t)solver->packing.size * sizeof *beta);
    return sum_elsewhere(solver, SX_GRADIENT_PASS, NULL);
}

sx_status sx_hessian_pass(sx_run *run, sx_truncated *solver, sx_pass_kind kind,
                          const double *direction) {
    if (solver->rows->elsewhere) return sum_elsewhere(solver, kind, direction);
    if (kind == SX_PRODUCT_PASS) return sum_strips(run, solver, multiply_strip, direction);
    return sum_strips(run, solver, kind == SX_SUMS_PASS ? sum_strip : square_strip, NULL);
}

static sx_status update_preconditioner(sx_run *run, sx_truncated *solver) {
    const sx_packing *packing = &solver->packing;
    const double *sums = solver->tiling.sums;
    SX_TRY(sx_hessian_pass(run, solver, SX_SUMS_PASS, NULL));
    memcpy(solver->centre, sums, (size_t)packing->size * sizeof *sums);
    SX_TRY(sx_hessian_pass(run, solver, SX_SQUARES_PASS, NULL));
    sx_cells intercept = sx_cells_of(packing, packing->width - 1);
    for (ptrdiff_t j = 0; j < packing->width; j++) {
        sx_cells cells = sx_cells_of(packing, j);
        for (ptrdiff_t k = 0, at = cells.first; k < packing->n_scores; k++, at += cells.step) {
            double total = sums[intercept.first + k * intercept.step];
            double mean = j < packing->width - 1 && total > 0 ? solver->centre[at] / total : 0;
            double centred = sums[at] - mean * solver->centre[at],
                   least = LEAST_VARIANCE * sums[at];
            double diagonal =
                (centred > least ? centred : least) + solver->penalty[j] + solver->damping;
            solver->centre[at] = mean;
            solver->inverse_diagonal[at] = diagonal > 0 ? 1 / diagonal : 0;
        }
    }
    return SX_OK;
}

static void remove_mean(double *vector, sx_cells cells, ptrdiff_t n_scores) {
    if (n_scores == 1) return;
    double sum = 0, *own = vector + cells.first;
    for (ptrdiff_t k = 0; k < n_scores; k++) sum += own[k * cells.step];
    sum /= (double)n_scores;
    for (ptrdiff_t k = 0; k < n_scores; k++) own[k * cells.step] -= sum;
}

/* Sets z = M^-1 r: to the centred columns' terms, through the diagonal, and back. */
static void precondition(const sx_truncated *solver, const double *restrict r, double *restrict z) {
    const sx_packing *packing = &solver->packing;
    const double *restrict centre = solver->centre, *restrict inverse = solver->inverse_diagonal;
    double *restrict moved = solver->by_score;
    ptrdiff_t n_scores = packing->n_scores;
    sx_cells intercept = sx_cells_of(packing, packing->width - 1);
    memset(moved, 0, (size_t)n_scores * sizeof *moved);
    for (ptrdiff_t j = 0; j < packing->width; j++) {
        sx_cells cells = sx_cells_of(packing, j);
        for (ptrdiff_t k = 0, at = cells.first; k < n_scores; k++, at += cells.step) {
            z[at] = (r[at] - centre[at] * r[intercept.first + k * intercept.step]) * inverse[at];
            moved[k] += centre[at] * z[at];
        }
        for (ptrdiff_t k = 0; j == packing->width - 1 && k < n_scores; k++)
            z[cells.first + k * cells.step] -= moved[k];
        remove_mean(z, cells, n_scores);
    }
}

/* Leaves (information + penalty) direction in the tiling's sums, and 0 for the held columns. */
static sx_status multiply_by_hessian(sx_run *run, sx_truncated *solver, const double *direction) {
    SX_TRY(sx_hessian_pass(run, solver, SX_PRODUCT_PASS, direction));
    double *product = solver->tiling.sums;
    for (ptrdiff_t j = 0; j < solver->packing.width; j++) {
        sx_cells cells = sx_cells_of(&solver->packing, j);
        double penalty = solver->penalty[j] + solver->damping;
        for (ptrdiff_t k = 0, at = cells.first; k < solver->packing.n_scores; k++, at += cells.step)
            product[at] = isinf(penalty) ? 0 : product[at] + penalty * direction[at];
    }
    return SX_OK;
}

/* A column's gradients sum to 0 but for rounding. That is taken from the class with the most
 * information, since it could swamp the whole gradient of a very light one. */
static void balance_gradient(const sx_truncated *solver, double *gradient) {
    for (ptrdiff_t j = 0; j < solver->packing.width && solver->packing.n_scores > 1; j++) {
        sx_cells cells = sx_cells_of(&solver->packing, j);
        ptrdiff_t heaviest = cells.first;
        double sum = 0;
        for (ptrdiff_t k = 0, at = cells.first; k < solver->packing.n_scores;
             k++, at += cells.step) {
            sum += gradient[at];
            if (solver->inverse_diagonal[at] < solver->inverse_diagonal[heaviest]) heaviest = at;
        }
        gradient[heaviest] -= sum;
    }
}

static void hold_first_score(const sx_truncated *solver, double *step) {
    for (ptrdiff_t j = 0; j < solver->packing.width && solver->packing.n_scores > 1; j++) {
        sx_cells cells = sx_cells_of(&solver->packing, j);
        for (ptrdiff_t k = solver->packing.n_scores - 1; k >= 0 && solver->penalty[j] == 0; k--)
            step[cells.first + k * cells.step] -= step[cells.first];
    }
}

sx_status sx_solve_truncated(sx_run *run, sx_truncated *solver, double tolerance, double *gradient,
                             double *work, double *step, sx_truncated_step *found) {
    const sx_dense_kernels *dense = sx_dense_kernels_at(solver->level);
    ptrdiff_t size = solver->packing.size;
    /* The Hessian's product is used up before the preconditioned residual takes its place. */
    double *r = gradient, *direction = work, *product = solver->tiling.sums, *z = product;
    if (solver->damping > 0 || solver->last_decrement >= SLIGHT_CHANGE * solver->first_residual)
        SX_TRY(update_preconditioner(run, solver));
    balance_gradient(solver, r);
    precondition(solver, r, direction);
    memset(step, 0, (size_t)size * sizeof *step);

    double residual = dense->dot(r, direction, size), last = LAST_RESIDUAL * tolerance;
    solver->first_residual = fmax(solver->first_residual, residual);
    /* Tightening with the root of the gradient's size makes the convergence superlinear. */
    double share = fmin(LOOSEST, sqrt(residual / solver->first_residual));
    double target = residual < tolerance ? last : fmax(share * residual, last);
    if (target == last) solver->damping = 0;
    found->decrement = 0;
    for (ptrdiff_t i = 0; i < solver->most_products && residual > target; i++) {
        SX_TRY(multiply_by_hessian(run, solver, direction));
        double curvature = dense->dot(direction, product, size), length = residual / curvature;
        if (!(curvature > 0)) break;
        dense->add_multiple(length, direction, size, step);
        dense->add_multiple(-length, product, size, r);
        found->decrement += length * residual;
        precondition(solver, r, z);
        double before = residual;
        residual = dense->dot(r, z, size);
        for (ptrdiff_t at = 0; at < size; at++)
            direction[at] = z[at] + residual / before * direction[at];
    }
    found->cut_short = residual > target;
    found->exact = residual <= last;
    solver->last_decrement = found->decrement;
    solver->last_curvature = found->decrement / fmax(dense->dot(step, step, size), DBL_MIN);
    hold_first_score(solver, step);
    return SX_OK;
}

void sx_adapt_damping(sx_truncated *solver, double length) {
    if (length < 1)
        solver->damping += solver->last_curvature * (1 / length - 1);
    else
        solver->damping /= DAMPING_DECAY;
}
