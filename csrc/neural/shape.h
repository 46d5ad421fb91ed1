/* A net's inputs and weights. The layout is nnet's: for each hidden unit its bias and a weight per
 * input; then for each output its bias, a weight per hidden unit and, with `skip`, per input. */
#ifndef SX_SHAPE_H
#define SX_SHAPE_H
#include <stdbool.h>
#include <stddef.h>

#include "runtime/matrix.h"

/* The net sees (x - shift) * scale, held to +-1e100, or in float32 to +-1e15. */
typedef struct {
    sx_matrix x; /* finite; a column for each input */
    const double *shift, *scale;
} sx_net_inputs;

typedef struct {
    ptrdiff_t n_inputs, n_hidden;
    ptrdiff_t n_outputs; /* 1 stands for the log-odds of the second of two classes */
    bool skip;
} sx_net_shape;

static inline ptrdiff_t sx_hidden_weights(const sx_net_shape *shape) {
    return shape->n_hidden * (1 + shape->n_inputs);
}

static inline ptrdiff_t sx_weights_per_output(const sx_net_shape *shape) {
    return 1 + shape->n_hidden + (shape->skip ? shape->n_inputs : 0);
}

static inline ptrdiff_t sx_net_weights(const sx_net_shape *shape) {
    return sx_hidden_weights(shape) + shape->n_outputs * sx_weights_per_output(shape);
}

#endif
