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

enum { RISING, FALLING, N_DIRECTIONS };

typedef struct {
    const sx_svm_urges *urges;
    ptrdiff_t n, n_wanted;
    sx_candidate *heaps; /* n_wanted for each direction */
} election;

static sx_status find_strongest(void *data, ptrdiff_t direction, int worker) {
    (void)worker;
    const election *job = data;
    const double *residual = job->urges->residual;
    const double *barrier = direction == RISING ? job->urges->no_rise : job->urges->no_fall;
    double sign = direction == RISING ? 1 : -1, weakest = -INFINITY;
    sx_candidate *heap = job->heaps + direction * job->n_wanted;
    for (ptrdiff_t i = 0; i < job->n_wanted; i++) heap[i] = (sx_candidate){-INFINITY, SX_VACANT};
    for (ptrdiff_t i = 0, n = job->n; i < n; i++) {
        double urge = sign * residual[i] - barrier[i];
        if (!(urge > weakest)) continue;
        replace_weakest(heap, job->n_wanted, (sx_candidate){urge, i});
        weakest = heap[0].urge;
    }
    return SX_OK;
}

static void hide(sx_svm_urges *urges, ptrdiff_t position) {
    urges->no_rise[position] = urges->no_fall[position] = INFINITY;
}

sx_status sx_working_set_renew(sx_working_set *set, sx_run *run, ptrdiff_t n_new,
                               sx_svm_urges *urges, ptrdiff_t n) {
    make_room(set, n_new);
    for (const ptrdiff_t *member = set->members; member < set->members + set->n; member++)
        if (*member != SX_VACANT) hide(urges, *member);
    election job = {urges, n, set->n_renewed / N_DIRECTIONS, set->heap};
    if (n > SX_MANY_ROWS)
        SX_TRY(sx_parallel_for(run, N_DIRECTIONS, find_strongest, &job));
    else
        for (int direction = 0; direction < N_DIRECTIONS; direction++)
            find_strongest(&job, direction, 0);
    for (ptrdiff_t i = 0, n_seated = 0; i < N_DIRECTIONS * job.n_wanted; i++) {
        ptrdiff_t position = set->heap[i].position;
        /* A free row can be among the strongest both ways. */
        if (position == SX_VACANT ||
            (isinf(urges->no_rise[position]) && isinf(urges->no_fall[position])))
            continue;
        set->members[set->renewed[n_seated++]] = position;
        hide(urges, position);
    }
    return SX_OK;
}
