/* Choosing the rows that the next block will hold. */
#ifndef SX_SVM_WORKING_SET_H
#define SX_SVM_WORKING_SET_H
#include "runtime/arena.h"

typedef struct {
    double urge;
    ptrdiff_t position;
} sx_candidate;

typedef struct {
    ptrdiff_t *members; /* the newest last */
    ptrdiff_t n, capacity;
    sx_candidate *heap;
} sx_working_set;

/* Starts empty. Test arena->failed. */
void sx_working_set_open(sx_working_set *set, sx_arena *arena, ptrdiff_t capacity);

/* Fills the set with the positions below n that have the greatest urge to rise and, in equal
 * numbers, to fall; of equal urges the first. An urge is -infinity where a bound forbids the move,
 * and those of the members are left so. O(n log capacity) at worst, and O(n) as a rule. */
void sx_working_set_fill(sx_working_set *set, double *rise, double *fall, ptrdiff_t n);

#endif
