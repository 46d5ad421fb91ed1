#include "boosting/gradient.h"

#include <math.h>

#include "boosting/newton.h"
#include "boosting/risk.h"
#include "runtime/random.h"

typedef struct {
    sx_run *run;
    const sx_gradient_plan *plan;
    sx_arena arena;
    sx_layout layout;
    sx_leafwise tree;
    sx_scored_rows rows;
    sx_newton newton;
    double total_weight, total_loss, *block_losses;
    int32_t *subset; /* room for the levels of any column */
} booster;

/* Histograms need whole numbers. Scaling by a power of two keeps counts in exact proportion. */
static double make_whole(const double *weight, ptrdiff_t n, double *whole) {
    double total = 0, whole_total = 0;
    for (ptrdiff_t i = 0; i < n; i++) total += weight[i];
    double factor = ldexp(1, 50 - ilogb(total));
    for (ptrdiff_t i = 0; i < n; i++) whole_total += whole[i] = ceil(weight[i] * factor);
    return whole_total;
}

static sx_status set_up(booster *model) {
    const sx_gradient_plan *plan = model->plan;
    sx_arena *arena = &model->arena;
    ptrdiff_t n = plan->bins->x.n_rows, n_scores = plan->n_scores, most_levels = 0;
    SX_TRY(sx_lay_out(model->run, arena, plan->bins, &model->layout));
    sx_init_leafwise(&model->tree, model->run, arena, &model->layout, plan->limits);
    double *whole = plan->weight ? SX_TAKE(arena, double, n) : NULL;
    model->rows = (sx_scored_rows){plan->loss,
                                   n,
                                   n_scores,
                                   plan->y,
                                   whole,
                                   sx_take(arena, n * n_scores, sizeof(double)),
                                   sx_take(arena, n * n_scores, sizeof(double))};
    model->newton =
        sx_new_newton(arena, &model->rows, plan->learning_rate, plan->limits.max_leaves);
    model->block_losses = SX_TAKE(arena, double, model->tree.rows.n_blocks);
    for (ptrdiff_t j = 0; j < plan->bins->x.n_columns; j++)
        most_levels = sx_max(most_levels, plan->bins->columns[j].n_levels);
    model->subset = SX_TAKE(arena, int32_t, most_levels);
    if (arena->failed) return SX_NO_MEMORY;

    model->total_weight = whole ? make_whole(plan->weight, n, whole) : (double)n;
    for (ptrdiff_t k = 0; k < n_scores; k++)
        for (ptrdiff_t i = 0; i < n; i++) model->rows.scores[k * n + i] = plan->start[k];
    return sx_total_loss(model->run, &model->rows, model->block_losses, &model->total_loss);
}

/* Levels that go the way of missing values need no entry. */
static sx_status store_subset(const sx_node_search *split, int32_t *entries, sx_store *store,
                              double *value) {
    const sx_binned_column *source = split->column->source;
    const uint8_t *goes_left = split->cut.goes_left;
    ptrdiff_t count = 0;
    for (int32_t level = 0; level < source->n_levels; level++)
        if (goes_left[source->level_bins[level]] != goes_left[SX_MISSING_BIN])
            entries[count++] = 2 * level + goes_left[SX_MISSING_BIN];
    return sx_add_subset(store, entries, count, value);
}

static sx_status store_tree(const booster *model, ptrdiff_t k, sx_store *store) {
    const sx_leafwise *tree = &model->tree;
    SX_TRY(sx_add_nodes(store, tree->n_nodes));
    sx_node *nodes = store->nodes + sx_open_root(store);
    double *values = store->values + sx_open_root(store);
    for (ptrdiff_t i = 0; i < tree->n_nodes; i++) {
        if (tree->nodes[i].left == 0) {
            nodes[i].rule |= (int32_t)k;
            values[i] = model->newton.steps[i];
            continue;
        }
        const sx_node_search *split = &tree->nodes[i].search;
        nodes[i] = (sx_node){(int32_t)split->column->position, (int32_t)tree->nodes[i].left};
        if (!split->cut.goes_left[SX_MISSING_BIN]) nodes[i].rule |= SX_MISSING_RIGHT;
        values[i] = split->cut.threshold;
        if (split->column->source->n_levels) {
            nodes[i].rule |= SX_SUBSET;
            SX_TRY(store_subset(split, model->subset, store, values + i));
        }
    }
    return sx_close_tree(store);
}

static void credit_columns(const sx_leafwise *tree, double scale, double *gains) {
    for (const sx_bin_node *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++)
        if (node->left) gains[node->search.column->position] += node->search.gain / scale / scale;
}

static sx_status boost_once(booster *model, ptrdiff_t round, sx_store *store, double *gains) {
    const sx_gradient_plan *plan = model->plan;
    sx_scored_rows *rows = &model->rows;
    /* The total loss bounds the sum of the residuals' sizes. */
    double scale = ldexp(1, 49 - ilogb(model->total_loss));
    uint64_t seed = sx_random_stream(plan->seed, (uint64_t)round).state;
    for (ptrdiff_t k = 0; k < plan->n_scores; k++) {
        sx_targets targets = {rows->residuals + k * rows->n_rows, rows->weight, scale};
        SX_TRY(sx_start_partition(model->run, &model->tree.rows, plan->subsample, seed));
        SX_TRY(sx_grow_leafwise(&model->tree, targets));
        SX_TRY(sx_step_leaves(model->run, &model->newton, &model->tree, k));
        SX_TRY(store_tree(model, k, store));
        if (round < plan->n_credited) credit_columns(&model->tree, scale, gains);
    }
    sx_advance(model->run, 1);
    return sx_total_loss(model->run, rows, model->block_losses, &model->total_loss);
}

sx_status sx_boost_gradient(sx_run *run, const sx_gradient_plan *plan, sx_store *store,
                            double *risks, double *gains) {
    booster model = {.run = run, .plan = plan};
    sx_status status = set_up(&model);
    for (ptrdiff_t round = 0; round < plan->n_rounds && status == SX_OK; round++) {
        status = boost_once(&model, round, store, gains);
        risks[round] = model.total_loss / model.total_weight;
    }
    sx_release(&model.arena);
    return status;
}
