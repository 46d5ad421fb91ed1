/* A table in two shards must get the trees of the whole. */
#include <math.h>
#include <string.h>

#include "boosting/lookahead.h"
#include "harness.h"
#include "runtime/random.h"

enum { N_ROWS = 240, N_COLUMNS = 4, N_CLASSES = 3, N_SHARDS = 2, N_LEAVES = 5, N_ROUNDS = 2 };
enum { MOST_ENTRIES = SX_MOST_CHANNELS * N_COLUMNS * (SX_MISSING_BIN + 1) };

/* The first shard lacks two classes and all missing values, and its last column is constant. */
static const ptrdiff_t FIRST_ROWS[N_SHARDS + 1] = {0, 70, N_ROWS};
static const int32_t N_LEVELS[N_COLUMNS] = {12};
static double cells[N_ROWS][N_COLUMNS], weight[N_ROWS];
static int32_t y[N_ROWS];

typedef struct {
    sx_bins bins;
    sx_histogram_layout layout;
    int64_t starts[N_COLUMNS + 1];
    uint8_t codes[N_SHARDS][N_COLUMNS * N_ROWS];
    sx_coded_table tables[N_SHARDS];
    sx_shard shards[N_SHARDS];
    sx_booster whole, steering;
    sx_lookahead tree;
} fit;

static void make_table(void) {
    sx_random random = {1};
    for (int i = 0; i < N_ROWS; i++) {
        y[i] = i * N_CLASSES / N_ROWS, weight[i] = 1 + i % 2;
        cells[i][0] = 3 * y[i] + sx_random_below(&random, 6);
        for (int j = 1; j < N_COLUMNS; j++) cells[i][j] = y[i] + sx_random_unit(&random) * j * 3;
        if (i < FIRST_ROWS[1])
            cells[i][N_COLUMNS - 1] = 2;
        else if (i % 11 == 0)
            cells[i][0] = cells[i][2] = NAN;
    }
}

static sx_bin_order order_of(const fit *f) { return (sx_bin_order){N_COLUMNS, f->starts}; }

static sx_status open_shard(sx_run *run, fit *f, sx_gradient_plan plan, int s) {
    const ptrdiff_t first = FIRST_ROWS[s], n = FIRST_ROWS[s + 1] - first;
    for (int j = 0; j < N_COLUMNS; j++)
        memcpy(f->codes[s] + j * n, sx_column_bins(&f->bins, j) + first, (size_t)n);
    SX_TRY(sx_open_coded_table(run, order_of(f), f->codes[s], n, f->tables + s));
    plan.y += first, plan.weight += first;
    return sx_open_shard(run, f->tables + s, plan, f->shards + s);
}

static sx_status tell_splits(sx_run *run, fit *f) {
    for (sx_shard *shard = f->shards; shard < f->shards + N_SHARDS; shard++)
        for (ptrdiff_t i = shard->trees[f->tree.score].n_nodes / 2; i < f->tree.n_splits; i++)
            SX_TRY(sx_split_shard(run, shard, f->tree.score, f->tree.splits + i));
    return SX_OK;
}

static sx_status search_node(sx_run *run, fit *f, ptrdiff_t node) {
    static sx_sums total[MOST_ENTRIES], own[MOST_ENTRIES];
    memset(total, 0, sizeof total);
    for (int s = 0; s < N_SHARDS; s++) {
        SX_TRY(sx_count_shard(run, f->shards + s, f->tree.score, node, f->steering.losses.training,
                              f->steering.total_weight, own));
        for (int i = 0; i < MOST_ENTRIES; i++) total[i] = sx_plus(total[i], own[i]);
    }
    return sx_search_summed(run, &f->tree, node, total);
}

static sx_status add_tree(sx_run *run, fit *f) {
    sx_lookahead *tree = &f->tree;
    SX_TRY(search_node(run, f, 0));
    do {
        SX_TRY(sx_look_ahead(tree, N_LEAVES));
        SX_TRY(tell_splits(run, f));
        for (ptrdiff_t i = 0; i < 2 * tree->n_wanted; i++)
            SX_TRY(search_node(run, f, 2 * tree->wanted[i / 2] + 1 + i % 2));
    } while (tree->n_wanted > 0);
    double weights[N_LEAVES] = {0}, own[N_LEAVES];
    for (int s = 0; s < N_SHARDS; s++) {
        sx_step_shard(f->shards + s, tree->score, tree->leaves, tree->steps, tree->n_leaves, own);
        for (ptrdiff_t i = 0; i < tree->n_leaves; i++) weights[i] += own[i];
    }
    return sx_record_lookahead(tree, weights);
}

static sx_status add_round(sx_run *run, fit *f, ptrdiff_t round) {
    sx_sums squares[N_SHARDS][N_CLASSES];
    f->steering.losses.training = 0;
    for (int s = 0; s < N_SHARDS; s++) {
        sx_losses losses;
        SX_TRY(sx_start_shard_round(run, f->shards + s, NULL, &losses, squares[s]));
        f->steering.losses.training += losses.training;
    }
    for (int k = 0; k < N_CLASSES; k++) {
        sx_release(&f->tree.arena);
        SX_TRY(sx_open_lookahead(&f->steering, order_of(f), round, k,
                                 sx_plus(squares[0][k], squares[1][k]), &f->tree));
        SX_TRY(add_tree(run, f));
    }
    return SX_OK;
}

static void check_against_whole(const fit *f) {
    const sx_record *found = &f->steering.record, *expected = &f->whole.record;
    CHECK(found->store.n_nodes == N_ROUNDS * N_CLASSES * (2 * N_LEAVES - 1));
    CHECK(found->store.n_nodes == expected->store.n_nodes);
    for (ptrdiff_t node = 0; node < found->store.n_nodes; node++)
        CHECK(found->store.values[node] == expected->store.values[node] &&
              found->nodes[node].weight == expected->nodes[node].weight);
    for (int s = 0; s < N_SHARDS; s++) {
        const sx_boosted_rows *rows = &f->shards[s].booster.rows;
        for (ptrdiff_t k = 0; k < N_CLASSES; k++)
            for (ptrdiff_t i = 0; i < rows->n_rows; i++)
                CHECK(rows->scores[k * rows->n_rows + i] ==
                      f->whole.rows.scores[k * N_ROWS + FIRST_ROWS[s] + i]);
    }
}

static sx_status boost_both_ways(sx_run *run, fit *f) {
    static const double start[N_CLASSES];
    const sx_matrix x = {(const double *)cells, N_ROWS, N_COLUMNS, N_COLUMNS, 1};
    const sx_bins *bins = &f->bins;
    SX_TRY(sx_bin_columns(run, &x, N_LEVELS, NULL, SX_MOST_BINS, &f->bins));
    SX_TRY(
        sx_lay_out(run, &f->bins.arena, &(sx_layout_plan){&bins, 1, NULL, 1, false}, &f->layout));
    for (int j = 0; j < N_COLUMNS; j++)
        f->starts[j + 1] = f->starts[j] + bins->columns[j].n_bins + 1;
    CHECK(sx_order_fits(order_of(f), &f->layout));
    const sx_gradient_plan plan = {.layout = &f->layout,
                                   .y = y,
                                   .weight = weight,
                                   .n_scores = N_CLASSES,
                                   .start = start,
                                   .learning_rate = 0.5,
                                   .subsample = 1,
                                   .n_drawn_columns = N_COLUMNS,
                                   .min_weight = 3,
                                   .row_weight = 1,
                                   .limits = {.max_leaves = N_LEAVES, .max_depth = 4}};
    sx_losses losses[N_ROUNDS];
    SX_TRY(sx_open_booster(run, &plan, &f->whole));
    SX_TRY(sx_boost(run, &(sx_rounds){&f->whole, N_ROUNDS, NULL, losses}, 1));
    SX_TRY(sx_open_booster(run, &plan, &f->steering));
    for (int s = 0; s < N_SHARDS; s++) SX_TRY(open_shard(run, f, plan, s));
    for (int round = 0; round < N_ROUNDS; round++) SX_TRY(add_round(run, f, round));
    check_against_whole(f);
    return SX_OK;
}

sx_status exercise(sx_run *run) {
    if (weight[0] == 0) make_table();
    fit f = {0};
    const sx_status status = boost_both_ways(run, &f);
    sx_release(&f.tree.arena);
    sx_close_booster(&f.steering);
    sx_close_booster(&f.whole);
    for (int s = 0; s < N_SHARDS; s++) {
        sx_close_booster(&f.shards[s].booster);
        sx_release(&f.tables[s].bins.arena);
    }
    sx_release(&f.bins.arena);
    return status;
}
