#include <math.h>

#include "harness.h"
#include "neural/net.h"
#include "runtime/random.h"

enum { N_ROWS = 1100, N_INPUTS = 3, N_STARTS = 2, MOST_WEIGHTS = 256 };

static sx_status train(sx_run *run, int n_classes, int n_hidden, ptrdiff_t n_starts) {
    static double x[N_ROWS * N_INPUTS], weight[N_ROWS], scores[N_ROWS * 3];
    static int32_t y[N_ROWS];
    double shift[N_INPUTS] = {0}, scale[N_INPUTS] = {1, 1, 1};
    double decay[MOST_WEIGHTS], gradient[MOST_WEIGHTS], weights[N_STARTS * MOST_WEIGHTS];
    sx_random random = sx_random_stream(1, 0);
    for (int i = 0; i < N_ROWS; i++) {
        y[i] = i % n_classes, weight[i] = 1;
        for (int j = 0; j < N_INPUTS; j++)
            x[i * N_INPUTS + j] = sx_random_unit(&random) + 2 * (j == y[i]);
    }
    for (int k = 0; k < MOST_WEIGHTS; k++) decay[k] = 0.1;
    for (int k = 0; k < N_STARTS * MOST_WEIGHTS; k++) weights[k] = sx_random_unit(&random) - 0.5;
    sx_net_problem problem = {
        {N_INPUTS, n_hidden, n_classes == 2 ? 1 : n_classes, n_classes > 2},
        {{x, N_ROWS, N_INPUTS, N_INPUTS, 1}, shift, scale},
        y,
        weight,
        decay,
    };
    CHECK(sx_net_weights(&problem.shape) <= MOST_WEIGHTS);

    sx_minimum minima[N_STARTS];
    double value;
    SX_TRY(sx_train_net(run, &problem, &(sx_stopping){.max_iterations = 15, .tolerance = 1e-8},
                        n_starts, weights, minima));
    SX_TRY(sx_net_objective(run, &problem, false, weights, &value, gradient));
    CHECK(value == minima[0].value && minima[n_starts - 1].value < 0.1 * N_ROWS);
    SX_TRY(sx_net_objective(run, &problem, true, weights, &value, gradient));
    CHECK(fabs(value - minima[0].value) < 1e-5 * value);
    SX_TRY(sx_net_scores(run, &problem.shape, &problem.inputs, weights, scores));
    for (int i = 0; i < N_ROWS; i++)
        CHECK(n_classes == 2 ? (scores[i] > 0) == y[i] : scores[3 * i + y[i]] >= scores[3 * i]);
    return SX_OK;
}

sx_status exercise(sx_run *run) {
    SX_TRY(train(run, 2, 48, 1)); /* large enough to begin in float32 */
    return train(run, 3, 7, N_STARTS);
}
