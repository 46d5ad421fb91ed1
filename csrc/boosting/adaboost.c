#include "boosting/adaboost.h"

#include <float.h>
#include <math.h>

#include "tree/grow.h"

/* The weights of easy rows decay for ever. Products of three must stay clear of denormals. */
static const double LEAST_WEIGHT = 1e-100;
/* Reweighting leaves the last tree exactly at chance, but for rounding. */
static const double NEAR_CHANCE = 1e-9;

typedef struct {
    const sx_adaboost_plan *plan;
    double *weight;
    int32_t *leaves;
    bool *is_wrong;
    bool all_weigh_one; /* before boosting */
} weighted_rows;

typedef struct {
    double right, wrong;
} tally;

static void reweigh(const weighted_rows *rows, const double *from, tally factor) {
    const double factors[] = {factor.right, factor.wrong};
    for (ptrdiff_t i = 0, n = rows->plan->bins->x.n_rows; i < n; i++) {
        double weight = from[i] * factors[rows->is_wrong[i]];
        rows->weight[i] = weight > LEAST_WEIGHT ? weight : LEAST_WEIGHT;
    }
}

static tally mark_mistakes(const weighted_rows *rows, const sx_node *nodes) {
    tally sums = {0, 0};
    for (ptrdiff_t i = 0, n = rows->plan->bins->x.n_rows; i < n; i++) {
        bool is_wrong = (nodes[rows->leaves[i]].rule & SX_KEY) != rows->plan->y[i];
        double if_wrong = rows->weight[i] * is_wrong;
        rows->is_wrong[i] = is_wrong;
        sums.wrong += if_wrong, sums.right += rows->weight[i] - if_wrong;
    }
    return sums;
}

static sx_status keep_tree(const sx_grown *tree, double alpha, ptrdiff_t n_classes, sx_store *store,
                           double *gains) {
    ptrdiff_t root = sx_open_root(store);
    SX_TRY(sx_append_trees(store, &tree->trees));
    double total_gain = 0;
    for (ptrdiff_t i = 0; i < tree->n_nodes; i++) total_gain += tree->facts[i].gain;
    for (ptrdiff_t i = 0; i < tree->n_nodes; i++) {
        sx_node *node = store->nodes + root + i;
        int32_t key = node->rule & SX_KEY;
        if (node->rule & SX_LEAF) {
            store->values[root + i] = n_classes == 2 && key == 0 ? -alpha : alpha;
            if (n_classes == 2) node->rule = SX_LEAF;
        } else if (total_gain > 0) {
            gains[key] += alpha * tree->facts[i].gain / total_gain;
        }
    }
    return SX_OK;
}

/* Records the weights, before boosting, that reach the nodes of the tree that was last kept. */
static sx_status weigh_nodes(const weighted_rows *rows, const sx_grown *tree, sx_record *record) {
    SX_RESERVE(&record->store.arena, record->nodes, record->node_room, record->store.n_nodes);
    sx_node_record *nodes = record->nodes + record->store.n_nodes - tree->n_nodes;
    for (ptrdiff_t i = 0; i < tree->n_nodes; i++)
        nodes[i] =
            (sx_node_record){rows->all_weigh_one ? tree->facts[i].n_rows : 0, tree->facts[i].gain};
    if (rows->all_weigh_one) return SX_OK;
    for (ptrdiff_t i = 0; i < rows->plan->bins->x.n_rows; i++)
        nodes[rows->leaves[i]].weight += rows->plan->weight[i];
    for (ptrdiff_t i = tree->n_nodes - 1; i >= 0; i--) {
        sx_node node = tree->trees.nodes[i];
        if (!(node.rule & SX_LEAF))
            nodes[i].weight = nodes[node.child].weight + nodes[node.child + 1].weight;
    }
    return SX_OK;
}

static sx_status boost(sx_run *run, sx_grower *grower, const weighted_rows *rows, sx_record *record,
                       double *errors, double *alphas, double *gains) {
    const sx_adaboost_plan *plan = rows->plan;
    double k = (double)plan->n_classes, total_weight = 0, total_alpha = 0;
    for (ptrdiff_t i = 0; i < plan->bins->x.n_rows; i++) total_weight += plan->weight[i];
    reweigh(rows, plan->weight, (tally){1 / total_weight, 0});
    for (ptrdiff_t round = 0; round < plan->n_rounds; round++) {
        sx_grown tree;
        SX_TRY(sx_grow(run, grower, rows->weight, 0, 0, &tree));
        tally sums = mark_mistakes(rows, tree.trees.nodes);
        errors[round] = sums.wrong / (sums.right + sums.wrong);
        if (errors[round] > 1 - 1 / k - NEAR_CHANCE) break;
        alphas[round] = sums.wrong > 0 ? log(sums.right / sums.wrong) + log(k - 1)
                                       : total_alpha - log(DBL_EPSILON);
        total_alpha += alphas[round];
        SX_TRY(keep_tree(&tree, alphas[round], plan->n_classes, &record->store, gains));
        SX_TRY(weigh_nodes(rows, &tree, record));
        sx_advance(run, 1);
        if (sums.wrong == 0) break;
        /* The mistakes times exp(alpha), and then all scaled to sum to 1. */
        reweigh(rows, rows->weight, (tally){1 / k / sums.right, (k - 1) / k / sums.wrong});
    }
    return SX_OK;
}

sx_status sx_adaboost(sx_run *run, const sx_adaboost_plan *plan, sx_record *record, double *errors,
                      double *alphas, double *gains) {
    sx_tree_plan tree_plan = {.bins = plan->bins,
                              .y = plan->y,
                              .n_classes = plan->n_classes,
                              .criterion = SX_GINI,
                              .min_split = 2,
                              .min_leaf = 1,
                              .max_depth = plan->max_depth,
                              .shares_columns = true};
    ptrdiff_t n = plan->bins->x.n_rows;
    sx_arena arena = {0};
    weighted_rows rows = {plan, SX_TAKE(&arena, double, n), SX_TAKE(&arena, int32_t, n),
                          SX_TAKE_ZEROED(&arena, bool, n), true};
    for (ptrdiff_t i = 0; i < n; i++) rows.all_weigh_one &= plan->weight[i] == 1;
    tree_plan.leaves = rows.leaves;
    sx_grower *grower = sx_open_grower(&tree_plan);
    sx_status status = arena.failed || !grower
                           ? SX_NO_MEMORY
                           : boost(run, grower, &rows, record, errors, alphas, gains);
    sx_close_grower(grower);
    sx_release(&arena);
    return status;
}
