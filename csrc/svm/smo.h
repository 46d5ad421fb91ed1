/* Sequential minimal optimisation (SMO) on the working set. Part of loops_body.h.
 *
 * Each step raises one coefficient and lowers another by the same amount. The pair is that of WSS 3
 * in Fan, Chen and Lin (2005); dual_problem.h has the notation and the reference.
 *
 *  1. `up`, their i, is the row of the up set with the largest residual (update_residuals).
 *  2. For a row t of the low set, let b = residual[up] - residual[t], and a = K[up, up] + K[t, t] -
 *     2 K[up, t], or tau if that is larger. These are minus the first derivative of the objective
 *     along the pair's direction, and the second. `down`, their j, has b > 0 and the largest
 *     b^2 / a, which is twice what an unbounded step would gain (select_second).
 *  3. The step is b / a, cut short at the nearer bound (take_step). */

typedef struct {
    sx_svm_block *block;
    real *residual, *diagonal;
    real *up_barrier, *low_barrier; /* as in sx_svm_kkt */
    real tau; /* stands in for an `a` that is not positive, as between equal points */
} smo_state;

/* The largest score so far in each lane, and the first row that had it. */
typedef struct {
    vector score, row, next_row;
} running_argmax;

SX_INLINE running_argmax start_argmax(real floor) {
    running_argmax best = {splat(floor), splat(-1), splat(0)};
    for (int lane = 0; lane < LANES; lane++) best.next_row[lane] = (real)lane;
    return best;
}

SX_INLINE void update_argmax(running_argmax *best, vector score) {
    best->row = choose(score > best->score, best->next_row, best->row);
    best->score = larger(score, best->score);
    best->next_row += LANES;
}

/* By halves, since every step of SMO waits for several of these. No lane may be NaN. */
SX_INLINE real largest_lane(vector v) {
#if defined(__AVX512F__) && SX_VECTOR_BYTES == 64
    return IS_SINGLE ? _mm512_reduce_max_ps((__m512)v) : (real)_mm512_reduce_max_pd((__m512d)v);
#else
    real lanes[LANES];
    store(lanes, v);
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) UNROLLED for (int i = 0; i < half; i++)
        lanes[i] = lanes[i + half] > lanes[i] ? lanes[i + half] : lanes[i];
    return lanes[0];
#endif
}

/* Negative if no score passed the floor. */
SX_INLINE ptrdiff_t finish_argmax(const running_argmax *best) {
    mask leads = best->score == largest_lane(best->score);
    return (ptrdiff_t)-largest_lane(choose(leads, -best->row, splat(-INFINITY)));
}

static void mark_bounds(smo_state *d, ptrdiff_t i) {
    const sx_svm_block *block = d->block;
    d->up_barrier[i] = block->coefficient[i] < block->high[i] ? 0 : INFINITY;
    d->low_barrier[i] = block->coefficient[i] > block->low[i] ? 0 : INFINITY;
}

static const real *kernel_row(const smo_state *d, ptrdiff_t i) {
    return (const real *)d->block->kernel + i * d->block->stride;
}

/* Applies a step to the residuals, and returns the first row of the next pair. */
static ptrdiff_t update_residuals(smo_state *d, ptrdiff_t up, ptrdiff_t down, real step) {
    const real *up_row = kernel_row(d, up), *down_row = kernel_row(d, down),
               *up_barrier = d->up_barrier;
    real *residual = d->residual;
    running_argmax best = start_argmax(-INFINITY);
    for (ptrdiff_t k = 0, n = d->block->n; k < n; k += LANES) {
        vector r = load(residual + k) - step * (load(up_row + k) - load(down_row + k));
        store(residual + k, r);
        update_argmax(&best, r - load(up_barrier + k));
    }
    return finish_argmax(&best);
}

/* Returns the second row of the pair, or -1 if the KKT violation is within `target`. */
static ptrdiff_t select_second(const smo_state *d, ptrdiff_t up, double target) {
    const real *row = kernel_row(d, up), *diagonal = d->diagonal;
    running_argmax best = start_argmax(0);
    vector violation = splat(0);
    for (ptrdiff_t k = 0, n = d->block->n; k < n; k += LANES) {
        vector b = d->residual[up] - load(d->residual + k) - load(d->low_barrier + k);
        vector a = diagonal[up] + load(diagonal + k) - 2 * load(row + k);
        b = larger(b, splat(0));
        violation = larger(b, violation);
        update_argmax(&best, b * b / larger(a, splat(d->tau)));
    }
    return largest_lane(violation) > target ? finish_argmax(&best) : -1;
}

/* Lands exactly on a bound that the step all but reaches. A coefficient that rounding left just
 * short of it would pass for a free support vector. */
static double move_towards(double bound, double value, double step) {
    return fabs(bound - value) <= fabs(step) * (1 + 1e-12) ? bound : value + step;
}

static double take_step(smo_state *d, ptrdiff_t up, ptrdiff_t down) {
    const sx_svm_block *block = d->block;
    double *c = block->coefficient;
    double a = (double)d->diagonal[up] + d->diagonal[down] - 2.0 * kernel_row(d, up)[down];
    if (!(a > d->tau)) a = d->tau;
    double step = ((double)d->residual[up] - d->residual[down]) / a;
    double room_up = block->high[up] - c[up], room_down = c[down] - block->low[down];
    step = step < room_up ? step : room_up;
    step = step < room_down ? step : room_down;
    c[up] = move_towards(block->high[up], c[up], step);
    c[down] = move_towards(block->low[down], c[down], -step);
    mark_bounds(d, up);
    mark_bounds(d, down);
    return step;
}

static bool measure_violation(sx_svm_kkt *kkt, ptrdiff_t n) {
    sx_f64v max_up = sx_splat_f64(-INFINITY), min_low = -max_up, total = sx_splat_f64(0);
    for (ptrdiff_t k = 0; k < n; k += SX_F64_LANES) {
        sx_f64v residual = sx_load_f64(kkt->residual + k);
        max_up = sx_max_f64(residual - sx_load_f64(kkt->up_barrier + k), max_up);
        min_low = sx_min_f64(residual + sx_load_f64(kkt->low_barrier + k), min_low);
        total += residual;
    }
    kkt->max_up = max_up[0];
    kkt->min_low = min_low[0];
    for (int lane = 1; lane < SX_F64_LANES; lane++) {
        kkt->max_up = fmax(kkt->max_up, max_up[lane]);
        kkt->min_low = fmin(kkt->min_low, min_low[lane]);
    }
    return isfinite(sx_sum_f64(total));
}

static void find_leaders(const double *residual, double sign, const double *barrier, ptrdiff_t n,
                         ptrdiff_t n_groups, double *scratch, ptrdiff_t n_wanted,
                         ptrdiff_t *leaders) {
    enum { STEP = SX_F64_LANES };
    double *scores = scratch, *offsets = scratch + n_groups;
    for (ptrdiff_t group = 0; group < n_groups; group += TILE_VECTORS * STEP) {
        sx_f64v best[TILE_VECTORS], where[TILE_VECTORS] = {0};
        for (int v = 0; v < TILE_VECTORS; v++) best[v] = sx_splat_f64(-INFINITY);
        for (ptrdiff_t at = group; at < n; at += n_groups)
            for (int v = 0; v < TILE_VECTORS; v++) {
                sx_f64v score = sign * sx_load_f64(residual + at + v * STEP) -
                                sx_load_f64(barrier + at + v * STEP);
                where[v] =
                    sx_select_f64(score > best[v], sx_splat_f64((double)(at - group)), where[v]);
                best[v] = sx_max_f64(score, best[v]);
            }
        for (int v = 0; v < TILE_VECTORS; v++) {
            sx_store_f64(scores + group + v * STEP, best[v]);
            sx_store_f64(offsets + group + v * STEP, where[v]);
        }
    }
    /* A leader's rank is the number that beat it, which takes no branch to count. */
    for (ptrdiff_t i = 0; i < n_wanted; i++) leaders[i] = -1;
    for (ptrdiff_t first = 0; first < n_groups; first += STEP) {
        sx_f64v own = sx_load_f64(scores + first);
        sx_i64v rank = {0}, group = {0};
        for (int lane = 0; lane < STEP; lane++) group[lane] = first + lane;
        ptrdiff_t rival = 0;
        for (; rival < first; rival++) rank -= scores[rival] >= own;
        for (; rival < first + STEP; rival++)
            rank -= (scores[rival] > own) | ((scores[rival] == own) & (rival < group));
        for (; rival < n_groups; rival++) rank -= scores[rival] > own;
        for (int lane = 0; lane < STEP; lane++)
            if (rank[lane] < n_wanted && own[lane] > -INFINITY)
                leaders[rank[lane]] = first + lane + (ptrdiff_t)offsets[first + lane];
    }
}

static ptrdiff_t run_smo(sx_svm_block *block, double target, ptrdiff_t most_steps) {
    real *scratch = block->scratch;
    ptrdiff_t n = block->n;
    smo_state d = {block, scratch, scratch + n, scratch + 2 * n, scratch + 3 * n, 0};
    for (ptrdiff_t i = 0; i < n; i++) {
        d.residual[i] = (real)block->residual[i];
        d.diagonal[i] = kernel_row(&d, i)[i];
        if (d.diagonal[i] > block->largest_diagonal) block->largest_diagonal = d.diagonal[i];
        mark_bounds(&d, i);
    }
    d.tau = (real)(1e-15 * block->largest_diagonal + 1e-200);

    ptrdiff_t n_steps = 0, up = update_residuals(&d, 0, 0, 0);
    for (; n_steps < most_steps && up >= 0; n_steps++) {
        ptrdiff_t down = select_second(&d, up, target);
        if (down < 0) break;
        up = update_residuals(&d, up, down, (real)take_step(&d, up, down));
    }
    return n_steps;
}
