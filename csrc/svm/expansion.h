/* Weighted sums of kernel values: the decision functions of fitted machines. */
#ifndef SX_SVM_EXPANSION_H
#define SX_SVM_EXPANSION_H
#include "runtime/run.h"
#include "svm/kernel.h"

/* Sum s has the terms from starts[s] up to starts[s + 1]; each is a factor and a vector. */
typedef struct {
    sx_points vectors;
    ptrdiff_t n_sums;
    const ptrdiff_t *starts, *vector_of_term;
    const double *factor_of_term;
} sx_expansion;

/* out[i n_sums + s] is sum s at point i, and depends on no other point. The kernel is evaluated
 * once per vector and point, however many sums share the vector. */
sx_status sx_expand(sx_run *run, const sx_kernel *kernel, const sx_expansion *expansion,
                    const sx_points *points, double *out);

#endif
