/* The kernel matrix of a set of points, as the solver sees it: small blocks, and products with a
 * few of its rows. Whether a value was cached or computed changes no bit of either. */
#ifndef SX_SVM_GRAM_H
#define SX_SVM_GRAM_H
#include "runtime/run.h"
#include "svm/cache.h"
#include "svm/loops.h"

typedef struct {
    sx_kernel kernel;
    const sx_svm_loops *loops;
    ptrdiff_t n;     /* with the points at the origin that fill the last panel */
    ptrdiff_t depth; /* the reals of a packed point */
    char *panels, *block_panels;
    const void **packed; /* by position, if they are float32: the points again, each alone */
    char *lone_points;   /* else room for those of a request */
    sx_cache cache;
    bool merges; /* a sum of rows is found as the row of a sum of points */

    /* Room for one request. */
    char *scratch;
    bool *is_new;         /* by slot */
    const void **sources; /* by row asked for: its packed point, or NULL if it is cached */
    void **rows;          /* and where its values are, or are to be kept, or NULL */
} sx_gram;

/* Sets points->packed, which a `single` kernel requires. Every pair of classes can then share it.
 */
sx_status sx_pack_rows(sx_run *run, sx_arena *arena, sx_points *points);

/* Copies the points, and writes half of each one's squared length to `half_squares`. A request may
 * name `most_rows` rows, a multiple of the panel width. Later runs may not have more threads. */
sx_status sx_gram_open(sx_gram *gram, sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, ptrdiff_t most_rows, double cache_bytes,
                       double *half_squares);

/* Exchanges active points. Those below `n_active`, a multiple of the width, stay active. */
sx_status sx_gram_shrink(sx_gram *gram, sx_run *run, const sx_swap *swaps, ptrdiff_t n_swaps,
                         ptrdiff_t n_active);

/* Makes more points active. At first all are. */
void sx_gram_widen(sx_gram *gram, ptrdiff_t n_active);

/* Brings the block's kernel values up to date, after the slots named have been given to other
 * active positions. Every slot has a position, and is named when it is first used. */
sx_status sx_gram_block(sx_gram *gram, sx_run *run, const ptrdiff_t *positions,
                        const ptrdiff_t *slots, ptrdiff_t n_slots, sx_svm_block *block);

/* sums[j] += factors[i] K(positions[i], j) for j in [begin, end), which are multiples of the
 * width. */
sx_status sx_gram_add_rows(sx_gram *gram, sx_run *run, const ptrdiff_t *positions,
                           const double *factors, ptrdiff_t n, ptrdiff_t begin, ptrdiff_t end,
                           double *sums);

#endif
