/* The body of layers_single.c and layers_double.c. */
#include "neural/layers.h"
#include "simd/binomial.h"
#include "simd/reals.h"

/* The backward pass adds up the lanes of its sums once a tile, so more lanes need longer tiles. */
enum { ROWS = IS_SINGLE ? 256 : 64, DOUBLES = SX_F64_LANES };
/* Both products keep their sums in three quarters of the registers: the forward pass GROUP units
 * by RUN vectors of rows, and the backward pass TRIO units by DOUBLES sources. */
enum { GROUP = 6, RUN = DOUBLES == 8 ? 4 : 2, TRIO = 3 };

static const double LARGEST_INPUT = IS_SINGLE ? 1e15 : 1e100;
/* Arguments of exp are raised to this, so that products of a few results are never denormal. */
static const double LEAST_EXPONENT = IS_SINGLE ? -24 : -100;

static void pack(const sx_net_inputs *inputs, ptrdiff_t first, ptrdiff_t n_rows, void *to) {
    real *tile = to;
    for (ptrdiff_t i = 0; i < n_rows; i++) tile[i] = 1;
    for (ptrdiff_t j = 0; j < inputs->x.n_columns; j++) {
        /* In halves, since the difference may overflow. */
        double shift = inputs->shift[j] / 2, scale = inputs->scale[j] * 2;
        for (ptrdiff_t i = 0; i < n_rows; i++) {
            double z = (*sx_cell(&inputs->x, first + i, j) / 2 - shift) * scale;
            z = z < LARGEST_INPUT ? z : LARGEST_INPUT;
            tile[(1 + j) * ROWS + i] = (real)(z > -LARGEST_INPUT ? z : -LARGEST_INPUT);
        }
    }
}

#define FOR_GROUP_SIZE(size, function, ...)                                                        \
    switch (size) {                                                                                \
    case 1:                                                                                        \
        function(1, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 2:                                                                                        \
        function(2, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 3:                                                                                        \
        function(3, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 4:                                                                                        \
        function(4, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 5:                                                                                        \
        function(5, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    default:                                                                                       \
        function(GROUP, __VA_ARGS__);                                                              \
    }

/* Units go in groups of nearly equal size, since a last group of one unit would have too few
 * independent sums to keep the multiplier busy. */
static ptrdiff_t group_size(ptrdiff_t n_left) {
    return sx_blocks(n_left, sx_blocks(n_left, GROUP));
}

/* The weight from source s to unit u is at[u * unit_step + s * source_step]. */
typedef struct {
    const real *at;
    ptrdiff_t unit_step, source_step;
} links;

SX_INLINE void feed_group(int size, links weights, const real *sources, ptrdiff_t n_sources,
                          bool add, real *units) {
    for (int row = 0; row < ROWS; row += RUN * LANES) {
        vector sums[GROUP][RUN];
        for (int u = 0; u < size; u++)
            for (int v = 0; v < RUN; v++)
                sums[u][v] = add ? load(units + u * ROWS + row + v * LANES) : (vector){0};
        for (ptrdiff_t s = 0; s < n_sources; s++)
            for (int u = 0; u < size; u++)
                for (int v = 0; v < RUN; v++)
                    sums[u][v] += weights.at[u * weights.unit_step + s * weights.source_step] *
                                  load(sources + s * ROWS + row + v * LANES);
        for (int u = 0; u < size; u++)
            for (int v = 0; v < RUN; v++) store(units + u * ROWS + row + v * LANES, sums[u][v]);
    }
}

/* Sets each unit to the weighted sum of the sources, or adds that. */
static void feed(links weights, const real *sources, ptrdiff_t n_sources, bool add, real *units,
                 ptrdiff_t n_units) {
    for (ptrdiff_t u = 0, size; u < n_units; u += size) {
        size = group_size(n_units - u);
        FOR_GROUP_SIZE(size, feed_group, weights, sources, n_sources, add, units + u * ROWS)
        weights.at += size * weights.unit_step;
    }
}

/* Adds the gradients of the links from `n_sources` sources to `n_units` units. Both are constants,
 * and `n_sources` is DOUBLES or 1. */
SX_INLINE void add_block_gradients(int n_units, int n_sources, const real *errors,
                                   const real *sources, double *gradient, ptrdiff_t unit_step) {
    vector sums[TRIO][DOUBLES];
    for (int u = 0; u < n_units; u++)
        for (int s = 0; s < n_sources; s++) sums[u][s] = (vector){0};
#pragma GCC unroll 1
    for (int row = 0; row < ROWS; row += LANES)
        for (int s = 0; s < n_sources; s++)
            for (int u = 0; u < n_units; u++)
                sums[u][s] += load(errors + u * ROWS + row) * load(sources + s * ROWS + row);
#pragma GCC unroll 3
    for (int u = 0; u < n_units; u++) {
        double *to = gradient + u * unit_step;
        if (n_sources == 1)
            *to += OF_REALS(sum)(sums[u][0]);
        else
            sx_store_f64(to, sx_load_f64(to) + widened(OF_REALS(sum_each)(sums[u])));
    }
}

SX_INLINE void add_source_gradients(int n_sources, const real *errors, ptrdiff_t n_units,
                                    const real *sources, double *gradient, ptrdiff_t unit_step) {
    ptrdiff_t u = 0;
    for (; u + TRIO <= n_units; u += TRIO)
        add_block_gradients(TRIO, n_sources, errors + u * ROWS, sources, gradient + u * unit_step,
                            unit_step);
    for (; u < n_units; u++)
        add_block_gradients(1, n_sources, errors + u * ROWS, sources, gradient + u * unit_step,
                            unit_step);
}

/* Adds to each link's derivative the sum over rows of its unit's error times its source. */
static void add_link_gradients(const real *errors, ptrdiff_t n_units, const real *sources,
                               ptrdiff_t n_sources, double *gradient, ptrdiff_t unit_step) {
    ptrdiff_t s = 0;
    for (; s + DOUBLES <= n_sources; s += DOUBLES)
        add_source_gradients(DOUBLES, errors, n_units, sources + s * ROWS, gradient + s, unit_step);
    for (; s < n_sources; s++)
        add_source_gradients(1, errors, n_units, sources + s * ROWS, gradient + s, unit_step);
}

/* The scratch holds the outputs, the constant 1, the hidden units, and their errors. */
static void forward(const sx_net_shape *shape, const void *all_weights, const void *tile,
                    void *room) {
    const real *weights = all_weights, *inputs = tile;
    real *scratch = room;
    ptrdiff_t p = shape->n_inputs, n_hidden = shape->n_hidden;
    real *one = scratch + shape->n_outputs * ROWS, *hidden = one + ROWS;
    memcpy(one, inputs, ROWS * sizeof *one);
    feed((links){weights, 1 + p, 1}, inputs, 1 + p, false, hidden, n_hidden);
    for (ptrdiff_t at = 0; at < n_hidden * ROWS; at += LANES) {
        vector sum = larger(load(hidden + at), splat((real)LEAST_EXPONENT));
        store(hidden + at, OF_REALS(sigmoid)(sum));
    }
    links to_outputs = {weights + sx_hidden_weights(shape), sx_weights_per_output(shape), 1};
    feed(to_outputs, one, 1 + n_hidden, false, scratch, shape->n_outputs);
    to_outputs.at += 1 + n_hidden;
    if (shape->skip) feed(to_outputs, inputs + ROWS, p, true, scratch, shape->n_outputs);
}

/* In float32 a tiny error is dropped, since its products would be denormal. */
SX_INLINE void store_error(real *to, sx_f64v error) {
    if (IS_SINGLE) error = sx_select_f64(sx_abs_f64(error) < 1e-20, (sx_f64v){0}, error);
    store_narrowed(to, error);
}

/* Each of these replaces the scores by the loss's derivatives, and returns the loss. */

SX_INLINE sx_f64v logistic_loss(real *scores, sx_f64v y, sx_f64v weight) {
    sx_binomial step = sx_binomial_step(load_widened(scores), y, weight);
    store_error(scores, -step.residual);
    return step.deviance / 2;
}

SX_INLINE sx_f64v softmax_loss(real *scores, ptrdiff_t n_classes, sx_f64v y, sx_f64v weight) {
    sx_f64v top = load_widened(scores), total = {0}, own = {0};
    for (ptrdiff_t k = 1; k < n_classes; k++)
        top = sx_max_f64(top, load_widened(scores + k * ROWS));
    for (ptrdiff_t k = 0; k < n_classes; k++) {
        sx_f64v score = load_widened(scores + k * ROWS) - top;
        sx_f64v odds = sx_exp_f64(sx_max_f64(score, sx_splat_f64(LEAST_EXPONENT)));
        store_narrowed(scores + k * ROWS, odds);
        own = sx_select_f64(y == (double)k, score, own);
        total += odds;
    }
    sx_f64v share = weight / total;
    for (ptrdiff_t k = 0; k < n_classes; k++) {
        sx_f64v observed = sx_select_f64(y == (double)k, weight, (sx_f64v){0});
        store_error(scores + k * ROWS, share * load_widened(scores + k * ROWS) - observed);
    }
    return weight * (sx_log_f64(total) - own);
}

static double add_gradient(const sx_net_shape *shape, const void *all_weights, const void *tile,
                           const double *y, const double *row_weight, void *scratch,
                           double *gradient) {
    const real *weights = all_weights, *inputs = tile;
    ptrdiff_t p = shape->n_inputs, n_hidden = shape->n_hidden, n_outputs = shape->n_outputs;
    ptrdiff_t first_output = sx_hidden_weights(shape), per_output = sx_weights_per_output(shape);
    real *errors = scratch, *one = errors + n_outputs * ROWS, *hidden = one + ROWS;
    real *hidden_errors = hidden + n_hidden * ROWS;
    forward(shape, weights, inputs, scratch);

    sx_f64v loss = {0};
    for (int row = 0; row < ROWS; row += DOUBLES) {
        sx_f64v label = sx_load_f64(y + row), weight = sx_load_f64(row_weight + row);
        loss += n_outputs == 1 ? logistic_loss(errors + row, label, weight)
                               : softmax_loss(errors + row, n_outputs, label, weight);
    }
    double *of_outputs = gradient + first_output;
    add_link_gradients(errors, n_outputs, one, 1 + n_hidden, of_outputs, per_output);
    if (shape->skip)
        add_link_gradients(errors, n_outputs, inputs + ROWS, p, of_outputs + 1 + n_hidden,
                           per_output);

    links backwards = {weights + first_output + 1, 1, per_output};
    feed(backwards, errors, n_outputs, false, hidden_errors, n_hidden);
    for (ptrdiff_t at = 0; at < n_hidden * ROWS; at += LANES) {
        vector level = load(hidden + at);
        store(hidden_errors + at, load(hidden_errors + at) * level * (1 - level));
    }
    add_link_gradients(hidden_errors, n_hidden, inputs, 1 + p, gradient, 1 + p);
    return sx_sum_f64(loss);
}

const TABLE SX_AT_LEVEL(TABLE) = {sizeof(real), ROWS, pack, forward, add_gradient};
