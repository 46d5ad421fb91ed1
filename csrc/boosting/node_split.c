#include "boosting/node_split.h"

#include <math.h>
#include <string.h>

#include "boosting/rare_split.h"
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
    sx_rare_searcher *rare;
    bool *is_drawn[2]; /* the same, by rare column */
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

static ptrdiff_t count_slots(const sx_histogram_layout *layout, ptrdiff_t n_channels) {
    return layout->first_slots[layout->n_columns] * n_channels;
}

ptrdiff_t sx_histogram_size(const sx_histogram_layout *layout, ptrdiff_t n_channels) {
    ptrdiff_t band_bytes = layout->rare ? sx_band_bytes(layout->rare) : 0;
    return count_slots(layout, n_channels) + band_bytes / (ptrdiff_t)sizeof(sx_sums);
}

sx_searcher *sx_new_searcher(sx_arena *arena, const sx_histogram_layout *layout,
                             const sx_partition *rows, ptrdiff_t n_channels, int n_threads) {
    int n_spaces = layout->is_tall ? n_threads : (int)sx_min(n_threads, layout->n_shares);
    ptrdiff_t n_slots = layout->first_slots[layout->n_columns];
    sx_searcher *searcher = SX_TAKE(arena, sx_searcher, 1);
    workspace *spaces = SX_TAKE_ZEROED(arena, workspace, n_spaces);
    if (arena->failed) return NULL;
    *searcher = (sx_searcher){layout, rows, n_channels, n_slots, spaces, n_spaces, {0}, NULL, {0}};
    if (layout->rare) searcher->rare = sx_new_rare_searcher(arena, layout->rare, rows);
    for (int side = 0; side < 2; side++) {
        searcher->scores[side] = SX_TAKE(arena, double, layout->n_columns);
        if (layout->rare) searcher->is_drawn[side] = SX_TAKE(arena, bool, layout->rare->n_columns);
    }
    size_t batch_bytes = sizeof(sx_batch) + (size_t)n_channels * sizeof spaces->batch->sums[0];
    for (int i = 0; i < n_spaces; i++) {
        spaces[i].batch = sx_take(arena, 1, batch_bytes);
        if (layout->is_tall) spaces[i].slots = SX_TAKE_ZEROED(arena, sx_sums, n_channels * n_slots);
    }
    return arena->failed ? NULL : searcher;
}

static sx_sums load_gradients(const sx_targets *given, const sx_batch *batch,
                              sx_sums *restrict loaded) {
    const sx_targets targets = *given;
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0, n = batch->n_rows; i < n; i++) {
        __builtin_prefetch(targets.residuals + batch->rows[i + AHEAD < n ? i + AHEAD : i]);
        loaded[i] = sx_row_sums(&targets, batch->rows[i]);
        total = sx_plus(total, loaded[i]);
    }
    return total;
}

static sx_sums load_weights(const sx_targets *targets, const sx_batch *batch, sx_sums *loaded) {
    sx_sums total = {0, 0};
    for (ptrdiff_t i = 0; i < batch->n_rows; i++) {
        loaded[i] = (sx_sums){0, sx_row_weight(targets, batch->rows[i])};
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

static void score_if_drawn(const search *job, sx_column_sums sums, double *score, double *to_beat) {
    if (*score < 0) return;
    *score = sx_best_cut_score(job->kernels, &sums, *to_beat);
    *to_beat = sx_raise_bar(*to_beat, *score);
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
    range groups = {layout->first_groups[share], layout->first_groups[share + 1]};
    range columns = {layout->groups[groups.first].first, layout->groups[groups.last - 1].last};
    clear_columns(searcher, columns, job->found->histogram);
    clear_totals(searcher, space->totals);
    SX_TRY(add_rows(job, (range){0, searcher->rows->n_blocks}, groups, space));
    double to_beat[2] = {0, 0};
    for (ptrdiff_t j = columns.first; j < columns.last; j++)
        score_column(job, j, space->totals, to_beat);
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

static bool draws_all(const search *job) {
    return job->targets->n_drawn_columns >= job->searcher->layout->n_varying;
}

/* Gives the columns that the node is to search a score of 0, and the others -1. */
static void draw_columns(const search *job, const sx_node_search *node, int side) {
    const sx_histogram_layout *layout = job->searcher->layout;
    double *scores = job->searcher->scores[side];
    memset(scores, 0, (size_t)layout->n_columns * sizeof *scores);
    if (draws_all(job)) return;
    ptrdiff_t n = layout->n_varying, wanted = job->targets->n_drawn_columns;
    sx_random random = {node->seed};
    for (ptrdiff_t i = 0; i < n; i++) {
        bool is_drawn = wanted >= n - i || sx_random_below(&random, (uint32_t)(n - i)) < wanted;
        ptrdiff_t j = layout->by_position[i];
        if (j < 0)
            job->searcher->is_drawn[side][~j] = is_drawn;
        else
            scores[j] = is_drawn - 1;
        wanted -= is_drawn;
    }
}

static double highest_score(const sx_searcher *searcher, const double *scores) {
    double best = 0;
    for (ptrdiff_t j = 0; j < searcher->layout->n_columns; j++)
        if (scores[j] > best) best = scores[j];
    return best;
}

static void offer_column(const sx_slotted_column *column, double score, sx_node_search *node) {
    if (score >= node->least_score && (!node->column || column->position < node->column->position))
        node->column = column;
}

static void choose_column(const sx_searcher *searcher, const double *scores,
                          const sx_rare_node *rare, sx_node_search *node) {
    double best = highest_score(searcher, scores);
    for (ptrdiff_t i = 0; i < rare->n_scored; i++) best = fmax(best, rare->scored[i].score);
    node->gain = best > 0 ? best / node->totals[0].hessian : 0;
    if (best == 0) return;
    node->column = NULL;
    node->least_score = best * SX_TIE_FACTOR;
    for (ptrdiff_t j = 0; j < searcher->layout->n_columns; j++)
        offer_column(searcher->layout->columns + j, scores[j], node);
    for (ptrdiff_t i = 0; i < rare->n_scored; i++)
        offer_column(rare->scored[i].column, rare->scored[i].score, node);
}

static sx_rare_node rare_part(const search *job, const sx_node_search *node, int side) {
    const sx_searcher *searcher = job->searcher;
    return (sx_rare_node){
        .sums = {&job->targets->rules, NULL, NULL, node->totals, node->bounds, node->seed},
        .band_sums = node->histogram + count_slots(searcher->layout, searcher->n_channels),
        .label = node->label,
        .is_drawn = draws_all(job) ? NULL : searcher->is_drawn[side],
        .to_beat = sx_raise_bar(0, highest_score(searcher, searcher->scores[side])),
    };
}

void sx_find_cut(const sx_searcher *searcher, const sx_split_rules *rules, sx_node_search *node) {
    const sx_histogram_layout *layout = searcher->layout;
    sx_column_sums sums = {rules, node->column, NULL, node->totals, node->bounds, node->seed};
    sx_lone_histogram room;
    if (sx_is_rare(node->column, layout->n_rows))
        sums = sx_count_rare_column(searcher->rare, node->label, sums, &room);
    else
        sums.slots = node->histogram + layout->first_slots[node->column - layout->columns];
    sx_choose_cut(&sums, node->least_score, &node->cut);
}

sx_status sx_search_nodes(sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                          ptrdiff_t node, sx_node_search *found, sx_node_search *sibling) {
    search job = {run,    sx_histogram_kernels_at(run->level), searcher, targets, node, 0, found,
                  sibling};
    const sx_histogram_layout *layout = searcher->layout;
    sx_node_search *nodes[2] = {found, sibling};
    int n_nodes = sibling ? 2 : 1;
    found->label = node;
    for (int side = 0; side < n_nodes; side++) draw_columns(&job, nodes[side], side);
    SX_TRY(layout->is_tall ? search_tall(&job)
                           : sx_parallel_for(run, layout->n_shares, search_share, &job));
    sx_rare_node rare[2] = {0};
    if (layout->rare) {
        for (int side = 0; side < n_nodes; side++) rare[side] = rare_part(&job, nodes[side], side);
        SX_TRY(sx_search_rare(run, searcher->rare, targets, rare, n_nodes));
    }
    for (int side = 0; side < n_nodes; side++)
        choose_column(searcher, searcher->scores[side], rare + side, nodes[side]);
    return SX_OK;
}

void sx_search_histogram(const sx_run *run, sx_searcher *searcher, const sx_targets *targets,
                         sx_node_search *found) {
    search job = {
        .kernels = sx_histogram_kernels_at(run->level), .searcher = searcher, .targets = targets};
    double *scores = searcher->scores[0], to_beat = 0;
    draw_columns(&job, found, 0);
    for (ptrdiff_t j = 0; j < searcher->layout->n_columns; j++)
        score_if_drawn(&job, column_in(&job, found, j, found->totals), scores + j, &to_beat);
    choose_column(searcher, scores, &(sx_rare_node){0}, found);
}
