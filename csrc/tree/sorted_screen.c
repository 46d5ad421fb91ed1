#include "tree/sorted_screen.h"

#include "tree/plain_sweep.h"
#include "tree/sort_keys.h"

enum { LANES = SX_F32_LANES, BLOCK = SX_NETWORK_BLOCK };

/* The sample at one position of each lane. */
typedef struct {
    sx_i32v units, group;
    sx_i32v before, after; /* the units of its group on either side of it */
} sample_lanes;

/* The units of one group. */
typedef struct {
    sx_i32v total, missing, left;
} group_lanes;

typedef struct {
    const sx_split_problem *problem;
    ptrdiff_t n;
    int n_columns;
    sx_i32v *keys;
    sx_f32v *gains;
    sample_lanes *samples; /* a missing one has no units */
    sx_f32v *partial_gains;
    group_lanes *groups;
    sx_i32v one_rank;           /* the keys of different ranks differ in a bit from this one up */
    bool size_by_units;         /* and not by rows */
    sx_i32v size, missing_size; /* of the rows that count, and of the missing ones */
} sorted_lanes;

/* Once for each problem. Keys past its last row are the highest of all. */
static void describe_samples(sx_sorted_screen *screen, const sx_split_problem *problem) {
    const sx_sample *samples = problem->samples;
    const sx_rounding rounding = sx_rounding_for(problem);
    const int group_bits = screen->group_bits;
    int32_t *lows = screen->lows, i = 0;
    for (int32_t g = 0; g < problem->n_groups; g++) {
        const int32_t end = (int32_t)problem->groups[g].end;
        const double scale = rounding.scale * problem->groups[g].factor;
        if (screen->packed)
            for (; i < end; i++) lows[i] = (int32_t)samples[i].weight << group_bits | g;
        for (; i < end; i++) {
            lows[i] = i, screen->groups[i] = g;
            screen->units[i] = sx_units_of(&rounding, samples[i].weight * scale);
        }
    }
    for (int k = 0; k < BLOCK; k++) lows[i + k] = INT32_MAX;
    screen->is_described = true;
}

static void unpack_samples(const sx_sorted_screen *screen, const sorted_lanes *s) {
    const int32_t low_mask = (1 << screen->low_bits) - 1, group_bits = screen->group_bits;
    const sx_i32v *keys = s->keys;
    sample_lanes *samples = s->samples;
    const ptrdiff_t n = s->n;
    if (screen->packed) {
        for (ptrdiff_t i = 0; i < n; i++) {
            samples[i].units = (keys[i] & low_mask) >> group_bits;
            samples[i].group = keys[i] & ((1 << group_bits) - 1);
        }
        return;
    }
    const int32_t *units = screen->units, *groups = screen->groups;
    for (ptrdiff_t i = 0; i < n; i++) {
        samples[i].units = samples[i].group = (sx_i32v){0};
        for (int lane = 0; lane < s->n_columns; lane++) {
            int32_t at = keys[i][lane] & low_mask;
            samples[i].units[lane] = units[at], samples[i].group[lane] = groups[at];
        }
    }
}

static void sum_groups(const sx_sorted_screen *screen, sorted_lanes *s) {
    const sx_split_problem *problem = s->problem;
    const int32_t *units = screen->units;
    for (ptrdiff_t g = 0, i = 0; g < problem->n_groups; g++) {
        int32_t total = screen->packed ? (int32_t)problem->groups[g].weight : 0;
        for (; !screen->packed && i < problem->groups[g].end; i++) total += units[i];
        s->groups[g].total = sx_splat_i32(total), s->groups[g].missing = (sx_i32v){0};
    }
    s->size = sx_splat_i32((int32_t)(s->size_by_units ? problem->size : s->n));
}

/* The missing rows are last. Returns whether there are any. */
static bool set_missing_apart(const sx_sorted_screen *screen, sorted_lanes *s) {
    const int32_t least_missing = (int32_t)screen->ranks.missing << screen->low_bits;
    const int n_groups = s->problem->n_groups;
    ptrdiff_t i = s->n - 1;
    for (sx_i32v missing; i >= 0 && sx_lanes_where(missing = s->keys[i] >= least_missing); i--) {
        const sx_i32v units = s->samples[i].units & missing;
        for (int g = 0; g < n_groups; g++)
            s->groups[g].missing += units & (s->samples[i].group == g);
        s->missing_size += s->size_by_units ? units : -missing;
        s->samples[i].units -= units;
    }
    if (!s->problem->missing_aside) return i < s->n - 1;
    for (int g = 0; g < n_groups; g++) s->groups[g].total -= s->groups[g].missing;
    s->size -= s->missing_size;
    return false;
}

/* Goes through the cuts of each lane. */
typedef struct {
    const sx_i32v *keys;
    sx_f32v *gains;
    sx_i32v one_rank, left_size, least_size, most_size;
    sx_f32v best;
    bool size_by_units, is_second_way;
} sweep;

SX_INLINE sweep begin_sweep(const sorted_lanes *s, bool missing_left) {
    const int32_t min_leaf = (int32_t)s->problem->min_leaf;
    return (sweep){s->keys,
                   s->gains,
                   s->one_rank,
                   missing_left ? s->missing_size : (sx_i32v){0},
                   sx_splat_i32(min_leaf),
                   s->size - min_leaf,
                   sx_splat_f32(-INFINITY),
                   s->size_by_units,
                   missing_left};
}

SX_INLINE void note_gain(sweep *w, ptrdiff_t i, sx_i32v units, sx_f32v gain) {
    w->left_size += w->size_by_units ? units : sx_splat_i32(1);
    const sx_i32v is_cut = ((w->keys[i] ^ w->keys[i + 1]) >= w->one_rank) &
                           (w->left_size >= w->least_size) & (w->left_size <= w->most_size);
    gain = sx_select_f32(is_cut, gain, sx_splat_f32(-INFINITY));
    w->best = sx_max_f32(w->best, gain);
    w->gains[i] = w->is_second_way ? sx_max_f32(w->gains[i], gain) : gain;
}

SX_INLINE sx_f32v sweep_two_groups(const sorted_lanes *s, sx_criterion criterion,
                                   bool missing_left) {
    sweep w = begin_sweep(s, missing_left);
    const sample_lanes *samples = s->samples;
    const sx_i32v all_first = s->groups[0].total, all_second = s->groups[1].total;
    sx_i32v first = s->groups[0].left, second = s->groups[1].left;
    const sx_f32v factor = 2 / sx_max_f32(sx_floats(all_first + all_second), sx_splat_f32(1));
    for (ptrdiff_t i = 0, n = s->n - 1; i < n; i++) {
        const sx_i32v units = samples[i].units, of_second = units & -samples[i].group;
        first += units - of_second, second += of_second;
        sx_f32v gain =
            sx_term(criterion, (sx_both_sides){sx_floats(first), sx_floats(all_first - first)},
                    (sx_both_sides){sx_floats(second), sx_floats(all_second - second)});
        note_gain(&w, i, units, criterion == SX_GINI ? gain * factor : gain);
    }
    return w.best;
}

static sx_f32v sweep_entropy(const sorted_lanes *s, bool missing_left) {
    sweep w = begin_sweep(s, missing_left);
    group_lanes *groups = s->groups, *end = groups + s->problem->n_groups;
    sx_i32v left = {0}, total = {0};
    for (group_lanes *g = groups; g < end; g++) left += g->left, total += g->total;
    for (ptrdiff_t i = 0; i < s->n - 1; i++) {
        const sample_lanes *sample = &s->samples[i];
        left += sample->units;
        sx_f32v gain = {0};
        for (group_lanes *g = groups; g < end; g++) {
            g->left += sample->units & (sample->group == (int32_t)(g - groups));
            const sx_i32v right = g->total - g->left;
            gain += sx_term(
                SX_ENTROPY, (sx_both_sides){sx_floats(g->left), sx_floats(right)},
                (sx_both_sides){sx_floats(left - g->left), sx_floats(total - left - right)});
        }
        note_gain(&w, i, sample->units, gain);
    }
    return w.best;
}

/* Sets `before` and `after`: by masks if the groups are few, and otherwise lane by lane. */
static void count_own_groups(const sorted_lanes *s) {
    const int n_groups = s->problem->n_groups, n_columns = s->n_columns;
    group_lanes *groups = s->groups;
    for (sample_lanes *sample = s->samples, *end = sample + s->n; sample < end; sample++) {
        const sx_i32v units = sample->units, group = sample->group;
        sx_i32v before = {0}, total = {0};
        for (int g = 0; g < n_groups && n_groups <= 2 * n_columns; g++) {
            const sx_i32v is_own = group == g, left = groups[g].left;
            before |= left & is_own, total |= groups[g].total & is_own;
            groups[g].left = left + (units & is_own);
        }
        sample->before = before, sample->after = total - before - units;
        for (int lane = 0; lane < n_columns && n_groups > 2 * n_columns; lane++) {
            group_lanes *own = &groups[sample->group[lane]];
            sample->before[lane] = own->left[lane];
            sample->after[lane] = own->total[lane] - (own->left[lane] += sample->units[lane]);
        }
    }
}

/* With c the units by group on one side, the Gini gain is the sum over both sides of
 * |c|^2 / sum(c), less that of the node. Moving one row changes one term of |c|^2. Each side is
 * summed from its own end, since subtraction could lose a light side altogether. */
static sx_f32v sweep_many_groups(const sorted_lanes *s, bool missing_left) {
    const group_lanes *groups = s->groups, *end = groups + s->problem->n_groups;
    const sample_lanes *samples = s->samples;
    const sx_f32v one = sx_splat_f32(1);
    sx_f32v *partial_gains = s->partial_gains, left_squares = {0}, right_squares = {0},
            squares = {0};
    sx_i32v left = {0}, right = {0}, total = {0};
    for (const group_lanes *g = groups; g < end; g++) {
        left += g->left, left_squares += sx_floats(g->left) * sx_floats(g->left);
        total += g->total, squares += sx_floats(g->total) * sx_floats(g->total);
    }
    count_own_groups(s);
    for (const group_lanes *g = groups; g < end; g++) {
        const sx_i32v rest = g->total - g->left;
        right += rest, right_squares += sx_floats(rest) * sx_floats(rest);
    }
    const sx_f32v of_node = squares / sx_max_f32(sx_floats(total), one);
    for (ptrdiff_t i = s->n - 1; i > 0; i--) {
        const sx_f32v units = sx_floats(samples[i].units), after = sx_floats(samples[i].after);
        right += samples[i].units, right_squares += units * (after + after + units);
        partial_gains[i - 1] = right_squares / sx_max_f32(sx_floats(right), one) - of_node;
    }
    sweep w = begin_sweep(s, missing_left);
    for (ptrdiff_t i = 0, n = s->n - 1; i < n; i++) {
        const sx_f32v units = sx_floats(samples[i].units), before = sx_floats(samples[i].before);
        left += samples[i].units, left_squares += units * (before + before + units);
        note_gain(&w, i, samples[i].units,
                  partial_gains[i] + left_squares / sx_max_f32(sx_floats(left), one));
    }
    return w.best;
}

SX_INLINE sx_f32v sweep_one_way(const sorted_lanes *s, bool missing_left) {
    const sx_split_problem *problem = s->problem;
    for (int g = 0; g < problem->n_groups; g++)
        s->groups[g].left = missing_left ? s->groups[g].missing : (sx_i32v){0};
    if (problem->criterion == SX_ENTROPY) return sweep_entropy(s, missing_left);
    if (problem->criterion == SX_AGREEMENT) return sweep_two_groups(s, SX_AGREEMENT, false);
    return problem->n_groups == 2 ? sweep_two_groups(s, SX_GINI, missing_left)
                                  : sweep_many_groups(s, missing_left);
}

/* The running sums of squares round at every step, and are as large as the heaviest group. */
static void allow_for_squares(sx_rounding *rounding, const sx_split_problem *problem) {
    double heaviest = 0;
    for (int g = 0; g < problem->n_groups; g++)
        heaviest = sx_larger(heaviest, problem->groups[g].weight * problem->groups[g].factor);
    const float error = 1.2e-7f * (float)(problem->n_rows + problem->n_groups + 8);
    rounding->relative_error += error;
    rounding->absolute_error += error * (float)(heaviest * rounding->scale);
}

static sx_f32v sweep_any(const sx_sorted_screen *screen, const sx_split_problem *problem,
                         int n_columns) {
    sorted_lanes s;
    s.problem = problem, s.n = problem->n_rows, s.n_columns = n_columns;
    s.keys = (sx_i32v *)screen->keys, s.gains = (sx_f32v *)screen->gains;
    s.groups = (group_lanes *)screen->scratch;
    s.samples = (sample_lanes *)(s.groups + problem->n_groups);
    s.partial_gains = (sx_f32v *)(s.samples + s.n);
    s.one_rank = sx_splat_i32(1 << screen->low_bits), s.missing_size = (sx_i32v){0};
    s.size_by_units = problem->counts_cases && problem->min_leaf > 1;
    unpack_samples(screen, &s);
    sum_groups(screen, &s);
    const bool both_ways = set_missing_apart(screen, &s);
    const sx_f32v most = sweep_one_way(&s, false);
    return both_ways ? sx_max_f32(most, sweep_one_way(&s, true)) : most;
}

static void sort_columns(sx_sorted_screen *screen, const sx_split_problem *problem,
                         const int32_t *columns, int n_columns) {
    if (!screen->is_described) describe_samples(screen, problem);
    sx_make_keys(screen, problem, columns, n_columns);
    sx_merge_blocks((sx_i32v *)screen->keys, sx_round_up(problem->n_rows, BLOCK));
    screen->has_sums = false;
    if (sx_is_plain(screen, problem)) {
        sx_sweep_plain(screen, problem);
        return;
    }
    sx_store_f32(screen->most, sweep_any(screen, problem, n_columns));
    sx_rounding rounding = sx_rounding_for(problem);
    if (problem->criterion == SX_GINI && problem->n_groups > 2)
        allow_for_squares(&rounding, problem);
    screen->scale = rounding.scale;
    screen->relative_error = rounding.relative_error;
    screen->absolute_error = rounding.absolute_error;
}

const sx_sorted_kernels SX_AT_LEVEL(sx_sorted_kernels) = {LANES, sort_columns};
