#include "boosting/lookahead.h"

#include <math.h>
#include <string.h>

#include "runtime/random.h"

/* The gain of a node that has not been searched. */
static const double UNKNOWN = -1;

/* A node's seed follows from its path, so the order of exploring changes no draw. */
static sx_bin_node new_node(ptrdiff_t depth, uint64_t parent_seed, ptrdiff_t side) {
    return (sx_bin_node){.search = {.bounds = {-INFINITY, INFINITY},
                                    .seed = sx_random_stream(parent_seed, (uint64_t)side).state,
                                    .gain = UNKNOWN},
                         .depth = depth};
}

sx_status sx_open_lookahead(sx_booster *booster, sx_bin_order order, ptrdiff_t round,
                            ptrdiff_t score, sx_sums squares, sx_lookahead *ahead) {
    ptrdiff_t max_leaves = booster->plan.limits.max_leaves;
    *ahead = (sx_lookahead){.booster = booster,
                            .order = order,
                            .targets = sx_targets_of(booster, score, NULL, squares),
                            .score = score};
    ahead->wanted = SX_TAKE(&ahead->arena, int32_t, max_leaves);
    ahead->leaves = SX_TAKE(&ahead->arena, int32_t, max_leaves);
    ahead->steps = SX_TAKE(&ahead->arena, double, max_leaves);
    ahead->sources = SX_TAKE(&ahead->arena, int32_t, 2 * max_leaves - 1);
    if (ahead->arena.failed) return SX_NO_MEMORY;
    SX_RESERVE(&ahead->arena, ahead->explored, ahead->node_room, 1);
    uint64_t seed = sx_random_stream(booster->plan.seed, (uint64_t)round).state;
    ahead->explored[0] = new_node(0, seed, score);
    return SX_OK;
}

sx_status sx_search_summed(sx_run *run, sx_lookahead *ahead, ptrdiff_t node,
                           const sx_sums *by_bin) {
    const sx_split_rules *rules = &ahead->targets.rules;
    sx_searcher *searcher = ahead->booster->tree.searcher;
    sx_node_search *found = &ahead->explored[node].search;
    sx_arena scratch = {0};
    sx_sums *slots = SX_TAKE_ZEROED(&scratch, sx_sums, rules->n_channels * rules->channel_stride);
    if (scratch.failed) return SX_NO_MEMORY;
    for (ptrdiff_t c = 0; c < rules->n_channels; c++) {
        const sx_sums *channel = by_bin + c * ahead->order.starts[ahead->order.n_columns];
        found->totals[c] = (sx_sums){0, 0};
        for (ptrdiff_t entry = 0; entry < ahead->order.starts[1]; entry++)
            found->totals[c] = sx_plus(found->totals[c], channel[entry]);
        sx_copy_bins(ahead->order, ahead->booster->plan.layout, channel,
                     slots + c * rules->channel_stride, false);
    }
    found->histogram = slots;
    sx_search_histogram(run, searcher, &ahead->targets, found);
    if (found->gain > 0) sx_find_cut(searcher, rules, found);
    found->histogram = NULL;
    sx_release(&scratch);
    return SX_OK;
}

static sx_status explore(sx_lookahead *ahead, int32_t node) {
    ptrdiff_t left = 2 * ahead->n_splits + 1;
    SX_RESERVE(&ahead->arena, ahead->explored, ahead->node_room, left + 2);
    SX_RESERVE(&ahead->arena, ahead->splits, ahead->split_room, ahead->n_splits + 1);
    sx_bin_node *parent = ahead->explored + node, *children = ahead->explored + left;
    parent->left = left;
    for (int side = 0; side < 2; side++)
        children[side] = new_node(parent->depth + 1, parent->search.seed, side);
    sx_set_children(&ahead->targets.rules, &parent->search, &children[0].search,
                    &children[1].search);
    sx_told_split split = {node, (int32_t)parent->search.column->position, {0}};
    for (int bin = 0; bin <= SX_MISSING_BIN; bin++)
        split.goes_left[bin / 8] |= (uint8_t)(parent->search.cut.goes_left[bin] << bin % 8);
    ahead->splits[ahead->n_splits++] = split;
    return SX_OK;
}

static void add_leaf(sx_lookahead *ahead, ptrdiff_t source) {
    sx_leafwise *tree = &ahead->booster->tree;
    ahead->sources[tree->n_nodes] = (int32_t)source;
    tree->nodes[tree->n_nodes] = ahead->explored[source];
    tree->nodes[tree->n_nodes++].left = 0;
}

static void list_leaves(sx_lookahead *ahead) {
    sx_booster *booster = ahead->booster;
    sx_set_steps(booster, ahead->targets.rules.l2);
    ahead->n_leaves = 0;
    for (ptrdiff_t node = 0; node < booster->tree.n_nodes; node++) {
        if (booster->tree.nodes[node].left) continue;
        ahead->leaves[ahead->n_leaves] = ahead->sources[node];
        ahead->steps[ahead->n_leaves++] = booster->steps[node];
    }
}

sx_status sx_look_ahead(sx_lookahead *ahead, ptrdiff_t most_wanted) {
    sx_leafwise *tree = &ahead->booster->tree;
    tree->n_nodes = ahead->n_wanted = 0;
    add_leaf(ahead, 0);
    for (sx_bin_node *leaf;
         ahead->n_wanted < most_wanted && !sx_is_full(tree) && (leaf = sx_best_leaf(tree));) {
        int32_t source = ahead->sources[leaf - tree->nodes];
        if (!ahead->explored[source].left) SX_TRY(explore(ahead, source));
        ptrdiff_t left = ahead->explored[source].left;
        leaf->left = tree->n_nodes;
        add_leaf(ahead, left);
        add_leaf(ahead, left + 1);
        bool may_be_split = leaf->depth + 1 < tree->limits.max_depth && !sx_is_full(tree);
        if (may_be_split && ahead->explored[left].search.gain == UNKNOWN)
            ahead->wanted[ahead->n_wanted++] = (int32_t)(left / 2);
    }
    list_leaves(ahead);
    return SX_OK;
}

sx_status sx_record_lookahead(sx_lookahead *ahead, const double *weights) {
    sx_booster *booster = ahead->booster;
    sx_leafwise *tree = &booster->tree;
    SX_TRY(sx_look_ahead(ahead, 1)); /* since other scores have used the booster's tree */
    memset(booster->leaf_weights, 0,
           (size_t)(tree->rows.n_blocks * tree->n_nodes) * sizeof *booster->leaf_weights);
    for (ptrdiff_t node = 0; node < tree->n_nodes; node++)
        if (!tree->nodes[node].left) booster->leaf_weights[node] = *weights++;
    sx_leaves leaves = {ahead->score, booster->steps, booster->leaf_weights};
    return sx_record_tree(&booster->record, tree, leaves, ahead->targets.scale);
}
