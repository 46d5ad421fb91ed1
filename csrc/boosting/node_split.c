#include "boosting/node_split.h"

#include <math.h>
#include <string.h>

#include "boosting/batch.h"
#include "boosting/rare_split.h"
#include "runtime/random.h"

/* Threads share a node's rows only if there are enough to repay merging their histograms. */
enum { LEAST_TASK_ROWS = 4096, USUAL_TASK_ROWS = 32768, SLOTS_PER_TASK = 2048 };

/* A worker's own. */
typedef struct {
    _Alignas(64) sx_batch *batch;
    sx_sums *slots;                   /* for its rows of a tall node; empty between searches */
    sx_sums *passing;                 /* for a few columns of a node that keeps no histogram */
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
    bool *is_drawn[2]; /* by rare column */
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
    if (layout->rare) searcher->rare = sx_new_rare_searcher(arena, layout->rare, rows, n_channels);
    for (int side = 0; side < 2; side++) {
        searcher->scores[side] = SX_TAKE(arena, double, layout->n_columns);
        if (layout->rare) searcher->is_drawn[side] = SX_TAKE(arena, bool, layout->rare->n_columns);
    }
    for (int i = 0; i < n_spaces; i++) {
        spaces[i].batch = sx_new_batch(arena, n_channels, n_slots);
        spaces[i].passing = SX_TAKE(arena, sx_sums, n_channels * n_slots);
        if (layout->is_tall && n_spaces > 1)
            spaces[i].slots = SX_TAKE_ZEROED(arena, sx_sums, n_channels * n_slots);
    }
    return arena->failed ? NULL : searcher;
}

static void score_if_drawn(const search *job, const sx_node_search *node, ptrdiff_t j,
                           const sx_sums *slots, const sx_sums *totals, double *to_beat) {
    double *score = job->searcher->scores[node == job->sibling] + j;
    if (*score < 0) return;
    sx_column_sums sums = {&job->targets->rules,
                           job->searcher->layout->columns + j,
                           slots,
                           totals,
                           node->bounds,
                           node->seed};
    *score = sx_best_cut_score(job->kernels, &sums, *to_beat);
    *to_beat = sx_raise_bar(*to_beat, *score);
}

/* Here and below, `slots` points to those of the first of the columns. */
static void score_columns(const search *job, range columns, sx_sums *slots, const sx_sums *totals,
                          double to_beat[2]) {
    const sx_searcher *searcher = job->searcher;
    const sx_node_search *sibling = job->sibling;
    for (ptrdiff_t j = columns.first; j < columns.last; j++) {
        const sx_slotted_column *column = searcher->layout->columns + j;
        sx_sums *rest = sibling ? sibling->histogram + searcher->layout->first_slots[j] : NULL;
        for (ptrdiff_t c = 0; c < searcher->n_channels; c++) {
            sx_sums *own = slots + c * searcher->n_slots;
            if (column->is_listed)
                job->kernels->complete(own, column->n_slots, column->slots[column->commonest],
                                       totals[c]);
            if (sibling)
                job->kernels->combine(rest + c * searcher->n_slots, column->n_slots, -1, own);
        }
        score_if_drawn(job, job->found, j, slots, totals, to_beat);
        if (sibling) score_if_drawn(job, sibling, j, rest, sibling->totals, to_beat + 1);
        slots += column->n_slots;
    }
}

static void clear_columns(const sx_searcher *searcher, range columns, sx_sums *slots) {
    const ptrdiff_t *first_slots = searcher->layout->first_slots;
    size_t n = (size_t)(first_slots[columns.last] - first_slots[columns.first]);
    for (ptrdiff_t c = 0; c < searcher->n_channels; c++)
        memset(slots + c * searcher->n_slots, 0, n * sizeof *slots);
}

static void clear_totals(const sx_searcher *searcher, sx_sums *totals) {
    memset(totals, 0, (size_t)searcher->n_channels * sizeof *totals);
}

/* One worker's pass over some rows and columns of a node. */
typedef struct {
    workspace *space;
    range columns;
    sx_sums *histogram;  /* NULL if one batch is all, and its sums are not kept */
    bool clears, scores; /* before and after this batch */
    double to_beat[2];
} pass;

/* Each strip, or set of lists, is cleared, filled and searched while it is in the cache. */
static void add_group(const search *job, const sx_column_group *group, pass *at) {
    const ptrdiff_t *first_slots = job->searcher->layout->first_slots;
    sx_batch *batch = at->space->batch;
    range held = {sx_max(group->first, at->columns.first), sx_min(group->last, at->columns.last)};
    sx_panel panel = group->panel;
    if (panel.bytes) {
        panel.bytes += held.first - group->first, panel.n_columns = held.last - held.first;
        job->kernels->gather(&panel, batch);
    }
    sx_errand errands[2] = {
        {panel.bytes, panel.stride, batch->next_rows, batch->n_next},
        {job->targets->residuals, sizeof(double), batch->next_rows, batch->n_next}};
    ptrdiff_t width = panel.bytes ? SX_STRIP_COLUMNS : held.last - held.first;
    for (ptrdiff_t j = held.first; j < held.last; j += width) {
        range columns = {j, sx_min(j + width, held.last)};
        sx_sums *slots = at->histogram ? at->histogram + first_slots[j] : at->space->passing;
        if (at->clears) clear_columns(job->searcher, columns, slots);
        if (panel.bytes)
            job->kernels->add_strip(batch, (j - held.first) / width, columns.last - j,
                                    first_slots + j, slots, errands + (errands[0].n_rows == 0));
        else
            job->kernels->add_lists(&group->lists, batch, slots);
        if (at->scores) score_columns(job, columns, slots, at->space->totals, at->to_beat);
    }
}

/* A pass over all the rows clears the columns at first, and scores them at last. */
static sx_status add_rows(const search *job, range blocks, pass at) {
    const sx_histogram_layout *layout = job->searcher->layout;
    sx_batch *batch = at.space->batch;
    sx_row_reader reader = {job->kernels, job->searcher->rows, job->node,
                            blocks.first, blocks.last,         0};
    bool is_whole = at.clears;
    sx_read_ahead(&reader, batch);
    do {
        sx_load_batch(&reader, job->targets, batch, at.space->totals);
        at.scores = is_whole && batch->n_next == 0;
        for (const sx_column_group *group = layout->groups;
             group < layout->groups + layout->n_groups && group->first < at.columns.last; group++) {
            if (group->last <= at.columns.first) continue;
            add_group(job, group, &at);
            if (sx_stopped(job->run)) return SX_STOPPED;
        }
        at.clears = false;
    } while (batch->n_next > 0);
    return SX_OK;
}

static sx_status search_share(void *data, ptrdiff_t share, int worker) {
    const search *job = data;
    const sx_searcher *searcher = job->searcher;
    const ptrdiff_t *first = searcher->layout->first_columns + share;
    workspace *space = searcher->spaces + worker;
    clear_totals(searcher, space->totals);
    pass whole = {space, {first[0], first[1]}, job->found->histogram, .clears = true};
    SX_TRY(add_rows(job, (range){0, searcher->rows->n_blocks}, whole));
    if (share == 0)
        memcpy(job->found->totals, space->totals, (size_t)searcher->n_channels * sizeof(sx_sums));
    return SX_OK;
}

static sx_status add_some_rows(void *data, ptrdiff_t task, int worker) {
    const search *job = data;
    const sx_searcher *searcher = job->searcher;
    workspace *space = searcher->spaces + worker;
    pass part = {space, {0, searcher->layout->n_columns}, space->slots, .clears = false};
    return add_rows(job, piece(searcher->rows->n_blocks, job->n_tasks, task), part);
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
        range column = {j, j + 1};
        sx_sums *merged = job->found->histogram + layout->first_slots[j];
        clear_columns(searcher, column, merged);
        for (int i = 0; i < searcher->n_spaces; i++) {
            if (spaces[i].totals[0].hessian == 0) continue;
            sx_sums *own = spaces[i].slots + layout->first_slots[j];
            for (ptrdiff_t c = 0; c < searcher->n_channels; c++)
                job->kernels->combine(merged + c * searcher->n_slots, layout->columns[j].n_slots, 1,
                                      own + c * searcher->n_slots);
            clear_columns(searcher, column, own);
        }
        score_columns(job, column, merged, job->found->totals, to_beat);
    }
    return SX_OK;
}

static sx_status search_by_rows(search *job, ptrdiff_t n_rows) {
    const sx_searcher *searcher = job->searcher;
    sx_sums *totals = job->found->totals;
    ptrdiff_t n_workers = sx_min(searcher->n_spaces, n_rows / LEAST_TASK_ROWS);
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

void sx_recount_cut(const sx_run *run, const sx_searcher *searcher, const sx_targets *targets,
                    ptrdiff_t node, const uint8_t *bins, sx_node_search *found) {
    sx_lone_histogram room;
    sx_column_sums sums =
        sx_empty_column((sx_column_sums){&targets->rules, found->column, NULL, found->totals,
                                         found->bounds, found->seed},
                        &room);
    sx_batch *batch = searcher->spaces->batch;
    sx_row_reader reader = {
        sx_histogram_kernels_at(run->level), searcher->rows, node, 0, searcher->rows->n_blocks, 0};
    sx_sums totals[SX_MOST_CHANNELS] = {0};
    for (sx_read_ahead(&reader, batch); batch->n_next > 0;) {
        sx_load_batch(&reader, targets, batch, totals);
        for (ptrdiff_t c = 0; c < batch->n_channels; c++)
            for (ptrdiff_t i = 0; i < batch->n_rows; i++) {
                sx_sums *slot = room.slots + c * room.rules.channel_stride +
                                found->column->slots[bins[batch->rows[i]]];
                *slot = sx_plus(*slot, batch->sums[c][i]);
            }
    }
    sx_choose_cut(&sums, found->least_score, &found->cut);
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
    ptrdiff_t n_rows = searcher->spaces->slots ? sx_count_sampled(searcher->rows, node) : 0;
    SX_TRY(n_rows >= 2 * LEAST_TASK_ROWS
               ? search_by_rows(&job, n_rows)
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
        score_if_drawn(&job, found, j, found->histogram + searcher->layout->first_slots[j],
                       found->totals, &to_beat);
    choose_column(searcher, scores, &(sx_rare_node){0}, found);
}
