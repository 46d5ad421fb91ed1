#include "svm/pairs.h"

#include <math.h>

#include "svm/dual.h"
#include "svm/gram.h"

enum { LEAST_STEPS = 2000000, STEPS_PER_ROW = 2000, MOST_GROWTH = 10 };
static const double MOST_ROUNDING = 1e-3;

/* Arrays are by point: the rows of the first class, and then those of the second. */
typedef struct {
    sx_run *run;
    const sx_pairs_problem *problem;
    sx_class_pair classes;
    sx_kernel kernel;
    sx_points points;
    ptrdiff_t n_first;
    double cache_bytes;
    double *y, *weight, *bound;
    sx_arena dual_arena;
    sx_dual *dual; /* NULL until it is needed */
    sx_dual_solution fit;
} pair_solver;

static ptrdiff_t count_pairs(const sx_pairs_problem *problem) {
    return problem->n_classes * (problem->n_classes - 1) / 2;
}

static double score_of(const pair_solver *s, ptrdiff_t i) {
    return s->y[i] - s->fit.residual[i] + s->fit.intercept;
}

static bool has_failed(const pair_solver *s) {
    return s->fit.outcome == SX_INSEPARABLE || s->fit.outcome == SX_OVERFLOWED;
}

/* Starts from `growth` times the last fit. */
static sx_status solve_at(pair_solver *s, double cost, double growth) {
    ptrdiff_t n = s->points.n;
    for (ptrdiff_t i = 0; i < n; i++) s->bound[i] = s->weight[i] > 0 ? cost * s->weight[i] : 0;
    if (!s->dual)
        SX_TRY(sx_dual_open(s->run, &s->dual_arena, &s->kernel, &s->points, s->y, s->cache_bytes,
                            &s->dual));
    int64_t most_steps = LEAST_STEPS + (int64_t)STEPS_PER_ROW * n;
    sx_dual_settings settings = {s->bound, growth, s->problem->tolerance, most_steps};
    SX_TRY(sx_dual_solve(s->run, s->dual, &settings, &s->fit));
    if (s->fit.outcome == SX_IMPRECISE) { /* which float64 never is, so this recurs once at most */
        sx_release(&s->dual_arena);
        s->dual = NULL;
        s->kernel.single = false;
        return solve_at(s, cost, 0);
    }
    /* Huge coefficients cancel in the scores, and then the solver's own violation means nothing. */
    double total = 0;
    for (ptrdiff_t i = 0; i < n; i++) total += fabs(s->fit.coefficient[i]);
    total *= s->problem->kernel_size;
    double rounding = isinf(total) ? total : nextafter(total, INFINITY) - total;
    if (rounding > MOST_ROUNDING) s->fit.violation = fmax(s->fit.violation, rounding);
    return SX_OK;
}

static sx_status solve_hard_margin(pair_solver *s) {
    SX_TRY(solve_at(s, INFINITY, 0));
    bool separated = !isinf(s->fit.violation);
    for (ptrdiff_t i = 0; i < s->points.n; i++)
        separated &= s->weight[i] == 0 || s->y[i] * score_of(s, i) > 0;
    if (!separated && !has_failed(s)) s->fit.outcome = SX_INSEPARABLE;
    return SX_OK;
}

static bool any_at_bound(const pair_solver *s) {
    for (ptrdiff_t i = 0; i < s->points.n; i++)
        if (s->bound[i] > 0 && fabs(s->fit.coefficient[i]) >= s->bound[i]) return true;
    return false;
}

/* Climbs to `cost` from the last one reached, or from an easy one if that is 0. From nothing, a
 * large cost can take a thousand times the steps. */
static sx_status climb(pair_solver *s, double *reached, double cost) {
    if (*reached == 0) SX_TRY(solve_at(s, *reached = fmin(cost, s->problem->easy_cost), 0));
    while (*reached < cost && !has_failed(s)) {
        /* Most rows that are at their bound will stay there, so the coefficients grow with it. */
        bool grows = any_at_bound(s) && s->fit.violation <= s->problem->tolerance;
        double higher = grows ? fmin(cost, *reached * MOST_GROWTH) : cost;
        SX_TRY(solve_at(s, higher, grows ? higher / *reached : 1));
        *reached = higher;
    }
    return SX_OK;
}

/* The place of a point in an array by cost, contest and row. */
static ptrdiff_t place_of(const pair_solver *s, ptrdiff_t cost, ptrdiff_t i) {
    const sx_pairs_problem *problem = s->problem;
    ptrdiff_t contest = i < s->n_first ? s->classes.second - 1 : s->classes.first;
    return (cost * (problem->n_classes - 1) + contest) * problem->points.n + s->points.rows[i];
}

static void store_fit(const pair_solver *s, ptrdiff_t cost, const sx_pairs_solution *solution) {
    for (ptrdiff_t i = 0; i < s->points.n; i++)
        solution->coefficient[place_of(s, cost, i)] = s->fit.coefficient[i];
    ptrdiff_t at = cost * count_pairs(s->problem) + s->classes.index;
    solution->intercept[at] = s->fit.intercept;
    solution->violation[at] = s->fit.violation;
    solution->single[at] = s->kernel.single;
}

static sx_status solve_weighting(pair_solver *s, ptrdiff_t weighting,
                                 const sx_pairs_solution *solution) {
    const sx_pairs_problem *problem = s->problem;
    ptrdiff_t n_rows = problem->points.n;
    bool has_class[2] = {false, false};
    for (ptrdiff_t i = 0; i < s->points.n; i++) {
        s->weight[i] = problem->weights[weighting * n_rows + s->points.rows[i]];
        has_class[i >= s->n_first] |= s->weight[i] > 0;
    }
    bool solves = weighting == 0 || (has_class[0] && has_class[1]);
    double *scores =
        solution->score + weighting * problem->n_costs * (problem->n_classes - 1) * n_rows;
    double reached = 0;
    for (ptrdiff_t k = 0; k < problem->n_costs && !has_failed(s); k++) {
        double cost = problem->costs[k];
        if (solves) SX_TRY(isinf(cost) ? solve_hard_margin(s) : climb(s, &reached, cost));
        if (weighting == 0) store_fit(s, k, solution);
        for (ptrdiff_t i = 0; i < s->points.n; i++) {
            ptrdiff_t at = place_of(s, k, i);
            scores[at] = solves ? score_of(s, i) : solution->score[at];
        }
    }
    return SX_OK;
}

typedef struct {
    sx_run *run;
    const sx_pairs_problem *problem;
    const sx_pairs_solution *solution;
    double cache_bytes; /* for each pair */
    atomic_bool failed;
} pairs_job;

static sx_status solve_pair(sx_run *run, pairs_job *job, sx_class_pair classes) {
    const sx_pairs_problem *problem = job->problem;
    const ptrdiff_t *first = problem->class_starts + classes.first;
    const ptrdiff_t *second = problem->class_starts + classes.second;
    ptrdiff_t n_first = first[1] - first[0], n = n_first + second[1] - second[0];
    sx_arena arena = {0};
    ptrdiff_t *rows = SX_TAKE(&arena, ptrdiff_t, n);
    pair_solver s = {
        run,
        problem,
        classes,
        problem->kernel,
        problem->points,
        n_first,
        job->cache_bytes,
        .y = SX_TAKE(&arena, double, n),
        .weight = SX_TAKE(&arena, double, n),
        .bound = SX_TAKE(&arena, double, n),
        .fit = {.coefficient = SX_TAKE(&arena, double, n), .residual = SX_TAKE(&arena, double, n)},
    };
    s.points.rows = rows;
    s.points.n = n;
    sx_status status = arena.failed ? SX_NO_MEMORY : SX_OK;
    for (ptrdiff_t i = 0; i < n && status == SX_OK; i++) {
        rows[i] = problem->points.rows[i < n_first ? *first + i : *second + i - n_first];
        s.y[i] = i < n_first ? -1 : 1;
    }
    for (ptrdiff_t weighting = 0; weighting < problem->n_weightings && status == SX_OK; weighting++)
        status = solve_weighting(&s, weighting, job->solution);
    if (has_failed(&s)) {
        job->solution->outcome[classes.index] = (uint8_t)s.fit.outcome;
        job->failed = true;
    }
    sx_release(&s.dual_arena);
    sx_release(&arena);
    return status;
}

static bool outer_run_stopped(void *run) { return sx_stopped(run); }

/* The pair gets a run of one thread, which stops with the outer run. */
static sx_status solve_pair_alone(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    pairs_job *job = data;
    if (job->failed) return SX_OK;
    sx_run alone;
    sx_run_init(&alone, job->run->pool, 1, job->run->level);
    alone.poll = outer_run_stopped;
    alone.poll_data = job->run;
    SX_TRY(solve_pair(&alone, job, job->problem->pairs[task]));
    sx_advance(job->run, 1);
    return SX_OK;
}

static sx_status solve_each_pair(sx_run *run, const sx_pairs_problem *problem,
                                 const sx_pairs_solution *solution) {
    ptrdiff_t n_pairs = count_pairs(problem);
    pairs_job job = {run, problem, solution, .cache_bytes = problem->cache_bytes};
    if (problem->pair_per_thread) {
        job.cache_bytes /= sx_workers(run, n_pairs);
        return sx_parallel_for(run, n_pairs, solve_pair_alone, &job);
    }
    for (ptrdiff_t k = 0; k < n_pairs && !job.failed; k++)
        SX_TRY(solve_pair(run, &job, problem->pairs[k]));
    return SX_OK;
}

sx_status sx_solve_pairs(sx_run *run, const sx_pairs_problem *given,
                         const sx_pairs_solution *solution) {
    sx_arena arena = {0};
    sx_pairs_problem problem = *given;
    sx_status status = problem.kernel.single ? sx_pack_rows(run, &arena, &problem.points) : SX_OK;
    if (status == SX_OK) status = solve_each_pair(run, &problem, solution);
    sx_release(&arena);
    return status;
}
