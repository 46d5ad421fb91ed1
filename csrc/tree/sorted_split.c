#include "tree/sorted_split.h"

enum { FEW_ROWS = 16, MOST_ROWS = 8192, KEY_BITS = 31 };

/* Sorting a row takes as long as clearing, summing and scanning so many cells of a histogram. */
static double cells_per_row(const sx_splitter *splitter) {
    const double by_level = splitter->level == SX_BASELINE ? 8 : splitter->level == SX_AVX2 ? 4 : 2;
    const sx_split_problem *problem = &splitter->problem;
    return problem->criterion == SX_ENTROPY ? fmax(2 * problem->n_groups, by_level) : by_level;
}

static int bit_length(uint32_t bits) { return 32 - __builtin_clz(bits); }

/* The number of bins, but the most if these would leave rows to sort anyway. */
static int resolution(const sx_splitter *splitter, int32_t column) {
    const int n_bins = splitter->bins->columns[column].n_bins;
    return !splitter->between_bins && n_bins >= splitter->bins->max_bins ? SX_MOST_BINS : n_bins;
}

void sx_open_sorting(sx_splitter *splitter, ptrdiff_t n_groups) {
    const sx_bins *bins = splitter->bins;
    sx_sorted_screen *screen = &splitter->sorted;
    screen->ranks = bins->ranks;
    if (splitter->between_bins) {
        const sx_bin_view view = sx_bin_view_for(bins, 0);
        screen->ranks = (sx_ranks){view.start, view.row_step, view.column_step, 1, SX_MISSING_BIN};
    }
    if (!screen->ranks.start) return;
    screen->low_bits = KEY_BITS - bit_length(screen->ranks.missing);
    const ptrdiff_t n = sx_min(sx_min(bins->x.n_rows, MOST_ROWS), n_groups * SX_MOST_BINS);
    splitter->most_sorted = n;
    screen->keys =
        SX_TAKE_ZEROED(&splitter->arena, int32_t, (n + SX_SPARE_SAMPLES) * SX_SORTED_LANES);
    screen->gains = SX_TAKE(&splitter->arena, float, n *SX_SORTED_LANES);
    screen->groups = SX_TAKE(&splitter->arena, int32_t, n);
    screen->lows = SX_TAKE(&splitter->arena, int32_t, n + SX_SPARE_SAMPLES);
    screen->units = SX_TAKE(&splitter->arena, int32_t, n);
    screen->scratch = SX_TAKE(&splitter->arena, int32_t,
                              (n * SX_SORTED_ROOM_PER_ROW + n_groups * SX_SORTED_ROOM_PER_GROUP) *
                                  SX_SORTED_LANES);
}

bool sx_begin_sorting(sx_splitter *splitter, const int32_t *columns, ptrdiff_t n_columns) {
    const sx_split_problem *problem = &splitter->problem;
    sx_sorted_screen *screen = &splitter->sorted;
    const bool whole = sx_has_whole_masses(problem);
    if (problem->n_rows > splitter->most_sorted) return false;
    if (problem->counts_cases && problem->min_leaf > 1 && !whole) return false;
    if (problem->n_rows > FEW_ROWS) {
        const double bins_needed =
            (double)problem->n_rows * cells_per_row(splitter) / problem->n_groups;
        ptrdiff_t c = 0;
        while (c < n_columns && resolution(splitter, columns[c]) < bins_needed) c++;
        if (c == n_columns) return false;
    }
    screen->is_described = false;
    screen->group_bits = bit_length((uint32_t)problem->n_groups - 1);
    const double heaviest = problem->counts_cases ? problem->total : problem->heaviest;
    screen->packed = whole && heaviest < (1 << screen->low_bits >> screen->group_bits);
    return screen->packed || problem->n_rows <= 1 << screen->low_bits;
}

int sx_sort_batch(sx_splitter *splitter, const int32_t *columns, ptrdiff_t n_columns) {
    /* Half-empty vectors would only take more room in the cache. */
    const sx_level level = n_columns <= SX_SORTED_LANES / 2 && splitter->level == SX_AVX512
                               ? SX_AVX2
                               : splitter->level;
    const sx_sorted_kernels *kernels = sx_sorted_kernels_at(level);
    const int n = (int)sx_min(n_columns, splitter->n_sorted_lanes = kernels->n_lanes);
    kernels->sort(&splitter->sorted, &splitter->problem, columns, n);
    return n;
}

/* Some rows of a lane. Their masses by group are kept apart. */
typedef struct {
    double mass;
    ptrdiff_t size;
} row_sum;

static inline void add_sample(const sx_splitter *splitter, int32_t key, double *masses,
                              row_sum *sum) {
    const sx_sorted_screen *screen = &splitter->sorted;
    const sx_split_problem *problem = &splitter->problem;
    const int32_t low = key & ((1 << screen->low_bits) - 1);
    const int32_t g = screen->packed ? low & ((1 << screen->group_bits) - 1) : screen->groups[low];
    const double weight = screen->packed ? low >> screen->group_bits : problem->samples[low].weight;
    const double mass = screen->packed ? weight : weight * problem->groups[g].factor;
    masses[g] += mass, sum->mass += mass, sum->size += sx_size_of(problem, weight);
}

/* `cut` has all but its gain, and sends `left` to the left. */
static inline void try_cut(const sx_splitter *splitter, sx_split cut, const double *masses,
                           row_sum left, row_sum all, bool has_missing, sx_split *best) {
    const sx_split_problem *problem = &splitter->problem;
    if (left.size < problem->min_leaf || all.size - left.size < problem->min_leaf) return;
    cut.gain = sx_gain(problem, masses, splitter->totals, left.mass, all.mass);
    if (!sx_beats(problem, cut.gain, cut.column, cut.cut, best)) return;
    cut.flags = sx_flags_of_cut(problem, masses, splitter->totals, left.mass, all.mass, has_missing,
                                cut.flags);
    *best = cut;
}

/* Finds the exact gains of the cuts whose rounded ones reach the threshold. */
static void try_lane(sx_splitter *splitter, int32_t column, int lane, float threshold,
                     sx_split *best) {
    const sx_sorted_screen *screen = &splitter->sorted;
    const sx_split_problem *problem = &splitter->problem;
    const ptrdiff_t step = splitter->n_sorted_lanes;
    const int32_t *keys = screen->keys + lane;
    const float *gains = screen->gains + lane;
    const int n_groups = problem->n_groups, low_bits = screen->low_bits;
    double *masses = splitter->left, *missing_masses = splitter->missing;
    for (int g = 0; g < n_groups; g++) masses[g] = missing_masses[g] = 0;

    row_sum left = {0, 0}, missing = {0, 0}, all = {0, problem->size};
    ptrdiff_t n = problem->n_rows;
    while (n > 0 && (uint32_t)keys[(n - 1) * step] >> low_bits == screen->ranks.missing)
        add_sample(splitter, keys[--n * step], missing_masses, &missing);
    for (int g = 0; g < n_groups; g++) {
        const double mass = problem->groups[g].weight * problem->groups[g].factor;
        all.mass += splitter->totals[g] = mass - problem->missing_aside * missing_masses[g];
    }
    all.size -= problem->missing_aside * missing.size;

    const ptrdiff_t first = problem->counts_cases || missing.size ? 0 : problem->min_leaf - 1;
    ptrdiff_t last = sx_min(n - 1, problem->n_rows - 2 - first);
    while (last >= first && gains[last * step] < threshold) last--;
    for (ptrdiff_t i = 0; i <= last; i++) {
        add_sample(splitter, keys[i * step], masses, &left);
        if (i < first || gains[i * step] < threshold) continue;
        sx_split cut = {.column = column, .is_ranked = true};
        cut.below = keys[i * step] >> low_bits, cut.cut = keys[(i + 1) * step] >> low_bits;
        if (missing.size && !problem->missing_aside) {
            for (int g = 0; g < n_groups; g++) splitter->below[g] = masses[g] + missing_masses[g];
            row_sum with_missing = {left.mass + missing.mass, left.size + missing.size};
            try_cut(splitter, cut, splitter->below, with_missing, all, true, best);
        }
        cut.flags = missing.size ? SX_MISSING_RIGHT : 0;
        try_cut(splitter, cut, masses, left, all, missing.size > 0, best);
    }
}

/* The same, where the sweep has left its running sums. */
static void try_lane_by_sums(sx_splitter *splitter, int32_t column, int lane, float threshold,
                             sx_split *best) {
    const sx_sorted_screen *screen = &splitter->sorted;
    const sx_split_problem *problem = &splitter->problem;
    const ptrdiff_t step = splitter->n_sorted_lanes;
    const ptrdiff_t end = (problem->n_rows - problem->min_leaf) * step;
    const float *gains = screen->gains;
    splitter->totals[0] = problem->groups[0].weight,
    splitter->totals[1] = problem->groups[1].weight;
    for (ptrdiff_t at = (problem->min_leaf - 1) * step + lane; at < end; at += step) {
        if (__builtin_expect(gains[at] < threshold, 1)) continue;
        const int32_t left = screen->scratch[at] & 0xffff, second = screen->scratch[at] >> 16;
        sx_split cut = {.column = column, .is_ranked = true};
        cut.below = screen->keys[at] >> screen->low_bits;
        cut.cut = screen->keys[at + step] >> screen->low_bits;
        try_cut(splitter, cut, (double[]){left - second, second},
                (row_sum){left, problem->min_leaf}, (row_sum){problem->total, problem->size}, false,
                best);
    }
}

void sx_try_lanes(sx_splitter *splitter, const int32_t *columns, int first, int end,
                  sx_split *best) {
    const sx_sorted_screen *screen = &splitter->sorted;
    const float kept = 1 - screen->relative_error, error = screen->absolute_error;
    float top = 0;
    for (int lane = first; lane < end; lane++)
        top = screen->most[lane] > top ? screen->most[lane] : top;
    const float threshold =
        (float)sx_larger(top * kept - error, best->gain * screen->scale) * kept - error;
    /* In a small node many columns separate the classes perfectly, and the first of them wins the
     * tie. Trying that one first lets the others be skipped. */
    uint32_t lanes = 0, lowest = UINT32_MAX;
    for (int lane = first; lane < end; lane++) {
        const uint32_t reaches = screen->most[lane] >= threshold;
        const uint32_t ordered =
            ((uint32_t)columns[lane] * SX_SORTED_LANES + (uint32_t)lane) | (reaches - 1);
        lanes |= reaches << lane, lowest = ordered < lowest ? ordered : lowest;
    }
    if (!lanes) return;
    const int lane = lowest % SX_SORTED_LANES;
    const sx_split_problem *problem = &splitter->problem;
    if (best->column < columns[lane] && sx_is_perfect(problem, best)) return;
    void (*const try_one)(sx_splitter *, int32_t, int, float, sx_split *) =
        screen->has_sums ? try_lane_by_sums : try_lane;
    try_one(splitter, columns[lane], lane, threshold, best);
    if (best->column <= columns[lane] && sx_is_perfect(problem, best)) return;
    for (lanes ^= 1u << lane; lanes; lanes &= lanes - 1)
        try_one(splitter, columns[__builtin_ctz(lanes)], __builtin_ctz(lanes), threshold, best);
}

/* A row of each of the two ranks about a cut. */
typedef struct {
    int32_t lower, upper;
} neighbours;

static inline neighbours read_sides(const sx_splitter *splitter, const int n_bytes,
                                    const sx_split *split, uint8_t *restrict sides) {
    const sx_ranks ranks = splitter->sorted.ranks;
    const char *column = (const char *)ranks.start + split->column * ranks.column_step * n_bytes;
    const uint32_t below = (uint32_t)split->below, above = (uint32_t)split->cut;
    const sx_sample *samples = splitter->problem.samples;
    const ptrdiff_t n = splitter->problem.n_rows;
    neighbours found = {0, 0};
    for (ptrdiff_t i = 0; i < n; i++) {
        const int32_t row = samples[i].row;
        const uint32_t rank = sx_rank_at(column, n_bytes, row * ranks.row_step);
        sides[i] = rank > below;
        found.lower = rank == below ? row : found.lower;
        found.upper = rank == above ? row : found.upper;
    }
    if (splitter->bins->columns[split->column].has_missing)
        for (ptrdiff_t i = 0; i < n; i++)
            sides[i] +=
                sx_rank_at(column, n_bytes, samples[i].row * ranks.row_step) == ranks.missing;
    return found;
}

sx_gap sx_find_gap(const sx_splitter *splitter, const sx_split *split, uint8_t *sides) {
    static const double no_value = 0, past_all = INFINITY;
    const sx_binned_column *column = &splitter->bins->columns[split->column];
    const sx_ranks *ranks = &splitter->sorted.ranks;
    const bool isolates_missing = split->cut == ranks->missing;
    if (splitter->between_bins) {
        read_sides(splitter, 1, split, sides);
        if (isolates_missing) return (sx_gap){column->highest + column->n_bins - 1, &past_all};
        return (sx_gap){column->highest + (int)split->below, column->lowest + (int)split->cut};
    }
    const neighbours rows = ranks->n_bytes == 2 ? read_sides(splitter, 2, split, sides)
                                                : read_sides(splitter, 4, split, sides);
    if (isolates_missing) return (sx_gap){&no_value, &past_all};
    const sx_matrix *x = &splitter->bins->x;
    return (sx_gap){sx_cell(x, rows.lower, split->column), sx_cell(x, rows.upper, split->column)};
}
