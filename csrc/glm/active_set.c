#include "glm/active_set.h"

#include <math.h>
#include <string.h>

#include "glm/sweeps.h"
#include "simd/dense.h"

enum { LEFT = SX_CROSS_LEFT, RIGHT = SX_CROSS_RIGHT };
/* Makes a singular active set solvable: its step is then long, and ends where a variable reaches 0.
 */
static const double DAMPING = 1e-10;

static ptrdiff_t scratch_rows(const sx_working *set) {
    return sx_min(set->stride, SX_MOST_BLOCK_ROWS);
}

sx_status sx_open_active_set(sx_working *set, sx_active_set *active) {
    ptrdiff_t n_scores = set->problem->n_scores, n_ids = n_scores * set->problem->z->n_columns;
    *active = (sx_active_set){.place = SX_TAKE(&set->arena, int32_t, n_ids)};
    active->hessian = SX_TAKE(&set->arena, double, set->stride *n_scores);
    active->proba = SX_TAKE(&set->arena, double, set->stride *n_scores);
    active->weighed = SX_TAKE(&set->arena, double, set->run->n_threads * RIGHT * scratch_rows(set));
    active->score_starts = SX_TAKE(&set->arena, ptrdiff_t, n_scores + 1);
    if (set->arena.failed) return SX_NO_MEMORY;
    for (ptrdiff_t id = 0; id < n_ids; id++) active->place[id] = -1;
    return SX_OK;
}

/* The Hessian's columns for places [from, to), over the rows [first, end). */
typedef struct {
    const sx_working *set;
    const sx_active_set *active;
    ptrdiff_t from, to, first, end;
} extension;

/* Sets `to` to a member's column times each row's Hessian between its score and score l. */
static void weigh(const extension *job, ptrdiff_t place, ptrdiff_t l, double *restrict to) {
    const sx_active_set *active = job->active;
    const sx_column *part = active->parts + place;
    ptrdiff_t k = active->members[place].score, stride = job->set->stride,
              n = job->end - job->first;
    const double *hessian = active->hessian + k * stride + job->first, *z = part->values;
    const double *p = active->proba + k * stride + job->first,
                 *q = active->proba + l * stride + job->first;
    if (part->rows) {
        memset(to, 0, (size_t)n * sizeof *to);
        for (ptrdiff_t at = 0; at < part->count; at++) {
            ptrdiff_t i = part->rows[at] - job->first;
            to[i] = z[at] * (k == l ? hessian[i] : -p[i] * q[i]);
        }
    } else if (k == l) {
        sx_sweep_kernels_at(job->set->run->level)->weigh(z, hessian, NULL, n, to);
    } else {
        sx_sweep_kernels_at(job->set->run->level)->weigh(z, p, q, n, to);
    }
}

static void sparse_cross(const sx_column *part, ptrdiff_t first, const double *const right[RIGHT],
                         double dots[RIGHT]) {
    double sums[RIGHT] = {0};
    for (ptrdiff_t at = 0; at < part->count; at++)
        for (int j = 0; j < RIGHT; j++)
            sums[j] += part->values[at] * right[j][part->rows[at] - first];
    memcpy(dots, sums, sizeof sums);
}

static void add_cells(const sx_active_set *active, ptrdiff_t row, ptrdiff_t from, ptrdiff_t to,
                      const double *dots, ptrdiff_t step) {
    for (ptrdiff_t j = sx_max(from, row); j < to; j++)
        active->factor.cells[row * active->factor.stride + j] += dots[(j - from) * step];
}

/* Adds the products of score l's members with the weighed columns of places [from, to). */
static void cross_score(const extension *job, ptrdiff_t l, ptrdiff_t from, ptrdiff_t to,
                        double *weighed) {
    const sx_active_set *active = job->active;
    const ptrdiff_t *next = active->by_score + active->score_starts[l];
    const ptrdiff_t *end = active->by_score + active->score_starts[l + 1];
    if (next == end || *next >= to) return;
    const double *left[LEFT], *right[RIGHT];
    for (ptrdiff_t j = 0; j < RIGHT; j++) {
        double *column = weighed + j * sx_padded(job->end - job->first);
        if (from + j < to) weigh(job, from + j, l, column);
        right[j] = from + j < to ? column : weighed;
    }
    while (next < end && *next < to) {
        ptrdiff_t places[LEFT], count = 0;
        double dots[RIGHT][LEFT];
        for (; count < LEFT && next < end && *next < to; next++) {
            const sx_column *part = active->parts + *next;
            if (part->rows) {
                sparse_cross(part, job->first, right, dots[0]);
                add_cells(active, *next, from, to, dots[0], 1);
            } else {
                left[count] = part->values, places[count++] = *next;
            }
        }
        if (count == 0) return;
        for (ptrdiff_t spare = count; spare < LEFT; spare++) left[spare] = left[0];
        sx_sweep_kernels_at(job->set->run->level)
            ->cross(left, count, right, job->end - job->first, dots);
        for (ptrdiff_t i = 0; i < count; i++)
            add_cells(active, places[i], from, to, (double *)dots + i, LEFT);
    }
}

static sx_status extend_group(void *data, ptrdiff_t group, int worker) {
    const extension *job = data;
    /* The last places have the most cells, so they go first. */
    ptrdiff_t to = job->to - group * RIGHT, from = sx_max(to - RIGHT, job->from);
    double *weighed = job->active->weighed + worker * RIGHT * scratch_rows(job->set);
    for (ptrdiff_t l = 0; l < job->set->problem->n_scores; l++)
        cross_score(job, l, from, to, weighed);
    return SX_OK;
}

static void sort_by_score(const sx_working *set, const sx_active_set *active, ptrdiff_t n_places) {
    ptrdiff_t n_scores = set->problem->n_scores, count = 0;
    for (ptrdiff_t l = 0; l <= n_scores; l++) {
        active->score_starts[l] = count;
        for (ptrdiff_t i = 0; i < n_places; i++)
            if (active->members[i].score == l && active->place[active->members[i].id] == i)
                active->by_score[count++] = i;
    }
}

static sx_status form_columns(const sx_working *set, const sx_active_set *active, ptrdiff_t from,
                              ptrdiff_t to) {
    const sx_cholesky *factor = &active->factor;
    for (ptrdiff_t i = 0; i < to; i++)
        memset(factor->cells + i * factor->stride + from, 0, (size_t)(to - from) * sizeof(double));
    sort_by_score(set, active, to);
    ptrdiff_t n = set->problem->z->n_rows, block = sx_block_rows(set);
    for (ptrdiff_t first = 0; first < n; first += block) {
        extension job = {set, active, from, to, first, sx_min(first + block, n)};
        for (ptrdiff_t i = 0; i < to; i++)
            active->parts[i] = sx_column_part(active->members[i].column, first, job.end);
        SX_TRY(sx_parallel_for(set->run, sx_blocks(to - from, RIGHT), extend_group, &job));
    }
    for (ptrdiff_t i = from; i < to; i++) {
        double *diagonal = factor->cells + i * factor->stride + i;
        *diagonal += DAMPING * *diagonal + active->members[i].ridge;
    }
    return SX_OK;
}

static sx_status make_room(sx_arena *arena, sx_active_set *active, ptrdiff_t n_members) {
    if (n_members + n_members / 8 + 8 <= active->factor.stride) return SX_OK;
    /* An odd number of cache lines keeps a column's cells from competing for one set. */
    ptrdiff_t side = sx_round_up(n_members + n_members / 2 + 8, 2 * SX_PADDING) + SX_PADDING;
    active->factor.cells = sx_retake(arena, active->factor.cells, 0, side * side, sizeof(double));
    active->members = sx_retake(arena, active->members, 0, side, sizeof *active->members);
    active->parts = sx_retake(arena, active->parts, 0, side, sizeof *active->parts);
    active->by_score = sx_retake(arena, active->by_score, 0, side, sizeof *active->by_score);
    active->work = sx_retake(arena, active->work, 0, side, sizeof *active->work);
    if (arena->failed) return SX_NO_MEMORY;
    memset(active->factor.cells, 0, (size_t)(side * side) * sizeof(double));
    active->factor.stride = side;
    return SX_OK;
}

static sx_status start_afresh(sx_working *set, sx_active_set *active, ptrdiff_t n_members) {
    for (ptrdiff_t i = 0; i < active->factor.size; i++) active->place[active->members[i].id] = -1;
    active->factor.size = 0;
    size_t bytes = (size_t)(set->stride * set->problem->n_scores) * sizeof(double);
    memcpy(active->hessian, set->hessian, bytes);
    for (ptrdiff_t i = 0; set->problem->n_scores > 1 && i < set->problem->z->n_rows; i++) {
        double root = sqrt(set->problem->weight[i]);
        for (ptrdiff_t at = i; at < set->stride * set->problem->n_scores; at += set->stride)
            active->proba[at] = root * set->proba[at];
    }
    return make_room(&set->arena, active, n_members);
}

void sx_deactivate(const sx_working *set, sx_active_set *active, ptrdiff_t id) {
    sx_leave_out(set->run->level, &active->factor, active->place[id]);
    active->place[id] = -1;
}

static void drop_inactive(const sx_working *set, sx_active_set *active, double tolerance) {
    /* `work` marks the places to keep, since a member may have left the working set. */
    memset(active->work, 0, (size_t)active->factor.size * sizeof *active->work);
    for (const sx_coefficient *v = set->variables; v < set->variables + set->size; v++)
        if (active->place[v->id] >= 0)
            active->work[active->place[v->id]] = sx_is_active(set, v, tolerance);
    for (ptrdiff_t i = active->factor.size - 1; i >= 0; i--)
        if (active->work[i] == 0 && active->place[active->members[i].id] == i)
            sx_deactivate(set, active, active->members[i].id);
}

sx_status sx_update_active_set(sx_working *set, sx_active_set *active, double tolerance,
                               bool *afresh) {
    const sx_coefficient *variables = set->variables, *end = variables + set->size;
    ptrdiff_t n_members = 0, n_new = 0;
    for (const sx_coefficient *v = variables; v < end; v++)
        if (sx_is_active(set, v, tolerance)) n_members++, n_new += active->place[v->id] < 0;
    *afresh |= active->factor.size + n_new > active->factor.stride || 4 * n_new > n_members;
    if (*afresh)
        SX_TRY(start_afresh(set, active, n_members));
    else
        drop_inactive(set, active, tolerance);

    ptrdiff_t from = active->factor.size, to = from;
    for (const sx_coefficient *v = variables; v < end; v++)
        if (active->place[v->id] < 0 && sx_is_active(set, v, tolerance))
            active->members[to] = *v, active->place[v->id] = (int32_t)to++;
    if (from == to) return SX_OK;
    SX_TRY(form_columns(set, active, from, to));
    if (*afresh) {
        active->factor.size = to;
        return sx_factorise(set->run, &active->factor, active->work);
    }
    while (active->factor.size < to) {
        if (sx_stopped(set->run)) return SX_STOPPED;
        sx_grow_factor(set->run->level, &active->factor, active->work);
    }
    return SX_OK;
}

void sx_solve_active(const sx_working *set, const sx_active_set *active, double *vector) {
    memset(active->work, 0, (size_t)active->factor.size * sizeof *active->work);
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        ptrdiff_t place = active->place[set->variables[slot].id];
        if (place >= 0) active->work[place] = vector[slot];
    }
    sx_solve(set->run->level, &active->factor, active->work);
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        ptrdiff_t place = active->place[set->variables[slot].id];
        vector[slot] = place >= 0 ? active->work[place] : 0;
    }
}
