#include "boosting/shard.h"

#include <string.h>

#include "boosting/risk.h"

static ptrdiff_t entry_of(sx_bin_order order, ptrdiff_t column, int bin) {
    return (ptrdiff_t)(bin == SX_MISSING_BIN ? order.starts[column + 1] - 1
                                             : order.starts[column] + bin);
}

static int32_t count_bins(sx_bin_order order, ptrdiff_t column) {
    return (int32_t)(order.starts[column + 1] - order.starts[column] - 1);
}

bool sx_order_fits(sx_bin_order order, const sx_histogram_layout *layout) {
    bool fits = layout->n_positions == order.n_columns;
    for (ptrdiff_t j = 0; fits && j < layout->n_columns; j++)
        fits = layout->columns[j].source->n_bins == count_bins(order, layout->columns[j].position);
    return fits;
}

void sx_copy_bins(sx_bin_order order, const sx_histogram_layout *layout, const sx_sums *from,
                  sx_sums *to, bool from_slots) {
    for (ptrdiff_t j = 0; j < layout->n_columns; j++) {
        const sx_slotted_column *column = layout->columns + j;
        int n_bins = column->source->n_bins;
        for (int i = 0; i < n_bins + column->source->has_missing; i++) {
            int bin = i < n_bins ? i : SX_MISSING_BIN;
            ptrdiff_t slot = layout->first_slots[j] + column->slots[bin];
            ptrdiff_t entry = entry_of(order, column->position, bin);
            to[from_slots ? entry : slot] = from[from_slots ? slot : entry];
        }
    }
}

sx_status sx_open_coded_table(sx_run *run, sx_bin_order order, const uint8_t *codes,
                              ptrdiff_t n_rows, sx_coded_table *table) {
    *table = (sx_coded_table){
        .order = order,
        .bins = {.x = {.n_rows = n_rows, .n_columns = order.n_columns},
                 .by_column = (uint8_t *)codes},
    };
    sx_arena *arena = &table->bins.arena;
    const sx_bins *bins = &table->bins;
    table->bins.columns = SX_TAKE(arena, sx_binned_column, order.n_columns);
    if (arena->failed) return SX_NO_MEMORY;
    for (ptrdiff_t j = 0; j < order.n_columns; j++)
        bins->columns[j] = (sx_binned_column){
            .n_bins = count_bins(order, j),
            .has_missing = memchr(sx_column_bins(bins, j), SX_MISSING_BIN, (size_t)n_rows) != NULL,
        };
    sx_layout_plan plan = {.tables = &bins, .n_tables = 1, .n_threads = 1};
    return sx_lay_out(run, arena, &plan, &table->layout);
}

sx_status sx_open_shard(sx_run *run, const sx_coded_table *table, sx_gradient_plan plan,
                        sx_shard *shard) {
    const sx_histogram_layout *layout = &table->layout;
    /* With no column drawn, a search only fills its histogram. */
    plan.n_drawn_columns = 0;
    plan.layout = layout;
    plan.limits = (sx_leafwise_limits){.max_leaves = 2, .max_depth = 1};
    SX_TRY(sx_open_booster(run, &plan, &shard->booster));
    sx_arena *arena = &shard->booster.arena;
    shard->table = table;
    shard->slots =
        SX_TAKE(arena, sx_sums, SX_MOST_CHANNELS * layout->first_slots[layout->n_columns]);
    shard->trees = SX_TAKE(arena, sx_shard_tree, plan.n_scores);
    for (ptrdiff_t k = 0; k < plan.n_scores && !arena->failed; k++) {
        sx_partition rows = sx_new_partition(arena, layout->n_rows, 1);
        shard->trees[k] = (sx_shard_tree){rows, 0, rows.n_blocks};
    }
    return arena->failed ? SX_NO_MEMORY : SX_OK;
}

sx_status sx_start_shard_round(sx_run *run, sx_shard *shard, const double *sample,
                               sx_losses *losses, sx_sums *squares) {
    sx_booster *booster = &shard->booster;
    const sx_gradient_plan *plan = &booster->plan;
    sx_sampling sampling = {
        .weight = plan->held_out_weight ? plan->weight : NULL, .given = sample, .share = 1};
    SX_TRY(sx_total_loss(run, &booster->rows, booster->block_losses, losses));
    for (ptrdiff_t k = 0; k < plan->n_scores; k++) {
        SX_TRY(sx_start_partition(run, &shard->trees[k].rows, sampling));
        shard->trees[k].n_nodes = 1;
        if (squares) SX_TRY(sx_sum_squared_residuals(run, booster, k, squares + k));
    }
    return SX_OK;
}

sx_status sx_split_shard(sx_run *run, sx_shard *shard, ptrdiff_t score,
                         const sx_told_split *split) {
    sx_shard_tree *tree = shard->trees + score;
    SX_RESERVE(&shard->booster.arena, tree->rows.parts, tree->part_room,
               (tree->n_nodes + 2) * tree->rows.n_blocks);
    uint8_t goes_left[SX_MISSING_BIN + 1];
    for (int bin = 0; bin <= SX_MISSING_BIN; bin++)
        goes_left[bin] = split->goes_left[bin / 8] >> bin % 8 & 1;
    SX_TRY(sx_split_rows(run, &tree->rows, split->node, tree->n_nodes,
                         sx_column_bins(&shard->table->bins, split->column), goes_left));
    tree->n_nodes += 2;
    return SX_OK;
}

sx_status sx_count_shard(sx_run *run, sx_shard *shard, ptrdiff_t score, ptrdiff_t node, double loss,
                         double total_weight, sx_sums *by_bin) {
    sx_booster *booster = &shard->booster;
    const sx_coded_table *table = shard->table;
    booster->losses.training = loss, booster->total_weight = total_weight;
    booster->tree.rows = shard->trees[score].rows; /* which its searcher reads */
    sx_targets targets = sx_targets_of(booster, score, NULL, (sx_sums){0, 0});
    sx_node_search found = {.histogram = shard->slots};
    SX_TRY(sx_search_nodes(run, booster->tree.searcher, &targets, node, &found, NULL));

    ptrdiff_t n_entries = (ptrdiff_t)table->order.starts[table->order.n_columns];
    for (ptrdiff_t c = 0; c < targets.rules.n_channels; c++, by_bin += n_entries) {
        memset(by_bin, 0, (size_t)n_entries * sizeof *by_bin);
        /* The layout leaves out a column that is constant here, as it need not be elsewhere. */
        for (ptrdiff_t j = 0; j < table->order.n_columns; j++)
            by_bin[entry_of(table->order, j, *sx_column_bins(&table->bins, j))] = found.totals[c];
        sx_copy_bins(table->order, &table->layout, shard->slots + c * targets.rules.channel_stride,
                     by_bin, true);
    }
    return SX_OK;
}

void sx_step_shard(sx_shard *shard, ptrdiff_t score, const int32_t *nodes, const double *steps,
                   ptrdiff_t n_nodes, double *weights) {
    const sx_partition *rows = &shard->trees[score].rows;
    memset(weights, 0, (size_t)n_nodes * sizeof *weights);
    for (ptrdiff_t block = 0; block < rows->n_blocks; block++)
        for (ptrdiff_t i = 0; i < n_nodes; i++)
            weights[i] +=
                sx_add_to_node(&shard->booster.rows, score, rows, nodes[i], block, steps[i]);
}
