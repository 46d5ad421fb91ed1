/* Training a net with one hidden layer, and its scores. The objective is
 *
 *     sum_i weight_i (-log P(y_i | x_i)) + sum_k decay_k weights_k^2,
 *
 * as in Ripley (1996), Pattern Recognition and Neural Networks, chapter 5. Its gradient comes from
 * back-propagation (layers.h), and simd/lbfgs.h minimises it. */
#ifndef SX_NET_H
#define SX_NET_H
#include "neural/shape.h"
#include "simd/lbfgs.h"

typedef struct {
    sx_net_shape shape;
    sx_net_inputs inputs;
    const int32_t *y;     /* each row's class */
    const double *weight; /* per row */
    const double *decay;  /* per weight of the net */
} sx_net_problem;

/* Sets the objective and its gradient at `weights`, from products in float32 if `single`. */
sx_status sx_net_objective(sx_run *run, const sx_net_problem *problem, bool single,
                           const double *weights, double *value, double *gradient);

/* Moves each of the n_starts rows of `weights` to a local minimum. Threads share out the starts, or
 * the rows if there is one start. A large problem begins in float32, which gives way to float64 as
 * simd/lbfgs.h says. Holds a copy of x in each. */
sx_status sx_train_net(sx_run *run, const sx_net_problem *problem, const sx_stopping *stopping,
                       ptrdiff_t n_starts, double *weights, sx_minimum *minima);

/* Sets `scores`, n_rows by n_outputs. */
sx_status sx_net_scores(sx_run *run, const sx_net_shape *shape, const sx_net_inputs *inputs,
                        const double *weights, double *scores);

#endif
