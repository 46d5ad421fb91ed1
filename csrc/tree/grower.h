/* The state of the builder, shared by grow.c and divide.c. */
#ifndef SX_GROWER_H
#define SX_GROWER_H
#include "runtime/random.h"
#include "tree/surrogates.h"

/* A node that is still to be examined, and its samples, which are in the order of their classes. */
typedef struct {
    sx_sample *samples, *spare; /* its children's samples go to `spare` */
    ptrdiff_t n_rows, depth, node;
} sx_pending;

struct sx_grower {
    const sx_tree_plan *plan;
    sx_search search;
    sx_store store;
    sx_node_facts *facts;
    double *masses;
    ptrdiff_t facts_room, mass_room;

    sx_sample *samples, *spare;
    uint8_t *sides; /* of the samples of the node being split */
    sx_group *groups;
    ptrdiff_t *class_starts;
    bool whole_weights;
    double lightest, heaviest; /* of the weights in the node being split */
    int32_t *columns;
    sx_random random;

    sx_split *ranking;
    sx_surrogate *surrogates; /* in the order found */
    ptrdiff_t n_surrogates, surrogate_room;
    sx_arena arena, listing; /* `listing` holds the surrogates of the last tree, by node */
};

/* Writes the split into its node, and the samples of the left and then the right child to the
 * parent's `spare`. Samples that stop at the node are dropped. */
sx_status sx_divide(sx_run *run, sx_grower *grower, const sx_pending *parent, const sx_split *split,
                    ptrdiff_t *n_left, ptrdiff_t *n_right);

/* Adds the surrogates to the finished tree. */
sx_status sx_list_surrogates(sx_grower *grower, sx_grown *grown);

#endif
