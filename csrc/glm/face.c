#include "glm/face.h"

#include <string.h>

#include "simd/dense.h"
#include "simd/sweeps.h"

enum { LEFT = SX_CROSS_LEFT, RIGHT = SX_CROSS_RIGHT };
/* Makes a singular face solvable: its step is then long, and ends where a variable reaches 0. */
static const double DAMPING = 1e-10;

static ptrdiff_t scratch_rows(const sx_working *set) {
    return sx_min(set->stride, SX_MOST_BLOCK_ROWS);
}

sx_status sx_open_face(sx_working *set, sx_face *face) {
    ptrdiff_t n_scores = set->problem->n_scores, n_ids = n_scores * set->problem->z->n_columns;
    *face = (sx_face){.place = SX_TAKE(&set->arena, int32_t, n_ids)};
    face->curvature = SX_TAKE(&set->arena, double, set->stride *n_scores);
    face->proba = SX_TAKE(&set->arena, double, set->stride *n_scores);
    face->weighed = SX_TAKE(&set->arena, double, set->run->n_threads * RIGHT * scratch_rows(set));
    if (set->arena.failed) return SX_NO_MEMORY;
    for (ptrdiff_t id = 0; id < n_ids; id++) face->place[id] = -1;
    return SX_OK;
}

/* The Hessian's columns for places [from, to), over the rows [first, end). */
typedef struct {
    const sx_working *set;
    const sx_face *face;
    ptrdiff_t from, to, first, end;
} extension;

/* Sets `to` to a member's column times the curvature between its score and score l. */
static void weigh(const extension *job, ptrdiff_t place, ptrdiff_t l, double *restrict to) {
    const sx_face *face = job->face;
    const sx_column *part = face->parts + place;
    ptrdiff_t k = face->members[place].score, stride = job->set->stride, n = job->end - job->first;
    const double *curvature = face->curvature + k * stride + job->first, *z = part->values;
    const double *p = face->proba + k * stride + job->first,
                 *q = face->proba + l * stride + job->first;
    const double *weight = job->set->problem->weight + job->first;
    if (part->rows) {
        memset(to, 0, (size_t)n * sizeof *to);
        for (ptrdiff_t at = 0; at < part->count; at++) {
            ptrdiff_t i = part->rows[at] - job->first;
            to[i] = z[at] * (k == l ? curvature[i] : -weight[i] * p[i] * q[i]);
        }
    } else if (k == l) {
        for (ptrdiff_t i = 0; i < n; i++) to[i] = z[i] * curvature[i];
    } else {
        for (ptrdiff_t i = 0; i < n; i++) to[i] = z[i] * (-weight[i] * p[i] * q[i]);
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

static void add_cells(const sx_face *face, ptrdiff_t row, ptrdiff_t from, ptrdiff_t to,
                      const double *dots) {
    for (ptrdiff_t j = sx_max(from, row); j < to; j++)
        face->factor.cells[row * face->factor.stride + j] += dots[j - from];
}

/* Adds the products of score l's members with the weighed columns of places [from, to). */
static void cross_score(const extension *job, ptrdiff_t l, ptrdiff_t from, ptrdiff_t to,
                        const double *const right[RIGHT]) {
    const sx_face *face = job->face;
    const double *left[LEFT];
    ptrdiff_t places[LEFT], count = 0;
    double dots[LEFT][RIGHT];
    for (ptrdiff_t i = 0; i < to; i++) {
        const sx_variable *member = face->members + i;
        if (member->score == l && face->place[member->id] == i) {
            if (member->column->rows) {
                sparse_cross(face->parts + i, job->first, right, dots[0]);
                add_cells(face, i, from, to, dots[0]);
            } else {
                left[count] = face->parts[i].values, places[count++] = i;
            }
        }
        if (count < LEFT && (count == 0 || i < to - 1)) continue;
        for (ptrdiff_t spare = count; spare < LEFT; spare++) left[spare] = left[0];
        sx_sweep_kernels_at(job->set->run->level)->cross(left, right, job->end - job->first, dots);
        for (; count > 0; count--) add_cells(face, places[count - 1], from, to, dots[count - 1]);
    }
}

static sx_status extend_group(void *data, ptrdiff_t group, int worker) {
    const extension *job = data;
    /* The last places have the most cells, so they go first. */
    ptrdiff_t to = job->to - group * RIGHT, from = sx_max(to - RIGHT, job->from);
    ptrdiff_t rows = scratch_rows(job->set);
    double *weighed = job->face->weighed + worker * RIGHT * rows;
    const double *right[RIGHT];
    for (ptrdiff_t j = 0; j < RIGHT; j++) right[j] = weighed + (from + j < to ? j * rows : 0);
    for (ptrdiff_t l = 0; l < job->set->problem->n_scores; l++) {
        for (ptrdiff_t j = from; j < to; j++) weigh(job, j, l, weighed + (j - from) * rows);
        cross_score(job, l, from, to, right);
    }
    return SX_OK;
}

static sx_status form_columns(const sx_working *set, const sx_face *face, ptrdiff_t from,
                              ptrdiff_t to) {
    const sx_cholesky *factor = &face->factor;
    for (ptrdiff_t i = 0; i < to; i++)
        memset(factor->cells + i * factor->stride + from, 0, (size_t)(to - from) * sizeof(double));
    ptrdiff_t n = set->problem->z->n_rows, block = sx_block_rows(set);
    for (ptrdiff_t first = 0; first < n; first += block) {
        extension job = {set, face, from, to, first, sx_min(first + block, n)};
        for (ptrdiff_t i = 0; i < to; i++)
            face->parts[i] = sx_column_part(face->members[i].column, first, job.end);
        SX_TRY(sx_parallel_for(set->run, sx_blocks(to - from, RIGHT), extend_group, &job));
    }
    for (ptrdiff_t i = from; i < to; i++) {
        double *diagonal = factor->cells + i * factor->stride + i;
        *diagonal += DAMPING * *diagonal + face->members[i].ridge;
    }
    return SX_OK;
}

static sx_status make_room(sx_arena *arena, sx_face *face, ptrdiff_t n_members) {
    if (n_members + n_members / 8 + 8 <= face->factor.stride) return SX_OK;
    /* An odd number of cache lines keeps a column's cells from competing for one set. */
    ptrdiff_t side = sx_round_up(n_members + n_members / 2 + 8, 2 * SX_PADDING) + SX_PADDING;
    face->factor.cells = sx_retake(arena, face->factor.cells, 0, side * side, sizeof(double));
    face->members = sx_retake(arena, face->members, 0, side, sizeof *face->members);
    face->parts = sx_retake(arena, face->parts, 0, side, sizeof *face->parts);
    face->work = sx_retake(arena, face->work, 0, side, sizeof *face->work);
    if (arena->failed) return SX_NO_MEMORY;
    memset(face->factor.cells, 0, (size_t)(side * side) * sizeof(double));
    face->factor.stride = side;
    return SX_OK;
}

static sx_status start_afresh(sx_working *set, sx_face *face, ptrdiff_t n_members) {
    for (ptrdiff_t i = 0; i < face->factor.size; i++) face->place[face->members[i].id] = -1;
    face->factor.size = 0;
    size_t bytes = (size_t)(set->stride * set->problem->n_scores) * sizeof(double);
    memcpy(face->curvature, set->curvature, bytes);
    if (set->problem->n_scores > 1) memcpy(face->proba, set->proba, bytes);
    return make_room(&set->arena, face, n_members);
}

void sx_leave_face(const sx_working *set, sx_face *face, ptrdiff_t id) {
    sx_leave_out(set->run->level, &face->factor, face->place[id]);
    face->place[id] = -1;
}

static void drop_strangers(const sx_working *set, sx_face *face, double tolerance) {
    /* `work` marks the places to keep, since a member may have left the working set. */
    memset(face->work, 0, (size_t)face->factor.size * sizeof *face->work);
    for (const sx_variable *v = set->variables; v < set->variables + set->size; v++)
        if (face->place[v->id] >= 0) face->work[face->place[v->id]] = sx_belongs(set, v, tolerance);
    for (ptrdiff_t i = face->factor.size - 1; i >= 0; i--)
        if (face->work[i] == 0 && face->place[face->members[i].id] == i)
            sx_leave_face(set, face, face->members[i].id);
}

sx_status sx_update_face(sx_working *set, sx_face *face, double tolerance, bool *afresh) {
    const sx_variable *variables = set->variables, *end = variables + set->size;
    ptrdiff_t n_members = 0, n_new = 0;
    for (const sx_variable *v = variables; v < end; v++)
        if (sx_belongs(set, v, tolerance)) n_members++, n_new += face->place[v->id] < 0;
    *afresh |= face->factor.size + n_new > face->factor.stride || 4 * n_new > n_members;
    if (*afresh)
        SX_TRY(start_afresh(set, face, n_members));
    else
        drop_strangers(set, face, tolerance);

    ptrdiff_t from = face->factor.size, to = from;
    for (const sx_variable *v = variables; v < end; v++)
        if (face->place[v->id] < 0 && sx_belongs(set, v, tolerance))
            face->members[to] = *v, face->place[v->id] = (int32_t)to++;
    if (from == to) return SX_OK;
    SX_TRY(form_columns(set, face, from, to));
    if (*afresh) {
        face->factor.size = to;
        return sx_factorise(set->run, &face->factor, face->work);
    }
    while (face->factor.size < to) {
        if (sx_stopped(set->run)) return SX_STOPPED;
        sx_grow_factor(set->run->level, &face->factor, face->work);
    }
    return SX_OK;
}

void sx_solve_on_face(const sx_working *set, const sx_face *face, double *vector) {
    memset(face->work, 0, (size_t)face->factor.size * sizeof *face->work);
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        ptrdiff_t place = face->place[set->variables[slot].id];
        if (place >= 0) face->work[place] = vector[slot];
    }
    sx_solve(set->run->level, &face->factor, face->work);
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        ptrdiff_t place = face->place[set->variables[slot].id];
        vector[slot] = place >= 0 ? face->work[place] : 0;
    }
}
