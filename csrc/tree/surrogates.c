#include "tree/surrogates.h"

#include "tree/category_split.h"
#include "tree/numeric_split.h"
#include "tree/sorted_split.h"

typedef struct {
    sx_splitter *splitter;
    sx_split *splits; /* the best first */
    ptrdiff_t n, most;
    double majority;
} ranking;

/* What a column must at least match. */
static sx_split to_beat(const ranking *r) {
    if (r->n < r->most) return (sx_split){.gain = r->majority, .column = -1};
    return (sx_split){.gain = r->splits[r->n - 1].gain, .column = r->splits[r->n - 1].column};
}

static void add_to_ranking(ranking *r, int32_t column, const sx_split *split) {
    if (split->column != column) return;
    ptrdiff_t place = r->n;
    for (; place > 0; place--) {
        if (!sx_beats(&r->splitter->problem, split->gain, column, 0, &r->splits[place - 1])) break;
        r->splits[place] = r->splits[place - 1];
    }
    r->splits[place] = *split;
    r->n = sx_min(r->n + 1, r->most);
}

static int rank_by_histograms(ranking *r, const int32_t *columns, ptrdiff_t n_columns) {
    sx_splitter *splitter = r->splitter;
    sx_screen *screen = &splitter->screen;
    const int n = sx_batch_width(splitter->kernels, n_columns);
    screen->each_column = true, screen->floor = to_beat(r).gain, screen->n_candidates = 0;
    splitter->kernels->screen(screen, &splitter->problem, splitter->bins, false, columns, n, NULL);
    for (int lane = 0; lane < n; lane++) {
        sx_split best = to_beat(r);
        for (ptrdiff_t c = 0; c < screen->n_candidates; c++) {
            const sx_cut_range *candidate = &screen->candidates[c];
            if (candidate->column == columns[lane] && candidate->most >= best.gain)
                sx_try_cuts(splitter, candidate, &best);
        }
        add_to_ranking(r, columns[lane], &best);
    }
    return n;
}

static int rank_by_sorting(ranking *r, const int32_t *columns, ptrdiff_t n_columns) {
    const int n = sx_sort_batch(r->splitter, columns, n_columns);
    for (int lane = 0; lane < n; lane++) {
        sx_split best = to_beat(r);
        sx_try_lanes(r->splitter, columns, lane, lane + 1, &best);
        add_to_ranking(r, columns[lane], &best);
    }
    return n;
}

static sx_status rank_columns(sx_run *run, ranking *r, int32_t primary) {
    const sx_bins *bins = r->splitter->bins;
    int32_t *numeric = r->splitter->numeric;
    ptrdiff_t n_numeric = 0;
    for (int32_t j = 0; j < bins->x.n_columns; j++) {
        if (j == primary) continue;
        if (bins->columns[j].n_levels) {
            sx_split best = to_beat(r);
            sx_try_subsets(r->splitter, j, &best);
            add_to_ranking(r, j, &best);
        } else {
            numeric[n_numeric++] = j;
        }
    }
    const bool by_sorting = sx_begin_sorting(r->splitter, numeric, n_numeric);
    for (ptrdiff_t done = 0; done < n_numeric;) {
        if (sx_stopped(run)) return SX_STOPPED;
        done += (by_sorting ? rank_by_sorting : rank_by_histograms)(r, numeric + done,
                                                                    n_numeric - done);
    }
    for (sx_split *split = r->splits; split < r->splits + r->n; split++) {
        if (!split->is_ranked) continue;
        const sx_gap gap = sx_find_gap(r->splitter, split, (uint8_t *)r->splitter->spare);
        split->below = *gap.below, split->cut = sx_cut_between(*gap.below, *gap.above);
    }
    return SX_OK;
}

sx_status sx_find_surrogates(sx_run *run, sx_splitter *splitter, int32_t primary, ptrdiff_t most,
                             sx_split *splits, sx_store *store, sx_surrogate *found,
                             ptrdiff_t *n_found) {
    const sx_split_problem *problem = &splitter->problem;
    ranking r = {splitter, splits, 0, most,
                 fmax(problem->groups[0].weight, problem->groups[1].weight)};
    SX_TRY(rank_columns(run, &r, primary));
    for (ptrdiff_t s = 0; s < r.n; s++) {
        int32_t rule = splits[s].column | (splits[s].flags & (SX_SUBSET | SX_REVERSED));
        double score = (splits[s].gain - r.majority) / (problem->total - r.majority);
        found[s] = (sx_surrogate){splits[s].cut, score, 0, rule};
        if (!(rule & SX_SUBSET)) continue;
        sx_try_subsets(splitter, splits[s].column, &(sx_split){.column = -1});
        SX_TRY(sx_add_subset(store, splitter->entries, splitter->n_entries, &found[s].value));
    }
    *n_found = r.n;
    return SX_OK;
}
