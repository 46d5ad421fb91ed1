#include "tree/tallies.h"

#include <string.h>

/* With fewer rows for each class, sorting is quicker. This also keeps all tallies together within a
 * few bytes for each cell of the table. */
enum { LEAST_ROWS_PER_CLASS = 128 };

static bool is_worth_a_tally(const sx_tallies *tallies, ptrdiff_t n_rows) {
    return n_rows >= LEAST_ROWS_PER_CLASS * tallies->plan->n_classes;
}

static ptrdiff_t cells_per_batch(const sx_tallies *tallies) {
    return tallies->plan->n_classes * SX_SCREEN_CELLS;
}

static int32_t *take_tally(sx_tallies *tallies) {
    if (tallies->n_unused) return tallies->unused[--tallies->n_unused];
    const ptrdiff_t n_batches = sx_blocks(tallies->n_columns, tallies->kernels->n_lanes);
    return SX_TAKE(&tallies->arena, int32_t, n_batches *cells_per_batch(tallies));
}

/* Writes the rows' own tally, if they have one, and takes them away from `rest`, if there is one.
 */
static sx_status count_rows(sx_run *run, const sx_tallies *tallies, sx_tallied rows,
                            int32_t *restrict rest) {
    const ptrdiff_t n_cells = cells_per_batch(tallies);
    int32_t *restrict own = *rows.tally;
    for (ptrdiff_t done = 0, at = 0; done < tallies->n_columns; at += n_cells) {
        if (sx_stopped(run)) return SX_STOPPED;
        const int width = sx_batch_width(tallies->kernels, tallies->n_columns - done);
        if (own) memset(own + at, 0, (size_t)n_cells * sizeof *own);
        tallies->kernels->add_to_tally((own ? own : rest) + at, own ? 1 : -1, rows.samples,
                                       rows.n_rows, tallies->plan->bins, tallies->columns + done,
                                       width);
        if (own && rest)
            for (ptrdiff_t i = at; i < at + n_cells; i++) rest[i] -= own[i];
        done += width;
    }
    return SX_OK;
}

static sx_status list_columns(sx_tallies *tallies) {
    const sx_bins *bins = tallies->plan->bins;
    tallies->columns = SX_TAKE(&tallies->arena, int32_t, bins->x.n_columns);
    if (!tallies->columns) return SX_NO_MEMORY;
    for (int32_t j = 0; j < bins->x.n_columns; j++)
        if (!bins->columns[j].n_levels) tallies->columns[tallies->n_columns++] = j;
    return SX_OK;
}

sx_status sx_tally_root(sx_run *run, sx_tallies *tallies, const sx_tree_plan *plan,
                        const sx_split_problem *problem, int32_t **tally) {
    tallies->plan = plan, tallies->kernels = sx_screen_kernels_at(run->level);
    if (!sx_tries_all_columns(plan) || plan->max_depth < 2 || !sx_has_whole_masses(problem) ||
        !is_worth_a_tally(tallies, problem->n_rows))
        return SX_OK;
    if (!tallies->columns) SX_TRY(list_columns(tallies));
    if (!(*tally = take_tally(tallies))) return SX_NO_MEMORY;
    return count_rows(run, tallies, (sx_tallied){problem->samples, problem->n_rows, tally}, NULL);
}

sx_status sx_tally_children(sx_run *run, sx_tallies *tallies, int32_t *parent, sx_tallied smaller,
                            sx_tallied larger) {
    if (!is_worth_a_tally(tallies, larger.n_rows)) {
        sx_return_tally(tallies, parent);
        return SX_OK;
    }
    if (is_worth_a_tally(tallies, smaller.n_rows) && !(*smaller.tally = take_tally(tallies)))
        return SX_NO_MEMORY;
    return count_rows(run, tallies, smaller, *larger.tally = parent);
}
