#include "tree/best_split.h"

#include "tree/category_split.h"
#include "tree/numeric_split.h"
#include "tree/sorted_split.h"

enum { MANY_ROWS = 1 << 14, MOST_SHARES = 8, LEAST_SHARED_CELLS = 1 << 16 /* in each */ };

static sx_screen open_screen(sx_arena *arena, ptrdiff_t n_groups) {
    return (sx_screen){.cells = SX_TAKE_ZEROED(arena, int32_t, n_groups *SX_SCREEN_CELLS),
                       .candidates = SX_TAKE(arena, sx_cut_range, SX_SCREEN_ROOM)};
}

sx_status sx_open_splitter(sx_splitter *splitter, const sx_tree_plan *plan) {
    const sx_bins *bins = plan->bins;
    *splitter = (sx_splitter){.bins = bins,
                              .between_bins = plan->between_bins,
                              .guards_categories = plan->guards_categories,
                              .n_classes = plan->n_classes};
    ptrdiff_t n_levels = 0, n_groups = sx_max(plan->n_classes, 2);
    for (ptrdiff_t j = 0; j < bins->x.n_columns; j++)
        n_levels = sx_max(n_levels, bins->columns[j].n_levels + 1);
    splitter->has_categories = n_levels > 1;
    sx_arena *arena = &splitter->arena;
    splitter->screen = open_screen(arena, n_groups);
    if (plan->shares_columns)
        splitter->n_helpers =
            (int)sx_min(MOST_SHARES - 1, (bins->x.n_columns - 1) / SX_SCREEN_LANES);
    splitter->helpers = SX_TAKE(arena, sx_screen, splitter->n_helpers);
    for (int i = 0; i < splitter->n_helpers && !arena->failed; i++)
        splitter->helpers[i] = open_screen(arena, n_groups);
    splitter->items = SX_TAKE(arena, sx_ranked, bins->x.n_rows + 1);
    splitter->spare = SX_TAKE(arena, sx_ranked, bins->x.n_rows);
    splitter->codes = SX_TAKE_ZEROED(arena, uint8_t, bins->x.n_rows + 16);
    splitter->best_codes = SX_TAKE_ZEROED(arena, uint8_t, bins->x.n_rows + 16);
    for (int bin = 0; bin <= SX_MISSING_BIN; bin++) splitter->step_down[bin] = 1;
    splitter->left = SX_TAKE(arena, double, 4 * n_groups);
    splitter->entries = SX_TAKE(arena, int32_t, n_levels);
    sx_open_level_table(&splitter->table, bins, n_groups, arena);
    splitter->numeric = SX_TAKE(arena, int32_t, bins->x.n_columns);
    sx_open_sorting(splitter, n_groups);
    if (arena->failed) return SX_NO_MEMORY;
    splitter->missing = splitter->left + n_groups;
    splitter->totals = splitter->missing + n_groups;
    splitter->below = splitter->totals + n_groups;
    return SX_OK;
}

static bool is_time_to_stop(sx_run *run, const sx_split_problem *problem, ptrdiff_t step) {
    return (problem->n_rows > MANY_ROWS || step % 256 == 255) && sx_stopped(run);
}

/* In small nodes many columns separate the classes perfectly, and the first of them wins the tie.
 * Trying the first column first lets the others be skipped. */
static sx_status try_candidates(sx_run *run, sx_splitter *splitter, sx_screen *screen,
                                sx_split *best) {
    sx_cut_range *candidates = screen->candidates;
    ptrdiff_t n = 0, first = 0;
    for (ptrdiff_t c = 0; c < screen->n_candidates; c++) {
        candidates[n] = candidates[c];
        if (candidates[n].most < screen->floor) continue;
        first = candidates[n].column < candidates[first].column ? n : first;
        n++;
    }
    screen->n_candidates = 0;
    for (ptrdiff_t c = 0; c < n; c++) {
        const sx_cut_range *next = &candidates[c == 0 ? first : c == first ? 0 : c];
        if (next->most < best->gain) continue;
        if (next->column > best->column && sx_is_perfect(&splitter->problem, best)) continue;
        if (is_time_to_stop(run, &splitter->problem, c)) return SX_STOPPED;
        sx_try_cuts(splitter, next, best);
    }
    return SX_OK;
}

/* Each screen takes a share of the batches of columns, and pauses when it is full. */
typedef struct {
    sx_run *run;
    sx_splitter *splitter;
    const int32_t *columns;
    ptrdiff_t n_columns, n_batches, n_shares;
} screening;

static sx_screen *screen_of(sx_splitter *splitter, ptrdiff_t share) {
    return share ? splitter->helpers + share - 1 : &splitter->screen;
}

static ptrdiff_t first_batch(const screening *job, ptrdiff_t share) {
    return share * job->n_batches / job->n_shares;
}

static sx_status screen_share(void *data, ptrdiff_t share, int worker) {
    (void)worker;
    const screening *job = data;
    const sx_splitter *splitter = job->splitter;
    sx_screen *screen = screen_of(job->splitter, share);
    for (; screen->batch < first_batch(job, share + 1) &&
           screen->n_candidates <= SX_SCREEN_ROOM - SX_SCREEN_YIELD;
         screen->batch++) {
        if (is_time_to_stop(job->run, &splitter->problem, screen->batch)) return SX_STOPPED;
        const ptrdiff_t first = sx_batch_start(splitter->kernels, job->n_columns, screen->batch);
        const int32_t *tally = splitter->problem.tally;
        if (tally) tally += screen->batch * splitter->n_classes * SX_SCREEN_CELLS;
        splitter->kernels->screen(screen, &splitter->problem, splitter->bins,
                                  splitter->between_bins, job->columns + first,
                                  sx_batch_width(splitter->kernels, job->n_columns - first), tally);
    }
    return SX_OK;
}

static sx_status search_by_histograms(sx_run *run, sx_splitter *splitter, const int32_t *columns,
                                      ptrdiff_t n, sx_split *best) {
    screening job = {run, splitter, columns, n, sx_blocks(n, splitter->kernels->n_lanes), 1};
    /* The shares decide the order of some sums, so they follow the node's size and not the threads.
     */
    while (2 * job.n_shares <= 1 + splitter->n_helpers &&
           2 * job.n_shares * LEAST_SHARED_CELLS <= n * splitter->problem.n_rows)
        job.n_shares *= 2;
    for (ptrdiff_t share = 0; share < job.n_shares; share++) {
        sx_screen *screen = screen_of(splitter, share);
        screen->each_column = false, screen->floor = best->gain, screen->n_candidates = 0;
        screen->batch = first_batch(&job, share);
    }
    for (bool goes_on = true; goes_on;) {
        SX_TRY(job.n_shares > 1 ? sx_parallel_for(run, job.n_shares, screen_share, &job)
                                : screen_share(&job, 0, 0));
        double floor = 0;
        for (ptrdiff_t share = 0; share < job.n_shares; share++)
            floor = sx_larger(floor, screen_of(splitter, share)->floor);
        goes_on = false;
        for (ptrdiff_t share = 0; share < job.n_shares; share++) {
            sx_screen *screen = screen_of(splitter, share);
            screen->floor = floor;
            SX_TRY(try_candidates(run, splitter, screen, best));
            screen->floor = sx_larger(floor, best->gain);
            goes_on |= screen->batch < first_batch(&job, share + 1);
        }
    }
    return SX_OK;
}

static sx_status search_by_sorting(sx_run *run, sx_splitter *splitter, const int32_t *columns,
                                   ptrdiff_t n, sx_split *best) {
    for (ptrdiff_t done = 0, step = 0; done < n; step++) {
        if (is_time_to_stop(run, &splitter->problem, step)) return SX_STOPPED;
        int width = sx_sort_batch(splitter, columns + done, n - done);
        sx_try_lanes(splitter, columns + done, 0, width, best);
        done += width;
    }
    return SX_OK;
}

sx_status sx_find_split(sx_run *run, sx_splitter *splitter, const int32_t *columns, ptrdiff_t n,
                        sx_split *best) {
    ptrdiff_t n_numeric = 0;
    for (ptrdiff_t c = 0; c < n; c++) {
        if (splitter->has_categories && splitter->bins->columns[columns[c]].n_levels) {
            if (is_time_to_stop(run, &splitter->problem, c)) return SX_STOPPED;
            sx_try_subsets(splitter, columns[c], best);
        } else {
            splitter->numeric[n_numeric++] = columns[c];
        }
    }
    if (!splitter->problem.tally && sx_begin_sorting(splitter, splitter->numeric, n_numeric))
        return search_by_sorting(run, splitter, splitter->numeric, n_numeric, best);
    return search_by_histograms(run, splitter, splitter->numeric, n_numeric, best);
}
