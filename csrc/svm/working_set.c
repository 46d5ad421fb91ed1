#include "svm/working_set.h"

#include <math.h>

void sx_working_set_open(sx_working_set *set, sx_arena *arena, ptrdiff_t capacity) {
    *set = (sx_working_set){
        .members = SX_TAKE(arena, ptrdiff_t, capacity),
        .capacity = capacity,
        .heap = SX_TAKE(arena, sx_candidate, capacity),
    };
}

static bool is_weaker(sx_candidate a, sx_candidate b) {
    return (a.urge < b.urge) | ((a.urge == b.urge) & (a.position > b.position));
}

/* The weakest candidate is at the root. */
static void replace_weakest(sx_candidate *heap, ptrdiff_t n, sx_candidate newcomer) {
    ptrdiff_t at = 0;
    for (ptrdiff_t child = 1; child < n; at = child, child = 2 * at + 1) {
        if (child + 1 < n) child += is_weaker(heap[child + 1], heap[child]);
        if (!is_weaker(heap[child], newcomer)) break;
        heap[at] = heap[child];
    }
    heap[at] = newcomer;
}

static void add_strongest(sx_working_set *set, const double *urge, ptrdiff_t n, ptrdiff_t wanted) {
    sx_candidate *heap = set->heap;
    for (ptrdiff_t i = 0; i < wanted; i++) heap[i] = (sx_candidate){-INFINITY, -1};
    for (ptrdiff_t i = 0; i < n; i++)
        if (urge[i] > heap[0].urge) replace_weakest(heap, wanted, (sx_candidate){urge[i], i});
    for (ptrdiff_t i = 0; i < wanted; i++)
        if (heap[i].position >= 0) set->members[set->n++] = heap[i].position;
}

static void hide_members(const sx_working_set *set, double *rise, double *fall) {
    for (ptrdiff_t i = 0; i < set->n; i++)
        rise[set->members[i]] = fall[set->members[i]] = -INFINITY;
}

void sx_working_set_fill(sx_working_set *set, double *rise, double *fall, ptrdiff_t n) {
    hide_members(set, rise, fall);
    add_strongest(set, rise, n, (set->capacity - set->n) / 2);
    hide_members(set, rise, fall);
    add_strongest(set, fall, n, set->capacity - set->n);
}
