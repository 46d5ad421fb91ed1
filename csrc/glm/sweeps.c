#include "glm/sweeps.h"

#include "simd/dense.h"
#include "simd/vector.h"

enum { LANES = SX_F64_LANES, LEFT = SX_CROSS_LEFT, RIGHT = SX_CROSS_RIGHT };
enum { PAIRS = SX_COARSE_GROUP / 2, RUN = 8 };
/* No float32 sum has more terms than this, which bounds its error. */
enum { TERMS_PER_SUM = 256 };

static double weighted_squares(const double *z, const double *weight, ptrdiff_t n) {
    sx_f64v sums[2] = {{0}};
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES)
        for (int v = 0; v < 2; v++) {
            sx_f64v values = sx_load_f64(z + i + v * LANES);
            sums[v] += sx_load_f64(weight + i + v * LANES) * values * values;
        }
    double sum = sx_sum_f64(sums[0] + sums[1]);
    for (; i < n; i++) sum += weight[i] * z[i] * z[i];
    return sum;
}

static void add_weighted(double factor, const double *restrict z, const double *restrict weight,
                         ptrdiff_t n, double *restrict to) {
    for (ptrdiff_t i = 0; i < n; i++) to[i] += factor * weight[i] * z[i];
}

static void weigh(const double *z, const double *p, const double *q, ptrdiff_t n,
                  double *restrict to) {
    for (ptrdiff_t i = 0; i < n; i++) to[i] = z[i] * (q ? -p[i] * q[i] : p[i]);
}

/* For a constant n_left of at most LANES, and n a multiple of LANES. */
SX_INLINE void cross_some(int n_left, const double *const *left, const double *const right[RIGHT],
                          ptrdiff_t n, double *dots) {
    sx_f64v sums[RIGHT][LANES] = {{{0}}};
    for (ptrdiff_t at = 0; at < n; at += LANES)
        for (int i = 0; i < n_left; i++)
            for (int j = 0; j < RIGHT; j++)
                sums[j][i] += sx_load_f64(left[i] + at) * sx_load_f64(right[j] + at);
#pragma GCC unroll 3
    for (int j = 0; j < RIGHT; j++) sx_store_f64(dots + j * LEFT, sx_sum_each_f64(sums[j]));
}

static void cross(const double *const left[LEFT], ptrdiff_t n_left,
                  const double *const right[RIGHT], ptrdiff_t n, double dots[RIGHT][LEFT]) {
    ptrdiff_t whole = n / LANES * LANES;
    for (ptrdiff_t i = 0; i < n_left; i += LANES)
        if (n_left - i > LANES / 2)
            cross_some(LANES, left + i, right, whole, (double *)dots + i);
        else
            cross_some(LANES / 2, left + i, right, whole, (double *)dots + i);
    for (ptrdiff_t at = whole; at < n; at++)
        for (int i = 0; i < n_left; i++)
            for (int j = 0; j < RIGHT; j++) dots[j][i] += left[i][at] * right[j][at];
}

static void add_strip(const sx_score_term *terms, ptrdiff_t count, ptrdiff_t first, double *score) {
    for (ptrdiff_t at = first; at < first + SX_STRIP_ROWS; at += RUN * LANES) {
        sx_f64v sums[RUN];
        for (int v = 0; v < RUN; v++) sums[v] = sx_load_f64(score + at + v * LANES);
        for (const sx_score_term *term = terms; term < terms + count; term++) {
            if (term->beta == 0) continue;
            for (int v = 0; v < RUN; v++)
                sums[v] += term->beta * sx_load_f64(term->values + at + v * LANES);
        }
        for (int v = 0; v < RUN; v++) sx_store_f64(score + at + v * LANES, sums[v]);
    }
}

static void dot_strip(const sx_score_term *terms, ptrdiff_t count, ptrdiff_t first, bool fetches,
                      const double *residual, double *partial_sums) {
    for (ptrdiff_t at = first; at < first + SX_STRIP_ROWS; at += RUN * LANES) {
        sx_f64v held[RUN];
        for (int v = 0; v < RUN; v++) held[v] = sx_load_f64(residual + at + v * LANES);
        for (ptrdiff_t i = 0; i < count; i++) {
            const double *z = terms[i].values + at;
            sx_f64v sums[2] = {sx_load_f64(partial_sums + i * SX_PADDING), {0}};
            for (int v = 0; v < RUN; v++) sums[v % 2] += held[v] * sx_load_f64(z + v * LANES);
            sx_store_f64(partial_sums + i * SX_PADDING, sums[0] + sums[1]);
            for (int line = 0; fetches && line < RUN * LANES; line += 8)
                __builtin_prefetch(z + SX_STRIP_ROWS + line);
        }
    }
}

static void coarse_dots(const int32_t *words, const float *other, ptrdiff_t n,
                        double dots[SX_COARSE_GROUP]) {
    for (int j = 0; j < SX_COARSE_GROUP; j++) dots[j] = 0;
    for (ptrdiff_t first = 0; first < n; first += TERMS_PER_SUM * SX_F32_LANES) {
        sx_f32v sums[SX_COARSE_GROUP] = {{0}};
        ptrdiff_t end = sx_min(n, first + TERMS_PER_SUM * SX_F32_LANES);
        for (ptrdiff_t i = first; i < end; i += SX_F32_LANES)
            for (int pair = 0; pair < PAIRS; pair++) {
                sx_i32v both = sx_load_i32(words + pair * n + i);
                sx_i32v odd = (sx_i32v)((sx_u32v)both << 16);
                sums[2 * pair] += __builtin_convertvector(both, sx_f32v) * sx_load_f32(other + i);
                sums[2 * pair + 1] +=
                    __builtin_convertvector(odd, sx_f32v) * sx_load_f32(other + i);
            }
#pragma GCC unroll 8
        for (int j = 0; j < SX_COARSE_GROUP; j++) dots[j] += sx_sum_f32(sums[j]) / 65536.0;
    }
}

const sx_sweep_kernels SX_AT_LEVEL(sx_sweep_kernels) = {
    weighted_squares, add_weighted, weigh, cross, add_strip, dot_strip, coarse_dots};
