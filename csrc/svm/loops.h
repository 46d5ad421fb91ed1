/* The hot loops of the SVM, in float32 and in float64. A `real` is whichever the table is for.
 *
 * A packed point is its coordinates and then half its squared length, `depth` reals in all. It
 * either lies alone, with stride 1, or is one of the `width` points that a panel interleaves. A
 * kernel value depends on its two points alone, never on where they lie or on their neighbours. */
#ifndef SX_SVM_LOOPS_H
#define SX_SVM_LOOPS_H
#include "runtime/cpu.h"
#include "svm/kernel.h"

/* The dual problem of dual_problem.h on the working set, with the others held fixed. */
typedef struct {
    ptrdiff_t n;             /* a multiple of `width`; rows that pad it have low = high = 0 */
    void *kernel;            /* n x n reals */
    ptrdiff_t stride;        /* between its rows */
    double *coefficient;     /* updated */
    double *low, *high;      /* its bounds */
    double *residual;        /* not updated; a common offset may have been taken off */
    void *scratch;           /* 4 n reals */
    double largest_diagonal; /* raised to the largest in `kernel` */
} sx_svm_block;

/* What the KKT conditions are checked on. A barrier is 0 for a row of its set and infinity for any
 * other, so max_up is the largest of residual - up_barrier, and no loop needs a branch. */
typedef struct {
    double *residual;
    double *up_barrier, *low_barrier;
    double max_up, min_low;
} sx_svm_kkt;

typedef struct {
    ptrdiff_t a, b;
} sx_swap;

typedef struct {
    ptrdiff_t size, width; /* the bytes of a real, and the points of a panel */

    /* Packs a row of x, and returns half its squared length. */
    double (*pack)(const sx_points *points, ptrdiff_t row, void *to, ptrdiff_t stride);
    void (*copy)(const void *from, ptrdiff_t from_stride, void *to, ptrdiff_t stride, ptrdiff_t n);
    /* Fills a panel from `width` lone points. For float32 alone. */
    void (*interleave)(const void *const *points, ptrdiff_t depth, void *panel);
    void (*exchange)(void *a, void *b, ptrdiff_t stride, ptrdiff_t n);
    void (*reorder)(void *row, const sx_swap *swaps, ptrdiff_t n_swaps);
    void (*gather)(const void *from, const ptrdiff_t *positions, ptrdiff_t n, void *to);

    /* Copies the kernel's column to its row, in the places named. */
    void (*mirror)(const sx_svm_block *block, ptrdiff_t row, const ptrdiff_t *places, ptrdiff_t n);

    /* out[i][j] = K(points[i], point j of the panels). */
    void (*evaluate)(const sx_kernel *kernel, ptrdiff_t depth, const void *const *points,
                     ptrdiff_t n_points, const void *panels, ptrdiff_t n_panels, void *const *out);

    /* sums[j] += factors[i] rows[i][j], in float64 and in the order of i, for j below `length`,
     * which is a multiple of `width`. */
    void (*accumulate)(void *const *rows, const double *factors, ptrdiff_t n_rows, ptrdiff_t length,
                       double *sums);

    /* Sets `max_up` and `min_low` from the first n rows, a multiple of `width`. Returns whether
     * their residuals are finite. */
    bool (*measure_violation)(sx_svm_kkt *kkt, ptrdiff_t n);

    /* Deals the first n rows in turn into `n_groups` groups; both are multiples of `width`. A
     * group's leader is its first row with the largest sign * residual - barrier. Lists the
     * `n_wanted` best leaders, the best first, and -1 for any that is lacking. `scratch` holds
     * 2 n_groups doubles. */
    void (*find_leaders)(const double *residual, double sign, const double *barrier, ptrdiff_t n,
                         ptrdiff_t n_groups, double *scratch, ptrdiff_t n_wanted,
                         ptrdiff_t *leaders);

    /* Takes SMO steps until the violation is at most `target`, and returns their number. */
    ptrdiff_t (*run_smo)(sx_svm_block *block, double target, ptrdiff_t most_steps);
} sx_svm_loops;

typedef sx_svm_loops sx_svm_single, sx_svm_double;
SX_DECLARE_KERNELS(sx_svm_single)
SX_DECLARE_KERNELS(sx_svm_double)

static inline const sx_svm_loops *sx_svm_loops_for(const sx_kernel *kernel, sx_level level) {
    return kernel->single ? sx_svm_single_at(level) : sx_svm_double_at(level);
}

#endif
