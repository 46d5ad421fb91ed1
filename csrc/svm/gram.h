/* The kernel matrix of a set of points, as the solver sees it: small blocks, and products with a
 * few of its rows. Whether a value was cached or computed changes no bit of either. */
#ifndef SX_SVM_GRAM_H
#define SX_SVM_GRAM_H
#include "runtime/run.h"
#include "simd/svm.h"
#include "svm/cache.h"

typedef struct {
    sx_kernel kernel;
    const sx_svm_loops *loops;
    ptrdiff_t n;        /* with the points at the origin that fill the last panel */
    ptrdiff_t depth;    /* the reals of a packed point */
    ptrdiff_t n_active; /* cached rows cover the positions below this */
    char *panels;
    sx_cache cache;

    /* Room for one request. */
    char *lone_points, *block_panels, *scratch;
    const void **sources; /* by row asked for: its packed point, or NULL if it is cached */
    void **rows;          /* and where its values are, or are to be kept, or NULL */
} sx_gram;

/* Copies the points, and writes half of each one's squared length to `half_squares`. A request may
 * name `most_rows` rows, a multiple of the panel width. Later runs may not have more threads. */
sx_status sx_gram_open(sx_gram *gram, sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, ptrdiff_t most_rows, double cache_bytes,
                       double *half_squares);

/* Exchanges two points. The next call but this must be sx_gram_activate. */
void sx_gram_swap(sx_gram *gram, ptrdiff_t a, ptrdiff_t b);

/* Empties the cache. `n_active` is a multiple of the panel width. */
void sx_gram_activate(sx_gram *gram, ptrdiff_t n_active);

/* Fills the n x n matrix of reals among these active positions; n is a multiple of the width. */
sx_status sx_gram_block(sx_gram *gram, sx_run *run, const ptrdiff_t *positions, ptrdiff_t n,
                        void *block);

/* sums[j] += factors[i] K(positions[i], j) for j in [begin, end), which are multiples of the
 * width. The cache serves the range [0, n_active) only. */
sx_status sx_gram_add_rows(sx_gram *gram, sx_run *run, const ptrdiff_t *positions,
                           const double *factors, ptrdiff_t n, ptrdiff_t begin, ptrdiff_t end,
                           double *sums);

#endif
