#include "svm/working_set.h"

#include <math.h>

/* For each row wanted. With fewer, good rows would often share a group. */
enum { GROUPS_PER_ROW = 4 };

void sx_working_set_open(sx_working_set *set, sx_arena *arena, ptrdiff_t capacity,
                         const sx_svm_loops *loops) {
    *set = (sx_working_set){
        .members = SX_TAKE(arena, ptrdiff_t, capacity),
        .is_free = SX_TAKE(arena, bool, capacity),
        .renewed = SX_TAKE(arena, ptrdiff_t, capacity),
        .capacity = capacity,
        .loops = loops,
        .leaders = SX_TAKE(arena, ptrdiff_t, capacity),
        .scratch = SX_TAKE(arena, double, 2 * GROUPS_PER_ROW * capacity),
    };
}

static void vacate(sx_working_set *set, ptrdiff_t slot) {
    set->members[slot] = SX_VACANT;
    set->renewed[set->n_renewed++] = slot;
}

static void make_room(sx_working_set *set, ptrdiff_t n_new) {
    ptrdiff_t n_before = set->n;
    set->n_renewed = 0;
    for (ptrdiff_t slot = 0; slot < n_before && set->n_renewed < n_new; slot++)
        if (!set->is_free[slot]) vacate(set, slot);
    while (set->n_renewed < n_new && set->n < set->capacity)
        for (ptrdiff_t i = 0; i < set->loops->width; i++) vacate(set, set->n++);
    for (ptrdiff_t tried = 0; tried < n_before && set->n_renewed < n_new; tried++) {
        set->next_victim = (set->next_victim + 1) % n_before;
        if (set->members[set->next_victim] != SX_VACANT) vacate(set, set->next_victim);
    }
}

/* Takes a row out of both sets, so that it cannot be selected twice. */
static void exclude(sx_svm_kkt *kkt, ptrdiff_t position) {
    kkt->up_barrier[position] = kkt->low_barrier[position] = INFINITY;
}

void sx_working_set_select(sx_working_set *set, ptrdiff_t n_new, sx_svm_kkt *kkt, ptrdiff_t n) {
    make_room(set, n_new);
    for (const ptrdiff_t *member = set->members; member < set->members + set->n; member++)
        if (*member != SX_VACANT) exclude(kkt, *member);
    ptrdiff_t n_wanted = set->n_renewed / 2, n_placed = 0;
    ptrdiff_t n_groups = sx_min(n, sx_round_up(GROUPS_PER_ROW * n_wanted, set->loops->width));
    for (int sign = 1; sign >= -1; sign -= 2) {
        set->loops->find_leaders(kkt->residual, sign, sign > 0 ? kkt->up_barrier : kkt->low_barrier,
                                 n, n_groups, set->scratch, n_wanted, set->leaders);
        for (ptrdiff_t i = 0; i < n_wanted && set->leaders[i] >= 0; i++) {
            set->members[set->renewed[n_placed++]] = set->leaders[i];
            exclude(kkt, set->leaders[i]);
        }
    }
}
