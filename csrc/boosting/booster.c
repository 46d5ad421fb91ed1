#include "boosting/booster.h"

#include <math.h>

#include "boosting/risk.h"
#include "runtime/random.h"

/* Over a step t the Hessian of either loss grows by at most exp(t), so a step no longer than
 * Newton's descends whenever exp(t) - t - 1 <= t^2, which holds up to 1.79. When several scores
 * move at once, their differences move twice as far and meet up to twice the Hessian. */
static const double LONGEST_STEP = 1.75;
/* On the scale of the sums, this holds every leaf at 0 and still cannot overflow a score. */
static const double HEAVIEST_PENALTY = 0x1p150;

static ptrdiff_t count_channels(const sx_gradient_plan *plan) {
    return plan->min_weight > 0 ? 2 : 1;
}

sx_status sx_wake_booster(sx_run *run, sx_booster *booster) {
    const sx_gradient_plan *plan = &booster->plan;
    ptrdiff_t n = plan->layout->n_rows, max_nodes = 2 * plan->limits.max_leaves - 1;
    ptrdiff_t n_blocks = sx_blocks(n, SX_BLOCK_ROWS);
    sx_arena *arena = &booster->workspace;
    sx_init_leafwise(&booster->tree, arena, plan->layout, plan->limits, count_channels(plan),
                     run->n_threads);
    booster->rows.weight = plan->weight;
    booster->rows.held_out_weight = plan->held_out_weight;
    booster->rows.residuals = sx_take(arena, n * plan->n_scores, sizeof(double));
    booster->steps = sx_take(arena, max_nodes, sizeof(double));
    booster->leaf_weights = sx_take(arena, max_nodes * n_blocks, sizeof(double));
    booster->block_losses = SX_TAKE(arena, sx_losses, n_blocks);
    booster->block_sums = SX_TAKE(arena, sx_sums, n_blocks);
    if (arena->failed) return SX_NO_MEMORY;
    return sx_total_loss(run, &booster->rows, booster->block_losses, &booster->losses);
}

sx_status sx_open_booster(sx_run *run, const sx_gradient_plan *plan, sx_booster *booster) {
    const sx_histogram_layout *layout = plan->layout;
    ptrdiff_t n = layout->n_rows, n_scores = plan->n_scores;
    *booster = (sx_booster){.plan = *plan};
    booster->rows = (sx_boosted_rows){
        .loss = plan->loss,
        .n_rows = n,
        .n_scores = n_scores,
        .y = plan->y,
        .scores = sx_take(&booster->arena, n * n_scores, sizeof(double)),
    };
    if (booster->arena.failed) return SX_NO_MEMORY;

    for (ptrdiff_t j = 0; j < layout->n_columns; j++)
        booster->has_many_levels |= layout->columns[j].source->n_levels >= SX_FEW_LEVELS;
    for (ptrdiff_t i = 0; i < n; i++) booster->total_weight += plan->weight ? plan->weight[i] : 1;
    for (ptrdiff_t k = 0; k < n_scores; k++)
        for (ptrdiff_t i = 0; i < n; i++) booster->rows.scores[k * n + i] = plan->start[k];
    return sx_wake_booster(run, booster);
}

void sx_rest_booster(sx_booster *booster) { sx_release(&booster->workspace); }

void sx_close_booster(sx_booster *booster) {
    sx_rest_booster(booster);
    sx_release_record(&booster->record);
    sx_release(&booster->arena);
}

/* The tree that is being added to one score. */
typedef struct {
    sx_booster *booster;
    ptrdiff_t score;
} tree_job;

static void sum_squared_residuals(void *data, ptrdiff_t block) {
    const tree_job *job = data;
    const sx_boosted_rows *rows = &job->booster->rows;
    sx_sums sums = {0, 0};
    for (ptrdiff_t i = block * SX_BLOCK_ROWS; i < sx_block_end(block, rows->n_rows); i++) {
        double residual = rows->residuals[job->score * rows->n_rows + i];
        double size = fabs(residual) * (rows->weight ? rows->weight[i] : 1);
        sums = sx_plus(
            sums, (sx_sums){size * fabs(residual), size * sx_hessian_ratio(rows->loss, residual)});
    }
    job->booster->block_sums[block] = sums;
}

sx_status sx_sum_squared_residuals(sx_run *run, sx_booster *booster, ptrdiff_t score,
                                   sx_sums *total) {
    const sx_partition *rows = &booster->tree.rows;
    tree_job job = {booster, score};
    SX_TRY(sx_visit_blocks(run, rows->n_blocks, rows->n_rows, sum_squared_residuals, &job));
    *total = (sx_sums){0, 0};
    for (ptrdiff_t block = 0; block < rows->n_blocks; block++)
        *total = sx_plus(*total, booster->block_sums[block]);
    return SX_OK;
}

sx_targets sx_targets_of(const sx_booster *booster, ptrdiff_t score, const double *sample,
                         sx_sums squares) {
    const sx_gradient_plan *plan = &booster->plan;
    /* The total loss bounds the sum of the residuals' sizes. Sums stay below 2^50, which leaves
     * room for the padding of lists. */
    double scale = ldexp(1, 49 - ilogb(booster->losses.training));
    double weight_scale = ldexp(1, 49 - ilogb(booster->total_weight));
    /* The residuals of the exponential loss are twice its gradients. */
    double hessian_scale = plan->loss == SX_LOG_LOSS ? scale : 2 * scale;
    /* If the gradients g are noise, a leaf's G^2 / H has the mean sum(g^2) / sum(h). That is near 1
     * while the probabilities are calibrated, and falls as the rows come to be fitted well. */
    double dispersion = squares.hessian > 0 ? squares.gradient / squares.hessian : 0;
    return (sx_targets){
        .loss = plan->loss,
        .residuals = booster->rows.residuals + score * booster->rows.n_rows,
        .weight = sample ? sample : plan->weight,
        .scale = scale,
        .weight_scale = weight_scale,
        .rules = {.n_channels = count_channels(plan),
                  .channel_stride = plan->layout->first_slots[plan->layout->n_columns],
                  .l2 = fmin(plan->l2 * hessian_scale, HEAVIEST_PENALTY),
                  .min_hessian = plan->min_hessian * hessian_scale,
                  .min_weight = plan->min_weight * weight_scale * SX_TIE_FACTOR,
                  .chance_gain = dispersion * (plan->row_weight * scale),
                  .n_random_cuts = plan->n_random_cuts,
                  .monotone = plan->monotone},
        .n_drawn_columns = plan->n_drawn_columns,
    };
}

/* Shrinking and clipping keep the order of the leaves' values, and so a monotone tree monotone. */
static double step_of(const sx_gradient_plan *plan, sx_sums leaf, double l2, sx_bounds bounds) {
    if (leaf.hessian == 0) return 0; /* the sample was empty */
    double k = (double)plan->n_scores;
    double rate = k == 1 ? plan->learning_rate : fmin(plan->learning_rate * (k - 1) / k, 0.5);
    double longest = k == 1 ? LONGEST_STEP : LONGEST_STEP / 2;
    double step = plan->monotone ? rate * sx_leaf_value(leaf, l2, bounds)
                                 : rate * leaf.gradient / (leaf.hessian + l2);
    return fmin(fmax(step, -longest), longest);
}

void sx_set_steps(sx_booster *booster, double l2) {
    for (ptrdiff_t node = 0; node < booster->tree.n_nodes; node++) {
        const sx_node_search *found = &booster->tree.nodes[node].search;
        booster->steps[node] = step_of(&booster->plan, found->totals[0], l2, found->bounds);
    }
}

static double weight_of(const double *weight, const uint16_t *order, sx_span span) {
    if (!weight) return (double)sx_span_length(span);
    double total = 0;
    for (ptrdiff_t i = span.first; i < span.last; i++) total += weight[order[i]];
    return total;
}

static void add_to_span(double step, const uint16_t *order, sx_span span, double *scores) {
    for (ptrdiff_t i = span.first; i < span.last; i++) scores[order[i]] += step;
}

double sx_add_to_node(const sx_boosted_rows *rows, ptrdiff_t score, const sx_partition *nodes,
                      ptrdiff_t node, ptrdiff_t block, double step) {
    ptrdiff_t first = block * SX_BLOCK_ROWS;
    const uint16_t *order = nodes->order + first;
    const double *weight = rows->weight ? rows->weight + first : NULL;
    const sx_span *spans = sx_part_of(nodes, node, block)->spans;
    for (int role = 0; role < SX_N_ROLES; role++)
        add_to_span(step, order, spans[role], rows->scores + score * rows->n_rows + first);
    return weight_of(weight, order, spans[SX_SAMPLED]) +
           weight_of(weight, order, spans[SX_UNSAMPLED]);
}

/* Adds the tree to the scores of a block of rows, and weighs its leaves there. */
static void update_block(void *data, ptrdiff_t block) {
    const tree_job *job = data;
    const sx_booster *booster = job->booster;
    const sx_leafwise *tree = &booster->tree;
    for (ptrdiff_t node = 0; node < tree->n_nodes; node++)
        if (!tree->nodes[node].left)
            booster->leaf_weights[block * tree->n_nodes + node] = sx_add_to_node(
                &booster->rows, job->score, &tree->rows, node, block, booster->steps[node]);
}

static sx_status add_tree(sx_run *run, tree_job job, const double *sample) {
    sx_booster *booster = job.booster;
    const sx_gradient_plan *plan = &booster->plan;
    sx_leafwise *tree = &booster->tree;
    sx_sums squares = {0, 0};
    if (booster->has_many_levels)
        SX_TRY(sx_sum_squared_residuals(run, booster, job.score, &squares));
    sx_targets targets = sx_targets_of(booster, job.score, sample, squares);
    /* The trees of one round learn from the same rows, but draw their own columns and cuts. */
    uint64_t seed = sx_random_stream(plan->seed, (uint64_t)booster->n_rounds).state;
    sx_sampling sampling = {plan->held_out_weight ? plan->weight : NULL, sample, plan->subsample,
                            seed};
    SX_TRY(sx_start_partition(run, &tree->rows, sampling));
    SX_TRY(sx_grow_leafwise(run, tree, &targets, ~seed + (uint64_t)job.score));
    sx_set_steps(booster, targets.rules.l2);
    SX_TRY(sx_visit_blocks(run, tree->rows.n_blocks, tree->rows.n_rows, update_block, &job));
    sx_leaves leaves = {job.score, booster->steps, booster->leaf_weights};
    return sx_record_tree(&booster->record, tree, leaves, targets.scale);
}

typedef struct {
    sx_run *run;
    const sx_rounds *rounds;
} boosting;

static sx_status add_rounds(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const boosting *job = data;
    const sx_rounds *rounds = job->rounds + task;
    sx_booster *booster = rounds->booster;
    for (ptrdiff_t round = 0; round < rounds->n_rounds; round++, booster->n_rounds++) {
        for (ptrdiff_t k = 0; k < booster->plan.n_scores; k++)
            SX_TRY(add_tree(job->run, (tree_job){booster, k}, rounds->sample));
        SX_TRY(sx_total_loss(job->run, &booster->rows, booster->block_losses, &booster->losses));
        rounds->losses[round] = booster->losses;
        sx_advance(job->run, 1);
    }
    return SX_OK;
}

sx_status sx_boost(sx_run *run, const sx_rounds *rounds, ptrdiff_t n_boosters) {
    return sx_parallel_for(run, n_boosters, add_rounds, &(boosting){run, rounds});
}
