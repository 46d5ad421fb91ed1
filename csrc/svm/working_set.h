/* Choosing the rows that the next block will hold. A row keeps its seat for as long as it stays, so
 * the kernel values among such rows need not be found again. */
#ifndef SX_SVM_WORKING_SET_H
#define SX_SVM_WORKING_SET_H
#include "runtime/arena.h"
#include "runtime/run.h"
#include "simd/svm.h"

enum { SX_VACANT = -1 };
/* With more active rows than this, bringing their residuals up to date is most of the work. */
enum { SX_MANY_ROWS = 4096 };

typedef struct {
    double urge;
    ptrdiff_t position;
} sx_candidate;

typedef struct {
    ptrdiff_t *members; /* by seat: a position, or SX_VACANT */
    bool *is_free;      /* by seat, from the caller: whether the member is clear of its bounds */
    ptrdiff_t *renewed; /* the seats that the last renewal vacated or added */
    ptrdiff_t n_renewed;
    ptrdiff_t n, capacity; /* seats; multiples of `width` */
    ptrdiff_t width, hand;
    sx_candidate *heap;
} sx_working_set;

/* Starts with no seats; setting `n` to 0 starts again. Test arena->failed. */
void sx_working_set_open(sx_working_set *set, sx_arena *arena, ptrdiff_t capacity, ptrdiff_t width);

/* Makes room for about `n_new` rows: in the seats of members at a bound, then in new seats, and
 * last in those of free members, in turn. Gives them to the positions below n that have the
 * greatest urge to rise and, in equal numbers, to fall; of equal urges to the first.
 *
 * The caller must mark the members' bounds again. O(n log n_new) at worst, and O(n) as a rule. */
sx_status sx_working_set_renew(sx_working_set *set, sx_run *run, ptrdiff_t n_new,
                               sx_svm_urges *urges, ptrdiff_t n);

#endif
