/* The Gini gains of sorted keys in the commonest case, which takes half the work of the general
 * one: small whole weights, few classes and no missing value. For files that are compiled once per
 * instruction set. */
#ifndef SX_PLAIN_SWEEP_H
#define SX_PLAIN_SWEEP_H
#include "tree/rounded_gain.h"
#include "tree/sorted_lanes.h"

enum {
    SX_MOST_PLAIN_WEIGHT = 4096, /* a float holds products of two weights exactly */
    SX_MOST_PLAIN_GROUPS = 16,
};

SX_INLINE bool sx_is_plain(const sx_sorted_screen *screen, const sx_split_problem *problem) {
    const sx_i32v last = ((const sx_i32v *)screen->keys)[problem->n_rows - 1];
    return screen->packed && problem->criterion == SX_GINI &&
           problem->n_groups <= SX_MOST_PLAIN_GROUPS && problem->total <= SX_MOST_PLAIN_WEIGHT &&
           !(problem->counts_cases && problem->min_leaf > 1) &&
           !sx_lanes_where(last >= (int32_t)screen->ranks.missing << screen->low_bits);
}

SX_INLINE void sx_sweep_two(sx_sorted_screen *screen, const sx_split_problem *problem) {
    const sx_i32v *keys = (const sx_i32v *)screen->keys;
    sx_i32v *sums = (sx_i32v *)screen->scratch, sum = {0};
    sx_f32v *gains = (sx_f32v *)screen->gains, none = sx_splat_f32(-INFINITY), best = none;
    const int32_t low_mask = (1 << screen->low_bits) - 1;
    const float total = (float)problem->total, all_second = (float)problem->groups[1].weight;
    const ptrdiff_t first = problem->min_leaf - 1, end = problem->n_rows - problem->min_leaf;
    for (ptrdiff_t i = 0; i < end; i++) {
        const sx_i32v key = keys[i], weight = (key & low_mask) >> 1;
        sums[i] = sum += weight + ((weight << 16) & ((key & 1) != 0));
        const sx_f32v left = sx_floats(sum & 0xffff);
        const sx_f32v cross = sx_floats(sum >> 16) * total - left * all_second;
        const sx_f32v gain = sx_select_f32(keys[i + 1] > (key | low_mask),
                                           cross * cross / (left * (total - left)), none);
        if (i >= first) best = sx_max_f32(best, gains[i] = gain);
    }
    sx_store_f32(screen->most, best);
    screen->has_sums = true, screen->scale = problem->total / 2;
}

/* With c the weights by group on one side, the gain is the sum over both sides of |c|^2 / sum(c),
 * less that of the node. Moving one row changes one term of |c|^2. */
SX_INLINE void sx_sweep_few(sx_sorted_screen *screen, const sx_split_problem *problem,
                            const int most_groups) {
    const sx_i32v *keys = (const sx_i32v *)screen->keys;
    sx_f32v *gains = (sx_f32v *)screen->gains, none = sx_splat_f32(-INFINITY), best = none;
    const int32_t low_mask = (1 << screen->low_bits) - 1, group_bits = screen->group_bits;
    sx_i32v counts[SX_MOST_PLAIN_GROUPS]; /* the weight on the left, plus 2^16 times the group's */
    float squares = 0;
#pragma GCC unroll 16
    for (int g = 0; g < most_groups; g++) {
        const int32_t all = g < problem->n_groups ? (int32_t)problem->groups[g].weight : 0;
        counts[g] = sx_splat_i32(all << 16), squares += (float)(all * all);
    }
    const float total = (float)problem->total, of_node = squares / total;
    sx_f32v left = {0}, left_squares = {0}, right_squares = sx_splat_f32(squares);
    const ptrdiff_t first = problem->min_leaf - 1, end = problem->n_rows - problem->min_leaf;
    for (ptrdiff_t i = 0; i < end; i++) {
        const sx_i32v key = keys[i], units = (key & low_mask) >> group_bits;
        const sx_i32v group = key & ((1 << group_bits) - 1);
        sx_i32v own = {0};
#pragma GCC unroll 16
        for (int g = 0; g < most_groups; g++) {
            own |= counts[g] & (group == g), counts[g] += units & (group == g);
        }
        const sx_f32v weight = sx_floats(units), twice_all = sx_floats(own >> 15);
        const sx_f32v span = sx_floats(2 * (own & 0xffff) + units); /* before plus after the move */
        left += weight, left_squares += weight * span, right_squares -= weight * (twice_all - span);
        const sx_f32v right = total - left;
        const sx_f32v gain =
            (left_squares * right + right_squares * left) / (left * right) - of_node;
        if (i >= first)
            best = sx_max_f32(best,
                              gains[i] = sx_select_f32(keys[i + 1] > (key | low_mask), gain, none));
    }
    sx_store_f32(screen->most, best);
    screen->scale = 1;
}

SX_INLINE void sx_sweep_plain(sx_sorted_screen *screen, const sx_split_problem *problem) {
    screen->relative_error = 1e-6f, screen->absolute_error = 1e-6f * (float)problem->total;
    if (problem->n_groups == 2)
        sx_sweep_two(screen, problem);
    else if (problem->n_groups <= 4)
        sx_sweep_few(screen, problem, 4);
    else if (problem->n_groups <= 7)
        sx_sweep_few(screen, problem, 7);
    else if (problem->n_groups <= 10)
        sx_sweep_few(screen, problem, 10);
    else
        sx_sweep_few(screen, problem, SX_MOST_PLAIN_GROUPS);
}

#endif
