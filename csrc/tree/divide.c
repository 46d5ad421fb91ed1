#include "tree/divide.h"

#include <string.h>

#include "tree/route.h"

/* Reads the sides from the bins alone, and returns whether any sample is left undecided: one that
 * is missing, or lies in the bin that the cut divides. */
static bool find_sides_by_bin(const uint8_t *codes, ptrdiff_t n, const sx_split *split,
                              uint8_t *restrict sides) {
    const uint8_t last_left = (uint8_t)split->bin;
    const uint8_t mixed = split->within_bin ? last_left : SX_MISSING_BIN;
    uint8_t any = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        const bool is_undecided = (codes[i] == mixed) | (codes[i] == SX_MISSING_BIN);
        any |= sides[i] = is_undecided ? SX_UNDECIDED : codes[i] > last_left;
    }
    return any & SX_UNDECIDED;
}

/* The same for a subset, if each level has a bin to itself. */
static bool find_sides_by_level(const sx_grower *grower, const sx_pending *parent, int32_t column,
                                uint8_t *restrict sides) {
    const sx_bin_view view = sx_bin_view_for(grower->plan->bins, parent->n_rows);
    const uint8_t *codes = view.start + column * view.column_step;
    uint8_t side_of_bin[SX_MISSING_BIN + 1], any = 0;
    side_of_bin[SX_MISSING_BIN] = SX_UNDECIDED; /* the subset lists every level in the node */
    for (int32_t i = 0; i < grower->splitter.n_entries; i++)
        side_of_bin[grower->splitter.entries[i] >> 1] = grower->splitter.entries[i] & 1;
    for (ptrdiff_t i = 0; i < parent->n_rows; i++)
        any |= sides[i] = side_of_bin[codes[parent->samples[i].row * view.row_step]];
    return any & SX_UNDECIDED;
}

void sx_write_last_cut(sx_grower *grower) {
    const sx_gap gap = grower->last_gap;
    if (!gap.below) return;
    const double cut = sx_cut_between(*gap.below, *gap.above);
    grower->store.values[grower->last_cut] = cut;
    grower->facts[grower->last_cut].margin = cut - *gap.below;
    grower->last_gap.below = NULL;
}

/* Returns whether any sample may be left undecided. */
static bool find_sides_by_code(sx_grower *grower, const sx_pending *parent, sx_split *split) {
    const sx_bins *bins = grower->plan->bins;
    if (split->is_ranked) {
        sx_write_last_cut(grower);
        grower->last_gap = sx_find_gap(&grower->splitter, split, grower->sides);
        grower->last_cut = parent->node;
        __builtin_prefetch(grower->last_gap.below), __builtin_prefetch(grower->last_gap.above);
        return bins->columns[split->column].has_missing;
    }
    if (!(split->flags & SX_SUBSET))
        return find_sides_by_bin(grower->splitter.best_codes, parent->n_rows, split, grower->sides);
    if (bins->columns[split->column].n_levels <= SX_MOST_BINS)
        return find_sides_by_level(grower, parent, split->column, grower->sides);
    memset(grower->sides, SX_UNDECIDED, (size_t)parent->n_rows);
    return true;
}

/* Returns the number of samples that the split leaves undecided. */
static ptrdiff_t find_sides(sx_grower *grower, const sx_pending *parent, sx_split *split) {
    if (!find_sides_by_code(grower, parent, split)) return 0;
    const sx_bins *bins = grower->plan->bins;
    uint8_t *sides = grower->sides, *end = sides + parent->n_rows;
    ptrdiff_t n_undecided = 0;
    for (uint8_t *side = sides; (side = memchr(side, SX_UNDECIDED, (size_t)(end - side))); side++) {
        const ptrdiff_t row = parent->samples[side - sides].row;
        const double x = split->is_ranked ? NAN : *sx_cell(&bins->x, row, split->column);
        *side = (uint8_t)sx_side_of(split->flags, split->cut, grower->store.levels, x);
        n_undecided += *side == SX_UNDECIDED;
    }
    return n_undecided;
}

/* Sets up the search for surrogates, whose groups are the two sides of the primary split. */
static void set_surrogate_problem(sx_grower *grower, const sx_pending *parent) {
    sx_group *groups = grower->groups;
    ptrdiff_t n_rows = 0;
    for (int side = SX_LEFT; side <= SX_RIGHT; side++) {
        ptrdiff_t start = n_rows;
        for (ptrdiff_t i = 0; i < parent->n_rows && n_rows < parent->n_rows; i++) {
            parent->spare[n_rows] = parent->samples[i];
            n_rows += grower->sides[i] == side;
        }
        groups[side] = (sx_group){n_rows, 0, 1, side};
        for (ptrdiff_t i = start; i < n_rows; i++) groups[side].weight += parent->spare[i].weight;
    }
    bool counts_cases = grower->plan->counts_cases;
    double total = groups[0].weight + groups[1].weight;
    grower->splitter.problem = (sx_split_problem){.samples = parent->spare,
                                                  .groups = groups,
                                                  .n_rows = n_rows,
                                                  .size = counts_cases ? (ptrdiff_t)total : n_rows,
                                                  .min_leaf = 2,
                                                  .counts_cases = counts_cases,
                                                  .n_groups = 2,
                                                  .total = total,
                                                  .lightest = grower->lightest,
                                                  .heaviest = sx_smaller(grower->heaviest, total),
                                                  .integral = grower->integer_weights,
                                                  .criterion = SX_AGREEMENT,
                                                  .missing_aside = true};
}

/* Rows that lack the split's column may lie in the gap that a surrogate cuts. All cuts among them
 * agree equally well, so the lowest wins. */
static double lowest_equal_cut(const sx_grower *grower, const sx_pending *parent,
                               const sx_split *surrogate) {
    double cut = surrogate->cut;
    for (ptrdiff_t i = 0; i < parent->n_rows; i++) {
        if (grower->sides[i] != SX_UNDECIDED) continue;
        double x = *sx_cell(&grower->plan->bins->x, parent->samples[i].row, surrogate->column);
        if (x > surrogate->below) cut = sx_smaller(cut, sx_cut_between(surrogate->below, x));
    }
    return cut;
}

static sx_status follow_surrogates(sx_run *run, sx_grower *grower, const sx_pending *parent,
                                   int32_t primary) {
    const sx_sample *samples = parent->samples;
    const sx_matrix *x = &grower->plan->bins->x;
    ptrdiff_t most = sx_min(grower->plan->max_surrogates, x->n_columns), n_found;
    SX_RESERVE(&grower->arena, grower->surrogates, grower->surrogate_room,
               grower->n_surrogates + most);
    sx_surrogate *found = grower->surrogates + grower->n_surrogates;
    set_surrogate_problem(grower, parent);
    SX_TRY(sx_find_surrogates(run, &grower->splitter, primary, most, grower->ranking,
                              &grower->store, found, &n_found));
    grower->n_surrogates += n_found;
    for (ptrdiff_t s = 0; s < n_found; s++) {
        found[s].node = (int32_t)parent->node;
        if (!(found[s].rule & SX_SUBSET))
            found[s].value = lowest_equal_cut(grower, parent, &grower->ranking[s]);
    }
    for (ptrdiff_t i = 0; i < parent->n_rows; i++)
        for (ptrdiff_t s = 0; s < n_found && grower->sides[i] == SX_UNDECIDED; s++)
            grower->sides[i] =
                (uint8_t)sx_side_of(found[s].rule, found[s].value, grower->store.levels,
                                    *sx_cell(x, samples[i].row, found[s].rule & SX_KEY));
    return SX_OK;
}

/* The bits that send a row to the side with more weight, or stop it if there is none. */
static int32_t majority_flags(const sx_grower *grower, const sx_sample *samples, ptrdiff_t n) {
    static const double sign[] = {[SX_LEFT] = -1, [SX_RIGHT] = 1, [SX_UNDECIDED] = 0};
    double lead = 0, total = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        lead += sign[grower->sides[i]] * samples[i].weight;
        total += samples[i].weight;
    }
    if (fabs(lead) <= 1e-12 * total) return SX_MISSING_STOPS;
    return lead > 0 ? SX_MISSING_RIGHT : 0;
}

/* Gives the undecided samples a side, or drops them. Returns how many samples remain. */
static ptrdiff_t route_undecided(sx_grower *grower, const sx_pending *parent, int32_t flags) {
    const sx_tree_plan *plan = grower->plan;
    sx_sample *samples = parent->samples;
    sx_node_facts *facts = &grower->facts[parent->node];
    ptrdiff_t n = 0;
    for (ptrdiff_t i = 0; i < parent->n_rows; i++) {
        uint8_t side = grower->sides[i];
        if (side == SX_UNDECIDED && flags & SX_MISSING_STOPS) {
            facts->stopped += samples[i].weight * sx_cost(plan, samples[i].label, facts->label);
            continue;
        }
        grower->sides[n] = side == SX_UNDECIDED ? (flags & SX_MISSING_RIGHT) != 0 : side;
        samples[n++] = samples[i];
    }
    return n;
}

/* Keeps the order on each side, and returns the number of samples on the right. */
static ptrdiff_t partition(const sx_sample *samples, const uint8_t *sides, ptrdiff_t n,
                           sx_sample *out) {
    int32_t n_right = 0;
    for (ptrdiff_t i = 0; i < n; i++) n_right += sides[i];
    const ptrdiff_t size = sizeof *out; /* places are in bytes, which saves scaling them */
    ptrdiff_t left = 0, to_right = (n - n_right) * size;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < n; i++) {
        const ptrdiff_t goes_right = -(ptrdiff_t)sides[i], step = size & goes_right;
        memcpy((char *)out + left + (to_right & goes_right), samples + i, sizeof *out);
        left += size - step, to_right += 2 * step - size;
    }
    return n_right;
}

sx_status sx_divide(sx_run *run, sx_grower *grower, const sx_pending *parent, sx_split *split,
                    ptrdiff_t *n_left, ptrdiff_t *n_right) {
    sx_store *store = &grower->store;
    sx_sample *samples = parent->samples;
    ptrdiff_t n = parent->n_rows;
    int32_t flags = split->flags;
    if (flags & SX_SUBSET)
        SX_TRY(sx_add_subset(store, grower->splitter.entries, grower->splitter.n_entries,
                             &split->cut));
    ptrdiff_t n_undecided = find_sides(grower, parent, split);
    if (grower->plan->surrogates) {
        flags = (flags & SX_SUBSET) | majority_flags(grower, samples, n);
        if (grower->plan->max_surrogates)
            SX_TRY(follow_surrogates(run, grower, parent, split->column));
    }
    if (n_undecided) n = route_undecided(grower, parent, flags);
    *n_right = partition(samples, grower->sides, n, parent->spare);
    *n_left = n - *n_right;
    store->nodes[parent->node] = (sx_node){split->column | flags, (int32_t)store->n_nodes};
    store->values[parent->node] = split->cut;
    if (!(flags & SX_SUBSET)) grower->facts[parent->node].margin = split->cut - split->below;
    return SX_OK;
}

sx_status sx_list_surrogates(sx_grower *grower, sx_grown *grown) {
    sx_arena *arena = &grower->listing;
    ptrdiff_t n = grower->n_surrogates;
    sx_release(arena);
    int64_t *starts = SX_TAKE_ZEROED(arena, int64_t, grown->n_nodes + 2);
    int32_t *rules = SX_TAKE(arena, int32_t, n);
    double *values = SX_TAKE(arena, double, 2 * n);
    if (arena->failed) return SX_NO_MEMORY;
    for (ptrdiff_t s = 0; s < n; s++) starts[grower->surrogates[s].node + 2]++;
    for (ptrdiff_t i = 0; i < grown->n_nodes; i++) starts[i + 2] += starts[i + 1];
    for (const sx_surrogate *s = grower->surrogates; n && s < grower->surrogates + n; s++) {
        int64_t place = starts[s->node + 1]++;
        rules[place] = s->rule, values[place] = s->value, values[n + place] = s->score;
    }
    grown->trees.surrogate_starts = starts;
    grown->trees.surrogate_rules = rules;
    grown->trees.surrogate_values = values;
    grown->surrogate_scores = values + n;
    return SX_OK;
}
