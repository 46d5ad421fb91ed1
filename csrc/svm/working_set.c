#include "svm/working_set.h"

#include <math.h>

void sx_working_set_open(sx_working_set *set, sx_arena *arena, ptrdiff_t capacity,
                         ptrdiff_t width) {
    *set = (sx_working_set){
        .members = SX_TAKE(arena, ptrdiff_t, capacity),
        .is_free = SX_TAKE(arena, bool, capacity),
        .renewed = SX_TAKE(arena, ptrdiff_t, capacity),
        .capacity = capacity,
        .width = width,
        .heap = SX_TAKE(arena, sx_candidate, capacity),
    };
}

static void vacate(sx_working_set *set, ptrdiff_t seat) {
    set->members[seat] = SX_VACANT;
    set->renewed[set->n_renewed++] = seat;
}

static void make_room(sx_working_set *set, ptrdiff_t n_new) {
    ptrdiff_t n_before = set->n;
    set->n_renewed = 0;
    for (ptrdiff_t seat = 0; seat < n_before && set->n_renewed < n_new; seat++)
        if (!set->is_free[seat]) vacate(set, seat);
    while (set->n_renewed < n_new && set->n < set->capacity)
        for (ptrdiff_t i = 0; i < set->width; i++) vacate(set, set->n++);
    for (ptrdiff_t tried = 0; tried < n_before && set->n_renewed < n_new; tried++) {
        set->hand = (set->hand + 1) % n_before;
        if (set->members[set->hand] != SX_VACANT) vacate(set, set->hand);
    }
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

/* Returns how many of the seats it filled, from the first on. */
static ptrdiff_t seat_strongest(sx_working_set *set, const sx_svm_urges *urges, ptrdiff_t n,
                                bool rising, const ptrdiff_t *seats, ptrdiff_t n_seats) {
    const double *residual = urges->residual, *barrier = rising ? urges->no_rise : urges->no_fall;
    double sign = rising ? 1 : -1, weakest = -INFINITY;
    sx_candidate *heap = set->heap;
    for (ptrdiff_t i = 0; i < n_seats; i++) heap[i] = (sx_candidate){-INFINITY, SX_VACANT};
    for (ptrdiff_t i = 0; i < n; i++) {
        double urge = sign * residual[i] - barrier[i];
        if (!(urge > weakest)) continue;
        replace_weakest(heap, n_seats, (sx_candidate){urge, i});
        weakest = heap[0].urge;
    }
    ptrdiff_t n_filled = 0;
    for (ptrdiff_t i = 0; i < n_seats; i++)
        if (heap[i].position != SX_VACANT) set->members[seats[n_filled++]] = heap[i].position;
    return n_filled;
}

static void hide_members(const sx_working_set *set, sx_svm_urges *urges) {
    for (const ptrdiff_t *member = set->members; member < set->members + set->n; member++)
        if (*member != SX_VACANT) urges->no_rise[*member] = urges->no_fall[*member] = INFINITY;
}

void sx_working_set_renew(sx_working_set *set, ptrdiff_t n_new, sx_svm_urges *urges, ptrdiff_t n) {
    make_room(set, n_new);
    hide_members(set, urges);
    ptrdiff_t n_rising = seat_strongest(set, urges, n, true, set->renewed, set->n_renewed / 2);
    hide_members(set, urges);
    seat_strongest(set, urges, n, false, set->renewed + n_rising, set->n_renewed - n_rising);
}
