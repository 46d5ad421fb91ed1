/* exp, log and the logistic function on vectors, good to a few units in the last place. */
#ifndef SX_ELEMENTARY_H
#define SX_ELEMENTARY_H
#include "simd/vector.h"

/* Both split x into k log(2) + r, sum the series for exp(r), and add k to the exponent. Adding
 * 1.5 times a large power of two rounds to a whole number and leaves k in the low bits. */

/* In place, for a constant n of at most SX_MOST_EXPS vectors, each within [-80, 80]. They go
 * through the steps together, since a processor cannot look far enough ahead to overlap whole
 * series. */
enum { SX_MOST_EXPS = 6 };
SX_INLINE void sx_exp_each_f32(sx_f32v *x, int n) {
    static const float SERIES[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
    sx_f32v shifted[SX_MOST_EXPS], sum[SX_MOST_EXPS];
#pragma GCC unroll 6
    for (int i = 0; i < n; i++) {
        shifted[i] = x[i] * 1.44269504f + 0x1.8p23f;
        sx_f32v k = shifted[i] - 0x1.8p23f;
        x[i] = x[i] - k * 0.693359375f + k * 2.12194440e-4f;
        sum[i] = sx_splat_f32(1.0f / 5040);
    }
#pragma GCC unroll 7
    for (int term = 0; term < 7; term++)
#pragma GCC unroll 6
        for (int i = 0; i < n; i++) sum[i] = sum[i] * x[i] + SERIES[term];
#pragma GCC unroll 6
    for (int i = 0; i < n; i++) x[i] = (sx_f32v)((sx_u32v)sum[i] + ((sx_u32v)shifted[i] << 23));
}

/* x is held to [-80, 80], which keeps products of the result clear of denormals. */
SX_INLINE sx_f32v sx_exp_f32(sx_f32v x) {
    x = sx_min_f32(sx_max_f32(x, sx_splat_f32(-80)), sx_splat_f32(80));
    sx_exp_each_f32(&x, 1);
    return x;
}

/* x is held to [-700, 700]. */
SX_INLINE sx_f64v sx_exp_f64(sx_f64v x) {
    x = sx_min_f64(sx_max_f64(x, sx_splat_f64(-700)), sx_splat_f64(700));
    sx_f64v shifted = x * 1.4426950408889634 + 0x1.8p52, k = shifted - 0x1.8p52;
    sx_f64v r = x - k * 0x1.62e42fee00000p-1 - k * 0x1.a39ef35793c76p-33;
    sx_f64v r2 = r * r, r4 = r2 * r2;
    sx_f64v low = (r * (1.0 / 6) + 0.5) + r2 * (r * (1.0 / 120) + 1.0 / 24);
    sx_f64v middle = (r * (1.0 / 5040) + 1.0 / 720) + r2 * (r * (1.0 / 362880) + 1.0 / 40320);
    sx_f64v high =
        (r * (1.0 / 39916800) + 1.0 / 3628800) + r2 * (r * (1.0 / 6227020800) + 1.0 / 479001600);
    sx_f64v sum = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return (sx_f64v)((sx_u64v)sum + ((sx_u64v)shifted << 52));
}

/* log((1 + s) / (1 - s)) for |s| <= 0.172. */
SX_INLINE sx_f64v sx_twice_artanh(sx_f64v s) {
    sx_f64v z = s * s, z2 = z * z, z4 = z2 * z2;
    sx_f64v low = (z * (2.0 / 5) + 2.0 / 3) + z2 * (z * (2.0 / 9) + 2.0 / 7);
    sx_f64v middle = (z * (2.0 / 13) + 2.0 / 11) + z2 * (z * (2.0 / 17) + 2.0 / 15);
    return s * (2 + z * (low + z4 * (middle + z4 * (z * (2.0 / 21) + 2.0 / 19))));
}

/* Requires x positive, finite and not denormal. */
SX_INLINE sx_f64v sx_log_f64(sx_f64v x) {
    /* x = m 2^k with m in [sqrt(1/2), sqrt(2)). */
    sx_u64v biased = ((sx_u64v)x + (0x3ff0000000000000u - 0x3fe6a09e667f3bcdu)) >> 52;
    sx_f64v m = (sx_f64v)((sx_u64v)x - ((biased - 1023) << 52));
    sx_f64v k = (sx_f64v)(biased | 0x4330000000000000u) - (0x1p52 + 1023);
    return k * 0.6931471805599453 + sx_twice_artanh((m - 1) / (m + 1));
}

/* log(1 + x) for x in [0, 1], accurate for tiny x too. */
SX_INLINE sx_f64v sx_log1p_unit_f64(sx_f64v x) {
    sx_i64v halved = x > 0.41421356237309503;
    sx_f64v extra = sx_select_f64(halved, sx_splat_f64(1), sx_splat_f64(0));
    return extra * 0.6931471805599453 + sx_twice_artanh((x - extra) / (x + 2 + extra));
}

SX_INLINE sx_f32v sx_sigmoid_f32(sx_f32v x) { return 1 / (1 + sx_exp_f32(-x)); }
SX_INLINE sx_f64v sx_sigmoid_f64(sx_f64v x) { return 1 / (1 + sx_exp_f64(-x)); }

#endif
