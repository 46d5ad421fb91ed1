/* Working-set selection: which rows the next round may change. smo.h picks the pairs within them.
 *
 * The set takes the rows of the up set with the largest residuals and as many of the low set with
 * the smallest: the maximal violating pair of Fan, Chen and Lin (2005, WSS 1), widened to many rows
 * as in Joachims (1999), "Making large-scale SVM learning practical". dual_problem.h has the
 * notation and the first reference; sx_svm_kkt in loops.h says how barriers mark the two sets.
 *
 * Only part of the set is replaced each round, and free rows stay longest. A row keeps its slot for
 * as long as it stays, so the kernel values among such rows need not be found again. */
#ifndef SX_SVM_WORKING_SET_H
#define SX_SVM_WORKING_SET_H
#include "runtime/arena.h"
#include "svm/loops.h"

enum { SX_VACANT = -1 };
/* With more active rows than this, bringing their residuals up to date is most of the work. */
enum { SX_MANY_ROWS = 4096 };

typedef struct {
    ptrdiff_t *members; /* by slot: a position, or SX_VACANT */
    bool *is_free;      /* by slot, from the caller: whether the member is clear of its bounds */
    ptrdiff_t *renewed; /* the slots that the last selection vacated or added */
    ptrdiff_t n_renewed;
    ptrdiff_t n, capacity; /* slots; multiples of the panel width */
    const sx_svm_loops *loops;
    ptrdiff_t next_victim; /* free members leave in turn, starting after this slot */
    ptrdiff_t *leaders;
    double *scratch;
} sx_working_set;

/* Starts with no slots; setting `n` to 0 starts again. Test arena->failed. */
void sx_working_set_open(sx_working_set *set, sx_arena *arena, ptrdiff_t capacity,
                         const sx_svm_loops *loops);

/* Makes room for about `n_new` rows: first in the slots of members at a bound, then in new slots,
 * and last in those of free members. Half of the room goes to the up set and half to the low set,
 * each time to positions below n with high scores, the highest among them. They are the best
 * leaders of interleaved groups (loops.h): nearly the best rows of all, and far quicker to find.
 *
 * It overwrites the members' barriers, so the caller must mark their bounds again. It takes
 * O(n + n_new^2). */
void sx_working_set_select(sx_working_set *set, ptrdiff_t n_new, sx_svm_kkt *kkt, ptrdiff_t n);

#endif
