#include "boosting/column_split.h"

#include <math.h>
#include <string.h>

#include "runtime/random.h"
#include "tree/sort.h"

enum { N_CODES = SX_MISSING_BIN + 1 };

static const sx_sums NOTHING = {0, 0};

/* The splits to try. Cut i sends the first ends[i] of `bins` left. */
typedef struct {
    uint8_t bins[N_CODES];
    int ends[N_CODES];
    int n_bins, n_cuts;
    int n_ways; /* 2 if the missing values of a number can go either way */
    /* By way and cut. In the second way missing values go left. */
    double scores[2][N_CODES];
} cut_list;

sx_column_sums sx_empty_column(sx_column_sums sums, sx_lone_histogram *room) {
    room->rules = *sums.rules;
    room->rules.channel_stride = sums.column->n_slots;
    memset(room->slots, 0,
           (size_t)(sums.rules->n_channels * sums.column->n_slots) * sizeof(sx_sums));
    sums.rules = &room->rules, sums.slots = room->slots;
    return sums;
}

static sx_sums sums_of(const sx_column_sums *sums, ptrdiff_t channel, int bin) {
    return sums->slots[channel * sums->rules->channel_stride + sums->column->slots[bin]];
}

static sx_sums missing_sums(const sx_column_sums *sums, ptrdiff_t channel) {
    return sums->column->source->has_missing ? sums_of(sums, channel, SX_MISSING_BIN) : NOTHING;
}

/* The best of all subsets is a run of the levels in the order of their Newton steps (Fisher, 1958).
 */
static void rank_levels(const sx_column_sums *sums, cut_list *list) {
    const sx_binned_column *source = sums->column->source;
    sx_ranked levels[N_CODES], spare[N_CODES];
    int n = 0;
    for (int i = 0; i < source->n_bins + source->has_missing; i++) {
        int bin = i < source->n_bins ? i : SX_MISSING_BIN;
        sx_sums level = sums_of(sums, 0, bin);
        if (level.hessian > 0)
            levels[n++] = (sx_ranked){level.gradient / (level.hessian + sums->rules->l2), bin, 0};
    }
    sx_sort(levels, spare, n);
    for (int i = 0; i < n; i++) list->bins[i] = (uint8_t)levels[i].index;
    list->n_bins = n;
    list->n_ways = 1;
}

/* The bins from the lowest that has rows in the node to the highest. */
static void span_bins(const sx_column_sums *sums, cut_list *list) {
    int first = 0, last = sums->column->source->n_bins;
    while (first < last && sums_of(sums, 0, first).hessian == 0) first++;
    while (first < last && sums_of(sums, 0, last - 1).hessian == 0) last--;
    list->n_bins = last - first;
    for (int i = 0; i < list->n_bins; i++) list->bins[i] = (uint8_t)(first + i);
    list->n_ways = missing_sums(sums, 0).hessian > 0 ? 2 : 1;
}

/* Random cuts are evenly spaced from a random start. They smooth the sum of many trees, as in
 * Geurts, Ernst and Wehenkel (2006), "Extremely randomized trees". */
static void place_cuts(ptrdiff_t n_random, sx_random *random, cut_list *list) {
    int n_gaps = list->n_bins > 0 ? list->n_bins - 1 : 0;
    if (n_random == 0 || n_random >= n_gaps) {
        list->n_cuts = n_gaps;
        for (int i = 0; i < n_gaps; i++) list->ends[i] = i + 1;
    } else {
        list->n_cuts = (int)n_random;
        int start = (int)sx_random_below(random, (uint32_t)n_gaps);
        for (int i = 0; i < list->n_cuts; i++)
            list->ends[i] = (start + i * n_gaps) / list->n_cuts + 1;
    }
    /* This one parts the missing values from the observed. */
    if (list->n_ways == 2 && list->n_bins > 0) list->ends[list->n_cuts++] = list->n_bins;
}

static void sum_left_sides(const sx_column_sums *sums, ptrdiff_t channel, const cut_list *list,
                           sx_sums left[2][N_CODES]) {
    sx_sums running = NOTHING, missing = missing_sums(sums, channel);
    for (int i = 0, at = 0; i < list->n_cuts; i++) {
        for (; at < list->ends[i]; at++)
            running = sx_plus(running, sums_of(sums, channel, list->bins[at]));
        left[0][i] = running;
    }
    if (list->n_ways == 2)
        for (int i = 0; i < list->n_cuts; i++) left[1][i] = sx_plus(left[0][i], missing);
}

/* With l2 added to each side's Hessian, SX_CUT_SCORE is (H + 2 l2) times
 *
 *     G_L^2 / (H_L + l2) + G_R^2 / (H_R + l2) - G^2 / (H + 2 l2).
 *
 * `factor` makes the multiple H, and `cost` turns the last term into G^2 / (H + l2). Without a
 * penalty the scores are SX_CUT_SCORE's, bit for bit. */
static void set_scores(const sx_column_sums *sums, const sx_sums *left, int n, double by_chance,
                       double *scores) {
    sx_sums total = sums->totals[0];
    double l2 = sums->rules->l2, factor = total.hessian / (total.hessian + 2 * l2);
    double cost = factor * total.gradient * total.gradient * l2 / (total.hessian + l2) + by_chance;
    for (int i = 0; i < n; i++) {
        sx_sums right = sx_minus(total, left[i]);
        scores[i] = factor * SX_CUT_SCORE(left[i].gradient, left[i].hessian + l2, right.gradient,
                                          right.hessian + l2) -
                    cost;
    }
}

/* The gain that a leaf loses by keeping within its bounds. */
static double cost_of_bounds(sx_sums leaf, double l2, sx_bounds bounds) {
    double excess = leaf.gradient / (leaf.hessian + l2) - sx_leaf_value(leaf, l2, bounds);
    return (leaf.hessian + l2) * excess * excess;
}

static void keep_monotone(const sx_column_sums *sums, const cut_list *list, const sx_sums *left,
                          double *scores) {
    sx_sums total = sums->totals[0];
    sx_bounds bounds = sums->bounds;
    double l2 = sums->rules->l2, direction = sums->rules->monotone[sums->column->position];
    for (int i = 0; i < list->n_cuts; i++) {
        sx_sums right = sx_minus(total, left[i]);
        double rise = sx_leaf_value(right, l2, bounds) - sx_leaf_value(left[i], l2, bounds);
        double cost = cost_of_bounds(left[i], l2, bounds) + cost_of_bounds(right, l2, bounds) -
                      cost_of_bounds(total, l2, bounds);
        /* Missing values have no place in the order, so they alone may go either way. */
        bool is_reversed = direction * rise < 0 && list->ends[i] < list->n_bins;
        scores[i] = rise == 0 || is_reversed ? -INFINITY : scores[i] - total.hessian * cost;
    }
}

static void forbid_light_sides(const sx_sums *left, sx_sums total, double least, int n,
                               double *scores) {
    for (int i = 0; i < n; i++)
        if (left[i].hessian < least || total.hessian - left[i].hessian < least)
            scores[i] = -INFINITY;
}

static void score_cuts(const sx_column_sums *sums, cut_list *list) {
    const sx_split_rules *rules = sums->rules;
    int n = list->n_cuts;
    int n_extra = sums->column->source->n_levels ? list->n_bins - SX_FEW_LEVELS : 0;
    double by_chance = n_extra > 0 ? n_extra * rules->chance_gain * sums->totals[0].hessian : 0;
    /* Every row has a Hessian of at least 1, so this rules out empty sides too. */
    double least_hessian = rules->min_hessian > 1 ? rules->min_hessian : 1;
    sx_sums left[2][N_CODES];
    sum_left_sides(sums, 0, list, left);
    for (int way = 0; way < list->n_ways; way++) {
        set_scores(sums, left[way], n, by_chance, list->scores[way]);
        if (rules->monotone) keep_monotone(sums, list, left[way], list->scores[way]);
        forbid_light_sides(left[way], sums->totals[0], least_hessian, n, list->scores[way]);
    }
    if (rules->min_weight == 0) return;
    sum_left_sides(sums, 1, list, left);
    for (int way = 0; way < list->n_ways; way++)
        forbid_light_sides(left[way], sums->totals[1], rules->min_weight, n, list->scores[way]);
}

static void list_cuts(const sx_column_sums *sums, cut_list *list) {
    sx_random random = sx_random_stream(sums->seed, (uint64_t)sums->column->position);
    if (sums->column->source->n_levels)
        rank_levels(sums, list);
    else
        span_bins(sums, list);
    place_cuts(sums->rules->n_random_cuts, &random, list);
    score_cuts(sums, list);
}

static double best_listed_score(const sx_column_sums *sums) {
    cut_list list;
    list_cuts(sums, &list);
    double best = 0;
    for (int way = 0; way < list.n_ways; way++)
        for (int i = 0; i < list.n_cuts; i++)
            best = list.scores[way][i] > best ? list.scores[way][i] : best;
    return best;
}

static bool is_unconstrained(const sx_split_rules *rules) {
    return rules->n_channels == 1 && rules->l2 == 0 && rules->min_hessian == 0 &&
           rules->n_random_cuts == 0 && !rules->monotone;
}

/* One side of any cut lies outside the commonest bin. No row's Newton step is longer than 4, so if
 * that side has the Hessian h, the cut gains at most (4 + |G / H|)^2 h H / (H - h). This spares the
 * scan of most columns of a sparse table. The margins cover the rounding of the rows' sums. */
static bool is_too_rare(const sx_column_sums *sums, double to_beat) {
    sx_sums total = sums->totals[0];
    double outside = total.hessian - sums_of(sums, 0, sums->column->commonest).hessian;
    double h = outside + 4000 * (double)sums->column->n_outside_commonest;
    double steepest = 4.01 * total.hessian + fabs(total.gradient);
    return steepest * steepest * h < to_beat * (total.hessian - h);
}

static double best_unconstrained_score(const sx_histogram_kernels *kernels,
                                       const sx_column_sums *sums, double to_beat) {
    ptrdiff_t n = sums->column->n_slots;
    sx_sums missing = missing_sums(sums, 0), total = sums->totals[0];
    double missing_right = kernels->best_score(sums->slots, n, NOTHING, total, to_beat);
    if (missing.hessian == 0) return missing_right;
    return fmax(missing_right, kernels->best_score(sums->slots, n, missing, total, to_beat));
}

double sx_best_cut_score(const sx_histogram_kernels *kernels, const sx_column_sums *sums,
                         double to_beat) {
    if (sums_of(sums, 0, sums->column->commonest).hessian == sums->totals[0].hessian) return 0;
    if (sums->column->source->n_levels || !is_unconstrained(sums->rules))
        return best_listed_score(sums);
    return is_too_rare(sums, to_beat) ? 0 : best_unconstrained_score(kernels, sums, to_beat);
}

static void mark_subset(const cut_list *list, int n_left, bool missing_left, sx_bin_cut *cut) {
    for (int i = 0; i < list->n_bins; i++)
        if (list->bins[i] == SX_MISSING_BIN) missing_left = i < n_left;
    memset(cut->goes_left, missing_left, N_CODES);
    for (int i = 0; i < list->n_bins; i++) cut->goes_left[list->bins[i]] = i < n_left;
}

static void mark_threshold(const sx_binned_column *source, const cut_list *list, int n_left,
                           bool missing_left, sx_bin_cut *cut) {
    /* A split of the missing from the observed holds for values beyond the node's own, too. */
    int end = n_left == list->n_bins ? source->n_bins : list->bins[n_left];
    memset(cut->goes_left, 0, N_CODES);
    memset(cut->goes_left, 1, (size_t)end);
    cut->goes_left[SX_MISSING_BIN] = missing_left;
    cut->threshold = end == source->n_bins
                         ? INFINITY
                         : sx_cut_between(source->highest[end - 1], source->lowest[end]);
}

void sx_choose_cut(const sx_column_sums *sums, double enough, sx_bin_cut *cut) {
    cut_list list;
    list_cuts(sums, &list);
    int i = 0, way = 0;
    while (i < list.n_cuts - 1 || way < list.n_ways - 1) {
        if (list.scores[way][i] >= enough) break;
        if (++way == list.n_ways) way = 0, i++;
    }
    int n_left = list.ends[i];
    for (ptrdiff_t channel = 0; channel < sums->rules->n_channels; channel++) {
        sx_sums left = way ? missing_sums(sums, channel) : NOTHING;
        for (int at = 0; at < n_left; at++)
            left = sx_plus(left, sums_of(sums, channel, list.bins[at]));
        cut->left[channel] = left;
    }
    bool missing_left =
        list.n_ways == 2 ? way : 2 * cut->left[0].hessian >= sums->totals[0].hessian;
    if (sums->column->source->n_levels)
        mark_subset(&list, n_left, missing_left, cut);
    else
        mark_threshold(sums->column->source, &list, n_left, missing_left, cut);
}
