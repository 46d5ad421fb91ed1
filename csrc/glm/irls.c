/* The sums are the gradient, the deviance, and for each pair of classes k < l the square sum of
 * weight p_k p_l z z'. The Hessian is made of those squares with no subtraction, so it stays
 * accurate where probabilities near 1. */
#include "glm/irls.h"

#include "glm/design_kernels.h"
#include "glm/likelihood.h"

enum { TILE = SX_TILE_ROWS, FEWEST_CHUNK_ROWS = 256, ENTRIES_PER_SUM = 4, ROWS_FOR_TWO = 20000 };

static ptrdiff_t square_stride(const sx_design *design) {
    return sx_padded(design->n_sparse - design->n_exclusive) + sx_dense_stride(design);
}

static ptrdiff_t square_offset(const sx_irls *irls, ptrdiff_t k, ptrdiff_t l) {
    const sx_design *design = irls->rows->design;
    ptrdiff_t n_cells = (design->n_sparse + sx_dense_stride(design)) * square_stride(design);
    ptrdiff_t pair = l * (l - 1) / 2 + k;
    return irls->packing.size + SX_PADDING + pair * (sx_padded(design->n_exclusive) + n_cells);
}

static sx_square square_in(const sx_irls *irls, double *sums, ptrdiff_t k, ptrdiff_t l) {
    const sx_design *design = irls->rows->design;
    double *diagonal = sums + square_offset(irls, k, l);
    ptrdiff_t stride = square_stride(design);
    return (sx_square){diagonal, diagonal + sx_padded(design->n_exclusive), design->n_exclusive,
                       stride - sx_dense_stride(design), stride};
}

sx_irls sx_plan_irls(const sx_run *run, sx_arena *arena, const sx_logistic_rows *rows) {
    const sx_design *design = rows->design;
    sx_irls irls = {rows, run->level, sx_pack(design, rows->n_scores), .beta = NULL};
    ptrdiff_t n = design->numbers.n_rows,
              n_sums = square_offset(&irls, 0, sx_max(rows->n_scores, 2));
    /* Sums of many sparse columns could outweigh the table itself, so they get few chunks. */
    ptrdiff_t fewest = design->n_sparse ? ENTRIES_PER_SUM * n_sums / sx_entries_per_row(design) : 0;
    fewest = sx_max(sx_min(fewest, sx_max(n, ROWS_FOR_TWO) / 2), FEWEST_CHUNK_ROWS);
    ptrdiff_t n_scratch =
        sx_tile_scratch(design, TILE) + TILE * (irls.packing.stride + 4 * rows->n_scores);
    irls.tiling = sx_plan_long_chunks(run, arena, n, n_sums, n_scratch, fewest);
    return irls;
}

/* `weighed` is room for the tile's numbers, and may be their own. The rows from `next` on are
 * fetched meanwhile. */
static void add_square(const sx_irls *irls, const sx_design_tile *tile, const double *weight,
                       double *weighed, sx_square square, ptrdiff_t next) {
    const sx_dense_kernels *dense = sx_dense_kernels_at(irls->level);
    const sx_design *design = irls->rows->design;
    if (tile->sparse.starts)
        sx_design_kernels_at(irls->level)->add_sparse_products(tile, weight, &square);
    dense->weigh_rows(tile->numbers, tile->n_rows, tile->stride, weight, weighed);
    dense->add_products_and_fetch(
        weighed, tile->n_rows, design->numbers.n_columns + 1, tile->stride,
        square.cells + design->n_sparse * square.stride + square.dense_start, square.stride,
        &design->numbers, next);
}

static void add_tile(const void *data, ptrdiff_t first, ptrdiff_t n, double *scratch,
                     double *sums) {
    const sx_irls *irls = data;
    const sx_logistic_rows *rows = irls->rows;
    const sx_design_kernels *kernels = sx_design_kernels_at(irls->level);
    sx_design_tile tile = sx_read_tile(irls->level, rows->design, first, n, scratch, TILE);
    ptrdiff_t n_scores = rows->n_scores, part = n_scores * TILE;
    double *weighed = scratch + sx_tile_scratch(rows->design, TILE),
           *score = weighed + TILE * tile.stride;
    kernels->multiply(&tile, &irls->packing, irls->beta, score);
    sx_add_offset(rows->offset, first, n, score);
    sx_likelihood_rows scored = {n,
                                 n_scores,
                                 TILE,
                                 rows->y + first,
                                 rows->weight + first,
                                 score,
                                 score + part,
                                 score + 2 * part,
                                 score + 3 * part};
    sums[irls->packing.size] += sx_likelihood_kernels_at(irls->level)->differentiate(&scored);
    kernels->add_rows(&tile, &irls->packing, scored.residual, false, sums);
    if (n_scores == 1)
        add_square(irls, &tile, scored.hessian, tile.numbers, square_in(irls, sums, 0, 1),
                   first + n);
    for (ptrdiff_t l = 1; l < n_scores; l++)
        for (ptrdiff_t k = 0; k < l; k++) {
            const double *p = scored.proba + k * TILE, *q = scored.proba + l * TILE;
            double weight[TILE];
            for (ptrdiff_t i = 0; i < n; i++) weight[i] = scored.weight[i] * p[i] * q[i];
            add_square(irls, &tile, weight, weighed, square_in(irls, sums, k, l),
                       l == 1 ? first + n : rows->design->numbers.n_rows);
        }
}

sx_status sx_irls_pass(sx_run *run, sx_irls *irls, const double *beta) {
    const sx_elsewhere *elsewhere = irls->rows->elsewhere;
    sx_pass pass = {SX_IRLS_PASS, beta, NULL, irls->packing.size};
    if (elsewhere) return elsewhere->sum(elsewhere->data, &pass, &irls->tiling);
    irls->beta = beta;
    return sx_sum_tiles(run, &irls->tiling, add_tile, irls);
}

/* Between columns i <= j. */
static double product(const sx_square *square, ptrdiff_t n_sparse, ptrdiff_t i, ptrdiff_t j) {
    if (j < square->n_exclusive) return i == j ? square->diagonal[i] : 0;
    ptrdiff_t place = j < n_sparse ? j - square->n_exclusive : square->dense_start + j - n_sparse;
    return square->cells[i * square->stride + place];
}

/* Adds sign times one square to the cells between the chosen coefficients of scores k and l >= k.
 */
static void add_block(const sx_irls *irls, sx_square square, double sign, const ptrdiff_t *chosen,
                      const ptrdiff_t rows[2], const ptrdiff_t columns[2],
                      const sx_cholesky *matrix) {
    ptrdiff_t width = irls->packing.width, n_sparse = irls->packing.n_sparse;
    ptrdiff_t n_leading = matrix->n_leading;
    for (ptrdiff_t a = rows[0]; a < rows[1]; a++) {
        ptrdiff_t i = chosen[a] % width, score_start = chosen[columns[0]] / width * width;
        if (a < n_leading) matrix->leading[a] = sign * square.diagonal[i];
        double *row = a < n_leading ? matrix->border + a * matrix->stride
                                    : matrix->cells + (a - n_leading) * matrix->stride;
        for (ptrdiff_t b = sx_max(sx_max(a, n_leading), columns[0]); b < columns[1]; b++) {
            ptrdiff_t j = chosen[b] - score_start;
            row[b - n_leading] += sign * product(&square, n_sparse, sx_min(i, j), sx_max(i, j));
        }
    }
}

/* Moves a range of positions in `chosen` on to those of the next score, k. */
static void next_score(const sx_irls *irls, const ptrdiff_t *chosen, ptrdiff_t n_chosen,
                       ptrdiff_t k, ptrdiff_t range[2]) {
    range[0] = range[1];
    while (range[1] < n_chosen && chosen[range[1]] < (k + 1) * irls->packing.width) range[1]++;
}

void sx_irls_information(const sx_irls *irls, const ptrdiff_t *chosen, const sx_cholesky *matrix) {
    ptrdiff_t n_chosen = matrix->n_leading + matrix->size, n_scores = irls->rows->n_scores;
    double *sums = irls->tiling.sums;
    sx_clear(matrix);
    for (ptrdiff_t k = 0, own[2] = {0}; k < n_scores; k++) {
        next_score(irls, chosen, n_chosen, k, own);
        for (ptrdiff_t l = 0, other[2] = {0, own[1]}; l < sx_max(n_scores, 2); l++) {
            if (l == k) continue;
            sx_square square = square_in(irls, sums, sx_min(k, l), sx_max(k, l));
            add_block(irls, square, 1, chosen, own, own, matrix);
            if (l < k) continue;
            next_score(irls, chosen, n_chosen, l, other);
            if (other[0] < other[1]) add_block(irls, square, -1, chosen, own, other, matrix);
        }
    }
}

static void add_tile_products(const void *data, ptrdiff_t first, ptrdiff_t n, double *scratch,
                              double *sums) {
    const sx_irls *irls = data;
    sx_design_tile tile = sx_read_tile(irls->level, irls->rows->design, first, n, scratch, TILE);
    add_square(irls, &tile, irls->rows->weight + first, tile.numbers, square_in(irls, sums, 0, 1),
               first + n);
}

sx_status sx_design_products(sx_run *run, const sx_logistic_rows *rows, const sx_cholesky *matrix,
                             ptrdiff_t *longest_sum) {
    sx_arena arena = {0};
    sx_irls irls = sx_plan_irls(run, &arena, rows);
    ptrdiff_t *all = SX_TAKE(&arena, ptrdiff_t, irls.packing.width);
    sx_status status =
        arena.failed ? SX_NO_MEMORY : sx_sum_tiles(run, &irls.tiling, add_tile_products, &irls);
    if (status == SX_OK) {
        for (ptrdiff_t j = 0; j < irls.packing.width; j++) all[j] = j;
        sx_irls_information(&irls, all, matrix);
        *longest_sum = sx_blocks(irls.tiling.n_rows, irls.tiling.n_chunks);
    }
    sx_release(&arena);
    return status;
}
