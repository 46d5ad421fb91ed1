#include "tree/search.h"

#include <string.h>

enum { FEW_ROWS = 128, MANY_ROWS = 1 << 14 };

sx_status sx_open_search(sx_search *search, const sx_tree_plan *plan) {
    const sx_bins *bins = plan->bins;
    *search =
        (sx_search){.bins = bins, .between_bins = plan->between_bins, .n_classes = plan->n_classes};
    ptrdiff_t n_levels = 0, n_groups = sx_max(plan->n_classes, 2);
    for (ptrdiff_t j = 0; j < bins->x.n_columns; j++)
        n_levels = sx_max(n_levels, bins->columns[j].n_levels + 1);
    sx_arena *arena = &search->arena;
    search->screen.cells = SX_TAKE_ZEROED(arena, int32_t, n_groups *SX_SCREEN_CELLS);
    search->screen.candidates = SX_TAKE(arena, sx_candidate, SX_SCREEN_ROOM);
    search->items = SX_TAKE(arena, sx_ranked, sx_max(bins->x.n_rows + 1, 2 * n_levels));
    search->spare = SX_TAKE(arena, sx_ranked, bins->x.n_rows);
    search->left = SX_TAKE(arena, double, 4 * n_groups);
    search->slots = SX_TAKE(arena, int32_t, 2 * n_levels);
    search->numeric = SX_TAKE(arena, int32_t, bins->x.n_columns);
    if (arena->failed) return SX_NO_MEMORY;
    search->missing = search->left + n_groups;
    search->totals = search->missing + n_groups;
    search->below = search->totals + n_groups;
    search->entries = search->slots + n_levels;
    memset(search->slots, -1, (size_t)n_levels * sizeof *search->slots);
    return SX_OK;
}

static bool is_perfect(const sx_question *q, const sx_split *split) {
    if (q->n_groups != 2 || q->criterion != SX_GINI) return false;
    double first = q->groups[0].weight * q->groups[0].factor;
    return split->gain >= 2 * first * (1 - first / q->total) - sx_tolerance(q) / 2;
}

static bool is_time_to_stop(sx_run *run, const sx_question *q, ptrdiff_t step) {
    return (q->n_rows > MANY_ROWS || step % 256 == 255) && sx_stopped(run);
}

/* In small nodes many columns part the classes perfectly, so the first column goes first. */
static sx_status try_candidates(sx_run *run, sx_search *search, sx_split *best) {
    sx_screen *screen = &search->screen;
    sx_candidate *candidates = screen->candidates;
    ptrdiff_t n = 0, first = 0;
    for (ptrdiff_t c = 0; c < screen->n_candidates; c++) {
        candidates[n] = candidates[c];
        if (candidates[n].most < screen->floor) continue;
        first = candidates[n].column < candidates[first].column ? n : first;
        n++;
    }
    screen->n_candidates = 0;
    for (ptrdiff_t c = 0; c < n; c++) {
        const sx_candidate *next = &candidates[c == 0 ? first : c == first ? 0 : c];
        if (next->most < best->gain) continue;
        if (next->column > best->column && is_perfect(&search->question, best)) continue;
        if (is_time_to_stop(run, &search->question, c)) return SX_STOPPED;
        sx_try_cuts(search, next, best);
    }
    return SX_OK;
}

/* In the small nodes of sparse data, many columns are constant. */
static bool may_vary(const sx_search *search, int32_t j) {
    const sx_question *q = &search->question;
    const sx_binned_column *column = &search->bins->columns[j];
    if (q->n_rows > FEW_ROWS) return true;
    const uint8_t *codes = search->bins->by_row + j;
    ptrdiff_t p = search->bins->x.n_columns;
    uint8_t bin = codes[q->samples[0].row * p];
    for (ptrdiff_t i = q->n_rows - 1; i > 0; i--)
        if (codes[q->samples[i].row * p] != bin) return true;
    return bin != SX_MISSING_BIN && !sx_is_whole(search, column, bin);
}

sx_status sx_find_split(sx_run *run, sx_search *search, const int32_t *columns, ptrdiff_t n,
                        sx_split *best) {
    sx_screen *screen = &search->screen;
    screen->each_column = false, screen->floor = 0, screen->n_candidates = 0;
    ptrdiff_t n_numeric = 0;
    for (ptrdiff_t c = 0; c < n; c++) {
        if (search->bins->columns[columns[c]].n_levels) {
            if (is_time_to_stop(run, &search->question, c)) return SX_STOPPED;
            SX_TRY(sx_try_subsets(search, columns[c], best));
        } else if (may_vary(search, columns[c])) {
            search->numeric[n_numeric++] = columns[c];
        }
    }
    for (ptrdiff_t done = 0, step = 0; done < n_numeric; step++) {
        if (is_time_to_stop(run, &search->question, step)) return SX_STOPPED;
        /* Batches of equal size: one of few columns would wait on its own additions. */
        int width = (int)(n_numeric - done), n_lanes = search->kernels->n_lanes;
        if (width > n_lanes) width = width < 2 * n_lanes ? width / 2 : n_lanes;
        screen->floor = sx_larger(screen->floor, best->gain);
        search->kernels->screen(screen, &search->question, search->bins, search->between_bins,
                                search->numeric + done, width);
        done += width;
        if (screen->n_candidates > SX_SCREEN_ROOM - SX_SCREEN_YIELD)
            SX_TRY(try_candidates(run, search, best));
    }
    return try_candidates(run, search, best);
}
