#include "boosting/leafwise.h"

#include <math.h>

#include "runtime/random.h"

/* A sparse table's histograms take at most half the memory of its values and indices. */
enum { BYTES_PER_ENTRY = 6, LEAST_BYTES = 1 << 22 };

typedef struct {
    sx_run *run;
    sx_leafwise *tree;
    const sx_targets *targets;
    uint64_t seed;
} growth;

/* The rows that take as long to count as a histogram takes to fetch and subtract from. A slot costs
 * about two cells of a panel, as does a listed cell, and a row's gradient four. */
static ptrdiff_t break_even_rows(const sx_histogram_layout *layout) {
    if (layout->rare) return 0; /* the sums of its bands are always needed */
    ptrdiff_t n = layout->n_rows, cost = 4 * n;
    for (ptrdiff_t j = 0; j < layout->n_columns; j++)
        cost += layout->columns[j].is_listed ? 2 * layout->columns[j].n_outside_commonest : n;
    return sx_min(2 * layout->first_slots[layout->n_columns] * n / cost, SX_BATCH_ROWS);
}

void sx_init_leafwise(sx_leafwise *tree, sx_arena *arena, const sx_histogram_layout *layout,
                      sx_leafwise_limits limits, ptrdiff_t n_channels, int n_threads) {
    ptrdiff_t max_nodes = 2 * limits.max_leaves - 1;
    ptrdiff_t n_slots = sx_histogram_size(layout, n_channels), bytes = limits.histogram_bytes;
    if (layout->rare) bytes = sx_max(layout->n_entries * BYTES_PER_ENTRY, LEAST_BYTES);
    ptrdiff_t affordable = bytes / (ptrdiff_t)sizeof(sx_sums) / (n_slots + 1);
    ptrdiff_t n_histograms = sx_max(2, sx_min(affordable, limits.max_leaves));
    *tree = (sx_leafwise){
        .nodes = SX_TAKE(arena, sx_bin_node, max_nodes),
        .rows = sx_new_partition(arena, layout->n_rows, max_nodes),
        .limits = limits,
        .break_even_rows = break_even_rows(layout),
        .row_bins = layout->n_entries ? SX_TAKE(arena, uint8_t, layout->n_rows) : NULL,
        .spare_histograms = SX_TAKE(arena, sx_sums *, n_histograms),
    };
    tree->searcher = sx_new_searcher(arena, layout, &tree->rows, n_channels, n_threads);
    sx_sums *slots =
        (layout->rare ? sx_take_zeroed : sx_take)(arena, n_slots * n_histograms, sizeof *slots);
    if (arena->failed) return;
    for (; tree->n_spare < n_histograms; slots += n_slots)
        tree->spare_histograms[tree->n_spare++] = slots;
}

static sx_node_search *add_node(const growth *job, ptrdiff_t depth) {
    ptrdiff_t at = job->tree->n_nodes++;
    job->tree->nodes[at] = (sx_bin_node){
        .search = {.bounds = {-INFINITY, INFINITY},
                   .seed = sx_random_stream(job->seed, (uint64_t)at).state},
        .depth = depth,
    };
    return &job->tree->nodes[at].search;
}

/* After a cut of a monotone column, all leaves of one side stay below the midpoint of the two
 * sides' values, and all of the other above it. So the tree is monotone whatever is split later. */
void sx_set_children(const sx_split_rules *rules, const sx_node_search *split, sx_node_search *left,
                     sx_node_search *right) {
    left->bounds = right->bounds = split->bounds;
    for (ptrdiff_t c = 0; c < rules->n_channels; c++) {
        left->totals[c] = split->cut.left[c];
        right->totals[c] = sx_minus(split->totals[c], split->cut.left[c]);
    }
    int direction = rules->monotone ? rules->monotone[split->column->position] : 0;
    if (direction == 0 || split->cut.threshold == INFINITY) return;
    double middle = (sx_leaf_value(left->totals[0], rules->l2, split->bounds) +
                     sx_leaf_value(right->totals[0], rules->l2, split->bounds)) /
                    2;
    (direction > 0 ? left : right)->bounds.highest = middle;
    (direction > 0 ? right : left)->bounds.lowest = middle;
}

static sx_sums *take_histogram(sx_bin_node *node) {
    sx_sums *histogram = node->search.histogram;
    node->search.histogram = NULL;
    return histogram;
}

static void release_histogram(sx_leafwise *tree, sx_bin_node *node) {
    if (node->search.histogram) tree->spare_histograms[tree->n_spare++] = take_histogram(node);
}

/* When none is spare, the leaf least likely to be split gives up its own. */
static sx_sums *find_histogram(const growth *job) {
    sx_leafwise *tree = job->tree;
    if (tree->n_spare > 0) return tree->spare_histograms[--tree->n_spare];
    sx_bin_node *weakest = NULL;
    for (sx_bin_node *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++)
        if (node->left == 0 && node->search.histogram &&
            (!weakest || node->search.gain < weakest->search.gain))
            weakest = node;
    return take_histogram(weakest);
}

/* A small node keeps no histogram, since its children will both be counted. */
static sx_status count_node(const growth *job, ptrdiff_t node, sx_node_search *sibling) {
    sx_leafwise *tree = job->tree;
    sx_node_search *search = &tree->nodes[node].search;
    if (sx_count_sampled(&tree->rows, node) >= tree->break_even_rows)
        search->histogram = find_histogram(job);
    return sx_search_nodes(job->run, tree->searcher, job->targets, node, search, sibling);
}

/* The larger child gets the parent's histogram less the smaller's, unless counting is quicker. */
static sx_status search_children(const growth *job, sx_bin_node *parent) {
    sx_leafwise *tree = job->tree;
    ptrdiff_t left = parent->left, right = left + 1;
    ptrdiff_t n_left = sx_count_sampled(&tree->rows, left),
              n_right = sx_count_sampled(&tree->rows, right);
    ptrdiff_t small = n_left <= n_right ? left : right, large = n_left <= n_right ? right : left;
    if (!parent->search.histogram || sx_max(n_left, n_right) < tree->break_even_rows) {
        release_histogram(tree, parent);
        SX_TRY(count_node(job, small, NULL));
        return count_node(job, large, NULL);
    }
    sx_node_search *rest = &tree->nodes[large].search;
    rest->histogram = take_histogram(parent);
    rest->label = parent->search.label;
    rest->gain = INFINITY; /* so that it does not lose the histogram to its sibling */
    return count_node(job, small, rest);
}

static sx_status split_leaf(const growth *job, sx_bin_node *parent) {
    sx_leafwise *tree = job->tree;
    const uint8_t *bins = sx_bins_by_row(parent->search.column, tree->rows.n_rows, tree->row_bins);
    if (parent->search.histogram)
        sx_find_cut(tree->searcher, &job->targets->rules, &parent->search);
    else
        sx_recount_cut(job->run, tree->searcher, job->targets, parent - tree->nodes, bins,
                       &parent->search);
    parent->left = tree->n_nodes;
    sx_node_search *left = add_node(job, parent->depth + 1);
    sx_set_children(&job->targets->rules, &parent->search, left, add_node(job, parent->depth + 1));
    SX_TRY(sx_split_rows(job->run, &tree->rows, parent - tree->nodes, parent->left, bins,
                         parent->search.cut.goes_left));
    if (parent->depth + 1 < tree->limits.max_depth && !sx_is_full(tree))
        return search_children(job, parent);
    release_histogram(tree, parent);
    return SX_OK;
}

sx_bin_node *sx_best_leaf(sx_leafwise *tree) {
    sx_bin_node *best = NULL;
    double to_beat = SX_NOISE_GAIN;
    for (sx_bin_node *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++)
        if (node->left == 0 && node->search.gain > to_beat) {
            best = node;
            to_beat = node->search.gain / SX_TIE_FACTOR;
        }
    return best;
}

sx_status sx_grow_leafwise(sx_run *run, sx_leafwise *tree, const sx_targets *targets,
                           uint64_t seed) {
    growth job = {run, tree, targets, seed};
    while (tree->n_nodes > 0) release_histogram(tree, tree->nodes + --tree->n_nodes);
    add_node(&job, 0);
    SX_TRY(count_node(&job, 0, NULL));
    for (sx_bin_node *leaf; !sx_is_full(tree) && (leaf = sx_best_leaf(tree));)
        SX_TRY(split_leaf(&job, leaf));
    return SX_OK;
}
