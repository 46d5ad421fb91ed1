/* A net's forward and backward pass over one tile of rows, with rows in the vector lanes, in
 * float32 and in float64. A `real` is whichever the table is for.
 *
 * A tile holds `tile_rows` reals of one unit, then those of the next. The first unit of the inputs
 * is the constant 1. The loss, and sums over more than a tile, are always in float64. */
#ifndef SX_LAYERS_H
#define SX_LAYERS_H
#include "neural/shape.h"
#include "runtime/cpu.h"

/* The units of scratch that either pass needs. */
static inline ptrdiff_t sx_scratch_units(const sx_net_shape *shape) {
    return shape->n_outputs + 2 * shape->n_hidden + 1;
}

typedef struct {
    ptrdiff_t size, tile_rows; /* the bytes of a real, and the rows of a tile */
    /* Leaves the lanes past n_rows as they were. */
    void (*pack)(const sx_net_inputs *inputs, ptrdiff_t first, ptrdiff_t n_rows, void *tile);
    /* Leaves the tile of output scores at the start of `scratch`. */
    void (*forward)(const sx_net_shape *shape, const void *weights, const void *inputs,
                    void *scratch);
    /* Returns the tile's weighted log-loss and adds its derivatives to `gradient`. */
    double (*add_gradient)(const sx_net_shape *shape, const void *weights, const void *inputs,
                           const double *y, const double *row_weight, void *scratch,
                           double *gradient);
} sx_layers;

typedef sx_layers sx_layers_single, sx_layers_double;
SX_DECLARE_KERNELS(sx_layers_single)
SX_DECLARE_KERNELS(sx_layers_double)

#endif
