#include "tree/best_split.h"

#include "tree/category_split.h"
#include "tree/numeric_split.h"
#include "tree/sorted_split.h"

enum { MANY_ROWS = 1 << 14 };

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
    splitter->screen.cells = SX_TAKE_ZEROED(arena, int32_t, n_groups *SX_SCREEN_CELLS);
    splitter->screen.candidates = SX_TAKE(arena, sx_cut_range, SX_SCREEN_ROOM);
    splitter->items = SX_TAKE(arena, sx_ranked, bins->x.n_rows + 1);
    splitter->spare = SX_TAKE(arena, sx_ranked, bins->x.n_rows);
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
static sx_status try_candidates(sx_run *run, sx_splitter *splitter, sx_split *best) {
    sx_screen *screen = &splitter->screen;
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

static sx_status search_by_histograms(sx_run *run, sx_splitter *splitter, const int32_t *columns,
                                      ptrdiff_t n, sx_split *best) {
    sx_screen *screen = &splitter->screen;
    screen->each_column = false, screen->floor = 0, screen->n_candidates = 0;
    for (ptrdiff_t done = 0, step = 0; done < n; step++) {
        if (is_time_to_stop(run, &splitter->problem, step)) return SX_STOPPED;
        const int width = sx_batch_width(splitter->kernels, n - done);
        const int32_t *tally = splitter->problem.tally;
        if (tally) tally += step * splitter->n_classes * SX_SCREEN_CELLS;
        screen->floor = sx_larger(screen->floor, best->gain);
        splitter->kernels->screen(screen, &splitter->problem, splitter->bins,
                                  splitter->between_bins, columns + done, width, tally);
        done += width;
        if (screen->n_candidates > SX_SCREEN_ROOM - SX_SCREEN_YIELD)
            SX_TRY(try_candidates(run, splitter, best));
    }
    return try_candidates(run, splitter, best);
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
