/* The state of the builder, shared by grow.c and divide.c. */
#ifndef SX_GROWER_H
#define SX_GROWER_H
#include "runtime/random.h"
#include "tree/grown.h"
#include "tree/sorted_split.h"
#include "tree/surrogates.h"
#include "tree/tallies.h"

/* A node that is still to be examined, and its samples, which are in the order of their classes. */
typedef struct {
    sx_sample *samples, *spare; /* its children's samples go to `spare` */
    ptrdiff_t n_rows, depth, node;
    int32_t *tally; /* or NULL */
} sx_pending;

struct sx_grower {
    const sx_tree_plan *plan;
    sx_splitter splitter;
    sx_tallies tallies;
    sx_store store;
    sx_node_facts *facts;
    double *masses;
    ptrdiff_t facts_room, mass_room;

    sx_sample *samples, *spare;
    uint8_t *sides; /* of the samples of the node being split */
    sx_group *groups;
    ptrdiff_t *class_starts;
    bool integer_weights;
    double lightest, heaviest; /* of the weights in the node being split */
    int32_t *columns;
    sx_random random;
    sx_gap last_gap; /* of the node `last_cut`, if that is still to be written */
    ptrdiff_t last_cut;

    sx_split *ranking;
    sx_surrogate *surrogates; /* in the order found */
    ptrdiff_t n_surrogates, surrogate_room;
    sx_arena arena, listing; /* `listing` holds the surrogates of the last tree, by node */
};

#endif
