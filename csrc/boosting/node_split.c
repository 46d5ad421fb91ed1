#include "boosting/node_split.h"

#include <math.h>
#include <string.h>

#include "runtime/random.h"

enum { LEAST_TASK_ROWS = 256, USUAL_TASK_ROWS = 8192, SLOTS_PER_TASK = 2048, AHEAD = 32 };

/* A worker's own. */
typedef struct {
    _Alignas(64) sx_batch *batch;
    sx_sums *slots;                   /* for tall data; empty between searches */
    sx_sums totals[SX_MOST_CHANNELS]; /* of the rows that it has added */
} workspace;

struct sx_searcher {
    const sx_histogram_layout *layout;
    const sx_partition *rows;
    ptrdiff_t n_channels, n_slots;
    workspace *spaces;
    int n_spaces;
    /* By column, for the node and its sibling. A column that was not drawn has a negative score. */
    double *scores[2];
};

typedef struct {
    sx_run *run;
    const sx_histogram_kernels *kernels;
    const sx_searcher *searcher;
    const sx_targets *targets;
    ptrdiff_t node, n_tasks;
    sx_node_search *found, *sibling;
} search;

typedef struct {
    ptrdiff_t first, last;
} range;

static range piece(ptrdiff_t n, ptrdiff_t n_pieces, ptrdiff_t index) {
    return (range){index * n / n_pieces, (index + 1) * n / n_pieces};
}

sx_searcher *sx_new_searcher(sx_arena *arena, const sx_histogram_layout *layout,
                             const sx_partition *rows, ptrdiff_t n_channels, int n_threads) {
    int n_spaces = layout->is_tall ? n_threads : (int)sx_min(n_threads, layout->n_shares);
    ptrdiff_t n_slots = layout->first_slots[layout->n_columns];
    sx_searcher *searcher = SX_TAKE(arena, sx_searcher, 1);
    workspace *spaces = SX_TAKE_ZEROED(arena, workspace, n_spaces);
    if (arena->failed) return NULL;
    *searcher = (sx_searcher){layout, rows, n_channels, n_slots, spaces, n_spaces, {0}};
    for (int side = 0; side < 2; side++)
        searcher->scores[side] = SX_TAKE(arena, double, layout->n_columns);
    size_t batch_bytes = sizeof(sx_batch) + (size_t)n_channels * sizeof spaces->batch->sums[0];
    for (int i = 0; i < n_spaces; i++) {
        spaces[i].batch = sx_take(arena, 1, batch_bytes);
        if (layout->is_tall) spaces[i].slots = SX_TAKE_ZEROED(arena, sx_sums, n_channels * n_slots);
    }
    return arena->failed ? NULL : searcher;
}

/* For sizes up to 2^51. */
static double nearest_whole(double x) { return x + 0x1.8p52 - 0x1.8p52; }

/* A bin that has rows must not look empty. */
static double positive_whole(double x) { return nearest_whole(x > 1 ? x : 1); }

static sx_sums load_gradients(const sx_targets *targets, const sx_batch *batch,
                              sx_sums *restrict loaded) {
    const double *residuals = targets->residuals, *weight = targets->weight, scale = targets->scale;
    const sx_loss loss = targets->loss;
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0, n = batch->n_rows; i < n; i++) {
        uint32_t row = batch->rows[i];
        __builtin_prefetch(residuals + batch->rows[i + AHEAD < n ? i + AHEAD : i]);
        double residual = residuals[row];
        double gradient = residual * scale * (weight ? weight[row] : 1);
        double hessian = fabs(gradient) * sx_hessian_ratio(loss, residual);
        loaded[i] = (sx_sums){nearest_whole(gradient), positive_whole(hessian)};
        total = sx_plus(total, loaded[i]);
    }
    return total;
}

static sx_sums load_weights(const sx_targets *targets, const sx_batch *batch, sx_sums *loaded) {
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0; i < batch->n_rows; i++) {
        double weight = targets->weight ? targets->weight[batch->rows[i]] : 1;
        loaded[i] = (sx_sums){0, positive_whole(weight * targets->weight_scale)};
        total = sx_plus(total, loaded[i]);
    }
    return total;
}

static sx_status add_batch(const search *job, range groups, workspace *space) {
    const sx_histogram_layout *layout = job->searcher->layout;
    const sx_targets *targets = job->targets;
    sx_batch *batch = space->batch;
    batch->n_channels = job->searcher->n_channels;
    batch->channel_stride = job->searcher->n_slots;
    for (ptrdiff_t c = 0; c < batch->n_channels; c++) {
        sx_sums total = (c == 0 ? load_gradients : load_weights)(targets, batch, batch->sums[c]);
        space->totals[c] = sx_plus(space->totals[c], total);
    }
    sx_sums *slots = layout->is_tall ? space->slots : job->found->histogram;
    for (ptrdiff_t g = groups.first; g < groups.last; g++) {
        const sx_column_group *group = layout->groups + g;
        if (group->panel.bytes)
            job->kernels->add_panel(&group->panel, batch, slots);
        else
            job->kernels->add_lists(&group->lists, batch,
                                    slots + layout->first_slots[group->first]);
        if (sx_stopped(job->run)) return SX_STOPPED;
    }
    batch->n_rows = 0;
    return SX_OK;
}

static sx_status add_rows(const search *job, range blocks, range groups, workspace *space) {
    const sx_partition *rows = job->searcher->rows;
    sx_batch *batch = space->batch;
    batch->n_rows = 0;
    for (ptrdiff_t block = blocks.first; block < blocks.last; block++) {
        sx_span span = sx_part_of(rows, job->node, block)->spans[SX_SAMPLED];
        ptrdiff_t first_row = block * SX_BLOCK_ROWS;
        const uint16_t *next = rows->order + first_row + span.first;
        for (ptrdiff_t n_left = span.last - span.first, n; n_left > 0; n_left -= n, next += n) {
            if (batch->n_rows == SX_BATCH_ROWS) SX_TRY(add_batch(job, groups, space));
            n = sx_min(n_left, SX_BATCH_ROWS - batch->n_rows);
            uint32_t *to = batch->rows + batch->n_rows;
            for (ptrdiff_t i = 0; i < n; i++) to[i] = (uint32_t)first_row + next[i];
            batch->n_rows += n;
        }
    }
    return add_batch(job, groups, space);
}

static sx_column_sums column_in(const search *job, const sx_node_search *node, ptrdiff_t j,
                                const sx_sums *totals) {
    const sx_histogram_layout *layout = job->searcher->layout;
    return (sx_column_sums){
        &job->targets->rules, layout->columns + j, node->histogram + layout->first_slots[j], totals,
        node->bounds,         node->seed};
}

/* A score under `to_beat` can neither win nor tie, so how columns are shared changes nothing. */
static void score_if_drawn(const search *job, sx_column_sums sums, double *score, double *to_beat) {
    if (*score < 0) return;
    *score = sx_best_cut_score(job->kernels, &sums, *to_beat);
    double lead = *score * (SX_TIE_FACTOR * SX_TIE_FACTOR);
    *to_beat = lead > *to_beat ? lead : *to_beat;
}

static void score_column(const search *job, ptrdiff_t j, const sx_sums *totals, double to_beat[2]) {
    const sx_searcher *searcher = job->searcher;
    const sx_slotted_column *column = searcher->layout->columns + j;
    for (ptrdiff_t c = 0; c < searcher->n_channels; c++) {
        ptrdiff_t first = c * searcher->n_slots + searcher->layout->first_slots[j];
        sx_sums *own = job->found->histogram + first;
        if (column->is_listed)
            job->kernels->complete(own, column->n_slots, column->slots[column->commonest],
                                   totals[c]);
        if (job->sibling)
            job->kernels->combine(job->sibling->histogram + first, column->n_slots, -1, own);
    }
    score_if_drawn(job, column_in(job, job->found, j, totals), searcher->scores[0] + j, to_beat);
    if (job->sibling)
        score_if_drawn(job, column_in(job, job->sibling, j, job->sibling->totals),
                       searcher->scores[1] + j, to_beat + 1);
}

static void clear_columns(const sx_searcher *searcher, range columns, sx_sums *slots) {
    const ptrdiff_t *first_slots = searcher->layout->first_slots;
    ptrdiff_t first = first_slots[columns.first], last = first_slots[columns.last];
    for (ptrdiff_t c = 0; c < searcher->n_channels; c++)
        memset(slots + c * searcher->n_slots + first, 0, (size_t)(last - first) * sizeof *slots);
}

static void clear_totals(const sx_searcher *searcher, sx_sums *totals) {
    memset(totals, 0, (size_t)searcher->n_channels * sizeof *totals);
}

static sx_status search_share(void *data, ptrdiff_t share, int worker) {
    const search *job = data;
    const sx_searcher *searcher = job->searcher;
    const sx_histogram_layout *layout = searcher->layout;
    workspace *space = searcher->spaces + worker;
    ptrdiff_t first = layout->first_groups[share], last = layout->first_groups[share + 1];
    /* The histograms of a sparse table are vast. One group's at a time stays in cache. */
    ptrdiff_t at_once = layout->is_sparse ? 1 : last - first;
    double to_beat[2] = {0, 0};
    for (; first < last; first += at_once) {
        range groups = {first, first + at_once};
        range columns = {layout->groups[first].first, layout->groups[groups.last - 1].last};
        clear_columns(searcher, columns, job->found->histogram);
        clear_totals(searcher, space->totals);
        SX_TRY(add_rows(job, (range){0, searcher->rows->n_blocks}, groups, space));
        for (ptrdiff_t j = columns.first; j < columns.last; j++)
            score_column(job, j, space->totals, to_beat);
    }
    if (share == 0)
        memcpy(job->found->totals, space->totals, (size_t)searcher->n_channels * sizeof(sx_sums));
    return SX_OK;
}

static sx_status add_some_rows(void *data, ptrdiff_t task, int worker) {
    const search *job = data;
    const sx_searcher *searcher = job->searcher;
    return add_rows(job, piece(searcher->rows->n_blocks, job->n_tasks, task),
                    (range){0, searcher->layout->n_groups}, searcher->spaces + worker);
}

static sx_status merge_and_score(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const search *job = data;
    const sx_searcher *searcher = job->searcher;
    const sx_histogram_layout *layout = searcher->layout;
    const workspace *spaces = searcher->spaces;
    range columns = piece(layout->n_columns, job->n_tasks, task);
    double to_beat[2] = {0, 0};
    for (ptrdiff_t j = columns.first; j < columns.last; j++) {
        clear_columns(searcher, (range){j, j + 1}, job->found->histogram);
        for (int i = 0; i < searcher->n_spaces; i++) {
            if (spaces[i].totals[0].hessian == 0) continue;
            for (ptrdiff_t c = 0; c < searcher->n_channels; c++) {
                ptrdiff_t first = c * searcher->n_slots + layout->first_slots[j];
                job->kernels->combine(job->found->histogram + first, layout->columns[j].n_slots, 1,
                                      spaces[i].slots + first);
            }
            clear_columns(searcher, (range){j, j + 1}, spaces[i].slots);
        }
        score_column(job, j, job->found->totals, to_beat);
    }
    return SX_OK;
}

static sx_status search_tall(search *job) {
    const sx_searcher *searcher = job->searcher;
    sx_sums *totals = job->found->totals;
    ptrdiff_t n_rows = sx_count_sampled(searcher->rows, job->node);
    ptrdiff_t n_workers = sx_min(searcher->n_spaces, n_rows / LEAST_TASK_ROWS + 1);
    job->n_tasks = n_workers * (n_rows / (n_workers * USUAL_TASK_ROWS) + 1);
    for (int i = 0; i < searcher->n_spaces; i++) clear_totals(searcher, searcher->spaces[i].totals);
    SX_TRY(sx_parallel_for(job->run, job->n_tasks, add_some_rows, job));
    clear_totals(searcher, totals);
    for (int i = 0; i < searcher->n_spaces; i++)
        for (ptrdiff_t c = 0; c < searcher->n_channels; c++)
            totals[c] = sx_plus(totals[c], searcher->spaces[i].totals[c]);
    job->n_tasks = sx_blocks(searcher->n_slots, SLOTS_PER_TASK);
    return sx_parallel_for(job->run, job->n_tasks, merge_and_score, job);
}

/* Gives the columns that the node is to search a score of 0, and the others -1. */
static void draw_columns(const search *job, const sx_node_search *node, double *scores) {
    const sx_histogram_layout *layout = job->searcher->layout;
    ptrdiff_t n = layout->n_columns, wanted = job->targets->n_drawn_columns;
    sx_random random = {node->seed};
    for (ptrdiff_t i = 0; i < n; i++) {
        bool is_drawn = wanted >= n - i || sx_random_below(&random, (uint32_t)(n - i)) < wanted;
        scores[layout->by_position[i]] = is_drawn - 1;
        wanted -= is_drawn;
    }
}

static void choose_column(const search *job, const double *scores, sx_node_search *node) {
    const sx_histogram_layout *layout = job->searcher->layout;
    double best = 0;
    for (ptrdiff_t j = 0; j < layout->n_columns; j++)
        if (scores[j] > best) best = scores[j];
    node->gain = best > 0 ? best / node->totals[0].hessian : 0;
    if (best == 0) return;
    const ptrdiff_t *chosen = layout->by_position;
    while (scores[*chosen] < best * SX_TIE_FACTOR) chosen++;
    node->column = layout->columns + *chosen;
    node->least_score = best * SX_TIE_FACTOR;
}

void sx_find_cut(const sx_searcher *searcher, const sx_split_rules *rules, sx_node_search *node) {
    ptrdiff_t first = searcher->layout->first_slots[node->column - searcher->layout->columns];
    sx_column_sums sums = {rules,        node->column, node->histogram + first,
                           node->totals, node->bounds, node->seed};
    sx_choose_cut(&sums, node->least_score, &node->cut);
}

sx_status sx_search_nodes(sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                          ptrdiff_t node, sx_node_search *found, sx_node_search *sibling) {
    search job = {run,    sx_histogram_kernels_at(run->level), searcher, targets, node, 0, found,
                  sibling};
    const sx_histogram_layout *layout = searcher->layout;
    draw_columns(&job, found, searcher->scores[0]);
    if (sibling) draw_columns(&job, sibling, searcher->scores[1]);
    SX_TRY(layout->is_tall ? search_tall(&job)
                           : sx_parallel_for(run, layout->n_shares, search_share, &job));
    choose_column(&job, searcher->scores[0], found);
    if (sibling) choose_column(&job, searcher->scores[1], sibling);
    return SX_OK;
}

void sx_search_histogram(const sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                         sx_node_search *found) {
    search job = {
        .kernels = sx_histogram_kernels_at(run->level), .searcher = searcher, .targets = targets};
    double *scores = searcher->scores[0], to_beat = 0;
    draw_columns(&job, found, scores);
    for (ptrdiff_t j = 0; j < searcher->layout->n_columns; j++)
        score_if_drawn(&job, column_in(&job, found, j, found->totals), scores + j, &to_beat);
    choose_column(&job, scores, found);
}
