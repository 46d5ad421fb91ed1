#include "tree/prune.h"

#include <math.h>

/* Splits that are pruned together, named by the topmost. Those below a node form a skew heap, with
 * the greatest saving per split on top; 0 is the empty heap, since the root is below no node. */
typedef struct {
    double saving;
    int32_t n_splits, left, right;
} branch;

static double rate(const branch *b) { return b->saving / b->n_splits; }

static int32_t merge(branch *branches, int32_t a, int32_t b) {
    int32_t top, *link = &top;
    while (a && b) {
        if (rate(&branches[a]) < rate(&branches[b])) {
            int32_t other = a;
            a = b, b = other;
        }
        *link = a;
        link = &branches[a].left;
        int32_t rest = branches[a].right;
        branches[a].right = branches[a].left;
        a = rest;
    }
    *link = a ? a : b;
    return top;
}

/* A split takes in the branches below it that save more per split than it does with them. */
static void find_branch(const sx_grown *tree, int32_t node, branch *branches) {
    const sx_node_facts *facts = tree->facts;
    int32_t left = tree->trees.nodes[node].child, right = left + 1;
    double saving = facts[node].risk - facts[node].stopped - facts[left].risk - facts[right].risk;
    branch own = {saving > 1e-12 * facts[node].risk ? saving : 0, 1, 0, 0};
    int32_t below =
        merge(branches, branches[left].n_splits ? left : 0, branches[right].n_splits ? right : 0);
    while (below && rate(&branches[below]) >= rate(&own)) {
        own.saving += branches[below].saving, own.n_splits += branches[below].n_splits;
        below = merge(branches, branches[below].left, branches[below].right);
    }
    own.left = below;
    branches[node] = own;
}

sx_status sx_find_complexities(const sx_grown *tree, double *complexity) {
    const sx_node *nodes = tree->trees.nodes;
    sx_arena arena = {0};
    branch *branches = SX_TAKE_ZEROED(&arena, branch, tree->n_nodes);
    if (!branches) return SX_NO_MEMORY;
    for (int32_t i = (int32_t)tree->n_nodes - 1; i >= 0; i--) {
        if (!(nodes[i].rule & SX_LEAF)) find_branch(tree, i, branches);
        complexity[i] = branches[i].n_splits ? rate(&branches[i]) : 0;
    }
    for (ptrdiff_t i = 0; i < tree->n_nodes; i++)
        for (int side = 0; side < 2 && !(nodes[i].rule & SX_LEAF); side++)
            complexity[nodes[i].child + side] =
                fmin(complexity[nodes[i].child + side], complexity[i]);
    sx_release(&arena);
    return SX_OK;
}
