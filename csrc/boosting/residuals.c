#include "boosting/residuals.h"

#include "simd/elementary.h"

/* The rows in one vector. Spare lanes hold zeros. */
typedef struct {
    ptrdiff_t first, count;
} lanes;

SX_INLINE sx_f64v load(const double *from, lanes at) {
    sx_f64v v = {0};
    memcpy(&v, from + at.first, (size_t)at.count * sizeof *from);
    return v;
}

SX_INLINE void store(double *to, lanes at, sx_f64v v) {
    memcpy(to + at.first, &v, (size_t)at.count * sizeof *to);
}

SX_INLINE sx_f64v load_classes(const int32_t *y, lanes at) {
    sx_i32h v = {0};
    memcpy(&v, y + at.first, (size_t)at.count * sizeof *y);
    return __builtin_convertvector(v, sx_f64v);
}

/* Times any row weight and any count of rows, the result is still a normal number. */
SX_INLINE sx_f64v bounded_exp(sx_f64v x) {
    return sx_exp_f64(sx_min_f64(sx_max_f64(x, sx_splat_f64(-300)), sx_splat_f64(300)));
}

/* For the log loss, `residuals` must hold what set_odds leaves there. */
SX_INLINE sx_f64v two_class_loss(const sx_boosted_rows *rows, lanes at) {
    sx_f64v sign = 2 * load_classes(rows->y, at) - 1, margin = sign * load(rows->scores, at);
    if (rows->loss == SX_EXPONENTIAL_LOSS) {
        sx_f64v loss = bounded_exp(margin * -0.5);
        store(rows->residuals, at, sign * loss);
        return loss;
    }
    sx_f64v odds = load(rows->residuals, at);
    store(rows->residuals, at,
          sign * sx_select_f64(margin < 0, sx_splat_f64(1), odds) / (1 + odds));
    return sx_log1p_unit_f64(odds) + sx_max_f64(-margin, sx_splat_f64(0));
}

/* log(1 + x) for any x >= 0. */
SX_INLINE sx_f64v log1p_of(sx_f64v x) {
    return sx_select_f64(x < 1, sx_log1p_unit_f64(x), sx_log_f64(1 + x));
}

/* Working from the odds against the true class keeps tiny residuals accurate. */
SX_INLINE sx_f64v many_class_loss(const sx_boosted_rows *rows, lanes at) {
    const sx_f64v zero = {0}, y = load_classes(rows->y, at);
    ptrdiff_t n = rows->n_rows;
    int is_log = rows->loss == SX_LOG_LOSS;
    sx_f64v own = zero, against = zero;
    for (ptrdiff_t k = 0; k < rows->n_scores; k++)
        own = sx_select_f64(y == (double)k, load(rows->scores + k * n, at), own);
    for (ptrdiff_t k = 0; k < rows->n_scores; k++) {
        sx_f64v odds = bounded_exp((load(rows->scores + k * n, at) - own) * (is_log ? 1 : 0.5));
        store(rows->residuals + k * n, at, odds);
        against += sx_select_f64(y == (double)k, zero, odds);
    }
    sx_f64v share = is_log ? 1 / (1 + against) : sx_splat_f64(1);
    for (ptrdiff_t k = 0; k < rows->n_scores; k++) {
        double *residuals = rows->residuals + k * n;
        store(residuals, at, share * sx_select_f64(y == (double)k, against, -load(residuals, at)));
    }
    return is_log ? log1p_of(against) : against;
}

SX_INLINE sx_f64v weighted_loss(const sx_boosted_rows *rows, lanes at, sx_f64v *held_out) {
    sx_f64v loss = rows->n_scores == 1 ? two_class_loss(rows, at) : many_class_loss(rows, at);
    if (rows->held_out_weight) *held_out += loss * load(rows->held_out_weight, at);
    if (rows->weight) return loss * load(rows->weight, at);
    for (ptrdiff_t lane = at.count; lane < SX_F64_LANES; lane++) loss[lane] = 0;
    return loss;
}

/* The odds of the less likely class get a loop of their own. One long chain of steps would keep the
 * processor from overlapping the rows. */
SX_INLINE void set_odds(const sx_boosted_rows *rows, lanes at) {
    store(rows->residuals, at, bounded_exp(-sx_abs_f64(load(rows->scores, at))));
}

static sx_losses evaluate(const sx_boosted_rows *given, ptrdiff_t first, ptrdiff_t last) {
    const sx_boosted_rows copy = *given, *rows = &copy; /* which no store can change */
    sx_f64v sum = {0}, held_out = {0};
    if (rows->n_scores == 1 && rows->loss == SX_LOG_LOSS) {
        ptrdiff_t at = first;
        for (; at + SX_F64_LANES <= last; at += SX_F64_LANES)
            set_odds(rows, (lanes){at, SX_F64_LANES});
        if (at < last) set_odds(rows, (lanes){at, last - at});
    }
    for (; first + SX_F64_LANES <= last; first += SX_F64_LANES)
        sum += weighted_loss(rows, (lanes){first, SX_F64_LANES}, &held_out);
    if (first < last) sum += weighted_loss(rows, (lanes){first, last - first}, &held_out);
    return (sx_losses){sx_sum_f64(sum), sx_sum_f64(held_out)};
}

const sx_residual_kernels SX_AT_LEVEL(sx_residual_kernels) = {evaluate};
