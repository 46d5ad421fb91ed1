#include "boosting/newton.h"

#include <math.h>

/* Over a step t the curvature of either loss grows by at most exp(t), so a step no longer than
 * Newton's descends whenever exp(t) - t - 1 <= t^2, which holds up to 1.79. When several scores
 * move at once, their differences move twice as far and meet up to twice the curvature. */
static const double LONGEST_STEP = 1.75;

sx_newton sx_new_newton(sx_arena *arena, const sx_scored_rows *rows, double learning_rate,
                        ptrdiff_t max_leaves) {
    double k = (double)rows->n_scores;
    return (sx_newton){
        .rows = rows,
        .rate = k == 1 ? learning_rate : fmin(learning_rate * (k - 1) / k, 0.5),
        .longest = k == 1 ? LONGEST_STEP : LONGEST_STEP / 2,
        .steps = SX_TAKE(arena, double, 2 * max_leaves),
        .by_block =
            SX_TAKE(arena, sx_sums, 2 * max_leaves * sx_blocks(rows->n_rows, SX_BLOCK_ROWS)),
    };
}

typedef struct {
    const sx_newton *newton;
    const sx_leafwise *tree;
    const double *residuals;
    double *scores;
} stepping;

static void sum_block(void *data, ptrdiff_t block) {
    const stepping *job = data;
    const sx_leafwise *tree = job->tree;
    const double *weights = job->newton->rows->weight;
    bool is_log = job->newton->rows->loss == SX_LOG_LOSS;
    ptrdiff_t first = block * SX_BLOCK_ROWS;
    for (ptrdiff_t node = 0; node < tree->n_nodes; node++) {
        if (tree->nodes[node].left) continue;
        sx_span span = sx_part_of(&tree->rows, node, block)->sampled;
        double slope = 0, curvature = 0;
        for (ptrdiff_t i = first + span.first; i < first + span.last; i++) {
            ptrdiff_t row = first + tree->rows.order[i];
            double residual = job->residuals[row], weight = weights ? weights[row] : 1;
            slope += weight * residual;
            curvature += weight * fabs(residual) * (is_log ? 1 - fabs(residual) : 0.5);
        }
        job->newton->by_block[block * tree->n_nodes + node] = (sx_sums){slope, curvature};
    }
}

static double step_of(const sx_newton *newton, const sx_leafwise *tree, ptrdiff_t node) {
    sx_sums sums = {0, 0};
    for (ptrdiff_t block = 0; block < tree->rows.n_blocks; block++)
        sums = sx_plus(sums, newton->by_block[block * tree->n_nodes + node]);
    double slope = newton->rate * sums.residual, curvature = sums.weight;
    if (slope == 0) return 0;
    return fabs(slope) < newton->longest * curvature ? slope / curvature
                                                     : copysign(newton->longest, slope);
}

static void add_to_span(double step, const uint16_t *order, sx_span span, double *scores) {
    for (ptrdiff_t i = span.first; i < span.last; i++) scores[order[i]] += step;
}

static void step_block(void *data, ptrdiff_t block) {
    const stepping *job = data;
    const sx_leafwise *tree = job->tree;
    const uint16_t *order = tree->rows.order + block * SX_BLOCK_ROWS;
    double *scores = job->scores + block * SX_BLOCK_ROWS;
    for (ptrdiff_t node = 0; node < tree->n_nodes; node++) {
        if (tree->nodes[node].left) continue;
        const sx_part *part = sx_part_of(&tree->rows, node, block);
        add_to_span(job->newton->steps[node], order, part->sampled, scores);
        add_to_span(job->newton->steps[node], order, part->others, scores);
    }
}

sx_status sx_step_leaves(sx_run *run, const sx_newton *newton, const sx_leafwise *tree,
                         ptrdiff_t k) {
    const sx_scored_rows *rows = newton->rows;
    ptrdiff_t n = rows->n_rows;
    stepping job = {newton, tree, rows->residuals + k * n, rows->scores + k * n};
    SX_TRY(sx_visit_blocks(run, tree->rows.n_blocks, n, sum_block, &job));
    for (ptrdiff_t node = 0; node < tree->n_nodes; node++)
        newton->steps[node] = tree->nodes[node].left ? 0 : step_of(newton, tree, node);
    return sx_visit_blocks(run, tree->rows.n_blocks, n, step_block, &job);
}
