/* The exact builder of classification trees. */
#ifndef SX_GROW_H
#define SX_GROW_H
#include "tree/bins.h"
#include "tree/store.h"

typedef enum { SX_GINI, SX_ENTROPY, SX_AGREEMENT /* of surrogates only */ } sx_criterion;

/* What to grow. Of equal splits the first column wins, and then the lowest cut. */
typedef struct {
    const sx_bins *bins;
    const int32_t *y;
    ptrdiff_t n_classes;
    sx_criterion criterion;
    ptrdiff_t min_split, min_leaf, max_depth; /* in rows; the root has depth 0 */
    ptrdiff_t n_tried;                        /* columns drawn at each node; 0 for all */
    bool between_bins;                        /* never cut within a bin */
    /* A leaf's vote is the mean risk factor of its rows. With `shares` it is shared out among their
     * classes; without, it all goes to the leaf's own. */
    bool shares;
    /* A row's weight is multiplied by its class's factor: one for choosing splits, and one for
     * shares, classes and risks. NULL stands for ones. */
    const double *split_factor, *risk_factor;
    const double *loss; /* [truth * n_classes + prediction]; NULL for 0-1 loss */
    /* With `surrogates`, a split is judged on the rows that have its column, and the others follow
     * up to max_surrogates stand-ins. Without, they go to the side that gains more. */
    bool surrogates;
    ptrdiff_t max_surrogates;
    bool class_masses; /* keep them for every node; not with `shares` */
} sx_tree_plan;

/* The risk that a unit of weight bears. */
static inline double sx_cost(const sx_tree_plan *plan, int32_t truth, int32_t prediction) {
    double loss =
        plan->loss ? plan->loss[truth * plan->n_classes + prediction] : truth != prediction;
    return plan->risk_factor ? loss * plan->risk_factor[truth] : loss;
}

/* Of each node of the tree last grown. */
typedef struct {
    double risk;    /* if the node were a leaf */
    double stopped; /* the part of it from rows that go to neither child */
    double gain;    /* the fall in weight times impurity; 0 for a leaf */
    double margin;  /* from a cut down to the nearest value in the node */
    int32_t n_rows, label;
} sx_node_facts;

/* One tree, valid until its grower is next used. */
typedef struct {
    sx_trees trees;
    ptrdiff_t n_nodes;
    const sx_node_facts *facts;
    const double *class_masses;     /* [node * n_classes + class], with the risk factors */
    const double *surrogate_scores; /* each one's adjusted agreement */
} sx_grown;

/* Working memory for one thread, to grow any number of trees. It borrows the plan. */
typedef struct sx_grower sx_grower;

/* NULL if memory ran out. */
sx_grower *sx_open_grower(const sx_tree_plan *plan);
void sx_close_grower(sx_grower *grower); /* takes NULL too */

/* Grows a tree on the rows of positive weight, of which there must be one. A node whose risk is at
 * most `least_risk` is not split. `seed` draws the columns. */
sx_status sx_grow(sx_run *run, sx_grower *grower, const double *weight, double least_risk,
                  uint64_t seed, sx_grown *grown);

#endif
