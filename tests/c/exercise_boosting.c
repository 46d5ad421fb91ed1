#include <math.h>

#include "boosting/adaboost.h"
#include "boosting/booster.h"
#include "boosting/ranked.h"
#include "harness.h"
#include "runtime/random.h"
#include "tree/walk.h"

/* Two blocks of rows and a few more, which is the least that threads share out. */
enum {
    N_ROWS = 2 * SX_BLOCK_ROWS + 8,
    FEW_ROWS = 320,
    N_COLUMNS = 15,
    FEW_COLUMNS = 2,
    N_CLASSES = 3,
    N_ROUNDS = 2
};

static const int32_t N_LEVELS[N_COLUMNS] = {12};
static double cells[N_ROWS][N_COLUMNS], weight[N_ROWS], sums[N_ROWS * N_CLASSES];
static double training[N_ROWS], held_out[N_ROWS];
static int32_t y[N_ROWS], is_last[N_ROWS];

static void make_table(void) {
    sx_random random = {1};
    for (int i = 0; i < N_ROWS; i++) {
        y[i] = i % N_CLASSES;
        weight[i] = 1 + i % 2;
        cells[i][0] = 3 * y[i] + sx_random_below(&random, 6);
        is_last[i] = y[i] == N_CLASSES - 1;
        (i % 5 ? training : held_out)[i] = weight[i];
        for (int j = 1; j < N_COLUMNS; j++) cells[i][j] = y[i] + sx_random_unit(&random) * j * 3;
        if (i % 7) cells[i][1] = 0;
        if (i % 11 == 0) cells[i][0] = cells[i][2] = NAN;
    }
}

/* The losses that a booster reports must be those of the trees that it stored. */
static sx_status check_losses(sx_run *run, const sx_bins *bins, const sx_booster *booster,
                              const sx_losses *losses) {
    const sx_gradient_plan *plan = &booster->plan;
    sx_trees trees = sx_trees_of(&booster->record.store);
    sx_losses expected = {0, 0};
    ptrdiff_t n_scores = plan->n_scores;
    for (int i = 0; i < bins->x.n_rows * n_scores; i++) sums[i] = 0;
    SX_TRY(sx_sum_leaves(run, &trees, 0, trees.n_trees, &bins->x, n_scores, sums));
    for (int i = 0; i < bins->x.n_rows; i++) {
        const double *f = sums + i * n_scores;
        double loss = n_scores == 1 ? log1p(exp(f[0])) - plan->y[i] * f[0]
                                    : log(exp(f[0]) + exp(f[1]) + exp(f[2])) - f[plan->y[i]];
        expected.training += plan->weight[i] * loss;
        expected.held_out += plan->held_out_weight ? plan->held_out_weight[i] * loss : 0;
    }
    CHECK(fabs(losses[1].training - expected.training) < 1e-10 * booster->total_weight);
    CHECK(fabs(losses[1].held_out - expected.held_out) < 1e-10 * booster->total_weight);
    CHECK(losses[1].training < losses[0].training);
    CHECK(booster->record.nodes[0].gain > 0 &&
          booster->record.nodes[0].weight == booster->total_weight);
    return SX_OK;
}

/* Enough trees to be worth ranking the rows for: the booster's, four times over. */
static sx_status check_ranked_sums(sx_run *run, const sx_bins *bins, const sx_booster *booster,
                                   sx_store *copies) {
    static double ranked[N_ROWS * N_CLASSES];
    sx_matrix x = bins->x;
    x.n_rows = sx_min(x.n_rows, 600);
    sx_trees trees = sx_trees_of(&booster->record.store);
    for (int i = 0; i < 4; i++) SX_TRY(sx_append_trees(copies, &trees));
    trees = sx_trees_of(copies);
    for (int i = 0; i < x.n_rows * N_CLASSES; i++) sums[i] = ranked[i] = 0;
    SX_TRY(sx_sum_leaves(run, &trees, 1, trees.n_trees, &x, N_CLASSES, sums));
    SX_TRY(sx_sum_boosted_leaves(run, &trees, 1, trees.n_trees, &x, N_CLASSES, ranked));
    for (int i = 0; i < x.n_rows * N_CLASSES; i++) CHECK(sums[i] == ranked[i]);
    return SX_OK;
}

static sx_status boost_together(sx_run *run, const sx_bins *bins, const sx_gradient_plan *plans,
                                sx_booster *boosters, int n) {
    sx_losses losses[2][N_ROUNDS];
    sx_rounds rounds[2] = {0};
    for (int i = 0; i < n; i++) {
        SX_TRY(sx_open_booster(run, plans + i, boosters + i));
        if (plans[i].monotone) {
            sx_rest_booster(boosters + i);
            SX_TRY(sx_wake_booster(run, boosters + i));
        }
        rounds[i] =
            (sx_rounds){boosters + i, N_ROUNDS, plans[i].monotone ? training : NULL, losses[i]};
    }
    SX_TRY(sx_boost(run, rounds, n));
    for (int i = 0; i < n; i++) SX_TRY(check_losses(run, bins, boosters + i, losses[i]));
    return SX_OK;
}

/* Threads share all the rows of a few columns by rows, and a few rows by columns. On those, two
 * folds with all the options then run side by side. */
static sx_status boost_gradient(sx_run *run, const sx_bins *bins, sx_record *record) {
    static const double start[N_CLASSES];
    static const int8_t monotone[N_COLUMNS] = {0, 1, 1, -1};
    bool is_tall = bins->x.n_rows == N_ROWS;
    sx_histogram_layout layout;
    SX_TRY(sx_lay_out(run, &record->store.arena,
                      &(sx_layout_plan){&bins, 1, NULL, run->n_threads, is_tall}, &layout));
    /* The same columns after none, as a booster's own follow those that it shares. */
    sx_histogram_layout joined;
    SX_TRY(sx_join_layouts(&record->store.arena, &(sx_histogram_layout){.n_rows = layout.n_rows},
                           &layout, &joined));
    sx_gradient_plan plain = {
        .layout = &layout,
        .y = y,
        .weight = weight,
        .n_scores = N_CLASSES,
        .start = start,
        .learning_rate = 0.5,
        .subsample = is_tall ? 0.1 : 1,
        .n_drawn_columns = N_COLUMNS,
        .row_weight = 1,
        .limits = {.max_leaves = is_tall ? 3 : 5, .max_depth = 3},
    };
    sx_gradient_plan folds[2] = {plain};
    folds[0].layout = &joined;
    folds[0].weight = training, folds[0].held_out_weight = held_out;
    folds[0].l2 = 1, folds[0].min_weight = 5, folds[0].n_drawn_columns = 6;
    folds[1] = folds[0];
    folds[0].n_random_cuts = 3, folds[0].subsample = 0.5;
    folds[1].n_scores = 1, folds[1].y = is_last, folds[1].monotone = monotone;

    sx_booster boosters[3] = {0};
    sx_status status = boost_together(run, bins, &plain, boosters, 1);
    if (status == SX_OK && is_tall) status = check_ranked_sums(run, bins, boosters, &record->store);
    if (status == SX_OK && !is_tall) status = boost_together(run, bins, folds, boosters + 1, 2);
    for (int i = 0; i < 3; i++) sx_close_booster(boosters + i);
    return status;
}

/* Words from common to rare, with entries enough for two threads to share the rare ones. */
enum { N_WORDS = 90 };
static double words[FEW_ROWS][N_WORDS], word_values[FEW_ROWS * N_WORDS];
static int32_t word_rows[FEW_ROWS * N_WORDS];
static int64_t word_starts[N_WORDS + 1];

static void make_words(void) {
    sx_random random = {2};
    for (int j = 0, n = 0; j < N_WORDS; word_starts[++j] = n)
        for (int i = 0; i < FEW_ROWS; i++) {
            if (sx_random_unit(&random) > (j == 0 ? 0.6 : j < 80 ? 0.2 : 0.02)) continue;
            words[i][j] = j % 9 == 1 && i % 5 == 0 ? NAN : sx_random_unit(&random) - j % 2 * 0.5;
            word_values[n] = words[i][j], word_rows[n++] = i;
        }
}

static sx_status boost_words(sx_run *run, const sx_bins *dense, const sx_sparse_bins *sparse,
                             sx_arena *arena, sx_booster *boosters) {
    sx_histogram_layout layouts[2];
    sx_layout_plan tables[2] = {{&dense, 1, NULL, run->n_threads, false},
                                {NULL, 0, sparse, run->n_threads, false}};
    for (int i = 0; i < 2; i++) {
        SX_TRY(sx_lay_out(run, arena, tables + i, layouts + i));
        sx_gradient_plan plan = {.layout = layouts + i,
                                 .y = is_last,
                                 .weight = weight,
                                 .n_scores = 1,
                                 .start = &(double){0},
                                 .learning_rate = 0.5,
                                 .subsample = 0.9,
                                 .min_weight = 2,
                                 .n_drawn_columns = N_WORDS - 9,
                                 .limits = {.max_leaves = 5, .max_depth = 3}};
        SX_TRY(boost_together(run, dense, &plan, boosters + i, 1));
    }
    CHECK(layouts[1].rare && layouts[1].n_columns == 1);
    for (int i = 0; i < FEW_ROWS; i++)
        CHECK(boosters[0].rows.scores[i] == boosters[1].rows.scores[i]);
    return SX_OK;
}

/* A sparse table must get the trees of the dense one. */
static sx_status boost_sparse(sx_run *run) {
    static const int32_t no_levels[N_WORDS];
    sx_matrix x = {(const double *)words, FEW_ROWS, N_WORDS, N_WORDS, 1};
    sx_sparse_pattern pattern = {FEW_ROWS, N_WORDS, word_starts, word_rows};
    sx_bins dense;
    sx_sparse_bins sparse = {0};
    sx_booster boosters[2] = {0};
    sx_status status = sx_bin_columns(run, &x, no_levels, NULL, SX_MOST_BINS, &dense);
    if (status == SX_OK)
        status = sx_make_sparse_bins(run, pattern, word_values, NULL, SX_MOST_BINS, &sparse);
    if (status == SX_OK) status = boost_words(run, &dense, &sparse, &sparse.arena, boosters);
    for (int i = 0; i < 2; i++) sx_close_booster(boosters + i);
    sx_release(&sparse.arena);
    sx_release(&dense.arena);
    return status;
}

static sx_status adaboost(sx_run *run, const sx_bins *bins, sx_record *record) {
    double errors[N_ROUNDS], alphas[N_ROUNDS], gains[N_COLUMNS] = {0};
    sx_adaboost_plan plan = {bins, y, weight, N_CLASSES, N_ROUNDS, 2};
    SX_TRY(sx_adaboost(run, &plan, record, errors, alphas, gains));
    CHECK(record->nodes[0].weight == 1.5 * FEW_ROWS);
    CHECK(record->store.n_trees == N_ROUNDS && fabs(alphas[1] - log(2 / errors[1] - 2)) < 1e-10);
    return SX_OK;
}

static sx_status on_rows(sx_run *run, ptrdiff_t n_rows, ptrdiff_t n_columns,
                         sx_status (*boost)(sx_run *, const sx_bins *, sx_record *)) {
    sx_matrix x = {(const double *)cells, n_rows, n_columns, N_COLUMNS, 1};
    sx_bins bins;
    sx_record record = {0};
    sx_status status = sx_make_bins(run, &x, N_LEVELS, NULL, SX_MOST_BINS, &bins);
    if (status == SX_OK) status = boost(run, &bins, &record);
    sx_release_record(&record);
    sx_release(&bins.arena);
    return status;
}

sx_status exercise(sx_run *run) {
    if (weight[0] == 0) make_table(), make_words();
    SX_TRY(on_rows(run, FEW_ROWS, 4, adaboost));
    SX_TRY(on_rows(run, FEW_ROWS, N_COLUMNS, boost_gradient));
    SX_TRY(boost_sparse(run));
    return on_rows(run, N_ROWS, FEW_COLUMNS, boost_gradient);
}
