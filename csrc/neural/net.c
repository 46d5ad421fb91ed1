#include "neural/net.h"

#include <string.h>

#include "neural/layers.h"
#include "simd/tiles.h"

enum { TASK_TILES = 8, FEWEST_CHUNK_ROWS = 256, MOST_CHUNK_ROWS = 768 };
/* With fewer rows, or fewer rows times weights, float32 would save little. */
enum { FEWEST_SINGLE_ROWS = 1024, LEAST_SINGLE_WORK = 1 << 18 };

/* The doubles that so many units of a tile fill. */
static ptrdiff_t tile_size(const sx_layers *layers, ptrdiff_t n_units) {
    return n_units * (layers->tile_rows * layers->size / (ptrdiff_t)sizeof(double));
}

/* The training rows in tiles: the classes, the weights and the inputs. Spare lanes are zeros. */
typedef struct {
    sx_run *run;
    const sx_net_problem *problem;
    const sx_layers *layers;
    double *tiles; /* NULL until they are packed */
} packed_rows;

static ptrdiff_t tile_stride(const packed_rows *rows) {
    return 2 * rows->layers->tile_rows + tile_size(rows->layers, 1 + rows->problem->shape.n_inputs);
}

static sx_status pack_tile(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const packed_rows *rows = data;
    const sx_net_problem *problem = rows->problem;
    ptrdiff_t length = rows->layers->tile_rows, first = task * length;
    ptrdiff_t n_rows = sx_min(length, problem->inputs.x.n_rows - first);
    double *tile = rows->tiles + task * tile_stride(rows);
    if (n_rows < length) memset(tile, 0, (size_t)tile_stride(rows) * sizeof *tile);
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        tile[i] = problem->y[first + i];
        tile[length + i] = problem->weight[first + i];
    }
    rows->layers->pack(&problem->inputs, first, n_rows, tile + 2 * length);
    return SX_OK;
}

static sx_status pack_rows(sx_arena *arena, packed_rows *rows) {
    ptrdiff_t n_tiles = sx_blocks(rows->problem->inputs.x.n_rows, rows->layers->tile_rows);
    rows->tiles = SX_TAKE(arena, double, tile_stride(rows) * n_tiles);
    return arena->failed ? SX_NO_MEMORY : sx_parallel_for(rows->run, n_tiles, pack_tile, rows);
}

/* What one search needs to evaluate the objective in one precision. The sums are the loss, then
 * the gradient. */
typedef struct {
    const packed_rows *rows;
    sx_tiling tiling;
    float *rounded;      /* room for the weights, if the rows are in float32 */
    const void *weights; /* in the precision of the rows */
} evaluator;

static evaluator plan_evaluator(sx_arena *arena, const packed_rows *rows) {
    const sx_net_shape *shape = &rows->problem->shape;
    ptrdiff_t n_weights = sx_net_weights(shape);
    bool single = rows->layers->size == sizeof(float);
    /* Clearing and adding a chunk's sums must not cost much beside its rows. */
    evaluator job = {rows,
                     sx_plan_long_chunks(rows->run, arena, rows->problem->inputs.x.n_rows,
                                         1 + n_weights,
                                         tile_size(rows->layers, sx_scratch_units(shape)),
                                         single ? MOST_CHUNK_ROWS : FEWEST_CHUNK_ROWS),
                     single ? SX_TAKE(arena, float, n_weights) : NULL, NULL};
    job.tiling.tile_rows = rows->layers->tile_rows;
    return job;
}

static void add_tile(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *scratch,
                     double *sums) {
    (void)n_rows;
    const evaluator *job = data;
    const packed_rows *rows = job->rows;
    ptrdiff_t length = rows->layers->tile_rows;
    const double *tile = rows->tiles + first / length * tile_stride(rows);
    sums[0] += rows->layers->add_gradient(&rows->problem->shape, job->weights, tile + 2 * length,
                                          tile, tile + length, scratch, sums + 1);
}

static sx_status evaluate(void *data, const double *weights, double *value, double *gradient) {
    evaluator *job = data;
    const sx_net_problem *problem = job->rows->problem;
    ptrdiff_t n = sx_net_weights(&problem->shape);
    job->weights = weights;
    if (job->rounded) {
        for (ptrdiff_t k = 0; k < n; k++) job->rounded[k] = (float)weights[k];
        job->weights = job->rounded;
    }
    SX_TRY(sx_sum_tiles(job->rows->run, &job->tiling, add_tile, job));
    double penalty = 0;
    for (ptrdiff_t k = 0; k < n; k++) {
        double decayed = problem->decay[k] * weights[k];
        penalty += decayed * weights[k];
        gradient[k] = job->tiling.sums[1 + k] + 2 * decayed;
    }
    *value = job->tiling.sums[0] + penalty;
    return SX_OK;
}

sx_status sx_net_objective(sx_run *run, const sx_net_problem *problem, bool single,
                           const double *weights, double *value, double *gradient) {
    sx_arena arena = {0};
    packed_rows rows = {run, problem,
                        single ? sx_layers_single_at(run->level) : sx_layers_double_at(run->level),
                        NULL};
    evaluator job = plan_evaluator(&arena, &rows);
    sx_status status = pack_rows(&arena, &rows);
    if (status == SX_OK) status = evaluate(&job, weights, value, gradient);
    sx_release(&arena);
    return status;
}

typedef struct {
    packed_rows rows, single_rows;
    const sx_stopping *stopping;
    double *weights;
    sx_minimum *minima;
} training;

static sx_status train_from_start(void *data, ptrdiff_t start, int worker) {
    (void)worker;
    const training *all = data;
    sx_arena arena = {0};
    evaluator exact = plan_evaluator(&arena, &all->rows), rough;
    sx_objective objective = {evaluate, &exact, sx_net_weights(&all->rows.problem->shape), NULL};
    if (all->single_rows.tiles) {
        rough = plan_evaluator(&arena, &all->single_rows);
        objective.rough_data = &rough;
    }
    sx_minimum *minimum = all->minima + start;
    sx_status status = arena.failed ? SX_NO_MEMORY
                                    : sx_lbfgs(all->rows.run, &objective, all->stopping,
                                               all->weights + start * objective.size, minimum);
    if (status == SX_OK)
        sx_advance(all->rows.run, all->stopping->max_iterations - minimum->n_iterations);
    sx_release(&arena);
    return status;
}

sx_status sx_train_net(sx_run *run, const sx_net_problem *problem, const sx_stopping *stopping,
                       ptrdiff_t n_starts, double *weights, sx_minimum *minima) {
    sx_arena arena = {0};
    training all = {{run, problem, sx_layers_double_at(run->level), NULL},
                    {run, problem, sx_layers_single_at(run->level), NULL},
                    stopping,
                    weights,
                    minima};
    ptrdiff_t n_rows = problem->inputs.x.n_rows;
    bool large = n_rows >= FEWEST_SINGLE_ROWS &&
                 sx_net_weights(&problem->shape) >= sx_blocks(LEAST_SINGLE_WORK, n_rows);
    sx_status status = pack_rows(&arena, &all.rows);
    if (status == SX_OK && large) status = pack_rows(&arena, &all.single_rows);
    if (status == SX_OK) status = sx_parallel_for(run, n_starts, train_from_start, &all);
    sx_release(&arena);
    return status;
}

typedef struct {
    sx_run *run;
    const sx_net_shape *shape;
    const sx_net_inputs *inputs;
    const double *weights;
    double *scores, *scratch;
    ptrdiff_t n_scratch;
} scoring;

static sx_status score_rows(void *data, ptrdiff_t task, int worker) {
    const scoring *job = data;
    const sx_layers *layers = sx_layers_double_at(job->run->level);
    ptrdiff_t n_outputs = job->shape->n_outputs, length = layers->tile_rows;
    ptrdiff_t end = sx_min((task + 1) * TASK_TILES * length, job->inputs->x.n_rows);
    double *tile = job->scratch + worker * job->n_scratch;
    double *outputs = tile + tile_size(layers, 1 + job->shape->n_inputs);
    for (ptrdiff_t first = task * TASK_TILES * length; first < end; first += length) {
        ptrdiff_t n_rows = sx_min(length, end - first);
        layers->pack(job->inputs, first, n_rows, tile);
        layers->forward(job->shape, job->weights, tile, outputs);
        for (ptrdiff_t i = 0; i < n_rows; i++)
            for (ptrdiff_t k = 0; k < n_outputs; k++)
                job->scores[(first + i) * n_outputs + k] = outputs[k * length + i];
    }
    return SX_OK;
}

sx_status sx_net_scores(sx_run *run, const sx_net_shape *shape, const sx_net_inputs *inputs,
                        const double *weights, double *scores) {
    const sx_layers *layers = sx_layers_double_at(run->level);
    ptrdiff_t n_tasks = sx_blocks(inputs->x.n_rows, TASK_TILES * layers->tile_rows);
    ptrdiff_t n_scratch = tile_size(layers, 1 + shape->n_inputs + sx_scratch_units(shape));
    sx_arena arena = {0};
    double *scratch = SX_TAKE_ZEROED(&arena, double, sx_workers(run, n_tasks) * n_scratch);
    scoring job = {run, shape, inputs, weights, scores, scratch, n_scratch};
    sx_status status = scratch ? sx_parallel_for(run, n_tasks, score_rows, &job) : SX_NO_MEMORY;
    sx_release(&arena);
    return status;
}
