/* Sequential minimal optimisation on a block, with the second-order choice of pairs of Fan, Chen
 * and Lin (2005). Part of svm_loops.h. */

typedef struct {
    sx_svm_block *block;
    real *residual, *diagonal;
    real *no_rise, *no_fall; /* infinity where a coefficient is at that bound, else 0 */
    real least_curvature;    /* equal points have none */
} descent;

/* The largest score so far in each lane, and the first row that had it. */
typedef struct {
    vector score, row, next_row;
} leader;

SX_INLINE leader no_leader(real floor) {
    leader best = {splat(floor), splat(-1), splat(0)};
    for (int lane = 0; lane < LANES; lane++) best.next_row[lane] = (real)lane;
    return best;
}

SX_INLINE void challenge(leader *best, vector score) {
    best->row = choose(score > best->score, best->next_row, best->row);
    best->score = larger(score, best->score);
    best->next_row += LANES;
}

SX_INLINE real largest_lane(vector v) {
    real most = v[0];
    for (int lane = 1; lane < LANES; lane++) most = v[lane] > most ? v[lane] : most;
    return most;
}

/* Negative if no score passed the floor. */
SX_INLINE ptrdiff_t winner(const leader *best) {
    mask leads = best->score == largest_lane(best->score);
    return (ptrdiff_t)-largest_lane(choose(leads, -best->row, splat(-INFINITY)));
}

static void mark_bounds(descent *d, ptrdiff_t i) {
    const sx_svm_block *block = d->block;
    d->no_rise[i] = block->coefficient[i] < block->high[i] ? 0 : INFINITY;
    d->no_fall[i] = block->coefficient[i] > block->low[i] ? 0 : INFINITY;
}

static const real *kernel_row(const descent *d, ptrdiff_t i) {
    return (const real *)d->block->kernel + i * d->block->stride;
}

/* Takes a step from the residuals, and returns the row that most wants to rise. */
static ptrdiff_t update_residuals(descent *d, ptrdiff_t up, ptrdiff_t down, real step) {
    const real *up_row = kernel_row(d, up), *down_row = kernel_row(d, down), *no_rise = d->no_rise;
    real *residual = d->residual;
    leader best = no_leader(-INFINITY);
    for (ptrdiff_t k = 0, n = d->block->n; k < n; k += LANES) {
        vector r = load(residual + k) - step * (load(up_row + k) - load(down_row + k));
        store(residual + k, r);
        challenge(&best, r - load(no_rise + k));
    }
    return winner(&best);
}

/* The row whose fall gains most beside the rise of `up`; negative if the gap is within `target`. */
static ptrdiff_t choose_partner(const descent *d, ptrdiff_t up, double target) {
    const real *row = kernel_row(d, up), *diagonal = d->diagonal;
    leader best = no_leader(0);
    vector gap = splat(0);
    for (ptrdiff_t k = 0, n = d->block->n; k < n; k += LANES) {
        vector slope = d->residual[up] - load(d->residual + k) - load(d->no_fall + k);
        vector curvature = diagonal[up] + load(diagonal + k) - 2 * load(row + k);
        slope = larger(slope, splat(0));
        gap = larger(slope, gap);
        challenge(&best, slope * slope / larger(curvature, splat(d->least_curvature)));
    }
    return largest_lane(gap) > target ? winner(&best) : -1;
}

/* What rounding leaves short of a bound would pass for a support vector on the margin. */
static double move_towards(double bound, double value, double step) {
    return fabs(bound - value) <= fabs(step) * (1 + 1e-12) ? bound : value + step;
}

static double take_step(descent *d, ptrdiff_t up, ptrdiff_t down) {
    const sx_svm_block *block = d->block;
    double *c = block->coefficient;
    double curvature = (double)d->diagonal[up] + d->diagonal[down] - 2.0 * kernel_row(d, up)[down];
    if (!(curvature > d->least_curvature)) curvature = d->least_curvature;
    double step = ((double)d->residual[up] - d->residual[down]) / curvature;
    double room_up = block->high[up] - c[up], room_down = c[down] - block->low[down];
    step = step < room_up ? step : room_up;
    step = step < room_down ? step : room_down;
    c[up] = move_towards(block->high[up], c[up], step);
    c[down] = move_towards(block->low[down], c[down], -step);
    mark_bounds(d, up);
    mark_bounds(d, down);
    return step;
}

static bool survey(sx_svm_urges *urges, ptrdiff_t n) {
    sx_f64v top = sx_splat_f64(-INFINITY), bottom = -top, total = sx_splat_f64(0);
    for (ptrdiff_t k = 0; k < n; k += SX_F64_LANES) {
        sx_f64v residual = sx_load_f64(urges->residual + k);
        top = sx_max_f64(residual - sx_load_f64(urges->no_rise + k), top);
        bottom = sx_min_f64(residual + sx_load_f64(urges->no_fall + k), bottom);
        total += residual;
    }
    urges->top = top[0];
    urges->bottom = bottom[0];
    for (int lane = 1; lane < SX_F64_LANES; lane++) {
        urges->top = fmax(urges->top, top[lane]);
        urges->bottom = fmin(urges->bottom, bottom[lane]);
    }
    return isfinite(sx_sum_f64(total));
}

static ptrdiff_t descend(sx_svm_block *block, double target, ptrdiff_t most_steps) {
    real *scratch = block->scratch;
    ptrdiff_t n = block->n;
    descent d = {block, scratch, scratch + n, scratch + 2 * n, scratch + 3 * n, 0};
    for (ptrdiff_t i = 0; i < n; i++) {
        d.residual[i] = (real)block->residual[i];
        d.diagonal[i] = kernel_row(&d, i)[i];
        if (d.diagonal[i] > block->largest_diagonal) block->largest_diagonal = d.diagonal[i];
        mark_bounds(&d, i);
    }
    d.least_curvature = (real)(1e-15 * block->largest_diagonal + 1e-200);

    ptrdiff_t n_steps = 0, up = update_residuals(&d, 0, 0, 0);
    for (; n_steps < most_steps && up >= 0; n_steps++) {
        ptrdiff_t down = choose_partner(&d, up, target);
        if (down < 0) break;
        up = update_residuals(&d, up, down, (real)take_step(&d, up, down));
    }
    return n_steps;
}
